"""One record as its owner sees it: forgotten or not, with every version."""

from datetime import datetime

from msgspec import json

from mcp_gateway.core.arguments import Arguments, Id, Limit
from mcp_gateway.core.records import require_record
from mcp_gateway.core.results import Result
from mcp_gateway.core.views import MemoryView, view
from mcp_gateway.memory import lookup
from mcp_gateway.pipeline.call import Call
from mcp_gateway.pipeline.identity import RECORD_HOME
from mcp_gateway.pipeline.operation import Operation
from projections.folds.memories import Memory
from projections.folds.skills import Skill
from projections.folds.sources import Source
from projections.folds.state import Openable, State
from projections.history import queries

VERSIONS_PER_PAGE = 10
NEIGHBOR_TOKENS = 50_000
PASSAGES_EACH_SIDE = 10
VERSIONED_EVENTS = ("memory_stored", "memory_updated", "memory_forgotten", "skill_saved")


class InspectRecord(Arguments, frozen=True, kw_only=True):
    """A record and its neighbors, even if it is forgotten. `id` may be a memory's title."""

    id: Id


class GetVersions(Arguments, frozen=True, kw_only=True):
    """A memory's or skill's versions, newest first, from `version` down."""

    id: Id
    version: Limit | None = None


class Passage(Result, frozen=True):
    id: str
    title: str
    text: str


class Surroundings(Result, frozen=True):
    """The passages of a document around one of them, in order, and the nearest that are left out."""

    passages: list[Passage]
    earlier_id: str | None
    later_id: str | None


class Inspected(Result, frozen=True):
    memory: MemoryView
    neighbors: list[lookup.NeighborView]
    more: bool
    last_used_at: datetime | None
    document: Surroundings | None = None


class Version(Result, frozen=True):
    memory: MemoryView
    reason: str | None


class Versions(Result, frozen=True):
    versions: list[Version]


async def inspect_record(call: Call, command: InspectRecord) -> Inspected:
    state = call.state
    titled = None if state.find(command.id) else state.memories.titled(command.id)
    record = require_record(state, titled.id if titled else command.id, even_forgotten=True)
    use = state.memory_uses.get(record.key)
    last_used_at = use.last_used_at if use else None
    if record.forgotten:
        return Inspected(view(state, record), [], False, last_used_at)
    opening = lookup.GetMemory(
        id=record.key, workspace=command.workspace, peek=True, max_tokens=NEIGHBOR_TOKENS
    )
    opened = await lookup.get_memory(call, opening)
    return Inspected(opened.memory, opened.neighbors, opened.more, last_used_at, _surroundings(state, record))


def _surroundings(state: State, record: Openable) -> Surroundings | None:
    if not (isinstance(record, Source) and record.imported):
        return None
    kept = (source for source in state.sources.from_origin(record.imported.origin) if not source.forgotten)
    sources = sorted(kept, key=lambda source: (source.position or 0, source.stored_at, source.id))
    if len(sources) < 2:
        return None
    place = sources.index(record)
    start, end = max(place - PASSAGES_EACH_SIDE, 0), place + PASSAGES_EACH_SIDE + 1
    return Surroundings(
        [Passage(source.id, source.title, source.text) for source in sources[start:end]],
        sources[start - 1].id if start else None,
        sources[end].id if end < len(sources) else None,
    )


async def get_versions(call: Call, command: GetVersions) -> Versions:
    state = call.state
    record = require_record(state, command.id, even_forgotten=True)
    if not isinstance(record, Memory | Skill):
        return Versions([Version(view(state, record), None)])
    newest = min(command.version or record.version, record.version)
    forms = [
        view(state, await lookup.earlier_form(call, state, record, number, None))
        for number in range(newest, max(newest - VERSIONS_PER_PAGE, 0), -1)
    ]
    events = await queries.events(
        call.checkpoint,
        state.name,
        reader=None,
        limit=2 * VERSIONS_PER_PAGE,
        subjects=[record.key],
        types=VERSIONED_EVENTS,
        since=forms[-1].updated_at,
        until=forms[0].updated_at,
    )
    reasons = {(event.at, event.by): json.decode(event.data).get("reason") for event in events}
    return Versions([Version(form, reasons.get((form.updated_at, form.updated_by))) for form in forms])


OPERATIONS = [
    Operation("inspect_record", InspectRecord, Inspected, inspect_record, scope="read", home=RECORD_HOME),
    Operation("get_versions", GetVersions, Versions, get_versions, scope="read", home=RECORD_HOME),
]
