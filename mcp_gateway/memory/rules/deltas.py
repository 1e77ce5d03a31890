"""When a read of the delta moves its reader's position."""

from typing import NamedTuple

from eventlog.events.agents import DeltaRead
from mcp_gateway.core.draft import Draft
from projections.folds.agents import DeltaPosition, reader_key
from projections.folds.state import State


class Span(NamedTuple):
    began: DeltaRead
    ended: DeltaRead


def position_of(state: State, agent: str, token_id: str | None) -> DeltaPosition | None:
    """A token that borrows a name starts from that agent's position."""
    return state.delta_positions.get(reader_key(agent, token_id)) or state.delta_positions.get(agent)


def moves_on(state: State, agent: str, span: Span) -> bool:
    """A read with `since` or a cursor moves the position neither back nor over unread changes."""
    began, read = span
    known = position_of(state, agent, read.token_id)
    if known is None:
        return bool(read.through or read.through_global)
    logs = (
        (began.through, known.through, read.through),
        (began.through_global, known.through_global, read.through_global),
    )
    return all(start <= position <= end for start, position, end in logs) and any(
        position < end for _, position, end in logs
    )


def note_position(span: Span, draft: Draft) -> Span:
    if moves_on(draft.state, draft.agent, span):
        draft.emit(span.ended)
    return span


def note_first_position(position: DeltaRead, draft: Draft) -> None:
    has_past = position.through or position.through_global
    if has_past and position_of(draft.state, draft.agent, position.token_id) is None:
        draft.emit(position)
