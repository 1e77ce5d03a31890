"""Logs whose rows are large, though their events may be tiny."""

import random
from itertools import islice

import pytest

from eventlog.events.memories import MemoryStored, MemoryUpdated
from eventlog.events.tasks import TaskCreated
from tests.logs import write_log


def text(length, seed=0):
    return random.Random(seed).randbytes(length // 2).hex()


def a_long_memory_retagged():
    yield [MemoryStored("long", "fact", "current", "Long", text(58_000))]
    yield [MemoryUpdated("long", tags=(f"round{number}",)) for number in range(3000)]


def long_tasks():
    for start in range(0, 2100, 10):
        yield [
            TaskCreated(f"task{n}", "pending", 2, "Sweep", text(33_000, n)) for n in range(start, start + 10)
        ]


@pytest.mark.parametrize(
    ("commits", "table", "column", "rows", "length"),
    [
        (a_long_memory_retagged, "memory_versions", "content", 3001, 58_000),
        (long_tasks, "tasks", "description", 2100, 33_000),
    ],
)
def test_they_rebuild_and_restart_and_history_sql_and_verify_work(
    commits, table, column, rows, length, tmp_path, start_gateway
):
    gateway = start_gateway("--model", "none", data=write_log(tmp_path / "data", commits()))
    gateway.restart()

    assert "Rebuilding" not in gateway.output
    [event] = gateway.call("get_history", workspace="shop", after=rows - 1)["events"]
    assert event["n"] == rows
    sql = f"SELECT count(*), min(length({column})) FROM {table}"
    assert gateway.call("query_sql", workspace="shop", sql=sql, timeout_seconds=30)["rows"] == [
        [rows, length]
    ]
    assert gateway.call("get_state_at", workspace="shop", at="now")
    verdict = gateway.call("verify_log")
    assert (verdict["problems"], verdict["compared"]) == ([], ["memory", "duckdb"])
    assert gateway.request("/healthz")[0] == 200


def test_a_page_of_history_ends_at_a_size_and_says_that_there_is_more(tmp_path, start_gateway):
    gateway = start_gateway("--model", "none", data=write_log(tmp_path / "data", islice(long_tasks(), 60)))
    page = gateway.call("get_history", workspace="shop", limit=600, max_tokens=10**8)
    assert page["more"] and len(page["events"]) < 600
