"""mem0's exports: the library's `get_all`, an OpenMemory backup, and the coding plugin's Markdown."""

import re
from collections.abc import Iterator

from fleetlog.connection import Json
from fleetlog.formats.markdown import read_fields
from fleetlog.transfer.importers.dates import Dates
from fleetlog.transfer.importers.harvest import (
    InputFile,
    Place,
    fingerprint,
    object_of,
    tags_of,
    text_of,
    type_named,
    without_blanks,
)
from fleetlog.transfer.importers.json_rows import Row

NAME = "mem0"
DEFAULT_PAGE_ROWS = 20
AUTHOR_FIELDS = ("actor_id", "agent_id", "user_id", "app")
KEPT_FIELDS = (*AUTHOR_FIELDS, "run_id", "role", "attributed_to", "type", "confidence", "branch", "files")
BLOCK_HEADER = re.compile(r"^---[ \t]*\n(id:.*\n(?:[\w-]+:.*\n)+)---[ \t]*$", re.MULTILINE)


def recognises(row: Json) -> bool:
    return isinstance(row.get("memory"), str) or {"id", "content", "state"} <= row.keys()


def read(file: InputFile, rows: list[Row]) -> None:
    dates = Dates(file.date_order, (row.get("created_at") for _, row in rows))
    deleted = 0
    for line, row in rows:
        with file.row(line):
            if str(row.get("state")).lower() == "deleted":
                deleted += 1
                file.harvest.whole_origins[_origin(row)] = Place(file.path, line)
            else:
                file.add("memories", line, _memory(row, dates))
    if deleted:
        file.notice(None, f"Left out {deleted} that mem0 marks as deleted.")
    if len(rows) == DEFAULT_PAGE_ROWS and "memory" in rows[0].fields:
        file.notice(None, "Exactly 20 rows, which is where get_all stops unless you raise top_k.")


def is_plugin_export(file: InputFile, text: str) -> bool:
    headers = BLOCK_HEADER.findall(text)
    is_named = file.path.name.lower().startswith("mem0-export")
    return any("\ncreated_at:" in header and (is_named or "\nconfidence:" in header) for header in headers)


def plugin_rows(file: InputFile, text: str) -> Iterator[Row]:
    headers = list(BLOCK_HEADER.finditer(text))
    if re.search(r"^[^#\s]", text[: headers[0].start()], re.MULTILINE):
        file.notice(1, "The text above the first memory's header is left out.")
    line, counted = 1, 0
    for header, end in zip(headers, [*(header.start() for header in headers[1:]), len(text)], strict=True):
        line, counted = line + text.count("\n", counted, header.start()), header.start()
        yield Row(line, (read_fields(header[1]) or {}) | {"content": text[header.end() : end]})


def _origin(row: Json) -> str:
    """mem0's own id, so that a later export under another name updates the same memory."""
    return f"{NAME}:{text_of(row, 'id') or fingerprint(text_of(row, 'memory') or text_of(row, 'content'))}"


def _memory(row: Json, dates: Dates) -> Json:
    metadata = without_blanks({name: row.get(name) for name in KEPT_FIELDS}) | object_of(row, "metadata")
    at = dates.read(row.get("created_at"))
    author = next(filter(None, (text_of(row, name) for name in AUTHOR_FIELDS)), None)
    return {
        "origin": _origin(row),
        "part": "memory",
        "type": type_named(metadata.get("type")) or "fact",
        "content": text_of(row, "content" if "content" in row else "memory", required=True),
        "status": "stale" if str(row.get("state")).lower() in ("paused", "archived") else None,
        "tags": tags_of(row.get("categories")),
        "occurred_at": at,
        "expires": dates.read(row.get("expiration_date")),
        "metadata": metadata,
        "sources": [without_blanks({"ref": _origin(row), "author": author, "at": at})],
    }
