"""One `Client`, shared between threads."""

import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from fleetlog import Client, Unreachable
from fleetlog.connection.pool import IDLE_CONNECTIONS_MAX
from tests.harness import eventually


@pytest.fixture
def fleet(proxy, workspace):
    with Client(proxy.url, workspace=workspace, agent="ana") as client:
        yield client


@pytest.fixture
def threads():
    with ThreadPoolExecutor(64) as executor:
        yield executor


def test_each_thread_gets_its_own_reply(fleet, threads, proxy):
    titles = [f"Task {number}" for number in range(300)]
    assert [made["task"]["title"] for made in threads.map(fleet.create_task, titles)] == titles
    eventually(lambda: len(proxy.connections) <= IDLE_CONNECTIONS_MAX)


def test_a_wait_in_one_thread_blocks_no_other(fleet, threads, proxy):
    waiting = threads.submit(fleet.claim_task, wait_seconds=50)
    eventually(lambda: proxy.count("wait_seconds"))
    made = fleet.create_task("Build")
    assert waiting.result()["task"]["id"] == made["id"]


def test_threads_that_come_and_go_leave_no_sockets(fleet, proxy):
    def read_health():
        fleet.request("GET", "/healthz").read()

    def leave_unread():
        fleet.request("GET", "/healthz")

    for work in [fleet.get_board, read_health, leave_unread] * 10:
        thread = threading.Thread(target=work)
        thread.start()
        thread.join()
    eventually(lambda: len(proxy.connections) == 1)
    fleet.close()
    eventually(lambda: not proxy.connections)


def test_closing_lets_a_call_in_another_thread_finish(fleet, threads, proxy, call):
    waiting = threads.submit(fleet.claim_task, wait_seconds=50)
    eventually(lambda: proxy.count("wait_seconds"))
    fleet.close()
    call("create_task", title="Build")
    assert waiting.result()["task"]["title"] == "Build"
    eventually(lambda: not proxy.connections)


def test_hanging_up_ends_the_calls_of_every_thread(fleet, threads, proxy):
    waits = [threads.submit(fleet.claim_task, wait_seconds=50) for _ in range(3)]
    eventually(lambda: proxy.count("wait_seconds") == 3)
    fleet.hang_up()
    assert [type(wait.exception()) for wait in waits] == [Unreachable] * 3


def test_the_last_block_to_leave_a_topic_releases_it(fleet, call):
    with fleet.holding("deploy"):
        with fleet.holding("deploy"):
            pass
        assert len(call("get_board")["claims"]) == 1
    assert call("get_board")["claims"] == []


def test_a_block_that_starts_as_another_ends_holds_the_topic(fleet, threads, proxy, call):
    def hold_briefly():
        with fleet.holding("deploy"):
            return call("get_board")["claims"]

    release = proxy.hold_request("release_topic")
    first = threads.submit(hold_briefly)
    eventually(release.reached.is_set)
    renewal = proxy.hold_reply("claim_topic")
    second = threads.submit(hold_briefly)
    eventually(renewal.reached.is_set)
    release.lifted.set()
    first.result()
    renewal.lifted.set()
    assert len(second.result()) == 1


def test_the_plain_client_does_not_import_asyncio():
    script = "import sys; from fleetlog import Client; Client(); print(*sys.modules)"
    assert "asyncio" not in subprocess.check_output([sys.executable, "-c", script], text=True).split()
