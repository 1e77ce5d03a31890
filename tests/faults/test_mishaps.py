"""What can go wrong around one gateway: its store, its consumer, its files, its clock and its clients."""

import asyncio
import itertools
import json
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import time
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from email.utils import parsedate_to_datetime
from functools import partial

import pytest

from eventlog.errors import OutcomeUnknown
from eventlog.jetstream import requests
from eventlog.jetstream.connection import NatsAddress, connect
from fleetlog.errors import Refused
from fleetlog.terminal.wording import for_a_person
from mcp_gateway.catalog import OPERATIONS
from mcp_gateway.pipeline.dispatch import _as_refusal
from mcp_gateway.runtime.gateway import UNHEALTHY_AFTER_SECONDS
from tests.harness import eventually, refusal, run_fleetlog

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")


@pytest.fixture
def serve(start_gateway):
    return partial(start_gateway, "--model", "none")


def call(gateway, operation, **arguments):
    """Waits out an outage, as the client library's users do."""
    with gateway.connect(workspace="shop", agent="planner", patience_seconds=60) as connection:
        return connection.call(operation, **arguments)


def contents(gateway):
    return sorted(memory["content"] for memory in call(gateway, "list_records", kind="memories")["records"])


def ask_jetstream(gateway, path):
    async def ask():
        async with await connect(NatsAddress(gateway.nats_url)) as client:
            return await requests.api(client, path, seconds=30)

    return asyncio.run(ask())


@contextmanager
def paused(pid, *, then=signal.SIGCONT):
    os.kill(pid, signal.SIGSTOP)
    try:
        yield
    finally:
        os.kill(pid, then)


def test_a_full_store_refuses_writes_serves_reads_and_works_again_with_more_room(serve):
    gateway = serve("--max-store-bytes", 300_000)
    stored = []
    with pytest.raises(Refused) as full:
        for number in range(40):
            content = f"Note {number:02} " + "about deploys " * 1500 + "end"
            gateway.call("remember", workspace="shop", content=content)
            stored.append(content)
    assert stored
    assert full.value.code == "unavailable"
    assert "Nothing was written" in str(full.value) and "store is full" in str(full.value)
    assert contents(gateway) == stored
    assert call(gateway, "brain_recall", query="deploys")["results"]

    assert contents(gateway.restart()) == stored
    gateway.stop()
    roomier = serve(data=gateway.data)
    call(roomier, "remember", content="There is room again")
    assert contents(roomier) == [*stored, "There is room again"]


def test_a_gateway_whose_consumer_is_deleted_misses_nothing_and_follows_again(serve):
    writer = serve()
    reader = serve("--nats", writer.nats_url)

    def consumers():
        return set(ask_jetstream(writer, "CONSUMER.NAMES.FLEETLOG_1")["consumers"])

    deleted = eventually(lambda: len(found := consumers()) == 2 and found)
    for name in deleted:
        ask_jetstream(writer, f"CONSUMER.DELETE.FLEETLOG_1.{name}")

    call(writer, "remember", content="Written with nobody following")
    assert contents(reader) == ["Written with nobody following"]
    eventually(lambda: len(consumers() - deleted) == 2)


def test_a_gateway_that_nobody_calls_stays_healthy_while_another_keeps_writing(serve):
    busy = serve()
    idle = serve("--nats", busy.nats_url)
    too_long_without_asking = time.monotonic() + UNHEALTHY_AFTER_SECONDS + 1

    def write_and_look():
        call(busy, "claim_topic", topic_name="deploy")
        return time.monotonic() > too_long_without_asking and idle.request("/healthz")[0] == 200

    eventually(write_and_look)


def test_while_the_log_is_away_a_gateway_does_not_guess_about_what_may_be_new(serve):
    owner = serve()
    token = owner.call("create_token", name="owner", scope="admin")["token"]
    with owner.connect(token=token) as admin, ThreadPoolExecutor() as pool:
        admin.call("remember", workspace="lab", id="steps", content="Steps:")
        with paused(owner.nats_pid):
            write = pool.submit(admin.call, "update_memory", id="steps", append="lint")
            status, _ = owner.request("/metrics", headers={"Authorization": "Bearer unheard-of"})
            with owner.connect(token=token) as other:
                tokens = other.call("list_tokens")
        assert (status, tokens["stale"], write.result()["version"]) == (503, True, 2)
    assert owner.request("/metrics", headers={"Authorization": "Bearer unheard-of"})[0] == 401


def test_while_the_log_is_away_every_command_says_so(serve, tmp_path):
    gateway = serve()
    call(gateway, "remember", content="Never deploy on Fridays")
    commands = {
        "status --check": (1, "may miss the latest"),
        "workspaces": (0, "may miss the latest"),
        "token list": (0, "may miss the latest"),
        f"backup {tmp_path}/backup": (1, "No backup was made. NATS does not answer (no connection)"),
    }
    with paused(gateway.nats_pid), ThreadPoolExecutor(len(commands)) as pool:
        runs = pool.map(lambda line: run_fleetlog(*line.split(), "--url", gateway.url), commands)
        for (status, words), done in zip(commands.values(), runs, strict=True):
            assert (done.returncode, words in done.stderr) == (status, True), done


def test_a_person_is_not_told_to_retry_with_an_id_that_their_command_does_not_take():
    said = _as_refusal(OutcomeUnknown("NATS does not answer."), OPERATIONS["remember"], "c5ed").message
    assert "request_id 'c5ed'" in said
    assert for_a_person(said).endswith("does not answer. Look in `fleetlog log` before you run it again.")


def zero_all_but_the_headers(file):
    size = file.stat().st_size
    file.write_bytes(file.read_bytes()[:12288].ljust(size, b"\0"))


def change_a_word(file):
    # Differently in each place: DuckDB's checksum is blind to the same change made twice in a block.
    days = itertools.cycle([b"Mondays", b"Sundays", b"holiday", b"payroll", b"Tuesday"])
    file.write_bytes(re.sub(b"Fridays", lambda _: next(days), file.read_bytes()))


DAMAGE = {
    "emptied": lambda file: file.write_bytes(b""),
    "cut short": lambda file: os.truncate(file, file.stat().st_size // 2),
    "zeroed": zero_all_but_the_headers,
    "one word changed": change_a_word,
}


def answers(gateway):
    return (
        call(gateway, "list_records", kind="memories"),
        call(gateway, "get_history"),
        [hit["id"] for hit in call(gateway, "brain_recall", query="deploy")["results"]],
    )


def test_a_damaged_duckdb_file_is_rebuilt(serve):
    gateway = serve()
    call(gateway, "remember", content="Never deploy on Fridays")
    before = answers(gateway)
    for name, damage in DAMAGE.items():
        gateway.stop()
        damage(gateway.data / "projections/fleetlog.duckdb")
        assert answers(gateway.start()) == before, name
        # A start reads little of the file, so the first call that reads more may be what finds the damage.
        assert "rebuilding" in gateway.output.lower(), name


def test_a_duckdb_file_damaged_under_a_running_gateway_changes_no_answer(serve):
    gateway = serve()
    call(gateway, "remember", content="Never deploy on Fridays")
    before = answers(gateway)
    gateway.restart()
    zero_all_but_the_headers(gateway.data / "projections/fleetlog.duckdb")
    assert answers(gateway) == before
    assert answers(gateway.restart()) == before


SHELF = "projections/fleetlog.sqlite"


def work(gateway, label):
    """Leaves records that a loaded workspace holds, and others that only the shelf does."""
    call(gateway, "remember", content=f"Never deploy on Fridays, said the {label}", request_id=label)
    call(gateway, "claim_topic", topic_name=label)
    for status in ("pending", "cancelled"):
        task = call(gateway, "create_task", title=f"The {status} {label}")["id"]
    call(gateway, "update_task", task_id=task, status=status)


def shelved_answers(gateway):
    return (
        *answers(gateway),
        call(gateway, "list_records", kind="tasks"),
        call(gateway, "get_board")["claims"],
        call(gateway, "query_sql", sql="SELECT id, status FROM tasks ORDER BY id")["rows"],
    )


def test_a_damaged_or_deleted_shelf_changes_no_answer(serve):
    gateway = serve()
    work(gateway, "first")
    before = shelved_answers(gateway)
    for name, damage in {"deleted": os.unlink, **DAMAGE}.items():
        gateway.stop()
        damage(gateway.data / SHELF)
        assert shelved_answers(gateway.start()) == before, name
        assert call(gateway, "verify_log")["ok"], name
    assert gateway.request("/healthz")[0] == 200


@pytest.mark.parametrize("older_file", [SHELF, "projections/fleetlog.duckdb"])
def test_an_older_copy_of_one_checkpoint_file_beside_the_other_changes_no_answer(serve, tmp_path, older_file):
    gateway = serve()
    work(gateway, "first")
    gateway.stop()
    shutil.copy(gateway.data / older_file, tmp_path / "older")
    work(gateway.start(), "second")
    before = shelved_answers(gateway)
    gateway.stop()
    shutil.copy(tmp_path / "older", gateway.data / older_file)

    assert shelved_answers(gateway.start()) == before
    call(gateway, "remember", content="Never deploy on Fridays, said the second", request_id="second")
    assert shelved_answers(gateway) == before
    assert call(gateway, "verify_log")["ok"]


@pytest.mark.parametrize("name", ["deleted", "cut short"])
def test_a_shelf_damaged_under_a_gateway_that_keeps_nothing_loaded_changes_no_answer(serve, name):
    gateway = serve("--memory", 0)
    work(gateway, "first")
    before = shelved_answers(gateway)
    gateway.restart()
    {"deleted": os.unlink, **DAMAGE}[name](gateway.data / SHELF)
    assert shelved_answers(gateway) == before
    work(gateway, "second")
    after = shelved_answers(gateway)
    assert len(after[0]["records"]) == 2
    assert shelved_answers(gateway.restart()) == after
    assert call(gateway, "verify_log")["ok"]


def test_gateways_follow_an_older_store_that_is_put_back_under_them(serve, tmp_path):
    owner = serve()
    sleeper = serve("--nats", owner.nats_url)
    store, older = owner.data / "nats/store", tmp_path / "older"
    call(owner, "remember", content="Before the copy")
    with paused(owner.nats_pid):
        shutil.copytree(store, older)
    call(sleeper, "remember", content="After the copy")
    assert contents(owner) == ["After the copy", "Before the copy"]

    # The sleeper wakes to a log that is longer than the one it knew, and has other commits at its sequences.
    later = [f"Since the restore {number}" for number in range(5)]
    with paused(sleeper.process.pid):
        with paused(owner.nats_pid, then=signal.SIGKILL):
            shutil.rmtree(store)
            older.rename(store)
        for content in later:
            call(owner, "remember", content=content)
    call(sleeper, "remember", content="Woken")

    assert contents(owner) == contents(sleeper) == ["Before the copy", *later, "Woken"]
    assert call(owner, "get_history") == call(sleeper, "get_history")
    for gateway in (owner, sleeper):
        assert "has lost 1 event(s)" in call(gateway, "verify_log")["problems"][0]


def test_a_write_in_flight_is_not_sent_again_to_an_older_store_that_has_grown_as_long(serve, tmp_path):
    owner = serve()
    sleeper = serve("--nats", owner.nats_url)
    store, older = owner.data / "nats/store", tmp_path / "older"
    call(owner, "claim_topic", topic_name="before the copy")
    with paused(owner.nats_pid):
        shutil.copytree(store, older)
    call(sleeper, "claim_topic", topic_name="after the copy")

    # The restored log reaches the very sequence that the sleeper's commit expects, by another commit.
    os.kill(owner.nats_pid, signal.SIGSTOP)
    with (
        call_and_hang_up(sleeper, "/api/claim_topic", {"topic_name": "in flight"}),
        paused(sleeper.process.pid),
    ):
        shutil.rmtree(store)
        older.rename(store)
        os.kill(owner.nats_pid, signal.SIGKILL)
        call(owner, "claim_topic", topic_name="since the restore")

    call(sleeper, "claim_topic", topic_name="woken")
    held = {claim["topic_name"] for claim in call(owner, "get_board")["claims"]}
    assert held - {"in flight"} == {"before the copy", "since the restore", "woken"}


@pytest.mark.parametrize("minutes", [10, -10])
def test_a_gateway_whose_clock_is_ten_minutes_off_changes_no_outcome(serve, minutes):
    if sys.platform != "linux" or not shutil.which("faketime"):
        pytest.skip("needs faketime, on Linux")
    library = subprocess.check_output(["faketime", "-m", "-f", "+0", "printenv", "LD_PRELOAD"], text=True)
    wrong_clock = {"LD_PRELOAD": library.strip(), "FAKETIME": f"{minutes:+}m", "DONT_FAKE_MONOTONIC": "1"}
    right = serve()
    wrong = serve("--nats", right.nats_url, env=wrong_clock)

    def minutes_off(moment):
        return round((moment - datetime.now(UTC)) / timedelta(minutes=5)) * 5

    with urllib.request.urlopen(f"{wrong.url}/openapi.json", timeout=60) as reply:
        assert minutes_off(parsedate_to_datetime(reply.headers["Date"])) == minutes

    for topic, (one, other) in {"deploy": (right, wrong), "migrate": (wrong, right)}.items():
        lease = call(one, "claim_topic", topic_name=topic, ttl_seconds=300)
        assert minutes_off(datetime.fromisoformat(lease["since"])) == 0
        assert refusal(call, other, "claim_topic", topic_name=topic, agent_id="rival")["code"] == "held"

    call(right, "claim_topic", topic_name="brief", ttl_seconds=1)
    assert (
        call(wrong, "claim_topic", topic_name="brief", agent_id="rival", wait_seconds=50)["holder"] == "rival"
    )


@contextmanager
def call_and_hang_up(gateway, path, body, *, bytes_short=0):
    content = json.dumps(body).encode()
    head = (
        f"POST {path}?workspace=shop&agent=quitter HTTP/1.1\r\nHost: 127.0.0.1:{gateway.port}\r\n"
        "Content-Type: application/json\r\nAccept: application/json, text/event-stream\r\n"
        f"Content-Length: {len(content) + bytes_short}\r\n\r\n"
    )
    with socket.create_connection(("127.0.0.1", gateway.port)) as client:
        client.sendall(head.encode() + content)
        gateway.request("/healthz")  # By its answer, the gateway has read what came before.
        yield


def test_a_write_whose_caller_hung_up_lands_once_when_it_is_sent_again(serve):
    gateway = serve()
    memory = call(gateway, "remember", content="Steps:")["id"]
    append = {"id": memory, "append": "lint", "request_id": "once", "agent_id": "quitter"}
    with paused(gateway.nats_pid), call_and_hang_up(gateway, "/api/update_memory", append):
        pass
    with call_and_hang_up(gateway, "/api/remember", {"content": "Half a request"}, bytes_short=5):
        pass

    assert call(gateway, "update_memory", **append)["version"] == 2
    assert [content.split() for content in contents(gateway)] == [["Steps:", "lint"]]
    assert "Traceback" not in gateway.output


def test_a_caller_that_hung_up_while_waiting_gets_no_claim(serve):
    gateway = serve()
    call(gateway, "claim_topic", topic_name="deploy")
    with call_and_hang_up(gateway, "/api/claim_topic", {"topic_name": "deploy", "wait_seconds": 50}):
        pass
    gateway.request("/healthz")
    call(gateway, "release_topic", topic_name="deploy")

    eventually(lambda: '"agent": "quitter"' in gateway.output.replace('":"', '": "'))  # Its call has ended.
    assert call(gateway, "claim_topic", topic_name="deploy", agent_id="next")["holder"] == "next"
