"""What the passing of time does: leases lapse and ballots run out. Each becomes an event like any other."""

from datetime import datetime

from eventlog.events.claims import ClaimLapsed
from eventlog.events.tasks import LeaseLapsed
from mcp_gateway.core.draft import Draft
from mcp_gateway.core.times import rfc3339
from mcp_gateway.memory.rules.revisions import close_ballot
from projections.folds.ballots import Ballot
from projections.folds.claims import Claim
from projections.folds.state import State
from projections.folds.tasks import Task

EVENTS_PER_COMMIT = 300


def is_due(state: State, now: datetime) -> bool:
    return _next_due(state, now) is not None


def expire(draft: Draft) -> bool:
    """False if more is due than one commit holds."""
    while due := _next_due(draft.state, draft.now):
        if len(draft.events) >= EVENTS_PER_COMMIT:
            return False
        match due:
            case Claim():
                draft.emit(ClaimLapsed(due.topic_name, due.holder))
                message = (
                    f"Your claim on {due.topic_name!r} ran out at {rfc3339(due.expires_at)}. "
                    "Claim it again before you go on."
                )
                draft.send_message(due.holder, "claim", message, about=due.topic_name)
            case Task(holder=str(holder)):
                draft.emit(LeaseLapsed(due.id, holder))
                draft.send_message(
                    holder,
                    "claim",
                    f"Your lease on the task [{due.id}] ran out, and others may take it.",
                    about=due.id,
                )
            case Ballot():
                close_ballot(draft, due, "void")
    return True


def _next_due(state: State, now: datetime) -> Claim | Task | Ballot | None:
    if (claim := state.claims.by_expiry.first()) and claim.expires_at <= now:
        return claim
    if (task := state.tasks.by_lease.first()) and task.lease_expires_at and task.lease_expires_at <= now:
        return task
    if (ballot := state.ballots.open.first()) and ballot.closes_at <= now:
        return ballot
    return None
