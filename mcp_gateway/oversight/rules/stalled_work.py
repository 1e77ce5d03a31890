"""The concerns about work: runs, stopped tasks, idle holders and what nobody takes."""

import json
from collections import defaultdict
from collections.abc import Iterator
from datetime import timedelta
from shlex import quote

from eventlog.events.messages import address
from mcp_gateway.core.refusals import listed
from mcp_gateway.oversight.rules.concern import NAMED, Concern
from mcp_gateway.work.rules.stalls import TASK_PATIENCE, Outlook
from projections.folds.tasks import Task
from projections.folds.workflows import Workflow

TASKS_SHOWN_FOR = timedelta(days=7)


def stalled_work(outlook: Outlook) -> list[Concern]:
    runs = [found for run in outlook.state.workflows.latest() for found in _of_run(outlook, run)]
    explained = {found.subject for found in runs if found.kind == "stuck_run"}
    return [
        *runs,
        *_stopped_tasks(outlook, explained),
        *_idle_holders(outlook, explained),
        *_untaken_work(outlook),
    ]


def _of_run(outlook: Outlook, run: Workflow) -> Iterator[Concern]:
    """A failure counts even while other nodes go on, since the run cannot complete without it."""
    state = outlook.state
    nodes = [state.tasks[task_id] for task_id in run.task_ids]
    named = f"Run {run.run} of {run.name}"
    if failed := [node for node in nodes if node.status == "failed"]:
        last = max(failed, key=lambda node: node.offered_n)
        yield Concern(
            key=f"failed-{last.offered_n}",
            kind="failed_run",
            workspace=state.name,
            summary=f"{named} failed at {listed([run.node_id(node.id) for node in failed], most=NAMED)}.",
            since=last.ended_at or last.updated_at,
            advice=_retry(last),
            subject=run.id,
            agent=last.ended_by,
            text=last.closing_comment,
            task_ids=tuple(node.id for node in failed),
        )
    if stall := outlook.of_run(run):
        yield Concern(
            key=f"stuck-{max(node.offered_n for node in nodes)}",
            kind="stuck_run",
            workspace=state.name,
            summary=f"{named} is stuck: {stall.why}.",
            since=stall.since,
            advice=f"fleetlog workflow {quote(run.name if not run.name.startswith('-') else run.id)}",
            subject=run.id,
        )


def _stopped_tasks(outlook: Outlook, explained: set[str | None]) -> Iterator[Concern]:
    """Those that failed or were blocked lately, and not imported so or left behind in an old run."""
    state, by_status = outlook.state, outlook.state.tasks.by_urgency
    for task in (*by_status.rising("failed"), *by_status.rising("blocked")):
        is_failed, run = task.status == "failed", state.workflows.get(task.workflow_id)
        if (
            task.offered_n == task.n
            or outlook.now - task.updated_at > TASKS_SHOWN_FOR
            or task.blocked_upstream
        ):
            continue
        if run and (is_failed or run.id in explained or state.workflows.runs.last(run.name) is not run):
            continue
        yield Concern(
            key=f"{task.status}-{task.offered_n}",
            kind="failed_task" if is_failed else "blocked_task",
            workspace=state.name,
            summary=f"[{task.id}] {'failed' if is_failed else 'is blocked'}: {task.title}",
            since=task.ended_at or task.updated_at,
            advice=_retry(task) if is_failed else f"fleetlog tasks show {quote(task.id)}",
            subject=task.id,
            agent=task.ended_by or task.holder,
            text=task.closing_comment,
            task_ids=(task.id,),
        )


def _retry(task: Task) -> str:
    return f"fleetlog tasks update {quote(task.id)} --status pending" + " --takeover" * bool(task.holder)


def _idle_holders(outlook: Outlook, explained: set[str | None]) -> Iterator[Concern]:
    state = outlook.state
    holders = {task.worker for task in state.tasks.by_urgency.rising("in_progress") if task.worker}
    for name in holders | {claim.holder for claim in state.claims.by_expiry.rising()}:
        tasks = [
            t for t in state.tasks.in_hand_of(name) if t.workflow_id not in explained and outlook.of_worker(t)
        ]
        claims = [c for c in state.claims.held_by(name) if outlook.of_holder(name, fixed_term=c.fixed_term)]
        if not ((tasks or claims) and (stall := outlook.of_holder(name, fixed_term=False))):
            continue
        held = [*(f"[{task.id}]" for task in tasks), *(claim.topic_name for claim in claims)]
        latest = max([*(task.offered_n for task in tasks), *(claim.fencing_token for claim in claims)])
        release = json.dumps({"topic_name": claims[0].topic_name, "force": True} if claims else {})
        yield Concern(
            key=f"idle-{latest}",
            kind="idle_holder",
            workspace=state.name,
            summary=f"{name} {stall.why}, and holds {listed(held, most=NAMED)}.",
            since=stall.since,
            advice=_retry(tasks[0]) if tasks else f"fleetlog call release_topic {quote(release)}",
            agent=name,
            task_ids=tuple(task.id for task in tasks),
        )


def _untaken_work(outlook: Outlook) -> Iterator[Concern]:
    """One for each assignee. Its key is its oldest task's, so a dismissed backlog may grow quietly."""
    state, waiting = outlook.state, defaultdict[str | None, list[Task]](list)
    for task in state.tasks.by_urgency.rising("pending"):
        if not task.workflow_id and outlook.is_on_offer(task):
            since = state.tasks.offered_with(task).updated_at
            if outlook.is_untaken(task, since, TASK_PATIENCE):
                waiting[task.assignee and address(task.assignee)].append(task)
    for assignee, tasks in waiting.items():
        oldest = min(tasks, key=lambda task: task.n)
        count = "a ready task" if len(tasks) == 1 else f"{len(tasks):,} ready tasks"
        yield Concern(
            key=f"untaken-{oldest.n}-{state.tasks.offered_with(oldest).offered_n}",
            kind="untaken_work",
            workspace=state.name,
            summary=f"No agent takes {count}{f' for {assignee}' if assignee else ''}: "
            f"{listed([f'[{task.id}]' for task in tasks], most=NAMED)}.",
            since=state.tasks.offered_with(oldest).updated_at,
            advice="fleetlog tasks --ready",
            agent=assignee,
            task_ids=tuple(task.id for task in tasks[:NAMED]),
        )
