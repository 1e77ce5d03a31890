"""Reading in bulk: whole records for exports, and the list of workspaces."""

import heapq
from collections import defaultdict
from collections.abc import Iterable
from datetime import datetime
from itertools import islice
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta

from mcp_gateway.core.arguments import Arguments, Id, Limit, Names
from mcp_gateway.core.results import Budget, Result
from mcp_gateway.core.views import view
from mcp_gateway.knowledge.observations import observation_view
from mcp_gateway.pipeline.call import Call
from mcp_gateway.pipeline.identity import is_visible, visible
from mcp_gateway.pipeline.operation import Operation
from mcp_gateway.work.tasks import task_view
from projections.folds.memories import Memory
from projections.folds.observations import Observation
from projections.folds.state import State
from projections.folds.table import Record
from projections.folds.tasks import Task
from projections.history import queries
from projections.replica.workspace import Workspace

RECORDS_MAX = 5000
WORKSPACES_MAX = 10_000
PAGE_TOKENS = 2_000_000


class ListRecords(Arguments, frozen=True, kw_only=True):
    """A workspace's own records of one kind, whole, in the order of their ids."""

    kind: Literal["memories", "sources", "skills", "tasks", "observations", "handoffs"]
    after: Id = ""
    limit: Limit = 500
    fields: Names = ()
    forgotten: bool = False


class ListWorkspaces(Arguments, frozen=True, kw_only=True):
    """The workspaces that the caller may read, in order: up to `limit` past `after`, or only `name`."""

    name: Annotated[str, Meta(max_length=200)] | None = None
    after: Annotated[str, Meta(max_length=200)] = ""
    limit: Limit = WORKSPACES_MAX


class Records(Result, frozen=True):
    records: list[dict[str, Any]]
    more: bool
    after: str | None


class WorkspaceSummary(Result, frozen=True):
    name: str
    memories: int
    events: int
    last_event_at: datetime
    language_hint: str | None = None


class Workspaces(Result, frozen=True):
    workspaces: list[WorkspaceSummary]
    more: bool


async def list_records(call: Call, command: ListRecords) -> Records:
    state, limit = call.state, min(command.limit, RECORDS_MAX)
    records: Iterable[Record]
    if command.kind == "tasks":  # Most have ended, and are not in memory.
        records = await queries.tasks_after(call.checkpoint, state.name, command.after, limit + 1)
    else:
        records = getattr(state, command.kind).values()
    later = (record for record in records if record.key > command.after and _is_shown(state, record, command))
    page = heapq.nsmallest(limit + 1, later, key=lambda record: record.key)
    comments = defaultdict(list)
    if command.kind == "tasks":
        for entry in await queries.task_history(call.checkpoint, state.name, [task.key for task in page]):
            if entry.comment:
                author, at = (
                    (entry.author, entry.occurred_at) if entry.change == "commented" else (entry.by, entry.at)
                )
                comments[entry.task_id].append({"text": entry.comment, "author": author, "at": at})

    def shown(record: Record) -> dict[str, Any]:
        whole = _whole(state, record) | (
            {"comments": comments[record.key]} if command.kind == "tasks" else {}
        )
        return (
            {name: value for name, value in whole.items() if name in command.fields}
            if command.fields
            else whole
        )

    budget = Budget(command.max_tokens or PAGE_TOKENS)
    taken = budget.take(map(shown, page), limit)
    return Records(taken, budget.more, page[len(taken) - 1].key if taken else None)


def _is_shown(state: State, record: Record, command: ListRecords) -> bool:
    return getattr(record, "forgotten", False) == command.forgotten and record.key not in state.erasures


def _whole(state: State, record: Record) -> dict[str, Any]:
    shown: object = record
    if isinstance(record, Memory):
        shown = view(state, record)
    elif isinstance(record, Task):
        shown = task_view(state, record)
    elif isinstance(record, Observation):
        shown = observation_view(record)
    fields: dict[str, Any] = msgspec.to_builtins(shown)
    for internal in ("imported", "forgotten", "pruned", "n"):
        fields.pop(internal, None)
    if getattr(record, "pruned", False):
        fields["pruned"] = True
    if imported := getattr(record, "imported", None):
        fields |= {"origin": imported.origin, "part": imported.part}
        if imported.position is not None:
            fields["position"] = imported.position
    return fields


async def list_workspaces(call: Call, command: ListWorkspaces) -> Workspaces:
    def summary(space: Workspace) -> WorkspaceSummary:
        hint = call.gateway.models.language_hint(space) if space.is_loaded else None
        return WorkspaceSummary(space.name, space.memory_count, space.state.n, space.state.at, hint)

    limit = min(command.limit, WORKSPACES_MAX)
    replica, found = call.gateway.replica, list[Workspace]()
    if command.name is None:
        found += islice(visible(replica, call.grant, after=command.after), limit + 1)
    elif is_visible(named := replica.workspace(command.name), call.grant):
        found.append(named)
    return Workspaces(list(map(summary, found[:limit])), more=len(found) > limit)


OPERATIONS = [
    Operation("list_records", ListRecords, Records, list_records, scope="read"),
    Operation(
        "list_workspaces", ListWorkspaces, Workspaces, list_workspaces, scope="read", whole_gateway=True
    ),
]
