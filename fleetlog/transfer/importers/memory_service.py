"""mcp-memory-service's exports, from its exporter or its dashboard."""

from fleetlog.connection import Json
from fleetlog.transfer.importers.dates import Dates
from fleetlog.transfer.importers.harvest import (
    InputFile,
    fingerprint,
    object_of,
    tags_of,
    text_of,
    type_named,
    without_blanks,
)
from fleetlog.transfer.importers.json_rows import Row

NAME = "mcp-memory-service"
AUTHOR_TAG = "agent:"


def recognises(row: Json) -> bool:
    return "content_hash" in row or ("content" in row and "memory_type" in row)


def read(file: InputFile, rows: list[Row]) -> None:
    dates = Dates(file.date_order, (row.get("created_at") for _, row in rows))
    for line, row in rows:
        with file.row(line):
            file.add("memories", line, _memory(row, dates))


def _memory(row: Json, dates: Dates) -> Json:
    content = text_of(row, "content", required=True)
    tags = tags_of(row.get("tags"))
    metadata = object_of(row, "metadata")
    authors = (tag.removeprefix(AUTHOR_TAG) for tag in tags if tag.startswith(AUTHOR_TAG))
    author = next(authors, None) or text_of(metadata, "agent_id")
    at = dates.read(row.get("created_at") or row.get("created_at_iso"))
    memory_type = text_of(row, "memory_type")
    return {
        # Exports are named by their day and may be filtered, so the file is no part of a row's identity.
        "origin": NAME,
        "part": fingerprint(content),
        "type": type_named(memory_type) or "fact",
        "content": content,
        "tags": tags,
        "occurred_at": at,
        "metadata": without_blanks({"memory_type": memory_type}) | metadata,
        "sources": [without_blanks({"ref": NAME, "author": author, "at": at})],
    }
