"""What was acknowledged survives: kills, restarts, and the loss of every projection."""

import itertools
import json
import math
import os
import shutil
import signal
import socket
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from eventlog.events.handoffs import HandoffLeft
from eventlog.format.commits import Head, Stamp, encode, encode_event, new_commit
from eventlog.jetstream.connection import NatsAddress, connect
from eventlog.jetstream.stream import Stream
from tests.harness import FLEETLOG, eventually, refusal, run_fleetlog
from tests.story import NOON

WRITERS = 6
# Runs `fleetlog` with a model that can embed queries, and that fails if it is asked to embed a record.
WITHOUT_EMBEDDING_RECORDS = [
    sys.executable,
    "-c",
    "import projections.search as s, fleetlog.cli as cli; s.embed_documents = lambda *_: 1 / 0; cli.main()",
]


def is_gone(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_killing_the_gateway_and_nats_during_writes_loses_and_doubles_nothing(start_gateway):
    gateway = start_gateway("--model", "none")
    acknowledged, stop = {}, threading.Event()

    def write(writer):
        # Observations are never merged, so only the request id keeps a retry from writing twice.
        with gateway.connect(agent=f"w{writer}", patience_seconds=120) as agent:
            for n in itertools.takewhile(lambda _: not stop.is_set(), itertools.count()):
                acknowledged[f"{writer}-{n}"] = agent.call("log_observation", content=f"{writer}-{n}")["id"]

    def let_writes_pass():
        enough = len(acknowledged) + 100
        eventually(lambda: len(acknowledged) > enough or any(writer.done() for writer in writers))

    with ThreadPoolExecutor(WRITERS) as pool:
        writers = [pool.submit(write, writer) for writer in range(WRITERS)]
        try:
            for kill_nats, kill_gateway in [
                (True, False),
                (False, True),
                (True, True),
                (True, False),
                (False, True),
            ]:
                let_writes_pass()
                nats = gateway.nats_pid
                if kill_nats:
                    os.kill(nats, signal.SIGKILL)
                if kill_gateway:
                    gateway.kill()
                    eventually(lambda nats=nats: is_gone(nats))
                    gateway.start()
            let_writes_pass()
        finally:
            stop.set()
        for writer in writers:
            writer.result()
    stored = gateway.call("get_observations", limit=10**6, max_tokens=10**8)["observations"]
    assert sorted((seen["content"], seen["id"]) for seen in stored) == sorted(acknowledged.items())


def test_without_projections_a_restart_gives_the_same_answers_and_embeds_nothing(start_gateway):
    gateway = start_gateway()
    call = gateway.call
    for n, text in enumerate(
        ["Backups are kept for thirty days", "Releases go out on Mondays", "The cache lives in Redis"]
    ):
        call("remember", content=text, id=f"m{n}", agent_id="a", links=["m0"][:n])
    call("update_memory", id="m2", content="The cache lives in Valkey")
    call(
        "ingest",
        sources=[{"origin": "README", "kind": "doc", "text": "Archives are encrypted at rest"}],
        defer_vectors=True,
    )
    call("claim_topic", topic_name="deploy", agent_id="a")
    call("notify", agent_id="b", message="Hello")
    eventually(lambda: "warnings" not in call("brain_recall", query="anything", peek=True))

    def answers():
        questions = [
            ("brain_recall", {"query": "how long until old copies are purged?"}),
            ("get_context", {"query": "key-value store"}),
            ("get_memory", {"id": "m0"}),
            ("get_memory", {"id": "m2", "version": 1}),
            ("get_delta", {"since": "1h"}),
            ("get_inbox", {"agent_id": "b"}),
            ("get_board", {}),
            ("get_history", {}),
        ]
        return [gateway.call(tool, peek=True, **arguments) for tool, arguments in questions]

    before = answers()
    gateway.command = WITHOUT_EMBEDDING_RECORDS
    gateway.restart()
    assert answers() == before
    gateway.stop()
    shutil.rmtree(gateway.data / "projections")
    gateway.start()
    assert answers() == before
    assert "embedding_failed" not in gateway.output

    # And when the embedder does fail, the text is stored, found by its words, and embedded later.
    late = gateway.call("remember", content="Invoices are sent monthly")["id"]
    assert "embedding_failed" in gateway.output
    assert gateway.call("brain_recall", query="invoices")["results"][0]["id"] == late
    gateway.command = FLEETLOG
    gateway.restart()
    eventually(
        lambda: gateway.call("find_similar", content="We bill every month")["results"][0]["id"] == late
    )


def test_three_agents_show_in_a_tasks_history_across_a_restart(start_gateway):
    gateway = start_gateway("--model", "none")
    task_id = gateway.call("create_task", title="Migrate the ledger", agent_id="planner")["id"]
    gateway.call(
        "update_task", task_id=task_id, status="in_progress", comment="Schema done", agent_id="builder"
    )
    gateway.kill()
    gateway.start().call(
        "update_task", task_id=task_id, status="done", comment="Rows moved", agent_id="finisher"
    )
    history = gateway.call("get_tasks", task_id=task_id)["history"]
    assert [(entry["by"], entry["status"], entry.get("comment")) for entry in history] == [
        ("planner", "pending", None),
        ("builder", "in_progress", "Schema done"),
        ("finisher", "completed", "Rows moved"),
    ]


def test_a_busy_port_and_a_busy_data_folder_each_get_a_clear_message(gateway, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        busy_port = run_fleetlog("serve", "--data", tmp_path, env={"FLEETLOG_PORT": taken.getsockname()[1]})
    busy_folder = run_fleetlog("serve", "--data", gateway.data, "--port", 0)
    assert (busy_port.returncode, "--port" in busy_port.stderr, "Traceback" in busy_port.stderr) == (
        1,
        True,
        False,
    )
    assert (busy_folder.returncode, "--data" in busy_folder.stderr, "Traceback" in busy_folder.stderr) == (
        1,
        True,
        False,
    )


def test_without_the_log_reads_are_stale_and_health_fails(start_gateway):
    owner = start_gateway("--model", "none")
    gateway = start_gateway("--model", "none", "--nats", owner.nats_url)
    gateway.call("remember", content="Known before")
    owner.stop()
    context = gateway.call("get_context")
    assert (context["stale"], context["memories"][0]["content"]) == (True, "Known before")
    eventually(lambda: gateway.request("/healthz")[0] == 503)


@pytest.mark.anyio
async def test_a_gateway_stops_at_an_event_from_a_later_release(start_gateway):
    gateway = start_gateway("--model", "none")
    gateway.call("remember", content="Known before")
    client = await connect(NatsAddress(gateway.nats_url))
    stream = await Stream.open(client)
    commit = encode(
        new_commit(stream.log_id, "later", Head(), [encode_event(HandoffLeft("h"), Stamp(1, NOON, "a"))], [])
    )
    await stream.append("later", commit.replace(b"handoff_left", b"newer_event"), after=0, deadline=math.inf)
    await client.close()
    for _ in ("while serving", "after a restart"):
        assert "upgrade" in refusal(gateway.call, "remember", content="After")["message"]
        status, body = gateway.request("/healthz")
        assert (status, "upgrade" in json.loads(body)["error"]["message"]) == (503, True)
        assert gateway.call("get_context")["stale"]
        gateway.restart()
