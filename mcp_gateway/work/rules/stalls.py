"""Telling work that will go on by itself from work that has stalled. Nothing here changes anything."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property
from itertools import takewhile
from typing import NamedTuple

from eventlog.events.messages import address
from mcp_gateway.core.refusals import listed
from mcp_gateway.core.roster import IDLE_AFTER, Roster
from mcp_gateway.core.times import span_in_words
from mcp_gateway.work.rules.followers import built_on, with_running_commands
from projections.folds.agents import Agent
from projections.folds.state import BEGINNING, State
from projections.folds.tasks import Task
from projections.folds.workflows import Workflow

# How long a ready node may wait when no agent that could take it is at work.
NODE_PATIENCE = timedelta(seconds=40)
# The same for any other task, and for a node while such an agent is busy with something else than tasks.
TASK_PATIENCE = timedelta(minutes=10)
UNSEEN_AFTER = timedelta(minutes=30)  # For a name that announces no start, and so sends no sign of life.
CAUSES_SHOWN = 3


# An assignee, or None for tasks that have none. Then a workflow's name or run, or None for all tasks.
Service = tuple[str | None, str | None]


class Stall(NamedTuple):
    why: str
    since: datetime
    mark: str  # Tells it from the holder's other stalls. Unlike `since`, it comes from the log alone.


class StuckRun(NamedTuple):
    why: str
    since: datetime
    held: list[tuple[Task, Stall]]  # Each task whose holder keeps the run waiting.
    blocked: list[Task]
    untaken: list[Task]


@dataclass
class Outlook:
    """Answers for one moment."""

    state: State
    roster: Roster
    now: datetime

    def of_holder(self, name: str, *, fixed_term: bool) -> Stall | None:
        """`why` follows the holder's name."""
        agent = self.state.agents.get(name)
        if agent is None:
            return None
        if agent.ended_at and agent.last_seen_at <= agent.ended_at:  # If seen since, a script has its name.
            return Stall("has ended", agent.ended_at, f"ended {agent.ended_at}")
        if self.roster.is_cut_off(agent, self.now):
            since = self.roster.last_heard(agent)
            return Stall(f"has been silent for {span_in_words(self.now - since)}", since, self._pause(agent))
        since = self.roster.last_at_work(self.state, agent)
        length = span_in_words(self.now - since)
        if agent.conversations and self.now - since > IDLE_AFTER:
            is_silent = self.roster.is_silent(self.state, agent, self.now)
            return Stall(
                f"has been {'silent' if is_silent else 'idle'} for {length}", since, self._pause(agent)
            )
        if not (agent.conversations or fixed_term) and self.now - since > UNSEEN_AFTER:
            return Stall(f"has not been seen for {length}", since, f"unseen {since}")
        return None

    def of_worker(self, task: Task) -> Stall | None:
        fixed_term = task.fixed_term and task.lease_expires_at is not None
        return self.of_holder(task.worker, fixed_term=fixed_term) if task.worker else None

    def is_on_offer(self, task: Task) -> bool:
        return self.state.tasks.is_ready(task) and not self.state.tasks.order.waits_for_children(task)

    def is_untaken(self, task: Task, since: datetime, patience: timedelta) -> bool:
        """Whether a task that has been on offer since then is no longer just waiting for its turn."""
        waited = self.now - max(since, self.roster.listening_since or BEGINNING)
        if waited < patience or task.id in self._behind_commands or _serves(self._taking_tasks, task):
            return False
        return waited >= TASK_PATIENCE or not _serves(self._working, task)

    def lost_command(self, task: Task) -> tuple[Task, Stall] | None:
        """The task whose command this one waits for, if that command's worker has stopped calling."""
        before = self._behind_commands.get(task.id)
        stall = self.of_holder(before.holder, fixed_term=True) if before and before.holder else None
        return (before, stall) if before and stall else None

    def of_run(self, run: Workflow) -> StuckRun | None:
        """Why a run that has open nodes cannot go on. None if it can, or has ended."""
        tasks = self.state.tasks
        nodes = [tasks[task_id] for task_id in run.task_ids]
        since = max(node.updated_at for node in nodes)
        held, blocked, untaken = dict[str, tuple[Task, Stall]](), list[Task](), list[Task]()
        for node in nodes:
            if node.status == "in_progress":
                if not (stall := self.of_worker(node)):
                    return None
                held[node.id] = node, stall
            elif node.status == "blocked" and not node.blocked_upstream:
                blocked.append(node)
            elif self.is_on_offer(node):
                if lost := self.lost_command(node):
                    held[lost[0].id] = lost
                elif self.is_untaken(node, since, NODE_PATIENCE):
                    untaken.append(node)
                else:
                    return None
            elif node.status == "pending" and self._waits_outside_of(run, node):
                return None
        why = _in_words(run, list(held.values()), blocked, untaken)
        return StuckRun(why, since, list(held.values()), blocked, untaken) if why else None

    def last_served(self, untaken: list[Task]) -> datetime | None:
        """When an agent that could have taken one of these last began another task, since they exist."""
        if not untaken:
            return None
        since = min(task.created_at for task in untaken)
        kinds = {task.assignee: task for task in untaken}.values()
        recent = takewhile(lambda task: task.updated_at >= since, self.state.tasks.worked_on.falling())
        starts = (
            task.started_at
            for task in recent
            if task.started_at and task.started_at >= since
            if any(_serves(self._served_by([task.started_by]), each) for each in kinds)
        )
        return max(starts, default=None)

    def _pause(self, agent: Agent) -> str:
        family = (self.state.agents[name] for name in self.state.agents.family(agent.name))
        return f"paused {max(filter(None, [agent.started_at, *(each.back_at for each in family)]))}"

    def _waits_outside_of(self, run: Workflow, node: Task) -> bool:
        """For its day, for its parent's deps, or for children that are no nodes."""
        tasks = self.state.tasks
        if tasks.unfinished_deps(node):
            return False
        awaited = [*tasks.waits_for(node), *tasks.order.open_children(node)]
        return bool(tasks.held_until(node)) or any(tasks[each].workflow_id != run.id for each in awaited)

    @cached_property
    def _running(self) -> list[Task]:
        return with_running_commands(self.state, self.roster, self.now)

    @cached_property
    def _behind_commands(self) -> dict[str, Task]:
        return built_on(self.state, self._running)

    @cached_property
    def _taking_tasks(self) -> set[Service]:
        """What is served by an agent who has a task in hand, or had one a moment ago."""
        tasks, agents = self.state.tasks, self.state.agents
        in_hand = (task for task in tasks.by_urgency.rising("in_progress") if not self.of_worker(task))
        attempts = (agents[task.holder] for task in self._running if task.holder)
        lately = takewhile(lambda task: self.now - task.updated_at < NODE_PATIENCE, tasks.worked_on.falling())
        return self._served_by(
            [
                *(task.worker for task in in_hand),
                *(agent.name for agent in attempts if not self.roster.is_cut_off(agent, self.now)),
                *(t.started_by for t in lately if t.updated_by == t.started_by and not t.worker),
            ]
        )

    @cached_property
    def _working(self) -> set[Service]:
        agents = self.state.agents.all_living.rising()
        return self._served_by(a.name for a in agents if self.roster.activity(a, self.now) == "working")

    def _served_by(self, names: Iterable[str | None]) -> set[Service]:
        """An attempt, with its subagents and aliases, stands for the worker that began it."""
        agents, served = self.state.agents, set[Service]()
        for name in filter(None, names):
            top = agents.get(agents.above(name)[-1])
            worker, workflow = (top.worker, top.workflow) if top else (None, None)
            served |= {
                (each, workflow) for each in (None, worker and address(worker), *agents.addresses(name))
            }
        return served


def _serves(services: set[Service], task: Task) -> bool:
    wanted = task.assignee and address(task.assignee)
    return any((wanted, workflow) in services for workflow in (None, task.workflow, task.workflow_id))


def _in_words(run: Workflow, held: list[tuple[Task, Stall]], blocked: list[Task], untaken: list[Task]) -> str:
    causes = [
        f"{run.node_id(task.id)} is with {task.worker or task.holder}, who {stall.why}"
        for task, stall in held[:CAUSES_SHOWN]
    ]
    if names := [run.node_id(node.id) for node in blocked]:
        causes.append(f"{listed(names, most=CAUSES_SHOWN)} {'is' if len(names) == 1 else 'are'} blocked")
    if names := [run.node_id(node.id) + f" (for {node.assignee})" * bool(node.assignee) for node in untaken]:
        causes.append(f"no agent takes {listed(names, most=CAUSES_SHOWN)}")
    return "; ".join(causes)
