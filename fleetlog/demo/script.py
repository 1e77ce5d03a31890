"""What the demo's agents do. Each scene makes its calls, and yields a line about them."""

import contextlib
import time
from collections.abc import Callable, Iterator
from typing import Any

from fleetlog.brain.build import build
from fleetlog.brain.check import check
from fleetlog.brain.project import open_project
from fleetlog.connection import Connection, Json
from fleetlog.demo import shop
from fleetlog.demo.owners_loop import owners_loop
from fleetlog.demo.setting import Stage
from fleetlog.errors import Refused

LINES = 27
WORKFLOW = "Release 2.4: refunds"
NODES = (
    ("design", "Design the refunds API", "planner", ()),
    ("migrate", "Add the refunds table", "builder", ("design",)),
    ("api", "Build the refund endpoint", "builder", ("migrate",)),
    ("fixtures", "Record the provider's replies", "tester", ("design",)),
    ("test", "Test partial refunds", "tester", ("fixtures",)),
    ("docs", "Write the refunds guide", "writer", ("design",)),
    ("review", "Review the release", "reviewer", ("api", "test", "docs")),
    ("ship", "Deploy to production", "planner", ("review",)),
)
CHARGE = "src/payments/charge.py"
CENTS = "Store money as whole cents"

Line = tuple[str, str]  # Who, and what they did.


def play(stage: Stage, seconds: float, say: Callable[[str], None]) -> None:
    for step in owners_loop(stage):
        say(step)
        time.sleep(seconds / LINES)
    for scene in (_learn, _plan, _build, _disagree, _hand_over):
        try:
            for name, deed in scene(stage):
                say(f"  {name:<9} {deed}")
                time.sleep(seconds / LINES)
        except Refused as refusal:
            # Whoever watches may forget a memory or take a task that a scene needs, which is theirs to do.
            if refusal.code not in ("not_found", "conflict", "blocked"):
                raise
            say(f"  The agents skip ahead. {refusal}")


def _remember(agent: Connection, kind: str, title: str, content: str, **more: Any) -> str:
    return str(agent.call("remember", type=kind, title=title, content=content, **more)["id"])


def _take(agent: Connection) -> Json:
    task: Json = agent.call("claim_task", workflow=WORKFLOW, ttl_seconds=1800)["task"] or {}
    return task


def _finish(agent: Connection, comment: str) -> None:
    if task := _take(agent):
        agent.call("update_task", task_id=task["id"], status="completed", comment=comment)


def _learn(stage: Stage) -> Iterator[Line]:
    planner, reviewer, tester = map(stage.agent, ("planner", "reviewer", "tester"))
    found = build(open_project(planner, stage.repository), {}, None, lambda _: None, only_new=False)
    with contextlib.suppress(Refused):  # Only this step of the demo needs an admin token.
        planner.call("change_settings", context_pack=True)
    yield "planner", f"builds the project brain: {found['decisions']['total']} decisions, with their sources"

    _remember(
        planner,
        "rule",
        "Never log card data",
        "Never write a card number or a provider's raw reply to a log. Log the payment's id.",
        tags=["security"],
    )
    _remember(
        planner,
        "rule",
        "Claim before you deploy",
        "Hold the topic `deploy` for the whole of a deploy, so that only one runs at a time.",
        tags=["deploy"],
    )
    _remember(planner, "profile", "Small pull requests", "The owner wants pull requests under 300 lines.")
    yield "planner", "sets two rules, which every agent will be given"

    _remember(
        reviewer,
        "feedback",
        "Round once, at the end",
        f"Rounding each line of a refund loses cents. Sum first, then round. See [[{CENTS}]].",
        tags=["payments"],
    )
    _remember(
        tester,
        "fact",
        "Webhooks can arrive twice",
        "The provider sends a webhook again if we take over 5 seconds, so handlers must be idempotent.",
        tags=["payments"],
        links=[{"to": "Receive payment results by webhook", "kind": "derived_from"}],
    )
    yield "reviewer", "records a correction, linked to the decision behind it"


def _plan(stage: Stage) -> Iterator[Line]:
    planner = stage.agent("planner")
    nodes = [{"id": id_, "task": task, "assignee": who, "deps": deps} for id_, task, who, deps in NODES]
    planner.call("create_workflow_dag", name=WORKFLOW, nodes=nodes)
    planner.call("create_task", title="Fix the flaky checkout test", priority=1, tags=["tests"])
    planner.call("create_task", title="Show refunds on the order page", priority=3, tags=["frontend"])
    rotate = planner.call("create_task", title="Rotate the webhook secret", priority=1, tags=["security"])
    planner.call("update_task", task_id=rotate["id"], status="blocked", comment="Needs the owner's login.")
    yield "planner", f"starts the workflow {WORKFLOW!r}, with {len(NODES)} steps"

    _remember(
        planner,
        "project",
        "Refunds ship in 2.4",
        "Release 2.4 adds full and partial refunds. Store credit waits for 2.5.",
        tags=["release"],
        links=[{"to": to, "kind": "depends_on"} for to in ("Webhooks can arrive twice", CENTS)],
    )
    _finish(planner, "One endpoint, with an idempotency key.")
    planner.call("post_to_board", kind="decision", text="A refund is its own row. Charges are never edited.")
    yield "planner", "finishes the design, which makes three steps ready"


def _build(stage: Stage) -> Iterator[Line]:
    builder, tester, writer = map(stage.agent, ("builder", "tester", "writer"))
    context = builder.call("get_context", query="add refunds to the payments code")
    yield "builder", f"starts its run, and is given {len(context['rules'])} rules"

    builder.call("claim_topic", topic_name="src/payments/", ttl_seconds=2700, reason="the refund endpoint")
    _finish(builder, "Migration 0042 adds `refunds`.")
    _take(builder)
    builder.call("post_to_board", kind="editing", files=[CHARGE], text="Adding partial refunds.")
    yield "builder", "claims src/payments/ and takes the next ready step"

    try:
        tester.call("claim_topic", topic_name=CHARGE)
    except Refused as refusal:
        yield "tester", f"asks for {CHARGE}, and is told that {refusal.details.get('holder')} holds it"
    tester.call("claim_topic", topic_name="staging", ttl_seconds=900, reason="replaying webhooks")
    _finish(tester, "Twelve replies recorded, two of them failures.")
    _take(tester)
    yield "tester", "claims the staging server and records fixtures instead"

    window = _remember(
        tester,
        "fact",
        "The refund window",
        "The provider accepts refunds for 90 days after a charge.",
        tags=["payments"],
        links=["Refunds ship in 2.4"],
    )
    yield "tester", "notes how long the provider accepts refunds"
    builder.call(
        "update_memory", id=window, find="90", replace="180", reason="The sandbox took a 150-day-old one."
    )
    yield "builder", "corrects that note. Both versions stay in its history"

    for agent, text in ((tester, "is reset every night at"), (writer, "gets reset each night at")):
        agent.call("remember", content=f"The staging database {text} 02:00 UTC.", tags=["staging"])
    _take(writer)
    yield "writer", "stores a near twin of the tester's note, which goes to the review queue"

    tester.call("post_to_board", kind="editing", files=[CHARGE], text="Adding a test seam.")
    yield "tester", f"edits {CHARGE} all the same: both agents are warned"


def _disagree(stage: Stage) -> Iterator[Line]:
    planner, builder, reviewer, tester = map(stage.agent, ("planner", "builder", "reviewer", "tester"))
    shop.commit(stage.repository, *shop.DRIFT)
    stale = check(open_project(reviewer, stage.repository))["stale"]
    yield "reviewer", f"compares the decisions with the code: {len(stale)} has gone stale"

    rule = _remember(
        reviewer,
        "rule",
        "Every refund carries an idempotency key",
        "Send an idempotency key with every refund. Without one, a retry pays the customer twice.",
        tags=["payments"],
        links=[{"to": "Webhooks can arrive twice", "kind": "derived_from"}],
        propose=True,
    )
    reviewer.call("vote", memory_id=rule, verdict="approve")
    yield "reviewer", "proposes a rule, which opens a ballot"
    tester.call("vote", memory_id=rule, verdict="approve", comment="I saw a double refund in the sandbox.")
    yield "tester", "votes for it"
    planner.call("vote", memory_id=rule, verdict="abstain")
    builder.call("notify", agent_id="tester", message="charge.py is yours in ten minutes.")
    yield "planner", "abstains, so one more vote decides it"


def _hand_over(stage: Stage) -> Iterator[Line]:
    planner, tester, writer = map(stage.agent, ("planner", "tester", "writer"))
    tester.call("log_observation", content="Refunds take 840 ms at the 95th percentile.", category="latency")
    tester.call("post_to_board", kind="finding", text="A refund of 0 cents returns a 500, not a 400.")
    yield "tester", "posts a finding to the board"

    steps = [
        {"text": "Claim the topic deploy."},
        {"text": "Run the migrations.", "command": "make migrate ENV={{env}}"},
        {"text": "Roll out the release.", "command": "make deploy ENV={{env}}"},
    ]
    planner.call(
        "save_skill", slug="deploy", title="Deploy the shop", steps=steps, links=["Claim before you deploy"]
    )
    planner.call(
        "leave_handoff",
        summary="Planned release 2.4 and designed the refunds API.",
        open_threads=["The webhook secret needs the owner's login", "Replace the stale Memcached decision"],
    )
    yield "planner", "saves the deploy steps as a skill"

    if task := writer.call("get_tasks", status="in_progress", assignee="writer")["tasks"]:
        writer.call("update_task", task_id=task[0]["id"], status="completed", comment="In docs/refunds.md.")
    writer.call(
        "leave_handoff",
        summary="Wrote the refunds guide, with an example of a partial refund.",
        open_threads=["Add the error codes once the endpoint is done"],
    )
    yield "writer", "finishes the guide, and leaves a handoff note"
