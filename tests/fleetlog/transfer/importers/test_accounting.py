"""Every importer accounts for every section or row: it is stored, or reported with a reason."""

import csv
import io
import json
import sqlite3
import tempfile
import uuid
from contextlib import closing
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fleetlog.formats.markdown import with_front_matter
from fleetlog.transfer.bulk import list_records
from fleetlog.transfer.importers.delivery import KINDS, import_paths
from fleetlog.transfer.importers.files import Options
from tests.fleetlog.transfer.importers.reading import write
from tests.harness import GatewayProcess

# Few values, so that rows often share a key or a text. Each row also carries a mark of its own.
KEYS = st.sampled_from(["a", "b", "c", ""])
TEXTS = st.sampled_from(
    ["Yes", "Yes", "", "![[plan.png]]", "<!-- later -->", "@gone.md", "[[a]] é", "```\n# x\n```"]
)
DATES = st.sampled_from(["2026-03-02", "2026-03-02", "2026-02-30", ""])
ROWS = st.lists(st.tuples(KEYS, TEXTS, DATES), min_size=1, max_size=5)


def lines(name, row, first=""):
    """A format with a line, or a few, for each row. Its writer gives each row's file and lines."""

    def save(folder, rows):
        text, places = first, []
        for fields in rows:
            piece = row(*fields)
            piece = (piece if isinstance(piece, str) else json.dumps(piece)) + "\n"
            places.append((name, range(text.count("\n") + 1, (text := text + piece).count("\n") + 1)))
        write(folder / name, text)
        return places

    return save


def files(row):
    def save(folder, rows):
        named = [row(*fields) for fields in rows]
        for name, text in named:
            write(folder / name, text)
        return [(name, [None, *range(99)]) for name, _ in named]

    return save


def csv_row(*cells):
    csv.writer(out := io.StringIO(), lineterminator="").writerow(cell.replace("\n", " ") for cell in cells)
    return out.getvalue()


def database(folder, rows):
    with closing(sqlite3.connect(folder / "a.db")) as connection, connection:
        connection.execute("CREATE TABLE observations (token, category, content, run_at)")
        connection.executemany("INSERT INTO observations VALUES (?, ?, ?, ?)", rows)
    return [("a.db", [number]) for number in range(1, len(rows) + 1)]


FORMATS = {
    "notes": lines("a.md", lambda mark, key, text, _: f"{'#' * (len(key) + 1)} {mark}\n{text}"),
    "instructions": lines("AGENTS.md", lambda mark, key, text, _: f"## {mark}\n{text}"),
    "dated log": lines("memory.md", lambda mark, key, text, date: f"- [{date}] {mark} {key}"),
    "properties": files(
        lambda mark, key, text, date: (f"{mark}.md", f"---\nby: {key}\ndate: {date}\n---\n{text}")
    ),
    "Basic Memory": files(lambda mark, key, text, _: (f"{mark}.md", f"---\npermalink: {key}\n---\n{text}")),
    "Claude Code": files(
        lambda mark, key, text, _: (f"{mark}.md", f"---\nname: {mark}\ntype: user\n---\n{text}")
    ),
    "skills": files(
        lambda mark, key, text, _: (f"{mark}/SKILL.md", f"---\nname: {key}\ndescription: {mark}\n---\n{text}")
    ),
    "export": files(
        lambda mark, key, text, date: (
            f"{mark}.md",
            with_front_matter({"fleetlog": "memory", "id": key, "title": mark, "occurred_at": date}, text),
        )
    ),
    "graph": lines(
        "a.jsonl",
        lambda mark, key, text, date: (
            {"name": key, "entityType": mark, "observations": [text]}
            if date
            else {"from": key, "to": text, "relationType": mark}
        ),
    ),
    "memory service": lines(
        "a.jsonl",
        lambda mark, key, text, date: {
            "content": text,
            "content_hash": key,
            "tags": [mark],
            "created_at": date,
        },
    ),
    "mem0": lines(
        "a.jsonl",
        lambda mark, key, text, date: {"id": key, "memory": text, "user_id": mark, "created_at": date},
    ),
    "mem0 plugin": lines(
        "mem0-export.md",
        lambda mark, key, text, date: f"---\nid: {key}\ncreated_at: {date}\nbranch: {mark}\n---\n{text}",
    ),
    "Beads": lines(
        "a.jsonl",
        lambda mark, key, text, date: (
            {"_type": "issue", "id": key, "title": text, "notes": mark, "created_at": date}
            if date
            else {"_type": "memory", "key": key, "value": mark}
        ),
    ),
    "CSV": lines("a.csv", csv_row, first="token,category,content,run_at\n"),
    "SQLite": database,
}


@pytest.fixture(scope="module")
def plain_gateway(tmp_path_factory, scratch_home):
    process = GatewayProcess(tmp_path_factory.mktemp("accounting") / "data", "--model", "none")
    yield process.start()
    process.stop()


@pytest.mark.parametrize("name", FORMATS)
@settings(derandomize=True, deadline=None, max_examples=12, database=None)
@given(rows=ROWS)
def test_every_row_is_stored_or_reported_and_a_second_import_changes_nothing(plain_gateway, name, rows):
    rows = [(f"mark{number}x", *row) for number, row in enumerate(rows)]
    with (
        tempfile.TemporaryDirectory() as scratch,
        plain_gateway.connect(workspace=uuid.uuid4().hex) as connection,
    ):
        folder = Path(scratch)
        places = FORMATS[name](folder, rows)
        paths = sorted({folder / file for file, _ in places})
        result = import_paths(connection, paths, Options())
        stored = [list(list_records(connection, kind)) for kind in KINDS]
        import_paths(connection, paths[::-1], Options())
        assert [list(list_records(connection, kind)) for kind in KINDS] == stored
    remarks = [*result["problems"], *result["notices"]]
    reasons = [remark for remark in remarks if not remark["message"].startswith(("No link", "@"))]
    twins = [change for change in result["changes"] if change["outcome"] == "twin"]
    for (mark, *_), (file, span) in zip(rows, places, strict=True):
        is_stored = mark in json.dumps(stored)
        assert is_stored or any(
            entry["file"] == str(folder / file)
            and (entry["line"] in span or mark in entry.get("message", ""))
            for entry in (*reasons, *twins)
        ), (mark, result)
