import re
import shutil
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import pytest

from mcp_gateway.audit.sql_examples import EXAMPLES
from projections.sql.tables import TABLES
from tests.harness import eventually, refusal

MANUAL = Path(__file__).parents[3] / "docs" / "sql.md"
ENDLESS = "SELECT count(*) FROM range(1000000000000000) WHERE hash(range) = 9"


def rows(call, sql, **options):
    return call("query_sql", sql=sql, **options)["rows"]


def test_the_manual_shows_the_guides_tables_and_queries(call):
    guide, manual = call("get_sql_guide"), MANUAL.read_text()
    shown = re.findall(r"^### (.+)\n\n```sql\n([^`]+)\n```", manual, re.MULTILINE)
    assert shown == [(query["title"], query["sql"]) for query in guide["queries"]]
    assert len(shown) == 10
    for table in guide["tables"]:
        names = ", ".join(column["name"] for column in table["columns"])
        assert f"| `{table['name']}` | {table['description']} | {names} |" in manual


def test_the_guide_gives_the_columns_and_types_that_queries_find(call):
    found = rows(call, "SELECT table_name, column_name, data_type FROM information_schema.columns", limit=999)
    tables = call("get_sql_guide")["tables"]
    assert sorted(found) == sorted([t["name"], c["name"], c["type"]] for t in tables for c in t["columns"])
    assert not {"receipts", "tokens", "vectors", "request"} & {name for row in found for name in row}


def test_each_example_gives_the_right_answer(call):
    ana, bo = partial(call, agent_id="ana"), partial(call, agent_id="bo")
    ana("remember", id="read", type="rule", content="Test first.")
    ana("get_context")
    bo("remember", id="unread", type="rule", content="Never on Fridays.")
    ana("remember", id="basis", content="The limit is 5.")
    ana("remember", id="plan", content="Stay under the limit.", links=[{"to": "basis", "kind": "depends_on"}])
    bo("update_memory", id="basis", content="The limit is 6.")
    ana("update_memory", id="basis", status="stale")
    ana("vote", memory_id="plan", verdict="approve", voters=["ana", "bo", "cy"])
    bo("vote", memory_id="plan", verdict="reject", comment="Too tight.")
    ana("claim_topic", topic_name="quiet")
    ana("claim_topic", topic_name="deploy")
    ana("release_topic", topic_name="deploy")
    bo("claim_topic", topic_name="deploy", ttl_seconds=1)
    for task, deps in {"done": [], "schema": ["done"], "api": ["schema"], "ui": ["schema", "api"]}.items():
        ana("create_task", id=task, title=task.upper(), deps=deps)
    bo("claim_task", task_id="done")
    bo("update_task", task_id="done", status="completed")
    eventually(lambda: call("get_history", types=["claim_lapsed"])["events"])
    eventually(lambda: rows(call, "FROM memory_uses"))

    with ThreadPoolExecutor(3) as threads:
        found = dict(zip(EXAMPLES, threads.map(partial(rows, call), EXAMPLES.values()), strict=True))

    assert found.pop("Contested topics") == [["deploy", 2, 2]]
    assert found.pop("Time to finish a task, by agent") == [["bo", 1, pytest.approx(0, abs=1)]]
    assert [row[:3] for row in found.pop("Rules that no agent has read")] == [
        ["unread", "Never on Fridays.", "bo"]
    ]
    assert [row[1:4] for row in found.pop("Who changed the rules in the last 30 days")] == [
        ["bo", "unread", 1],
        ["ana", "read", 1],
    ]
    [[memory, _, versions, agents]] = found.pop("Memories that agents keep rewriting")
    assert (memory, versions, agents) == ("basis", 3, ["ana", "bo"])
    assert found.pop("Memories that rest on something outdated") == [
        ["plan", "Stay under the limit.", "basis", "stale"]
    ]
    assert found.pop("Objections in ballots") == [["plan", "open", "bo", "Too tight."]]
    assert found.pop("Tasks that hold up the most work") == [
        ["schema", "SCHEMA", "pending", 2],
        ["api", "API", "pending", 1],
    ]
    assert found.pop("Agents that let their leases run out") == [["bo", 1, 0]]
    by_day = found.pop("Changes by day and agent")
    assert sum(changes for _, agent, changes in by_day if agent == "bo") == len(
        bo("get_history", by="bo")["events"]
    )
    assert not found


def test_tables_that_were_topped_up_equal_ones_copied_afresh(gateway, call):
    everything = " UNION ALL ".join(f"SELECT '{t.name}', t::VARCHAR FROM {t.name} t" for t in TABLES)
    look = partial(rows, call, f"{everything} ORDER BY ALL", limit=1000, max_tokens=100_000)
    passage = {"origin": "a.md", "kind": "doc", "text": "Old."}
    for name in ("kept", "changed", "gone"):
        call("remember", id=name, content=name, links=["kept"] if name != "kept" else [])
    call("create_task", id="first", title="First")
    call("create_task", id="second", title="Second", deps=["first"])
    call("ingest", sources=[passage, passage | {"origin": "b.md"}])
    observation = call("log_observation", content="Seen.")["id"]
    before = look()
    call("update_memory", id="changed", content="Other.", unlink=["kept"])
    call("update_task", task_id="first", status="completed")
    look()
    call("ingest", sources=[passage | {"text": "New."}])
    for name in ("gone", observation):
        call("forget", id=name)
    call("remember", id="new", content="New.", links=["changed"])

    topped_up = look()
    assert rows(call, "SELECT id, ready FROM tasks ORDER BY id") == [["first", False], ["second", True]]
    assert rows(call, "SELECT from_id, to_id, kind FROM links") == [["new", "changed", "relates"]]
    shutil.rmtree(gateway.data / "projections" / "sql")
    assert look() == topped_up != before


def test_only_messages_to_everyone_are_in_the_tables_even_for_their_recipient(call):
    call("notify", sender="ana", agent_id="bo", message="Private.")
    call("notify", sender="ana", agent_id="*", message="Public.")
    both = "SELECT message FROM messages UNION ALL SELECT data ->> 'message' FROM events"
    assert rows(call, both, agent_id="bo") == [["Public."], ["Public."]]


def test_by_and_at_need_no_quotes_and_read_as_in_history(call):
    call("remember", content="Lone \ud83d half.", agent_id="ana")
    [event] = call("get_history")["events"]
    assert rows(call, "SELECT by, at, data FROM events ORDER BY at;") == [["ana", event["at"], event["data"]]]


def test_values_come_as_plain_json(call):
    values = {
        "TIMESTAMPTZ '2026-03-02 10:00:00.5+01'": "2026-03-02T09:00:00.500000Z",
        "{'when': [TIMESTAMP '2026-03-02', NULL]}": {"when": ["2026-03-02T00:00:00Z", None]},
        "MAP {1: TIMESTAMP '2026-03-02'}": {"1": "2026-03-02T00:00:00Z"},
        "(1, TIMESTAMP 'infinity')": [1, "infinity"],
        "'2026-03-02 00:00:00'": "2026-03-02 00:00:00",
        "DATE '2026-03-02'": "2026-03-02",
        "INTERVAL '1 day 90 minutes'": "1 day 01:30:00",
        "12.50::DECIMAL(6, 2)": 12.5,
        "0.1::FLOAT": 0.1,
        "1::HUGEINT << 100": 2**100,
        "['nan'::DOUBLE, '-inf'::DOUBLE]": ["NaN", "-Infinity"],
        "'a\\xFF'::BLOB": "a\\xFF",
        """'{"a": [1, null]}'::JSON""": {"a": [1, None]},
        "NULL": None,
    }
    assert rows(call, f"SELECT {', '.join(values)}") == [list(values.values())]


def test_a_reply_is_cut_to_its_limit_and_its_size_and_says_so(call):
    assert call("query_sql", sql="FROM range(3)", limit=3)["more"] is False
    cut = call("query_sql", sql="FROM range(1000000000000)", limit=3)
    assert (cut["rows"], cut["more"]) == ([[0], [1], [2]], True)
    assert "OFFSET 3" in cut["warnings"][-1]
    wide = call("query_sql", sql="SELECT repeat('x', 10000) FROM range(10)")
    assert (len(wide["rows"]), wide["more"]) == (3, True)
    assert refusal(rows, call, "SELECT repeat('x', 100000)")["code"] == "too_large"


@pytest.mark.parametrize(
    "sql",
    [
        "DELETE FROM memories",
        "WITH gone AS (DELETE FROM memories RETURNING *) FROM gone",
        "COPY memories TO '{folder}/out.csv'",
        "ATTACH '{folder}/out.duckdb'",
        "FROM '{folder}/notes.csv'",
        "SELECT (SELECT content FROM read_text('{folder}/notes.csv'))",
        "DESCRIBE FROM glob('{folder}/*')",
        "FROM query('SELECT 1')",
        "FROM enable_profiling(save_location = '{folder}/out.json')",
        "SET memory_limit = '9GB'",
        "LOAD json",
    ],
)
def test_nothing_but_a_query_of_the_tables_runs(call, tmp_path, sql):
    (tmp_path / "notes.csv").write_text("a\n1\n")
    assert refusal(rows, call, sql.format(folder=tmp_path))["code"] == "forbidden"
    assert [file.name for file in tmp_path.iterdir()] == ["notes.csv"]


@pytest.mark.parametrize(
    ("sql", "hint"),
    [
        ("SELECT 1; DROP VIEW events", "Only a query"),
        ("SELECT 1; SELECT 2", "exactly one"),
        ("-- nothing", "exactly one"),
        ("SELECT (repeat('[', 900) || repeat(']', 900))::JSON", "nested too deeply"),
        ("SELEC 1", "syntax error"),
        ("FROM memorys", "memory_versions"),
        ('FROM tasks WHERE status = "pending"', "single quotes"),
        ("PIVOT memories ON type", "values listed"),
        ("SELECT 'x'::INT", "Could not convert"),
    ],
)
def test_a_mistake_is_named(call, sql, hint):
    message = refusal(rows, call, sql)["message"]
    assert hint in message
    assert "to_json" not in message


def test_a_query_past_its_time_or_memory_is_stopped_and_the_next_runs(call):
    slow = refusal(rows, call, ENDLESS, timeout_seconds=0.5)
    assert (slow["code"], "0.5 s" in slow["message"]) == ("too_large", True)
    greedy = refusal(rows, call, "SELECT length(repeat('x', 2000000000 + range::INT)) FROM range(2)")
    assert (greedy["code"], "memory" in greedy["message"]) == ("too_large", True)
    assert rows(call, "SELECT 1") == [[1]]


def test_a_stopped_gateway_leaves_no_copy_of_the_tables(start_gateway):
    gateway = start_gateway("--model", "none")
    gateway.call("remember", content="One.")
    assert rows(gateway.call, "SELECT content FROM memories") == [["One."]]
    assert list(gateway.data.rglob("*.parquet"))
    gateway.stop()
    assert not list(gateway.data.rglob("*.parquet"))
