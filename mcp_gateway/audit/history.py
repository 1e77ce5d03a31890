"""Who did what, when and why: the events themselves."""

import asyncio
import time
from datetime import datetime
from itertools import islice
from typing import Annotated, Any

import msgspec
from msgspec.structs import replace

from eventlog.events.catalog import EVENT_TYPES
from eventlog.events.workflows import PLAN_TAGS
from mcp_gateway.audit.narration import Wording, wording
from mcp_gateway.core.arguments import (
    HIDDEN,
    TITLE_LENGTH_MAX,
    Arguments,
    Count,
    Id,
    Limit,
    Name,
    Names,
    Title,
    Until,
    WaitSeconds,
    described,
    path_topic,
)
from mcp_gateway.core.refusals import Refusal, did_you_mean
from mcp_gateway.core.results import Budget, Result, clipped
from mcp_gateway.pipeline.call import Call
from mcp_gateway.pipeline.identity import Home
from mcp_gateway.pipeline.operation import Operation
from mcp_gateway.runtime.waits import any_commit
from projections.checkpoint.schema import EventRow
from projections.folds.agents import FLEETLOG
from projections.folds.state import State
from projections.history import queries

EVENTS_MAX = 1000
BYTES_PER_ITEM = 30
GATHER_SECONDS = 0.1  # So that waiting on a busy workspace does not cost a search for every commit.
SHOWN_TYPES = sorted(
    tag for tag, kind in EVENT_TYPES.items() if not kind.bookkeeping and not tag.startswith("token_")
)


class GetHistory(Arguments, frozen=True, kw_only=True):
    """Who did what, when and why, oldest first: for a memory, task, topic or skill, or the whole
    workspace."""

    id: Id | None = None
    by: Name | None = None
    types: Names = ()
    since: datetime | None = None
    until: Until | None = None
    after: Annotated[Count, described("Go on after this n")] | None = None
    limit: Limit = 100
    words: Annotated[Title, HIDDEN, described("Only events that hold all these words")] | None = None
    before: Annotated[Count, HIDDEN] | None = None
    newest_first: Annotated[bool, HIDDEN] = False
    wait_seconds: Annotated[WaitSeconds, HIDDEN, described("If none matches, wait for one")] = 0
    worded: Annotated[bool, HIDDEN, described("Add each event's `wording` for people")] = False


class EventView(Result, frozen=True):
    n: int
    type: str
    at: datetime
    by: str
    data: dict[str, Any]
    verified: bool = False
    ballot_n: int | None = None  # The ballot that put it into effect.
    truncated: bool = False
    wording: Wording | None = None
    title: str | None = None


class History(Result, frozen=True):
    events: list[EventView]
    more: bool


async def get_history(call: Call, command: GetHistory) -> History:
    limit, budget = min(command.limit, EVENTS_MAX), Budget(command.max_tokens)
    deadline = time.monotonic() + command.wait_seconds
    while True:
        searched_n = call.state.n
        rows = await _matching(call, command, limit + 1)
        if rows or not await _moves_past(call, searched_n, deadline):
            break
    views = (_view(row, worded=command.worded) for row in rows)
    room = budget.left
    events = budget.take((_fitted(_narrowed(event, command.id), room) for event in views), limit)
    budget.more |= queries.is_cut_short(rows)
    if any(event.truncated for event in events):
        call.warn("An event was too long for the reply, and is marked `truncated`: raise `max_tokens`.")
    if budget.more:
        call.warn(
            f"There is more: go on with {'before' if command.newest_first else 'after'}={events[-1].n}."
        )
    return History(events, budget.more)


def _view(row: EventRow, *, worded: bool) -> EventView:
    view = EventView(
        row.n, row.type, row.at, row.by, msgspec.json.decode(row.data), row.verified, row.ballot_n
    )
    return replace(view, wording=wording(row.event, _ballots_part(row))) if worded else view


def _ballots_part(row: EventRow) -> str:
    if not row.ballot_n:
        return ""
    return (
        f", as ballot {row.ballot_n} decided"
        if row.by == FLEETLOG
        else f", approved by ballot {row.ballot_n}"
    )


async def _matching(call: Call, command: GetHistory, limit: int) -> list[EventRow]:
    return await queries.events(
        call.checkpoint,
        call.workspace_name,
        reader=call.reader,
        limit=limit,
        subjects=_subjects(call.state, command.id) if command.id else (),
        types=[tag for wanted in command.types for tag in _types_named(wanted)],
        by=command.by,
        words=(command.words or "").split(),
        since=command.since,
        until=command.until,
        after=command.after,
        before=command.before,
        newest_first=command.newest_first,
    )


async def _moves_past(call: Call, n: int, deadline: float) -> bool:
    if not await call.wait(lambda: call.state.n > n, deadline, lambda: [call.cue(any_commit)]):
        return False
    await asyncio.sleep(GATHER_SECONDS)
    return True


def _subjects(state: State, name: str) -> list[str]:
    """A node's story starts with its workflow's, and a workflow's takes in its nodes'."""
    subjects = [name, path_topic(name)]
    if (task := state.tasks.get(name)) and task.workflow_id:
        subjects.append(task.workflow_id)
    if workflow := state.workflows.get(name) or state.workflows.runs.last(name):
        subjects += [workflow.id, *workflow.task_ids]
    return subjects


def _narrowed(event: EventView, subject: str | None) -> EventView:
    """In one task's history, an event that brought many nodes keeps only that task's node."""
    if event.type in PLAN_TAGS and subject and subject.startswith(prefix := f"{event.data['id']}."):
        event.data["nodes"] = [
            node for node in event.data["nodes"] if node["id"] == subject.removeprefix(prefix)
        ]
    return event


def _fitted(event: EventView, room: int) -> EventView:
    """An event that would fill more than a whole reply keeps the start of each text and list."""
    fitted, length = event, room
    while len(msgspec.json.encode(fitted)) > room and length > TITLE_LENGTH_MAX:
        length = max(length // 2, TITLE_LENGTH_MAX)  # So that ids and topics stay whole.
        data = {name: _shortened(value, length) for name, value in event.data.items()}
        words = event.wording and replace(event.wording, remark=clipped(event.wording.remark, length))
        fitted = replace(event, data=data, wording=words, truncated=data != event.data)
    return fitted


def _shortened(value: Any, length: int) -> Any:
    items_max = length // BYTES_PER_ITEM
    if isinstance(value, list):
        return [_shortened(item, length) for item in value[:items_max]]
    if isinstance(value, dict):
        return {name: _shortened(item, length) for name, item in islice(value.items(), items_max)}
    return clipped(value, length) if isinstance(value, str) else value


def _types_named(wanted: str) -> list[str]:
    """A whole tag, or its first word: `memory` is every event of memories."""
    plain = wanted.lower().replace("-", "").replace("_", "")
    tags = [tag for tag in SHOWN_TYPES if plain in (tag.replace("_", ""), tag.partition("_")[0])]
    if not tags:
        raise Refusal(
            "invalid",
            f"There is no event type {wanted!r}.{did_you_mean(wanted, SHOWN_TYPES)} The types are: "
            f"{', '.join(SHOWN_TYPES)}.",
        )
    return tags


def _holds(state: State, command: GetHistory, _: str) -> bool:
    if not (name := command.id):
        return False
    tables = (state.tasks, state.workflows, state.posts, state.erasures)
    by_name = path_topic(name) in state.claims or state.workflows.runs.count(name)
    return bool(by_name or state.find(name) or any(name in table for table in tables))


OPERATIONS = [
    Operation(
        "get_history",
        GetHistory,
        History,
        get_history,
        scope="read",
        group="audit",
        home=Home(_holds, id_argument="id", reaches_global=True),
    ),
]
