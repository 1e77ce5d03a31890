"""The rows of a JSON or JSON Lines file, each with its line. A broken row costs no other."""

import json
import re
from collections.abc import Generator, Iterator
from typing import Any, NamedTuple

from fleetlog.connection import Json

WRAPPERS = ("memories", "results", "entities", "relations", "issues", "observations")
WRAPPED_LIST = re.compile(rf'"({"|".join(WRAPPERS)})"\s*:\s*\[\s*(?:[{{\]]|$)')
SPACE = re.compile(r"\s*")
SPACE_OR_COMMA = re.compile(r"[\s,]*")
# Rows cost far more memory than their text, so a file is refused before it is parsed, or soon after.
ROWS_MAX = 1_000_000
BRACKETS_AND_LINES_MAX = 10_000_000
BROKEN_ROWS_MAX = 10_000
DECODER = json.JSONDecoder(strict=False, parse_constant=lambda _: None)


class TooLarge(Exception):
    """A file is past a limit, and none of it is read."""


class Row(NamedTuple):
    line: int
    fields: Json


class JsonRows(NamedTuple):
    good: list[Row]
    broken: list[tuple[int, str]]  # A line, and what is wrong with it.


def read_rows(text: str) -> JsonRows:
    """Takes one object per line, a list, or an object that wraps lists under a name in `WRAPPERS`."""
    if sum(map(text.count, "{[\n")) > BRACKETS_AND_LINES_MAX:
        raise TooLarge(f"This file has over {BRACKETS_AND_LINES_MAX:,} objects, lists and lines. Split it.")
    rows = JsonRows([], [])
    if _is_line_by_line(text):
        for line, content in enumerate(text.split("\n"), 1):
            _check_size(rows)
            _collect(rows, content, line, "")
    else:
        _collect(rows, text, 1, " Nothing after it could be read.")
    return rows


def _check_size(rows: JsonRows) -> None:
    if len(rows.good) > ROWS_MAX:
        raise TooLarge(f"This file has over {ROWS_MAX:,} rows. Split it.")
    if len(rows.broken) > BROKEN_ROWS_MAX:
        line, message = rows.broken[0]
        raise TooLarge(f"Over {BROKEN_ROWS_MAX:,} rows cannot be read, so none were. Line {line}: {message}")


def _is_line_by_line(text: str) -> bool:
    first = text.lstrip().partition("\n")[0].strip()
    try:
        DECODER.raw_decode(first)
    except (ValueError, RecursionError):
        # The start of a longer document, or just a broken first line.
        return not (first.startswith("[") or WRAPPED_LIST.search(first) or first.endswith(("{", ",")))
    return True


def _collect(rows: JsonRows, text: str, first_line: int, consequence: str) -> None:
    line, counted = first_line, 0
    try:
        for offset, value in _values(text):
            line, counted = line + text.count("\n", counted, offset), offset
            if isinstance(value, dict) and value:
                rows.good.append(Row(line, value))
            else:
                rows.broken.append((line, "This row should be a JSON object with fields."))
            _check_size(rows)
    except json.JSONDecodeError as error:
        cause = error.msg.removesuffix(" at").removesuffix(" starting")
        message = f"Broken JSON at column {error.colno}: {cause}.{consequence}"
        rows.broken.append((first_line + error.lineno - 1, message))
    except (ValueError, RecursionError):
        rows.broken.append(
            (line, f"This JSON is nested too deeply, or holds too long a number.{consequence}")
        )


Scan = Generator[tuple[int, Any], None, int]  # Yields rows with their offsets, and returns where it ended.


def _values(text: str) -> Iterator[tuple[int, Any]]:
    """Values may follow one another, as `}{` does when two writers share a file."""
    offset = 0
    while (offset := _skip(SPACE_OR_COMMA, text, offset)) < len(text):
        if text[offset] == "[":
            offset = yield from _elements(text, offset)
        elif text[offset] == "{":
            offset = yield from _row_or_wrapper(text, offset)
        else:
            value, end = DECODER.raw_decode(text, offset)
            yield offset, value
            offset = end


def _elements(text: str, offset: int) -> Scan:
    offset += 1
    while not text.startswith("]", offset := _skip(SPACE_OR_COMMA, text, offset)):
        value, end = DECODER.raw_decode(text, offset)
        yield offset, value
        offset = end
    return offset + 1


def _row_or_wrapper(text: str, start: int) -> Scan:
    fields: Json = {}
    wraps = False
    offset = start + 1
    while not text.startswith("}", offset := _skip(SPACE_OR_COMMA, text, offset)):
        # An entity has `observations` too, and they may be an empty list.
        is_rows = WRAPPED_LIST.match(text, offset) and not fields.keys() & {"name", "type", "entityType"}
        name, offset = DECODER.raw_decode(text, offset)
        offset = _skip(SPACE, text, offset)
        if not isinstance(name, str) or not text.startswith(":", offset):
            raise json.JSONDecodeError("Expecting a name and ':'", text, offset)
        offset = _skip(SPACE, text, offset + 1)
        if is_rows:
            wraps = True
            offset = yield from _elements(text, offset)
        else:
            fields[name], offset = DECODER.raw_decode(text, offset)
    if not wraps or "entityType" in fields:
        yield start, fields
    return offset + 1


def _skip(pattern: re.Pattern[str], text: str, offset: int) -> int:
    match = pattern.match(text, offset)
    return match.end() if match else offset
