"""A gateway that runs out of disk or of open files says so, and comes back by itself."""

import json
import os
import shutil
import socket
import sys
from contextlib import ExitStack
from functools import partial

import pytest

from fleetlog.errors import Refused
from tests.faults.disks import needs_mounts, small_disk
from tests.harness import FLEETLOG, eventually, refusal, run_fleetlog

pytestmark = needs_mounts


@pytest.fixture
def disk(tmp_path):
    with small_disk(tmp_path / "disk") as mounted:
        yield mounted


@pytest.fixture
def serve(disk, start_gateway):
    return partial(start_gateway, "--model", "none")


def health(gateway):
    status, body = gateway.request("/healthz")
    return "ok" if status == 200 else json.loads(body)["error"]["message"]


def failing_parts(gateway):
    lines = gateway.request("/metrics")[1].decode().splitlines()
    return {
        line.split('"')[1] for line in lines if line.startswith("fleetlog_trouble{") and line.endswith("1.0")
    }


def add_task(gateway, title):
    return gateway.call("create_task", title=title, description=os.urandom(25_000).hex())


def titles_in_sql(gateway):
    return sorted(
        title for (title,) in gateway.call("query_sql", sql="SELECT title FROM tasks", limit=5000)["rows"]
    )


def test_a_full_disk_refuses_writes_and_all_comes_back_once_there_is_room(disk, serve):
    gateway = serve(data=disk.folder / "data")  # Its own log file is on that disk too.
    add_task(gateway, "before")
    disk.fill()

    refused = refusal(add_task, gateway, "refused")
    assert refused["code"] == "unavailable"
    assert "Nothing was written" in refused["message"] and "disk full" in refused["message"]
    assert "disk full" in refusal(titles_in_sql, gateway)["message"]
    assert [task["title"] for task in gateway.call("get_tasks")["tasks"]] == ["before"]
    assert "disk full" in health(gateway) and "writes" in failing_parts(gateway)
    assert gateway.request("/readyz")[0] == 200
    doctor = run_fleetlog("doctor", "--url", gateway.url)
    assert doctor.returncode == 1 and "disk full" in doctor.stdout

    disk.make_room()
    eventually(lambda: health(gateway) == "ok")
    add_task(gateway, "after")
    assert titles_in_sql(gateway) == ["after", "before"]
    assert gateway.call("verify_log")["ok"]
    assert b"fleetlog_rebuilds_total 0.0" in gateway.request("/metrics")[1]


def test_a_log_that_fills_its_disk_leaves_room_for_history_and_follows_the_disk(disk, serve):
    (disk.folder / "ballast").write_bytes(bytes(44 * 2**20))
    gateway, stored = serve(data=disk.folder / "data"), []
    with pytest.raises(Refused, match=r"Nothing was written.*disk full"):
        for number in range(1000):
            add_task(gateway, f"{number:04}")
            stored.append(f"{number:04}")
            if number % 20 == 0:
                gateway.call("get_history", limit=1)
    [last] = gateway.call("get_history", after=len(stored) - 1)["events"]
    assert last["data"]["title"] == stored[-1]

    (disk.folder / "ballast").unlink()
    for number in range(len(stored), 2 * len(stored)):
        add_task(gateway, f"{number:04}")
    assert len(titles_in_sql(gateway)) == 2 * len(stored)


def test_a_nats_server_that_met_the_full_disk_is_restarted(disk, serve):
    owner = serve(data=disk.folder / "data")
    other = serve("--nats", owner.nats_url)  # It cannot see that disk, so its write reaches NATS.
    add_task(other, "before")
    disk.fill()
    assert refusal(add_task, other, "in doubt")["code"] in ("outcome_unknown", "unavailable")
    assert "make room and restart nats-server" in health(other)

    disk.make_room()
    eventually(lambda: health(owner) == health(other) == "ok")
    add_task(other, "after")
    assert titles_in_sql(owner) == titles_in_sql(other) == ["after", "before"]


def test_projections_on_a_full_disk_catch_up_later_and_are_not_taken_for_damaged(disk, serve):
    gateway = serve("--nats", serve().nats_url, data=disk.folder / "data")
    add_task(gateway, "before")
    assert titles_in_sql(gateway) == ["before"]
    disk.fill()
    add_task(gateway, "meanwhile")
    assert "disk full" in refusal(gateway.call, "get_history")["message"]
    assert failing_parts(gateway) == {"history"}

    disk.make_room()
    eventually(lambda: health(gateway) == "ok")
    assert titles_in_sql(gateway) == ["before", "meanwhile"]
    assert b"fleetlog_rebuilds_total 0.0" in gateway.request("/metrics")[1]


def test_a_shelf_on_a_full_disk_loses_nothing_of_a_workspace_that_is_dropped_meanwhile(disk, serve):
    def drops():
        lines = gateway.request("/metrics")[1].decode().splitlines()
        return next(float(line.split()[1]) for line in lines if line.startswith("fleetlog_dropped_work"))

    def titles():
        return sorted(task["title"] for task in gateway.call("get_tasks")["tasks"])

    gateway = serve("--memory", 0)
    add_task(gateway, "before")
    gateway.stop()
    shelf = gateway.data / "projections/fleetlog.sqlite"
    shelf.symlink_to(shutil.move(shelf, disk.folder))  # So DuckDB's file takes what the shelf cannot.
    gateway.start()
    disk.fill()

    add_task(gateway, "meanwhile")
    eventually(lambda: "disk full" in health(gateway))
    dropped = drops()
    assert titles() == ["before", "meanwhile"]
    eventually(lambda: drops() > dropped)
    assert titles() == ["before", "meanwhile"]

    disk.make_room()
    eventually(lambda: health(gateway) == "ok")
    assert b"fleetlog_rebuilds_total 0.0" in gateway.request("/metrics")[1]
    gateway.kill()
    gateway.start()
    assert titles() == titles_in_sql(gateway) == ["before", "meanwhile"]
    assert gateway.call("verify_log")["ok"]


def test_a_start_on_a_full_disk_says_so_and_deletes_nothing(disk, serve):
    gateway = serve(data=disk.folder / "data")
    add_task(gateway, "before")
    gateway.stop()
    disk.fill()
    start = run_fleetlog("serve", "--data", gateway.data, "--port", 0, "--model", "none")
    assert start.returncode == 1 and "disk full" in start.stderr

    disk.make_room()
    assert titles_in_sql(gateway.start()) == ["before"]
    assert "Rebuilding" not in gateway.output


def with_file_limit(soft, hard):
    script = f"import os, resource, sys; resource.setrlimit(resource.RLIMIT_NOFILE, ({soft}, {hard})); "
    return [sys.executable, "-c", script + "os.execvp(sys.argv[1], sys.argv[1:])", *FLEETLOG]


def connect_many(gateway, stack):
    for _ in range(300):
        stack.enter_context(socket.create_connection(("127.0.0.1", gateway.port)))


def test_a_low_soft_limit_on_open_files_is_raised(serve):
    gateway = serve(command=with_file_limit(256, 1024))
    with ExitStack() as stack:
        connect_many(gateway, stack)
        add_task(gateway, "crowded")
        assert titles_in_sql(gateway) == ["crowded"]


def test_running_out_of_open_files_is_named(serve):
    gateway = serve(command=with_file_limit(256, 256))
    with ExitStack() as stack:
        early = stack.enter_context(gateway.connect())
        early.call("create_task", title="crowded")
        connect_many(gateway, stack)
        eventually(lambda: "run out of open files" in gateway.output)
        assert "open files" in refusal(early.call, "query_sql", sql="SELECT 1")["message"]
    assert "open files" in health(gateway)
    assert titles_in_sql(gateway) == ["crowded"]
