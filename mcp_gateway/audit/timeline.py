"""The newest events, with the titles of the records that they name only by id."""

from msgspec.structs import replace

from mcp_gateway.audit.history import SHOWN_TYPES, EventView, GetHistory, get_history
from mcp_gateway.core.arguments import Arguments
from mcp_gateway.core.results import Result
from mcp_gateway.core.views import view
from mcp_gateway.pipeline.call import Call
from mcp_gateway.pipeline.operation import Operation
from projections.folds.state import State

PAGE_TOKENS = 250_000


class GetTimeline(GetHistory, frozen=True, kw_only=True):
    """As `get_history`, but newest first, `worded`, and with `titles` for the ids in the events."""


class ListEventTypes(Arguments, frozen=True, kw_only=True):
    """The types of event that history shows."""


class EventTypes(Result, frozen=True):
    types: list[str]


class Timeline(Result, frozen=True):
    events: list[EventView]
    titles: dict[str, str]
    more: bool


async def get_timeline(call: Call, command: GetTimeline) -> Timeline:
    found = await get_history(call, replace(command, newest_first=True, worded=True, max_tokens=PAGE_TOKENS))
    ids = {event.data.get("memory_id") or event.data.get("id", "") for event in found.events}
    titles = {record_id: title for record_id in ids if (title := _title(call.state, record_id))}
    return Timeline(found.events, titles, found.more)


async def list_event_types(_: Call, __: ListEventTypes) -> EventTypes:
    return EventTypes(SHOWN_TYPES)


def _title(state: State, record_id: str) -> str | None:
    if task := state.tasks.get(record_id):
        return task.title
    return view(state, record).title if (record := state.find(record_id)) else None


OPERATIONS = [
    Operation("get_timeline", GetTimeline, Timeline, get_timeline, scope="read"),
    Operation("list_event_types", ListEventTypes, EventTypes, list_event_types, scope="read"),
]
