"""Logging an observation."""

from datetime import datetime
from typing import Annotated

from eventlog.events.observations import ObservationLogged
from mcp_gateway.core.arguments import Command, Extras, Note, Title, described
from mcp_gateway.core.draft import Draft
from mcp_gateway.core.results import Result


class LogObservation(Command, frozen=True, kw_only=True):
    """Log a dated finding. Unlike a memory, it never enters context."""

    content: Note
    category: Title | None = None
    token: Annotated[Title, described("Its subject, such as SOL")] | None = None
    metadata: Extras | None = None
    run_at: datetime | None = None


class ObservationId(Result, frozen=True):
    id: str


def log_observation(draft: Draft, command: LogObservation) -> ObservationId:
    observation_id = draft.new_id("obs", command.content)
    draft.emit(
        ObservationLogged(
            observation_id,
            command.content,
            command.category,
            command.token,
            command.metadata or None,
            command.run_at,
        )
    )
    return ObservationId(observation_id)
