"""The concerns about work: runs, stopped tasks, idle holders and what nobody takes."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import timedelta
from hashlib import sha256
from shlex import quote

from eventlog.events.messages import OWNER, ROLE_MARK, address
from eventlog.events.tasks import TaskStatus
from mcp_gateway.core.refusals import listed
from mcp_gateway.core.results import start_and_end
from mcp_gateway.oversight.rules.concern import NAMED, Concern
from mcp_gateway.work.rules.dependencies import DEAD_ENDS
from mcp_gateway.work.rules.stalls import TASK_PATIENCE, Outlook
from projections.folds.agents import ANONYMOUS
from projections.folds.state import State
from projections.folds.tasks import Task
from projections.folds.workflows import Workflow

TASKS_SHOWN_FOR = timedelta(days=7)
REASON_LENGTH = 300


def stalled_work(outlook: Outlook) -> list[Concern]:
    state = outlook.state
    # Any other run has only completed and cancelled nodes, which need not be read.
    unsettled = {
        task.workflow_id
        for status in ("pending", "in_progress", "blocked", "failed")
        for task in state.tasks.by_urgency.rising(status)
    }
    runs = [
        found
        for run in state.workflows.latest()
        if run.id in unsettled
        for found in (_failure(state, run), _cancellation(state, run), _stuck(outlook, run))
        if found
    ]
    explained = {found.subject for found in runs if found.kind == "stuck_run"}
    stopped = [*runs, *_stopped_tasks(outlook, explained)]
    told = {found.subject for found in stopped if found.kind != "stuck_run"}
    return [*stopped, *_dead_ends(state, told), *_idle_holders(outlook, explained), *_untaken_work(outlook)]


def _failure(state: State, run: Workflow) -> Concern | None:
    """It counts even while other nodes go on, since the run cannot complete without it."""
    if not (failed := _nodes(state, run, "failed")):
        return None
    return _lost_run(state, run, failed, f"failed at {_names(run, failed)}")


def _cancellation(state: State, run: Workflow) -> Concern | None:
    """Only an agent's, and only where it leaves later nodes with no way to run."""
    cancelled = [
        node
        for node in _nodes(state, run, "cancelled")
        if node.ended_by not in (OWNER, ANONYMOUS)
        if any(waiter.blocked_upstream for waiter in state.tasks.waiting_on(node.id))
    ]
    if not cancelled:
        return None
    who = listed(sorted({str(node.ended_by) for node in cancelled}), most=NAMED)
    return _lost_run(state, run, cancelled, f"cannot complete: {who} cancelled {_names(run, cancelled)}")


def _lost_run(state: State, run: Workflow, nodes: list[Task], what: str) -> Concern:
    last = max(nodes, key=lambda node: node.offered_n)
    return Concern(
        key=f"{last.status}-{last.offered_n}",
        kind="failed_run",
        workspace=state.name,
        summary=f"Run {run.run} of {run.name} {what}.",
        since=last.ended_at or last.updated_at,
        advice=_retry(nodes),
        subject=run.id,
        agent=last.ended_by,
        text=_reason(last),
        task_ids=tuple(node.id for node in nodes),
    )


def _stuck(outlook: Outlook, run: Workflow) -> Concern | None:
    if not (stuck := outlook.of_run(run)):
        return None
    state, held = outlook.state, [task for task, _ in stuck.held]
    latest = max(state.tasks[task_id].offered_n for task_id in run.task_ids)
    if held:
        advice = _free(held)
    elif stuck.blocked:
        advice = f"fleetlog tasks show {quote(stuck.blocked[0].id)}"
    else:
        is_plain = quote(run.name) == run.name and not run.name.startswith("-")
        advice = _start_worker(stuck.untaken[0].assignee, run.name if is_plain else run.id)
    marks = [*(stall.mark for _, stall in stuck.held), outlook.last_served(stuck.untaken)]
    return Concern(
        key=_key("stuck", latest, marks),
        kind="stuck_run",
        workspace=state.name,
        summary=f"Run {run.run} of {run.name} is stuck: {stuck.why}.",
        since=stuck.since,
        advice=advice,
        subject=run.id,
        text=next(filter(None, map(_reason, stuck.blocked)), None),
        task_ids=tuple(task.id for task in [*held, *stuck.blocked, *stuck.untaken][:NAMED]),
    )


def _stopped_tasks(outlook: Outlook, explained: set[str | None]) -> Iterator[Concern]:
    """Those that failed or were blocked lately, and not imported so or left behind in an old run."""
    state, by_status = outlook.state, outlook.state.tasks.by_urgency
    failed = state.tasks.last_changed.rising("failed", start=outlook.now - TASKS_SHOWN_FOR)
    for task in (*failed, *by_status.rising("blocked")):
        is_failed, run = task.status == "failed", state.workflows.get(task.workflow_id)
        if (
            task.offered_n == task.n
            or outlook.now - task.updated_at > TASKS_SHOWN_FOR
            or task.blocked_upstream
        ):
            continue
        if run and (is_failed or run.id in explained or state.workflows.runs.last(run.name) != run):
            continue
        yield Concern(
            key=f"{task.status}-{task.offered_n}",
            kind="failed_task" if is_failed else "blocked_task",
            workspace=state.name,
            summary=f"[{task.id}] {'failed' if is_failed else 'is blocked'}: {task.title}",
            since=task.ended_at or task.updated_at,
            advice=_retry([task]) if is_failed else f"fleetlog tasks show {quote(task.id)}",
            subject=task.id,
            agent=task.ended_by or task.holder,
            text=_reason(task),
            task_ids=(task.id,),
        )


def _dead_ends(state: State, told: set[str | None]) -> Iterator[Concern]:
    """One for each task that others wait for in vain, unless its end or its run's is listed already."""
    waiting = defaultdict[str, list[Task]](list)
    for task in state.tasks.by_urgency.rising("pending"):
        for dep in (state.tasks[each] for each in state.tasks.unfinished_deps(task)):
            if (dep.status in DEAD_ENDS or dep.blocked_upstream) and (dep.workflow_id or dep.id) not in told:
                waiting[dep.id].append(task)
    for dep_id, tasks in waiting.items():
        dep = state.tasks[dep_id]
        fate = {"failed": "failed", "cancelled": "was cancelled"}.get(dep.status, "can never run")
        names = listed([f"[{task.id}]" for task in tasks], most=NAMED)
        yield Concern(
            key=_key("waiting", dep.offered_n, [dep.id, max(task.n for task in tasks)]),
            kind="blocked_task",
            workspace=state.name,
            summary=f"{names} cannot begin, since [{dep.id}] {fate}.",
            since=dep.ended_at or dep.updated_at,
            advice=f"fleetlog tasks show {quote(dep.id)}" if dep.blocked_upstream else _retry([dep]),
            subject=tasks[0].id,
            agent=dep.ended_by,
            text=_reason(dep),
            task_ids=tuple(task.id for task in tasks[:NAMED]),
        )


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
            key=_key("idle", latest, [stall.mark]),
            kind="idle_holder",
            workspace=state.name,
            summary=f"{name} {stall.why}, and holds {listed(held, most=NAMED)}.",
            since=stall.since,
            advice=_free(tasks) if tasks else f"fleetlog call release_topic {quote(release)}",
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
            advice=_start_worker(oldest.assignee),
            agent=assignee,
            task_ids=tuple(task.id for task in tasks[:NAMED]),
        )


def _nodes(state: State, run: Workflow, status: TaskStatus) -> list[Task]:
    return [node for task_id in run.task_ids if (node := state.tasks[task_id]).status == status]


def _names(run: Workflow, nodes: list[Task]) -> str:
    return listed([run.node_id(node.id) for node in nodes], most=NAMED)


def _key(word: str, n: int, marks: Iterable[object]) -> str:
    """`marks` are the facts of the log that differ when the cause comes again with no newer event `n`."""
    return f"{word}-{n}-{sha256(' '.join(map(str, marks)).encode()).hexdigest()[:4]}"


def _reason(task: Task) -> str | None:
    return start_and_end(task.closing_comment or "", REASON_LENGTH) or None


def _retry(tasks: list[Task]) -> str:
    return " && ".join(map(_set_pending, tasks[:NAMED]))


def _free(tasks: list[Task]) -> str:
    return " && ".join(map(_take_from_holder, tasks[:NAMED]))


def _set_pending(task: Task) -> str:
    return f"fleetlog tasks update {quote(task.id)} --status pending" + " --takeover" * bool(task.holder)


def _take_from_holder(task: Task) -> str:
    if not task.worker:  # It has ended, and only its command is awaited.
        return f"fleetlog agents --end {quote(task.holder or '')}"
    is_kept_for_it = task.assignee is not None and address(task.assignee) == address(task.worker)
    return _set_pending(task) + " --assignee ''" * is_kept_for_it


def _start_worker(assignee: str | None, workflow: str | None = None) -> str:
    words = ["--workflow", workflow] if workflow else []
    if assignee:
        words += ["--role" if assignee.startswith(ROLE_MARK) else "--agent", assignee.removeprefix(ROLE_MARK)]
    return " ".join(["fleetlog work", *map(quote, words), "-- COMMAND"])
