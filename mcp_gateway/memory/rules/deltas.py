"""When a read of the delta moves its agent's position."""

from eventlog.events.agents import DeltaRead
from mcp_gateway.core.draft import Draft
from projections.folds.state import State


def moves_on(state: State, agent: str, began: DeltaRead, read: DeltaRead) -> bool:
    """A read with `since` or a cursor moves the agent's position neither back nor over unread changes."""
    known = state.delta_positions.get(agent)
    if known is None:
        return read != DeltaRead(0, 0)
    spans = (
        (began.through, known.through, read.through),
        (began.through_global, known.through_global, read.through_global),
    )
    return all(start <= position <= end for start, position, end in spans) and any(
        position < end for _, position, end in spans
    )


def note_position(began: DeltaRead, read: DeltaRead, draft: Draft) -> None:
    if moves_on(draft.state, draft.agent, began, read):
        draft.emit(read)
