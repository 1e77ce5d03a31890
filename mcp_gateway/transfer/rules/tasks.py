"""Importing tasks with their comments."""

from datetime import datetime
from typing import Annotated

from msgspec import Meta, Struct
from msgspec.structs import asdict, replace

from eventlog.events.tasks import CommentImported, TaskCreated, TaskStatus, TaskUpdated
from mcp_gateway.core.arguments import (
    NODES_MAX,
    Extras,
    Id,
    Ids,
    Name,
    NotBefore,
    Note,
    Tags,
    Text,
    Title,
)
from mcp_gateway.core.draft import Draft
from mcp_gateway.core.records import differences
from mcp_gateway.transfer.rules.items import ItemResult, digest_of
from mcp_gateway.work.rules import dependencies
from mcp_gateway.work.rules.tasks import DEFAULT_PRIORITY, Priority, still_ahead
from projections.folds.state import State
from projections.folds.tasks import Task, comment_digest


class CommentItem(Struct, frozen=True):
    text: Note
    author: Title | None = None
    at: datetime | None = None


class TaskFields(Struct, frozen=True, kw_only=True):
    """What a source says. Logs hold digests of these fields: a new one would make all sources look edited."""

    id: Id
    title: Title
    description: Text = ""
    status: TaskStatus = "pending"
    assignee: Name | None = None
    priority: Priority = DEFAULT_PRIORITY
    tags: Tags = ()
    parent: Id | None = None
    deps: Ids = ()
    metadata: Extras | None = None
    author: Title | None = None
    occurred_at: datetime | None = None
    comments: Annotated[tuple[CommentItem, ...], Meta(max_length=NODES_MAX)] = ()


class TaskItem(TaskFields, frozen=True, kw_only=True):
    is_export: bool = False  # Its `status` is a task's own, whatever `metadata.beads_status` says.
    not_before: NotBefore | None = None  # A task that is here already keeps its own, unless Beads moves it.


def import_task(draft: Draft, item: TaskItem) -> ItemResult:
    state = draft.state
    before, digest = state.tasks.get(item.id), _digest(item)
    if item.id in state.erasures:
        return ItemResult("unchanged", item.id)
    wanted = {
        name: value
        for name, value in asdict(item).items()
        if name not in ("id", "comments", "author", "occurred_at", "is_export", "not_before")
    }
    wanted["metadata"] = item.metadata or None
    if before is None:
        dependencies.check(state, item.id, item.deps, item.parent)
        wanted["not_before"] = still_ahead(item.not_before, draft.now)
        draft.emit(
            TaskCreated(
                item.id, **wanted, author=item.author, occurred_at=item.occurred_at, import_digest=digest
            )
        )
    elif before.import_digest != digest and not _only_lacks_copied_deps(state, before, item):
        if before.holder:  # Once an agent has leased it, the file no longer says who has it or how it stands.
            del wanted["status"], wanted["assignee"]
        elif _status_was_set_here(before, item):
            del wanted["status"]
            wanted["assignee"] = item.assignee or before.assignee
        if not (before.holder or item.is_export) and _beads_date(before) != _beads_date(item):
            wanted["not_before"] = still_ahead(item.not_before, draft.now)
        if changes := differences(before, wanted):
            dependencies.check(state, item.id, item.deps, item.parent, workflow_id=before.workflow_id)
            draft.emit(TaskUpdated(item.id, **changes, import_digest=digest))
            dependencies.propagate(draft, before)
    for comment in item.comments:
        if (
            comment_digest(comment.text, comment.author, comment.at)
            not in state.tasks[item.id].comment_digests
        ):
            draft.emit(CommentImported(item.id, comment.text, comment.author, comment.at))
    return ItemResult("created" if before is None else "updated" if draft.events else "unchanged", item.id)


def _digest(item: TaskItem) -> str:
    fields = {name: getattr(item, name) for name in TaskFields.__struct_fields__ if name != "comments"}
    return digest_of(TaskFields(**fields))


def _beads_date(record: Task | TaskItem) -> object:
    return (record.metadata or {}).get("beads_not_before")


def _status_was_set_here(before: Task, item: TaskItem) -> bool:
    """While an issue keeps its status in Beads, the file can only defer it or offer it again."""
    ours, theirs = ((record.metadata or {}).get("beads_status") for record in (before, item))
    if item.is_export or theirs is None or ours != theirs or before.status == item.status:
        return False
    return not {before.status, item.status} <= {"pending", "blocked"}


def _only_lacks_copied_deps(state: State, before: Task, item: TaskItem) -> bool:
    """Earlier imports copied a parent's deps onto its children. Their absence is no change in the file."""
    if not before.parent or before.import_digest != _digest(replace(item, deps=before.deps)):
        return False
    if not set(item.deps) <= set(before.deps):
        return False
    copied = set(state.tasks.unfinished_deps(before)) - set(item.deps)
    return copied <= set(state.tasks.order.inherited(before))
