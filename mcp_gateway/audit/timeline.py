"""The newest events, each with the title that its subject had at that moment."""

from collections import defaultdict

from msgspec.structs import replace

from eventlog.events.catalog import EVENT_TYPES
from mcp_gateway.audit.history import SHOWN_TYPES, EventView, GetHistory, get_history
from mcp_gateway.core.arguments import Arguments
from mcp_gateway.core.results import Result
from mcp_gateway.core.views import view
from mcp_gateway.pipeline.call import Call
from mcp_gateway.pipeline.operation import Operation
from projections.folds.agents import ANONYMOUS, FLEETLOG
from projections.folds.handoffs import Handoff
from projections.folds.observations import Observation
from projections.folds.state import State
from projections.history import queries

PAGE_TOKENS = 250_000

# By whether it is a record or a task, and its id: each title that it was given, with that event's number.
TitlesGiven = defaultdict[tuple[bool, str], list[tuple[int, str]]]


class GetTimeline(GetHistory, frozen=True, kw_only=True):
    """As `get_history`, but newest first, `worded`, and with the `title` that each subject had then.
    `by` may be in any letter case."""


class ListEventTypes(Arguments, frozen=True, kw_only=True):
    """The types of event that history shows."""


class EventTypes(Result, frozen=True):
    types: list[str]


class Timeline(Result, frozen=True):
    events: list[EventView]
    titles: dict[str, str]
    more: bool


async def get_timeline(call: Call, command: GetTimeline) -> Timeline:
    by = command.by and _as_spelled(call.state, command.by)
    found = await get_history(
        call, replace(command, by=by, newest_first=True, worded=True, max_tokens=PAGE_TOKENS)
    )
    subjects = {words.subject for event in found.events if (words := event.wording)}
    runs = {task.workflow_id for task in map(call.state.tasks.get, subjects) if task and task.workflow_id}
    given: TitlesGiven = defaultdict(list)
    for tag, subject, n, title in await queries.titles(call.checkpoint, call.workspace_name, subjects | runs):
        given[EVENT_TYPES[tag].subject_kind == "record", subject].append((n, title))
    events = [replace(event, title=_title_then(call.state, given, event)) for event in found.events]
    latest = {
        event.wording.subject: event.title for event in reversed(events) if event.wording and event.title
    }
    return Timeline(events, latest, found.more)


async def list_event_types(_: Call, __: ListEventTypes) -> EventTypes:
    return EventTypes(SHOWN_TYPES)


def _as_spelled(state: State, name: str) -> str:
    if name in state.agents:
        return name
    known = [FLEETLOG, ANONYMOUS, *(agent.name for agent in state.agents.values())]
    alike = (other for other in known if other.casefold() == name.casefold())
    return name if name in known else next(alike, name)


def _title_then(state: State, given: TitlesGiven, event: EventView) -> str | None:
    words = event.wording
    if not words or words.subject_kind not in ("record", "task"):
        return None
    is_record = words.subject_kind == "record"
    if by_then := [title for n, title in given[is_record, words.subject] if n <= event.n]:
        return by_then[-1]
    record = state.find(words.subject) if is_record else None
    if isinstance(record, Handoff | Observation):  # These have no title of their own, and never change.
        return view(state, record).title or None
    return None


OPERATIONS = [
    Operation("get_timeline", GetTimeline, Timeline, get_timeline, scope="read"),
    Operation("list_event_types", ListEventTypes, EventTypes, list_event_types, scope="read"),
]
