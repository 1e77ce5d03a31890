"""Opening one record by its id: as it is, or as it was, with what it is linked to."""

from collections import deque
from collections.abc import Iterator
from datetime import datetime
from typing import Annotated, Literal

from msgspec import Meta

from eventlog.events.memories import LinkKind
from mcp_gateway.core.arguments import Arguments, Id, Limit, Until
from mcp_gateway.core.records import require_record
from mcp_gateway.core.refusals import Refusal
from mcp_gateway.core.results import Budget, Result, snippet
from mcp_gateway.core.times import rfc3339
from mcp_gateway.core.views import MemoryView, as_of_now, task_as_record, view
from mcp_gateway.memory.rules import links
from mcp_gateway.pipeline.call import Call
from mcp_gateway.pipeline.identity import HIT_HOME
from mcp_gateway.pipeline.operation import Operation
from projections.folds.handoffs import Handoff
from projections.folds.memories import Memory
from projections.folds.skills import Skill
from projections.folds.state import Openable, State
from projections.history import queries

NEIGHBOR_BYTES_MIN = 4000


class GetMemory(Arguments, frozen=True, kw_only=True):
    """Open any id that a search gave, whole, with its links to `depth`. `version` or `as_of` gives an
    earlier text."""

    id: Id
    version: Limit | None = None
    as_of: Until | None = None
    depth: Annotated[int, Meta(ge=0, le=10)] = 1


class NeighborView(Result, frozen=True):
    id: str
    workspace: str
    type: str
    title: str
    snippet: str
    status: str
    kind: LinkKind
    direction: Literal["out", "in"]
    depth: int
    via: str


class Opened(Result, frozen=True):
    memory: MemoryView
    neighbors: list[NeighborView]
    more: bool = False


async def get_memory(call: Call, command: GetMemory) -> Opened:
    wants_past = bool(command.version or command.as_of)
    task = None if call.state.find(command.id) else call.state.tasks.get(command.id)
    if task and not wants_past and task.id not in call.state.erasures:
        return Opened(task_as_record(call.state, task), [])
    record = require_record(call.state, command.id, even_forgotten=wants_past)
    if wants_past:
        record = await earlier_form(call, call.state, record, command.version, command.as_of)
    else:
        call.note_used([(call.workspace_name, command.id)])
    memory = view(call.state, record) if wants_past else as_of_now(call.state, record, call.now)
    call.note_shown([call.glimpse(call.workspace_name, memory.id, memory.version)])
    budget = Budget(command.max_tokens)
    budget.spend(memory)
    budget.left = max(budget.left, NEIGHBOR_BYTES_MIN)
    own = command.workspace or call.origin.workspace or call.grant.only_workspace or call.workspace_name
    viewer = call.gateway.replica.workspace(own).state
    neighbors = budget.take(_walk(call, record, viewer, command.depth))
    call.note_shown(call.glimpse(neighbor.workspace, neighbor.id) for neighbor in neighbors)
    call.warn_of_more(budget, "raise `max_tokens` for the other neighbors")
    return Opened(memory, neighbors, budget.more)


async def earlier_form(
    call: Call, state: State, record: Openable, version: int | None, as_of: datetime | None
) -> Openable:
    shown = view(state, record)
    if isinstance(record, Memory | Skill):
        found = await queries.version_of(call.checkpoint, state.name, record, version=version, as_of=as_of)
        if found and not (as_of and found.forgotten):
            return found
    elif isinstance(record, Handoff):
        require_record(state, record.key)
        if note := await queries.note_as_it_was(
            call.checkpoint, state.name, record.id, version=version, as_of=as_of
        ):
            return note
    elif version in (None, shown.version) and shown.created_at <= (as_of or call.now):
        return require_record(state, record.key)
    if as_of:
        raise Refusal(
            "not_found", f"[{record.key}] was not there at {rfc3339(as_of)}. `get_history` tells when it was."
        )
    raise Refusal("not_found", f"[{record.key}] has no version {version}. It has 1 to {shown.version}.")


def _walk(call: Call, start: Openable, viewer: State, most: int) -> Iterator[NeighborView]:
    """Breadth first. A record is listed under the record that first reached it, once for each link."""
    reached_from: dict[tuple[str, str], Openable | None] = {(call.state.name, start.key): None}
    frontier: deque[tuple[State, Openable, int]] = deque([(call.state, start, 1)] if most else [])
    while frontier:
        home, record, depth = frontier.popleft()
        for state, neighbor, kind, is_outgoing in links.neighbors(
            home, record, viewer=viewer, shared=call.shared
        ):
            if (key := (state.name, neighbor.key)) not in reached_from and depth < most:
                frontier.append((state, neighbor, depth + 1))
            if reached_from.setdefault(key, record) is record:
                shown = as_of_now(state, neighbor, call.now)
                summary = (
                    shown.id,
                    state.name,
                    shown.type,
                    shown.title,
                    snippet(shown.content),
                    shown.status,
                )
                yield NeighborView(*summary, kind, "out" if is_outgoing else "in", depth, record.key)


OPERATIONS = [
    Operation("get_memory", GetMemory, Opened, get_memory, scope="read", group="memory", home=HIT_HOME)
]
