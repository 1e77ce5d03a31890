"""The past of a workspace, read from the checkpoint's events."""

from collections.abc import Collection, Iterable
from datetime import UTC, datetime
from typing import Any

import msgspec

from eventlog.events.handoffs import HandoffLeft, ThreadsClosed
from eventlog.events.workflows import PLAN_TAGS
from eventlog.format.commits import Request, Stamp
from projections.checkpoint.file import Checkpoint
from projections.checkpoint.rows import scan
from projections.checkpoint.schema import EventRow
from projections.folds.handoffs import Handoff
from projections.folds.memories import Memory, MemoryVersion
from projections.folds.skills import Skill, SkillVersion
from projections.folds.state import State
from projections.folds.tasks import Task, TaskHistory

PAGE_BYTES = 16 * 2**20
_HOLDS_EVERY_WORD = "list_bool_and([contains(lower(data), lower(word)) FOR word IN ?::VARCHAR[]])"


def sql_time(moment: datetime) -> datetime:
    """DuckDB's columns hold UTC without a zone."""
    return moment.astimezone(UTC).replace(tzinfo=None)


async def events(
    checkpoint: Checkpoint,
    workspace: str,
    *,
    reader: str | None,
    limit: int,
    subjects: Collection[str] = (),
    types: Collection[str] = (),
    by: str | None = None,
    words: Collection[str] = (),
    since: datetime | None = None,
    until: datetime | None = None,
    after: int | None = None,
    before: int | None = None,
    newest_first: bool = False,
) -> list[EventRow]:
    """The events that `reader` may see: no bookkeeping, and no private message between others."""
    filters: dict[str, object] = {
        '(private_to IS NULL OR ? IN (private_to, "by"))': reader or "",
        "list_contains(?, subject)": list(subjects) or None,
        "list_contains(?, type)": list(types) or None,
        '"by" = ?': by,
        _HOLDS_EVERY_WORD: list(words) or None,
        '"at" >= ?': since and sql_time(since),
        '"at" <= ?': until and sql_time(until),
        "n > ?": after,
        "n < ?": before,
    }
    given = {condition: value for condition, value in filters.items() if value is not None}
    matching = f"SELECT n FROM events WHERE workspace = ? AND NOT bookkeeping AND {' AND '.join(given)}"
    order = "ORDER BY n DESC" if newest_first else "ORDER BY n"
    # The numbers are picked first, so that only the chosen rows are turned into JSON.
    condition = f"n IN ({matching} {order} LIMIT {limit:d}) {order}"
    clause, parameters = f"WHERE workspace = ? AND {condition}", (workspace, workspace, *given.values())
    return await checkpoint.read(lambda database: _page(scan(database, EventRow, clause, parameters)))


def is_cut_short(page: list[EventRow]) -> bool:
    """Whether `events` stopped at `PAGE_BYTES`, so that more may follow."""
    return sum(len(row.data) for row in page) >= PAGE_BYTES


def _page(rows: Iterable[tuple[str, EventRow]]) -> list[EventRow]:
    page, size = [], 0
    for _, row in rows:
        page.append(row)
        if (size := size + len(row.data)) >= PAGE_BYTES:
            break
    return page


async def request_at(checkpoint: Checkpoint, workspace: str, n: int) -> Request:
    [row] = await checkpoint.select(EventRow, workspace, "n = ?", n)
    return msgspec.json.decode(row.request, type=Request)


async def times_of(checkpoint: Checkpoint, workspace: str, numbers: Collection[int]) -> dict[int, datetime]:
    rows = await checkpoint.select(EventRow, workspace, "list_contains(?, n)", list(numbers))
    return {row.n: row.at for row in rows}


async def version_of(
    checkpoint: Checkpoint,
    workspace: str,
    record: Memory | Skill,
    *,
    version: int | None,
    as_of: datetime | None,
) -> Memory | Skill | None:
    kind, key = (MemoryVersion, "id") if isinstance(record, Memory) else (SkillVersion, "slug")
    condition = f"{key} = ? AND version = coalesce(?, version) AND updated_at <= coalesce(?, updated_at)"
    latest = f"{condition} ORDER BY version DESC LIMIT 1"
    found: list[Any] = await checkpoint.select(
        kind, workspace, latest, record.key, version, as_of and sql_time(as_of)
    )
    return found[0] if found else None


async def note_as_it_was(
    checkpoint: Checkpoint, workspace: str, note_id: str, *, version: int | None, as_of: datetime | None
) -> Handoff | None:
    """As it stood at `as_of`, or else as that version was written. No table holds a note's past forms."""
    condition = """subject = ? AND type IN (?, ?) AND "at" <= coalesce(?, "at") ORDER BY n"""
    rows = await checkpoint.select(
        EventRow, workspace, condition, note_id, HandoffLeft.tag, ThreadsClosed.tag, as_of and sql_time(as_of)
    )
    state, forms = State(workspace), []
    for row in rows:
        state.apply(row.event, Stamp(row.n, row.at, row.by))
        if version in (None, (note := state.handoffs[note_id]).version):
            forms.append(note)
    return forms[-1 if as_of else 0] if forms else None


async def task_history(
    checkpoint: Checkpoint, workspace: str, task_ids: Collection[str]
) -> list[TaskHistory]:
    return await checkpoint.select(
        TaskHistory, workspace, "task_id IN (SELECT unnest(?::VARCHAR[])) ORDER BY n", list(task_ids)
    )


async def tasks_after(checkpoint: Checkpoint, workspace: str, task_id: str, limit: int) -> list[Task]:
    """In the order of their ids, less the erased."""
    condition = (
        f"id > ? AND id NOT IN (SELECT id FROM erasures WHERE workspace = ?) ORDER BY id LIMIT {limit:d}"
    )
    return await checkpoint.select(Task, workspace, condition, task_id, workspace)


async def titles(
    checkpoint: Checkpoint, workspace: str, subjects: Collection[str]
) -> list[tuple[str, str, int, str]]:
    """(type, id, n, title) for each event that gave a title to one of these, or to a node of one."""
    sql = f"""
        WITH ours AS (FROM events WHERE workspace = $1 AND subject IN (SELECT unnest($2::VARCHAR[])))
        SELECT type, subject, n, data ->> 'title' AS title FROM ours WHERE title IS NOT NULL
        UNION ALL
        SELECT type, subject || '.' || node.id, n, node.title
        FROM ours,
            unnest(from_json(data -> 'nodes', '[{{"id": "VARCHAR", "title": "VARCHAR"}}]')) AS nodes(node)
        WHERE type IN {PLAN_TAGS} AND node.title IS NOT NULL
        ORDER BY n"""
    return await checkpoint.read(
        lambda database: database.execute(sql, [workspace, list(subjects)]).fetchall()
    )
