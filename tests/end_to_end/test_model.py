"""Every tool at random, against a simple model, with tokens of each scope and replies that get lost. Then a
restart, a replay and a restored backup must each equal the live state."""

import asyncio
import io
import itertools
import random
import shutil
import tempfile
from contextlib import ExitStack
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path

from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from eventlog.embedded import EmbeddedServer
from eventlog.jetstream.clock import Clock
from eventlog.jetstream.connection import NatsAddress
from eventlog.maintenance.backup import Backup, write_backup
from eventlog.maintenance.restore import restore
from eventlog.maintenance.store import Store
from mcp_gateway import expiry
from mcp_gateway.catalog import OPERATIONS, TOOLS
from mcp_gateway.core.refusals import Refusal
from mcp_gateway.pipeline.dispatch import dispatch
from mcp_gateway.pipeline.identity import Origin
from mcp_gateway.runtime.gateway import Gateway, GatewayOptions
from projections.folds.receipts import Receipt
from projections.folds.state import HELD

AGENTS = ["ann", "bob", "cy"]
LEASE = timedelta(minutes=10)
# By whom it is used. The owner's comes first, as it makes the others.
GRANTS = {None: {"scope": "admin"}, "reader": {"scope": "read"}, **{name: {"agent": name} for name in AGENTS}}
ENDED = ("completed", "failed", "cancelled")

agents = st.sampled_from(AGENTS)
texts = st.sampled_from(["alpha", "beta", "gamma", "delta", "épsilon \0"])
topics = st.sampled_from(["a/", "a/x", "b"])
large_texts = st.sampled_from(["gamma " * 9_000, "é\0" * 15_000])
picks = st.integers(0, 99)


class Time:
    now = datetime.now(UTC).replace(microsecond=0)


@dataclass
class ModelTask:
    deps: list
    priority: int = 2
    status: str = "pending"
    holder: str | None = None
    leased_until: datetime | None = None
    not_before: datetime | None = None


class Fleet(RuleBasedStateMachine):
    tools_called = set()  # noqa: RUF012 - gathered over every run, on purpose.

    def __init__(self):
        super().__init__()
        self.cleanup = ExitStack()
        self.run = self.cleanup.enter_context(asyncio.Runner()).run
        self.folder = Path(self.cleanup.enter_context(tempfile.TemporaryDirectory()))
        self.numbers = itertools.count()
        self.start_nats()
        self.cleanup.callback(lambda: self.run(self.nats.__aexit__(None, None, None)))
        self.gateway = self.open("live")
        self.cleanup.callback(lambda: self.run(self.gateway.__aexit__()))

        self.drops = random.Random(0)
        self.tokens, self.loses_replies = {None: None}, False
        for name, grant in GRANTS.items():
            made = self.send(OPERATIONS["create_token"], {"name": name or "owner", **grant}, None)
            self.tokens[name] = made["token"]

        self.memories, self.forgotten, self.stale = {}, {}, set()
        self.unread = {agent: set() for agent in AGENTS}  # The memories that are new to each agent's delta.
        self.claims, self.highest_token = {}, 0
        self.tasks, self.runs = {}, 0
        self.messages = {agent: [] for agent in AGENTS}
        self.threads, self.skills, self.observations, self.posts = {}, {}, [], 0
        self.mirror, self.cursor = set(), self.call("get_context")["cursor"]

    def start_nats(self, name="nats"):
        self.nats = EmbeddedServer(self.folder / name, progress=print)
        self.run(self.nats.__aenter__())

    def open(self, name):
        options = GatewayOptions(projections=self.folder / name, model="none")
        return self.run(
            Gateway(NatsAddress(self.nats.url), options, expiry, self.fail_on_rebuild).__aenter__()
        )

    @staticmethod
    def fail_on_rebuild(message):
        assert "Rebuilding" not in message

    def send(self, operation, arguments, by):
        """The result, or a refusal's code."""
        if self.drops:
            self.run(self.let_go())
        try:
            return self.run(dispatch(self.gateway, operation, arguments, Origin(self.tokens[by], "shop")))
        except Refusal as refusal:
            return refusal.code

    def call(self, tool, by=None, **arguments):
        self.tools_called.add(tool)
        arguments["request_id"] = f"request-{next(self.numbers)}"
        reply = self.send(TOOLS[tool], arguments, by)
        if self.loses_replies and (TOOLS[tool].scope != "read" or tool in ("get_delta", "get_inbox")):
            assert self.send(TOOLS[tool], arguments, by) == reply
        return reply

    @staticmethod
    def pick(among, number):
        return list(among)[number % len(among)]

    def is_ready(self, task):
        is_free = all(self.tasks[dep].status == "completed" for dep in task.deps)
        return task.status == "pending" and is_free and not self.is_held(task)

    @staticmethod
    def is_held(task):
        return task.not_before and task.not_before > Time.now

    @rule(by=agents, text=texts, short=st.booleans())
    def remember(self, by, text, short):
        result = (
            self.call("brain_remember", by, text=text) if short else self.call("remember", by, content=text)
        )
        assert result["created"] == (text not in self.memories.values())
        assert self.memories.setdefault(result["id"], text) == text
        for unread in self.unread.values() if result["created"] else ():
            unread.add(result["id"])

    @rule()
    def start_or_stop_dropping(self):
        self.drops = None if self.drops else random.Random(next(self.numbers))

    async def let_go(self):
        """Each of a checkpoint and a drop may come without the other."""
        replica = self.gateway.replica
        if self.drops.random() < 0.5:
            await replica.checkpoint.flush()
        if self.drops.random() < 0.5:
            await replica.residence.drop(replica.workspace("shop"))
        replica.shed(replica.workspace("shop"))

    @rule()
    def start_or_stop_losing_replies(self):
        self.loses_replies = not self.loses_replies

    @rule(by=agents, text=large_texts, edits=st.integers(0, 20))
    def keep_changing_a_large_memory(self, by, text, edits):
        memory_id = self.call("remember", by, content=text)["id"]
        self.memories[memory_id] = text
        for _ in range(edits):
            self.call("update_memory", by, id=memory_id, tags=[f"tag-{next(self.numbers)}"])
        assert self.call("get_memory", id=memory_id, version=1)["memory"]["content"].startswith(text[:100])

    @precondition(lambda self: self.memories)
    @rule(which=picks)
    def mark_stale(self, which):
        self.stale.add(memory_id := self.pick(self.memories, which))
        self.call("update_memory", id=memory_id, status="stale")

    @rule(by=agents)
    def read_own_delta_after_others_read_it(self, by):
        for other in ("reader", None):
            self.call("get_delta", other, agent_id=by)
        given = {change["id"] for change in self.call("get_delta", by, max_tokens=10**6)["changes"]}
        assert given >= self.unread[by] & self.memories.keys()
        assert self.call("get_delta", by)["changes"] == []
        self.unread[by].clear()

    @rule(by=agents, topic=topics)
    def overstep_a_token(self, by, topic):
        assert self.call("claim_topic", "reader", topic_name=topic, agent_id=by) == "forbidden"
        assert self.call("get_inbox", "reader", agent_id=by) == "forbidden"
        assert self.call("remember", by, content="Signed by another", agent_id="other") == "forbidden"

    @precondition(lambda self: len(self.memories) > 1 and not (self.folder / "nats-restored").exists())
    @rule()
    def move_to_a_restored_backup(self):
        async def backup():
            return b"".join([piece async for piece in write_backup(self.gateway.replica.stream, Time.now)])

        async def put_back(file):
            async def commits():
                for commit in file:
                    yield commit

            async with Store.at(NatsAddress(self.nats.url)) as store:
                await restore(store, file.heading.log_id, commits(), replicas=1)

        self.run(self.gateway.__aexit__())  # Stopping writes the last of the bookkeeping.
        self.gateway = self.open("live")
        before, file = snapshot(self.gateway), Backup(io.BytesIO(self.run(backup())))
        self.run(self.gateway.__aexit__())
        self.run(self.nats.__aexit__(None, None, None))
        shutil.rmtree(self.folder / "live")
        self.start_nats("nats-restored")
        self.run(put_back(file))
        self.gateway = self.open("live")
        assert snapshot(self.gateway) == before

    @precondition(lambda self: self.memories)
    @rule(by=agents, which=picks, text=texts)
    def append(self, by, which, text):
        memory_id = self.pick(self.memories, which)
        self.call("update_memory", by, id=memory_id, append=text)
        self.memories[memory_id] = f"{self.memories[memory_id]}\n{text}"
        assert self.call("get_memory", id=memory_id)["memory"]["content"] == self.memories[memory_id]

    @precondition(lambda self: self.memories)
    @rule(by=agents, which=picks)
    def forget(self, by, which):
        memory_id = self.pick(self.memories, which)
        self.call("forget", by, id=memory_id)
        self.forgotten[memory_id] = self.memories.pop(memory_id)
        assert self.call("get_memory", id=memory_id) == "not_found"

    @precondition(lambda self: self.forgotten)
    @rule(which=picks)
    def restore(self, which):
        memory_id = self.pick(self.forgotten, which)
        self.call("update_memory", id=memory_id, restore=True)
        status = self.call("get_memory", id=memory_id)["memory"]["status"]
        assert status == ("stale" if memory_id in self.stale else "current")
        self.memories[memory_id] = self.forgotten.pop(memory_id)

    @precondition(lambda self: self.memories)
    @rule(which=picks, verdicts=st.lists(st.sampled_from(["approve", "reject"]), min_size=3, max_size=3))
    def propose_and_vote(self, which, verdicts):
        memory_id = self.pick(self.memories, which)
        proposed = f"{self.memories[memory_id]} amended"
        self.call("update_memory", id=memory_id, content=proposed, propose=True, voters=AGENTS)
        tallies = [
            self.call("vote", by, memory_id=memory_id, verdict=verdict)
            for by, verdict in zip(AGENTS, verdicts, strict=True)
        ]
        approved = verdicts.count("approve") >= 2
        assert tallies[-1]["status"] == ("approved" if approved else "rejected")
        if approved:
            self.memories[memory_id] = proposed

    @precondition(lambda self: self.memories)
    @rule(which=picks, verdict=st.sampled_from(["approve", "reject"]))
    def propose_and_settle(self, which, verdict):
        memory_id = self.pick(self.memories, which)
        proposed = f"{self.memories[memory_id]} settled"
        self.call("update_memory", AGENTS[0], id=memory_id, content=proposed, propose=True, voters=AGENTS)
        settled = self.send(OPERATIONS["settle_ballot"], {"memory_id": memory_id, "verdict": verdict}, None)
        assert settled["status"] == ("approved" if verdict == "approve" else "rejected")
        if verdict == "approve":
            self.memories[memory_id] = proposed

    @rule(word=st.sampled_from(["alpha", "beta"]))
    def search(self, word):
        found = self.call("brain_recall", query=word, kinds="fact", limit=100)["results"]
        assert {hit["id"] for hit in found} == {key for key, text in self.memories.items() if word in text}
        assert bool(self.call("find_similar", content=word)["results"]) == (word in self.memories.values())
        assert {
            memory["id"] for memory in self.call("get_stale_memories", days=0, limit=100)["memories"]
        } == self.memories.keys()

    @rule(limit=st.integers(1, 3))
    def follow_deltas(self, limit):
        while True:
            delta = self.call("get_delta", cursor=self.cursor, limit=limit)
            for change in delta["changes"]:
                assert (change["id"] in self.mirror) == (change["change"] != "created")
                (self.mirror.discard if change["change"] == "deleted" else self.mirror.add)(change["id"])
            self.cursor = delta["cursor"]
            if not delta["more"]:
                break
        assert self.mirror == self.memories.keys()

    @rule(by=agents, topic=topics)
    def claim(self, by, topic):
        result = self.call("claim_topic", by, topic_name=topic, ttl_seconds=LEASE.seconds)
        if any(holder != by and held[0] == topic[0] for held, (holder, _) in self.claims.items()):
            assert result == "held"
            return
        assert (result["fencing_token"] > self.highest_token) == (topic not in self.claims)
        self.highest_token = max(self.highest_token, result["fencing_token"])
        self.claims[topic] = by, Time.now + LEASE

    @rule(by=agents, topic=topics)
    def release(self, by, topic):
        result = self.call("release_topic", by, topic_name=topic)
        if topic in self.claims and self.claims[topic][0] != by:
            assert result == "held"
            overheard = self.gateway.replica.workspace("shop").state.claims[topic].fencing_token
            assert self.call("release_topic", by, topic_name=topic, fencing_token=overheard) == "held"
        else:
            assert result["released"] == bool(self.claims.pop(topic, None))

    @rule(minutes=st.sampled_from([1, 6, 11]))
    def time_passes(self, minutes):
        Time.now += timedelta(minutes=minutes)
        self.claims = {topic: claim for topic, claim in self.claims.items() if claim[1] > Time.now}
        for task in self.tasks.values():
            if task.leased_until and task.leased_until <= Time.now:
                task.status, task.leased_until = "pending", None

    @rule(by=agents, to=agents, text=texts)
    def notify(self, by, to, text):
        self.messages[to].append(self.call("notify", by, agent_id=to, message=text)["id"])
        for agent in AGENTS:
            items = self.call("get_inbox", agent, all=True, max_tokens=10**5)["items"]
            assert [
                item["id"] for item in items if item["kind"] == "notify" and "about" not in item
            ] == self.messages[agent]

    @rule(by=agents, threads=st.lists(texts, max_size=2))
    def hand_off(self, by, threads):
        self.call("leave_handoff", by, summary="Stopping", open_threads=threads)
        self.threads[by] = tuple(threads)
        assert {
            note["agent"]: tuple(note["open_threads"])
            for note in self.call("get_context", limit=1)["handoffs"]
        } == self.threads

    @rule(by=agents, text=texts)
    def post(self, by, text):
        self.call("post_to_board", by, kind="todo", text=text)
        self.posts += 1
        assert len(self.call("get_board")["posts"]) == self.posts

    @rule(deps=st.lists(picks, max_size=2), priority=st.integers(1, 3))
    def create_task(self, deps, priority):
        deps = [self.pick(self.tasks, dep) for dep in deps if self.tasks]
        self.tasks[self.call("create_task", title="Task", deps=deps, priority=priority)["id"]] = ModelTask(
            deps, priority
        )

    @rule()
    def create_task_for_later(self):
        task_id = self.call("create_task", title="Later", not_before="5m")["id"]
        self.tasks[task_id] = ModelTask([], not_before=Time.now + timedelta(minutes=5))

    @precondition(lambda self: self.runs)
    @rule()
    def add_node(self):
        first = self.call("get_workflow", name="flow")["nodes"][0]["task_id"]
        node = {"id": f"n{next(self.numbers)}", "task": "More", "deps": ["a"]}
        added = self.call("create_workflow_dag", name="flow", add=True, nodes=[node])["nodes"][-1]
        self.tasks[added["task_id"]] = ModelTask([first])

    @precondition(
        lambda self: all(task.status in ENDED for key, task in self.tasks.items() if key.startswith("wf_"))
    )
    @rule()
    def start_workflow(self):
        run = self.call(
            "create_workflow_dag",
            name="flow",
            nodes=[{"id": "a", "task": "A"}, {"id": "b", "task": "B", "deps": ["a"]}],
        )
        first, second = (node["task_id"] for node in run["nodes"])
        self.tasks |= {first: ModelTask([]), second: ModelTask([first])}
        self.runs += 1
        assert (run["run"], self.call("get_workflow", name="flow")["status"]) == (self.runs, "running")

    @rule(by=agents)
    def claim_task(self, by):
        ready = [key for key, task in self.tasks.items() if self.is_ready(task)]
        best = min(ready, key=lambda key: self.tasks[key].priority, default=None)
        claimed = self.call("claim_task", by, ttl_seconds=LEASE.seconds)["task"]
        assert (claimed and claimed["id"]) == best
        if task := self.tasks.get(best):
            task.status, task.holder, task.leased_until = "in_progress", by, Time.now + LEASE

    @precondition(lambda self: any(task.status not in ENDED for task in self.tasks.values()))
    @rule(
        by=agents, which=picks, status=st.sampled_from(["in_progress", "completed", "completed", "pending"])
    )
    def update_task(self, by, which, status):
        task_id = self.pick([key for key, task in self.tasks.items() if task.status not in ENDED], which)
        task, result = self.tasks[task_id], self.call("update_task", by, task_id=task_id, status=status)
        waits = any(self.tasks[dep].status != "completed" for dep in task.deps)
        if task.holder not in (None, by):
            assert result == "conflict"
        elif (status != "pending" and waits) or (status == "in_progress" and self.is_held(task)):
            assert result == "blocked"
        else:
            task.status, task.leased_until = (
                status,
                Time.now + LEASE if task.holder and status == "in_progress" else None,
            )
            assert self.call("get_tasks", task_id=task_id)["history"][-1]["status"] == status

    @rule(slug=st.sampled_from(["build", "ship"]), text=texts)
    def save_skill(self, slug, text):
        versions = self.skills.setdefault(slug, [])
        versions += [text] * (versions[-1:] != [text])
        assert self.call("save_skill", slug=slug, content=text)["version"] == len(versions)
        assert versions[0] in self.call("render_skill", slug=slug, version=1)["markdown"]
        assert len(self.call("get_history", id=slug)["events"]) == len(versions)

    @rule(text=texts)
    def observe(self, text):
        self.observations.insert(0, self.call("log_observation", content=text)["id"])
        assert [
            seen["id"] for seen in self.call("get_observations", limit=100)["observations"]
        ] == self.observations

    @precondition(lambda self: self.observations and self.memories)
    @rule()
    def count_in_sql(self):
        sql = "SELECT (SELECT count(*) FROM observations), count(*) FROM memories WHERE status <> 'forgotten'"
        assert [list(row) for row in self.call("query_sql", sql=sql)["rows"]] == [
            [len(self.observations), len(self.memories)]
        ]

    @invariant()
    def reads_agree_with_the_model(self):
        context = self.call("get_context", "reader", limit=100, max_tokens=10**6)["memories"]
        assert {memory["id"]: memory["content"][:3000] for memory in context} == {
            memory_id: text[:3000] for memory_id, text in self.memories.items()
        }
        board = self.call("get_board")
        assert {claim["topic_name"]: claim["holder"] for claim in board["claims"]} == {
            t: c[0] for t, c in self.claims.items()
        }
        listed = self.call("get_tasks", limit=100, max_tokens=10**5)["tasks"]
        assert {t["id"]: (t["status"], t["ready"]) for t in listed} == {
            k: (t.status, self.is_ready(t)) for k, t in self.tasks.items()
        }

    def teardown(self):
        with self.cleanup:
            for projections in ("live", "replayed"):
                self.run(self.gateway.bookkeeper.write_now(["shop"]))
                before = snapshot(self.gateway)
                self.run(self.gateway.__aexit__())
                self.gateway = self.open(projections)
                assert snapshot(self.gateway) == before
                self.reads_agree_with_the_model()


def snapshot(gateway):
    workspace = gateway.replica.workspace("shop")
    tables = {
        kind.table: {record.key: record for record in workspace.state.table(kind).values()}
        for kind in HELD
        if kind is not Receipt  # A replay leaves out those that are too old to answer a retry.
    }
    return workspace.head, workspace.state.at, workspace.state.exists, tables


def test_every_tool_agrees_with_the_model_and_replay_and_restart_equal_the_live_state(monkeypatch):
    monkeypatch.setattr(Clock, "now", lambda _: Time.now)
    # No shrinking: each attempt starts a server, so a failure would take many minutes to show.
    run_state_machine_as_test(
        Fleet, settings=settings(max_examples=16, stateful_step_count=80, phases=[Phase.generate])
    )
    assert Fleet.tools_called == TOOLS.keys()
