"""How a run of a workflow stands."""

from collections import Counter
from datetime import datetime
from typing import Literal

from eventlog.events.tasks import ENDED
from mcp_gateway.core.results import Result
from mcp_gateway.work.rules.stalls import Outlook
from projections.folds.state import State
from projections.folds.workflows import Workflow

WorkflowStatus = Literal["running", "completed", "failed", "cancelled"]


class RunSummary(Result, frozen=True, kw_only=True):
    id: str
    name: str
    run: int
    status: WorkflowStatus
    counts: dict[str, int]
    started_by: str
    started_at: datetime
    stuck: str | None = None  # Why a run that is `running` cannot go on.


def status_of(state: State, run: Workflow) -> WorkflowStatus:
    nodes = [state.tasks[task_id] for task_id in run.task_ids]
    if any(node.status not in ENDED and not node.blocked_upstream for node in nodes):
        return "running"
    statuses = {node.status for node in nodes}
    return "failed" if "failed" in statuses else "cancelled" if "cancelled" in statuses else "completed"


def summary(outlook: Outlook, run: Workflow) -> RunSummary:
    state, stall = outlook.state, outlook.of_run(run)
    return RunSummary(
        id=run.id,
        name=run.name,
        run=run.run,
        status=status_of(state, run),
        counts=dict(Counter(str(state.tasks[task_id].status) for task_id in run.task_ids)),
        started_by=run.started_by,
        started_at=run.started_at,
        stuck=stall.why if stall else None,
    )
