"""Bookkeeping about agents: that they are present, and how far they have read."""

from eventlog.events.event import Event


class AgentSeen(Event, frozen=True):
    tag = "agent_seen"
    bookkeeping = True


class DeltaRead(Event, frozen=True):
    tag = "delta_read"
    bookkeeping = True

    through: int
    through_global: int
    token_id: str | None = None  # Of a token that only borrows the agent's name, and keeps its own position.


class SessionNamed(Event, frozen=True):
    """In `_system`: an MCP session, known by a hash of its id, gave this event's agent as its name."""

    tag = "session_named"
    bookkeeping = True

    session: str
