"""Ask the workspace a question in SQL.

  fleetlog sql "SELECT type, count(*) FROM memories GROUP BY type"
  fleetlog sql --csv "FROM tasks" > tasks.csv
  fleetlog sql - < report.sql

With no query, it lists the tables. For whole tables, use `fleetlog export`.
"""

import argparse
import csv
import io
import json
import sys
from collections.abc import Iterable

from fleetlog.connection import Json
from fleetlog.errors import FleetlogError
from fleetlog.formats.spreadsheet import as_text
from fleetlog.formats.text import count, one_line
from fleetlog.terminal.output import add_gateway_options, connect, printable, read_input, show, tell_warnings

ROWS_FOR_PEOPLE = 200
ROWS_MAX = 10_000
TOKENS_MAX = 2**20
CELL_WIDTH = 60


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("query", nargs="?", help="one DuckDB query, or - to read it from standard input")
    parser.add_argument("--csv", action="store_true", help="print CSV")
    parser.add_argument(
        "--limit", type=int, help=f"rows (default {ROWS_FOR_PEOPLE}; {ROWS_MAX:,} with --csv or --json)"
    )
    parser.add_argument("--timeout", type=float, metavar="SECONDS", help="default 10, at most 30")
    add_gateway_options(parser)


def run(args: argparse.Namespace) -> None:
    if args.csv and (args.json or args.query is None):
        raise FleetlogError("--csv needs a query, and cannot go with --json.")
    with connect(args) as gateway:
        if args.query is None:
            show(args, gateway.call("get_sql_guide"), _guide)
            return
        usual_limit = ROWS_MAX if args.csv or args.json else ROWS_FOR_PEOPLE
        result = gateway.call(
            "query_sql",
            sql=read_input() if args.query == "-" else args.query,
            limit=usual_limit if args.limit is None else args.limit,
            timeout_seconds=args.timeout,
            max_tokens=TOKENS_MAX,
        )
    if args.csv:
        _print_csv(result)
    else:
        show(args, result, _table)


def _guide(guide: Json) -> Iterable[str]:
    import textwrap

    for table in guide["tables"]:
        yield table["name"]
        for text in (table["description"], ", ".join(column["name"] for column in table["columns"])):
            yield textwrap.fill(text, 100, initial_indent="    ", subsequent_indent="    ")


def _table(result: Json) -> Iterable[str]:
    names, rows = result["columns"], result["rows"]
    if len(names) == len(rows) == 1 and isinstance(rows[0][0], str):  # A lone text is shown whole.
        yield from (names[0], "-" * _width(names[0]), rows[0][0])
        return
    cells = [[one_line(_text(value), CELL_WIDTH) for value in row] for row in (names, *rows)]
    widths = [max(map(_width, column)) for column in zip(*cells, strict=True)]
    cells.insert(1, ["-" * width for width in widths])
    numeric = [any(_is_number(row[index]) for row in rows) for index in range(len(names))]
    for row in cells:
        yield "  ".join(map(_padded, row, widths, numeric)).rstrip()
    yield f"({count(len(rows), 'row')})"


def _padded(cell: str, width: int, to_the_right: bool) -> str:
    padding = " " * (width - _width(cell))
    return padding + cell if to_the_right else cell + padding


def _width(text: str) -> int:
    from unicodedata import combining, east_asian_width

    return sum(0 if combining(letter) else 1 + (east_asian_width(letter) in "WF") for letter in text)


def _print_csv(result: Json) -> None:
    text = io.StringIO()
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n")
    for row in (result["columns"], *result["rows"]):
        writer.writerow(value if _is_number(value) else as_text(_text(value)) for value in row)
    if sys.stdout.isatty():
        print(printable(text.getvalue()), end="")
    else:
        sys.stdout.buffer.write(text.getvalue().encode())
    tell_warnings(result)


def _text(value: object) -> str:
    return "" if value is None else value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _is_number(value: object) -> bool:
    return type(value) in (int, float)
