import csv
import io
import sqlite3
from contextlib import closing

import pytest

from tests.fleetlog.transfer.importers.reading import SAMPLES, problem_lines, read, records, write

SAMPLE = SAMPLES / "observations.csv"
HEADER, *ROWS = csv.reader(io.StringIO(SAMPLE.read_text(encoding="utf-8")))
FIELDS = ("run_at", "agent_name", "category", "token", "content", "metadata")
EXPECTED = [
    ("2026-03-02T09:15:00Z", "scout", "firing", "KILN-1", "Reached 1220, held for ten minutes", {"cone": 6}),
    ("2026-03-14T21:40:00Z", "night crew", "glaze", "CELADON", "Crazed at the rim\non two café mugs", None),
    (
        "2026-03-25T06:05:00Z",
        "scout",
        "firing",
        "KILN-2",
        'The door said "open" – it was shut',
        {"sensor": "door"},
    ),
]


def test_a_csv_table_is_read():
    assert records(read(SAMPLE), *FIELDS) == EXPECTED


@pytest.mark.parametrize(("delimiter", "encoding"), [(";", "cp1252"), ("\t", "utf-16"), (",", "utf-8-sig")])
def test_a_table_as_a_spreadsheet_saves_it_reads_the_same(tmp_path, delimiter, encoding):
    dates = ["02/03/2026 09:15", "14/03/2026 21:40", "25/03/2026 06:05"]
    header = ["Run At", "Agent Name", "Category", "Token", "Content", "Metadata", ""]
    rows = [[date, *row[1:], ""] for date, row in zip(dates, ROWS, strict=True)]
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter).writerows([["March"], [], header, *rows, [""] * 7])
    harvest = read(write(tmp_path / "saved.csv", text.getvalue().encode(encoding)))
    assert (records(harvest, *FIELDS), harvest.problems) == (EXPECTED, [])


def test_an_sqlite_table_reads_the_same_and_is_not_changed(tmp_path):
    path = tmp_path / "what? #1.db"
    with closing(sqlite3.connect(path)) as database, database:
        database.execute(f"CREATE TABLE observations (id INTEGER PRIMARY KEY, {', '.join(HEADER)})")
        database.executemany("INSERT INTO observations VALUES (NULL,?,?,?,?,?,?)", [*ROWS, [None] * 6])
    before = path.read_bytes()
    harvest = read(path)
    assert (records(harvest, *FIELDS), problem_lines(harvest), path.read_bytes()) == (EXPECTED, [4], before)


def test_each_bad_row_is_named_by_its_line_and_costs_no_other(tmp_path):
    rows = [
        '2026-03-02,"two\nlines"',
        "02/03/2026,which day",
        "2026-03-02,a,b",
        "2026-03-02,",
        '2026-03-02,"open',
    ]
    harvest = read(write(tmp_path / "a.csv", "\n".join(["run_at,content", *rows, "2026-03-02,last"])))
    assert (records(harvest, "content"), problem_lines(harvest)) == (["two\nlines", "last"], [4, 5, 6, 7])


def test_equal_rows_stay_apart_and_metadata_that_is_no_json_is_kept(tmp_path):
    harvest = read(write(tmp_path / "a.csv", "run_at,content,metadata\n" + "2026-03-02,Same,{oops\n" * 2))
    assert records(harvest, "part", "metadata") == [(None, {"text": "{oops"}), ("2", {"text": "{oops"})]
