"""How a run of a workflow stands."""

from collections import Counter
from datetime import datetime
from typing import Literal

from mcp_gateway.core.results import Result
from projections.folds.state import State
from projections.folds.workflows import Workflow

WorkflowStatus = Literal["running", "completed", "failed", "cancelled"]


class RunSummary(Result, frozen=True):
    id: str
    name: str
    run: int
    status: WorkflowStatus
    counts: dict[str, int]
    started_by: str
    started_at: datetime


def summary(state: State, workflow: Workflow) -> RunSummary:
    tasks = [state.tasks[task_id] for task_id in workflow.task_ids]
    counts = Counter(str(task.status) for task in tasks)
    status: WorkflowStatus
    if any(
        task.status in ("pending", "in_progress", "blocked") and not task.blocked_upstream for task in tasks
    ):
        status = "running"
    else:
        status = "failed" if counts["failed"] else "cancelled" if counts["cancelled"] else "completed"
    return RunSummary(
        workflow.id,
        workflow.name,
        workflow.run,
        status,
        dict(counts),
        workflow.started_by,
        workflow.started_at,
    )
