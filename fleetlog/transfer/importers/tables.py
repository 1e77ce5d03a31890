"""The rows of a CSV file, as a program or a spreadsheet saves it, and of an SQLite table."""

import csv
import io
import sqlite3
from contextlib import closing
from itertools import islice
from pathlib import Path

from fleetlog.formats.textfile import NotText, decode
from fleetlog.transfer.importers import observations
from fleetlog.transfer.importers.json_rows import JsonRows, Row

DELIMITERS = ",;\t|"
TITLE_LINES_MAX = 20


def read_csv(text: str) -> JsonRows | None:
    """The rows under an observations header, or None if there is no such header."""
    lines = io.StringIO(text, newline="\n").readlines()
    csv.field_size_limit(max(len(text), csv.field_size_limit()))
    for index, line in enumerate(lines[:TITLE_LINES_MAX]):
        for delimiter in DELIMITERS:
            header = [
                cell.strip() for cell in next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
            ]
            if observations.recognises(dict.fromkeys(header)):
                return _rows_under(header, delimiter, lines, index + 1)
    return None


def read_sqlite(path: Path) -> JsonRows | None:
    """The rows of the `observations` table, numbered from 1, or None if there is no such table."""
    with closing(sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True)) as database:
        database.text_factory = bytes
        if not database.execute("SELECT 1 FROM pragma_table_info('observations')").fetchone():
            return None
        cursor = database.execute("SELECT * FROM observations")
        names = [column[0] for column in cursor.description]
        if not observations.recognises(dict.fromkeys(names)):
            return None
        rows = JsonRows([], [])
        for number, values in enumerate(cursor, 1):
            try:
                cells = [decode(value) if isinstance(value, bytes) else value for value in values]
                rows.good.append(Row(number, dict(zip(names, cells, strict=True))))
            except NotText:
                rows.broken.append((number, "This row holds binary data, where text was expected."))
        return rows


def _rows_under(header: list[str], delimiter: str, lines: list[str], start: int) -> JsonRows:
    rows = JsonRows([], [])
    names = [observations.column_name(name) for name in header if name]
    if repeated := {name for name in names if names.count(name) > 1}:
        return JsonRows([], [(start, f"The header has two columns called {min(repeated)}. Rename one.")])
    width = max(index for index, name in enumerate(header) if name) + 1
    while start < len(lines):
        rest = map(lines.__getitem__, range(start, len(lines)))
        reader = csv.reader(rest, delimiter=delimiter, skipinitialspace=True, strict=True)
        try:
            cells = next(reader)
        except csv.Error:
            # Go on from the next line: an open quote must not swallow the rows after it.
            rows.broken.append(
                (start + 1, 'A quote is not closed, or one inside a cell is not doubled ("").')
            )
            start += 1
            continue
        if any(cell.strip() for cell in islice(cells, width, None)):
            message = f"{len(cells)} cells for {width} columns. Quote a cell that holds {delimiter!r}."
            rows.broken.append((start + 1, message))
        elif any(cell.strip() for cell in cells) and [cell.strip() for cell in cells] != header:
            rows.good.append(Row(start + 1, dict(zip(header, cells, strict=False))))
        start += reader.line_num
    return rows
