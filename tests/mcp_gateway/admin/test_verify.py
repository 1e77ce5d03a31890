import shutil
import sqlite3
import zlib
from contextlib import closing, suppress

import duckdb
import pytest

from fleetlog.errors import FleetlogError
from tests.harness import GatewayProcess, eventually

AWKWARD = {
    "big": 2**62,
    "tiny": 1e-9,
    "whole": 1.0,
    "text": 'é\u2028"\\/😀',
    "nested": [{"b": None, "a": []}],
}


@pytest.fixture(scope="module")
def stopped(tmp_path_factory, scratch_home):
    gateway = GatewayProcess(tmp_path_factory.mktemp("verify") / "data", "--model", "none").start()
    try:
        gateway.call("remember", workspace="shop", id="ship", content="Ship on Tuesdays", metadata=AWKWARD)
        gateway.call("update_memory", id="ship", append="Never at night.")
        gateway.call("create_task", workspace="docs", id="index", title="Write the index")
    finally:
        gateway.stop()
    return gateway.data


@pytest.fixture
def data(stopped, tmp_path):
    return shutil.copytree(stopped, tmp_path / "data")


def tamper(data, sql):
    with duckdb.connect(data / "projections/fleetlog.duckdb") as database:
        database.execute(sql)


def tamper_with_the_shelf(data, text, other, *, mend_checksum):
    with closing(sqlite3.connect(data / "projections/fleetlog.sqlite")) as shelf, shelf:
        for row_id, row, crc in shelf.execute("SELECT id, row, crc FROM records").fetchall():
            changed = row.replace(text, other)
            values = changed, zlib.crc32(changed) if mend_checksum else crc, row_id
            shelf.execute("UPDATE records SET row = ?, crc = ? WHERE id = ?", values)


def test_a_head_holds_after_a_restart_and_more_writes_but_not_for_an_older_copy(
    data, stopped, fleetlog, start_gateway
):
    first = fleetlog("verify", "--data", data, "--json").json
    assert (first["workspaces"], first["compared"]) == ({"docs": 1, "shop": 2}, ["duckdb"])
    gateway = start_gateway("--model", "none", data=data)
    gateway.call("remember", workspace="shop", content="Count the stock")

    later = fleetlog("verify", "--url", gateway.url, "--head", first["head"], "--json").json

    assert (later["events"], later["compared"]) == (4, ["memory", "duckdb"])
    assert "use --url" in fleetlog("verify", "--data", data).out
    assert "only 3 here" in fleetlog("verify", "--data", stopped, "--head", later["head"], status=1).out
    assert "rewritten" in fleetlog("verify", "--url", gateway.url, "--head", f"3:{'0' * 64}", status=1).out
    for where in (("--url", gateway.url), ("--data", stopped)):
        assert "64 hex digits" in fleetlog("verify", *where, "--head", "abc", status=1).err


@pytest.mark.parametrize(
    ("sql", "named"),
    [
        ("UPDATE tasks SET priority = 0", "tasks row 'index' of workspace 'docs'"),
        ("DELETE FROM memory_versions WHERE version = 1", "memory_versions row 'ship'"),
        ("INSERT INTO events SELECT * FROM events WHERE n = 2", "events row 2 of workspace 'shop'"),
        ("UPDATE checkpoint SET sequence = 9", "commits that the log does not"),
        ("DROP TABLE claims", "cannot be read"),
    ],
)
def test_a_changed_table_is_named(data, fleetlog, sql, named):
    tamper(data, sql)
    report = fleetlog("verify", "--data", data, status=1).out
    assert named in report
    assert "will be rebuilt" in report


def test_a_gateway_that_loaded_a_changed_row_is_found_out_until_it_rebuilds(data, fleetlog, start_gateway):
    tamper_with_the_shelf(data, b"Ship on Tuesdays", b"Ship whenever", mend_checksum=True)
    assert "the shelf, memories row 'ship'" in fleetlog("verify", "--data", data, status=1).out
    gateway = start_gateway("--model", "none", data=data)
    gateway.call("get_memory", id="ship")

    assert (
        "the gateway's memory, memories row 'ship'" in fleetlog("verify", "--url", gateway.url, status=1).out
    )

    gateway.stop()
    (data / "projections/fleetlog.duckdb").write_bytes(b"not a database" * 1000)
    assert "cannot be read" in fleetlog("verify", "--data", data, status=1).out
    shutil.rmtree(data / "projections")
    fleetlog("verify", "--url", gateway.start().url)


def test_a_record_that_rotted_on_the_shelf_is_never_given_and_is_rebuilt(data, fleetlog, start_gateway):
    tamper_with_the_shelf(data, b"Tuesdays", b"Thursday", mend_checksum=False)
    assert "not as it was written" in fleetlog("verify", "--data", data, status=1).out
    gateway = start_gateway("--model", "none", data=data)

    def content():
        with suppress(FleetlogError):
            return gateway.call("get_memory", workspace="shop", id="ship")["memory"]["content"]

    assert eventually(content).startswith("Ship on Tuesdays")
    fleetlog("verify", "--url", gateway.url)


def test_a_shelf_from_another_history_of_the_log_is_rebuilt(data, fleetlog, start_gateway):
    with closing(sqlite3.connect(data / "projections/fleetlog.sqlite")) as shelf, shelf:
        shelf.execute("UPDATE checkpoint SET sequence = 1, digest = 'of another commit'")
    gateway = start_gateway("--model", "none", data=data)
    assert "Rebuilding" in gateway.output
    fleetlog("verify", "--url", gateway.url)
