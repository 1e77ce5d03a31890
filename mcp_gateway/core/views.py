"""How memories, and the other records that `get_memory` opens, are shown to callers."""

import re
from datetime import datetime
from operator import attrgetter
from typing import Any

from msgspec.structs import replace

from eventlog.events.event import Metadata
from eventlog.events.memories import Link, Provenance
from mcp_gateway.core.arguments import one_line
from mcp_gateway.core.results import Result, snippet
from mcp_gateway.core.times import rfc3339
from projections.folds.handoffs import Handoff
from projections.folds.memories import Memory
from projections.folds.observations import Observation
from projections.folds.skills import Skill
from projections.folds.sources import Source
from projections.folds.state import Openable, State
from projections.folds.tasks import Task

TITLE_LENGTH = 80
_MARKUP = re.compile(r"^[\s#>*-]+|\*\*")


class MemoryView(Result, frozen=True):
    id: str
    workspace: str
    type: str
    title: str
    content: str
    tags: tuple[str, ...]
    status: str
    version: int
    created_by: str
    created_at: datetime
    updated_by: str
    updated_at: datetime
    links: tuple[Link, ...]
    critical: bool = False
    occurred_at: datetime | None = None
    expires: datetime | None = None
    metadata: Metadata | None = None
    sources: tuple[Provenance, ...] = ()
    code_terms: tuple[str, ...] = ()
    stale_reason: str | None = None
    superseded_by: str | None = None
    files: tuple[str, ...] = ()
    ballot_n: int | None = None  # The ballot that approved this version.
    # The fields that are set only in lists.
    score: float | None = None
    age_days: int | None = None
    linked_from: str | None = None
    truncated: bool = False


_SHOWN_FIELDS = [name for name in Memory.__struct_fields__ if name in MemoryView.__struct_fields__]
_shown_values = attrgetter(*_SHOWN_FIELDS)


def title_from(content: str) -> str:
    """The title of a text that was given none."""
    lines = (
        _MARKUP.sub("", line) for line in content.strip()[:2000].splitlines() if not line.startswith("```")
    )
    return snippet(one_line(next(filter(None, lines), content[:2000])), TITLE_LENGTH)


def view(state: State, record: Openable) -> MemoryView:
    if isinstance(record, Memory):
        shown = dict(zip(_SHOWN_FIELDS, _shown_values(record), strict=True))
        return MemoryView(workspace=state.name, critical=record.type == "rule", **shown)
    fields: dict[str, Any] = {"tags": (), "version": 1, "links": (), **_as_memory(record)}
    by, at = fields.pop("by"), fields.pop("at")
    fields["title"] = fields.get("title") or title_from(fields["content"])
    status = "forgotten" if record.forgotten else "current"
    return MemoryView(
        record.key,
        state.name,
        status=status,
        created_by=by,
        created_at=at,
        updated_by=by,
        updated_at=at,
        **fields,
    )


def as_of_now(state: State, record: Openable, now: datetime) -> MemoryView:
    """A memory that is past `expires` reads as stale, though no event has made it so."""
    entry = view(state, record)
    if entry.expires and status_at(entry, now) != entry.status:
        return replace(entry, status="stale", stale_reason=f"Expired at {rfc3339(entry.expires)}.")
    return entry


def status_at(memory: Memory | MemoryView, now: datetime) -> str:
    has_expired = memory.status == "current" and memory.expires and memory.expires <= now
    return "stale" if has_expired else memory.status


def task_as_record(state: State, task: Task) -> MemoryView:
    """Enough to read a task that a search found. `get_tasks` has the rest."""
    return MemoryView(
        task.id,
        state.name,
        type="task",
        title=task.title,
        content=task.description or task.title,
        tags=task.tags,
        status=task.status,
        version=1,
        created_by=task.author or task.created_by,
        created_at=task.created_at,
        updated_by=task.updated_by,
        updated_at=task.updated_at,
        links=(),
        occurred_at=task.occurred_at,
        metadata=task.metadata,
    )


def _as_memory(record: Handoff | Observation | Skill | Source) -> dict[str, Any]:
    match record:
        case Handoff():
            return {
                "type": "handoff",
                "content": "\n".join((record.summary, *(f"- {thread}" for thread in record.open_threads))),
                "by": record.agent,
                "at": record.at,
                "version": record.version,
                "files": record.files,
                "metadata": {name: value for name in ("branch", "commit") if (value := getattr(record, name))}
                or None,
            }
        case Observation():
            return {
                "type": "observation",
                "content": record.content,
                "by": record.agent_name,
                "at": record.logged_at,
                "tags": tuple(filter(None, (record.token, record.category))),
                "occurred_at": record.run_at,
                "metadata": record.metadata,
            }
        case Skill():
            return {
                "type": "skill",
                "title": record.title,
                "content": record.text,
                "by": record.updated_by,
                "at": record.updated_at,
                "version": record.version,
                "links": record.links,
            }
        case Source():
            ref = record.ref or (record.imported.origin if record.imported else record.id)
            return {
                "type": record.kind,
                "title": record.title,
                "content": record.text,
                "by": record.stored_by,
                "at": record.stored_at,
                "tags": record.tags,
                "occurred_at": record.occurred_at,
                "metadata": record.metadata,
                "sources": (Provenance(ref, record.kind, author=record.author, at=record.occurred_at),),
            }
