"""What the passing of time does: leases lapse, ballots run out and tasks come due. Each is an event."""

from datetime import datetime

from eventlog.events.tasks import TaskCameDue
from eventlog.format.commits import encode
from mcp_gateway.agents.rules import attempts
from mcp_gateway.coordination.rules import claims
from mcp_gateway.core.draft import Draft
from mcp_gateway.memory.rules.revisions import close_ballot
from projections.folds.ballots import Ballot
from projections.folds.claims import Claim
from projections.folds.state import State
from projections.folds.tasks import Task

EVENTS_PER_COMMIT = 300
BYTES_PER_COMMIT = 256 * 1024  # With their envelopes, and one more lapse, they still fit.


def is_due(state: State, now: datetime) -> bool:
    return _next_due(state, now) is not None


def expire(draft: Draft) -> bool:
    """False if more is due than one commit holds."""
    size = 0
    while due := _next_due(draft.state, draft.now):
        if (before := len(draft.events)) >= EVENTS_PER_COMMIT or size >= BYTES_PER_COMMIT:
            return False
        match due:
            case Claim():
                claims.lapse(draft, due)
            case Task() if due.lease_expires_at and due.lease_expires_at <= draft.now:
                attempts.lapse(draft, due)
            case Task():
                draft.emit(TaskCameDue(due.id))
            case Ballot():
                close_ballot(draft, due, "void")
        size += sum(len(encode(event)) for event, _ in draft.events[before:])
    return True


def _next_due(state: State, now: datetime) -> Claim | Task | Ballot | None:
    return next((record for record in state.soonest_due() if record.due_at and record.due_at <= now), None)
