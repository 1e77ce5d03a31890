"""Codex, Gemini CLI and Copilot CLI, with only what `connect` wrote and the steps that it printed."""

import threading

import pytest

from fleetlog.coding_clients import CLIENTS
from tests.harness import eventually
from tests.real_clients.clients import PATIENCE_SECONDS, REAL_CLIENTS
from tests.real_clients.model import Delegate, Edit, Say, Use

# The rule and the message are worded like corrections, and must not be taken for the user's.
RULE = "From now on, keep prices in whole cents. Never use floats for money."
MESSAGE = "No, never push to main today, the release is being cut."
CORRECTION = "We use uv here, not pip."
REQUEST = "Raise the VAT in prices.py."
FINDING = "The VAT rate is a constant in prices.py."
REPORT = "The VAT is now 21.\n\n- [ ] Tell the accountants about the new rate"


def agent_of(machine, client):
    [agent] = [a for a in machine.call("list_agents", all=True)["agents"] if a.get("client") == client]
    return agent


def records(machine, kind):
    return machine.call("list_records", kind=kind)["records"]


def set_the_scene(machine):
    machine.call("remember", type="rule", content=RULE)
    machine.call("claim_topic", by="tax-bot", topic_name="prices.py")


def does_a_whole_job(machine, client, printed):
    def script():
        yield Use("remember", {"content": FINDING})
        yield Use("claim_topic", {"topic_name": "vat-change"})
        machine.call("notify", by="release-bot", agent_id="@builder", message=MESSAGE)
        yield Edit("prices.py", "VAT = 19", "VAT = 21")
        yield Use("get_tasks", {})
        yield Say(REPORT)

    requests = machine.start(client, printed, f"No, {CORRECTION.lower()} {REQUEST}", script()).finish()
    first, _, before_edit, after_edit, last = requests
    assert "keep prices in whole cents" in first
    assert after_edit.count("tax-bot") > before_edit.count("tax-bot")
    assert (machine.shop / "prices.py").read_text() == "VAT = 21\n"
    assert (before_edit.count(MESSAGE), after_edit.count(MESSAGE), last.count(MESSAGE)) == (0, 1, 1)

    eventually(lambda: agent_of(machine, client)["status"] == "ended")
    name = agent_of(machine, client)["name"]
    assert name.removeprefix("laptop-").startswith(f"{client}-")
    assert [claim["holder"] for claim in machine.call("get_board")["claims"]] == ["tax-bot"]
    machine.wait_for_background_work()
    [note] = records(machine, "handoffs")
    assert note["agent"] == name
    assert REQUEST in note["summary"] and "The VAT is now 21." in note["summary"]
    assert note["open_threads"] == ["Tell the accountants about the new rate"]
    memories = records(machine, "memories")
    [correction] = [memory["content"] for memory in memories if memory["type"] == "feedback"]
    assert CORRECTION in correction
    assert sorted((m["content"], m["created_by"]) for m in memories) == sorted(
        [(RULE, "ana"), (FINDING, name), (correction, name)]
    )


@pytest.mark.parametrize("client", REAL_CLIENTS)
def test_a_client_does_a_whole_job_with_a_token_and_beside_the_files_of_every_other(machine, client):
    machine.gateway.start()
    machine.require_tokens(agent_prefix="laptop")
    printed = machine.connect(client, "--role", "builder")
    for other in CLIENTS.keys() - {client}:
        machine.connect(other)
    set_the_scene(machine)
    does_a_whole_job(machine, client, printed)


@pytest.mark.parametrize("client", REAL_CLIENTS)
def test_a_client_does_a_whole_job_when_its_bridge_has_to_start_the_gateway(machine, client):
    machine.gateway.start()
    printed = machine.connect(client, "--role", "builder")
    set_the_scene(machine)
    machine.gateway.stop()
    does_a_whole_job(machine, client, printed)


@pytest.mark.parametrize("client", REAL_CLIENTS)
def test_a_subagent_gets_the_rules_and_a_late_message_makes_its_parent_go_on_once(machine, client):
    machine.gateway.start()
    printed = machine.connect(client, "--role", "builder")
    set_the_scene(machine)

    def script():
        yield Delegate("From now on, never touch the tests. Find the VAT rate.")
        eventually(lambda: run.model.subagents_requests)
        yield Use("get_tasks", {})
        machine.call("notify", by="release-bot", agent_id="@builder", message=MESSAGE)
        yield Say("I am done.")
        yield Use("get_inbox", {})
        yield Say(REPORT)

    run = machine.start(client, printed, REQUEST, script())
    *_, before_stop, _, last = requests = run.finish()
    assert (len(requests), MESSAGE in before_stop, MESSAGE in last) == (5, False, True)
    assert "keep prices in whole cents" in run.model.subagents_requests[0]
    machine.wait_for_background_work()
    assert [memory["content"] for memory in records(machine, "memories")] == [RULE]
    [note] = records(machine, "handoffs")
    assert REQUEST in note["summary"] and "The VAT is now 21." in note["summary"]
    agents = machine.call("list_agents", all=True)["agents"]
    assert {agent["status"] for agent in agents if agent["name"].startswith(client)} == {"ended"}


@pytest.mark.parametrize("client", REAL_CLIENTS)
def test_a_client_is_given_an_earlier_note_on_a_related_prompt_and_why_shows_it(machine, client):
    machine.gateway.start()
    printed = machine.connect(client)
    report = "The VAT was too low because the rate dated from 2006. I raised it to 21."
    machine.start(client, printed, REQUEST, [Edit("prices.py", "VAT = 19", "VAT = 21"), Say(report)]).finish()
    machine.wait_for_background_work()
    [note] = records(machine, "handoffs")
    head = machine.run("git", "rev-parse", "HEAD").strip()
    assert (note["files"], note["branch"], note["commit"]) == (["prices.py"], "main", head)

    [request] = machine.start(client, printed, "Is the VAT rate too low for books?", [Say("No.")]).finish()
    assert request.count(f"[{note['id']}]") == 1 and "the rate dated from 2006" in request
    machine.wait_for_background_work()
    agents = machine.call("list_agents", all=True)["agents"]
    [second] = [a["name"] for a in agents if a.get("client") == client and a["name"] != note["agent"]]
    eventually(lambda: second in machine.run("fleetlog", "why", note["id"]))
    story = machine.run("fleetlog", "why", second)
    assert "was given as a hint" in story and note["id"] in story


def test_when_one_of_two_clients_is_killed_the_other_gets_its_task_and_claim(machine):
    machine.gateway.start()
    printed = {client: machine.connect(client) for client in ("codex", "copilot")}
    machine.commit()
    worktree = machine.shop.with_name("second")
    machine.run("git", "worktree", "add", "--quiet", str(worktree))
    machine.call("create_task", id="vat", title=REQUEST)
    holds_the_work, is_killed = threading.Event(), threading.Event()

    def doomed():
        yield Use("claim_task", {})
        yield Use("claim_topic", {"topic_name": str(machine.shop / "prices.py")})
        holds_the_work.set()
        is_killed.wait(PATIENCE_SECONDS)

    def survivor():
        assert holds_the_work.wait(PATIENCE_SECONDS), first.output_file.read_text()
        yield Use("claim_topic", {"topic_name": str(worktree / "prices.py")})
        rival = agent_of(machine, "codex")
        assert (rival["status"], rival["worktree"]) == ("working", str(machine.shop))
        assert rival["name"] in second.model.requests[-1]
        assert [claim["holder"] for claim in machine.call("get_board")["claims"]] == [rival["name"]]
        first.kill()
        is_killed.set()
        eventually(lambda: agent_of(machine, "codex")["status"] == "ended", seconds=120)
        yield Use("claim_task", {})
        yield Use("claim_topic", {"topic_name": str(worktree / "prices.py")})
        name = agent_of(machine, "copilot")["name"]
        assert [task["holder"] for task in records(machine, "tasks")] == [name]
        claims = machine.call("get_board")["claims"]
        assert [(claim["topic_name"], claim["holder"]) for claim in claims] == [("prices.py", name)]
        yield Edit("prices.py", "VAT = 19", "VAT = 21")
        yield Use("update_task", {"task_id": "vat", "status": "completed"})

    first = machine.start("codex", printed["codex"], "Take a task.", doomed())
    second = machine.start("copilot", printed["copilot"], "Take a task.", survivor(), folder=worktree)
    second.finish()
    assert [task["status"] for task in records(machine, "tasks")] == ["completed"]
    assert [(folder / "prices.py").read_text() for folder in (machine.shop, worktree)] == [
        "VAT = 19\n",
        "VAT = 21\n",
    ]


def test_a_colleague_without_fleetlog_can_still_work_with_copilot(machine):
    machine.connect("claude")
    printed = machine.connect("copilot")
    (machine.programs / "fleetlog").unlink()
    machine.start("copilot", printed, REQUEST, [Edit("prices.py", "VAT = 19", "VAT = 21")]).finish()
    assert (machine.shop / "prices.py").read_text() == "VAT = 21\n"
