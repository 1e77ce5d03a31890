"""Telling work that will go on by itself from work that has stalled. Nothing here changes anything."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property
from itertools import takewhile
from typing import NamedTuple

from eventlog.events.messages import address
from mcp_gateway.core.refusals import listed
from mcp_gateway.core.roster import Roster
from mcp_gateway.core.times import span_in_words
from projections.folds.state import BEGINNING, State
from projections.folds.tasks import Task
from projections.folds.workflows import Workflow

# How long a ready node may wait when no agent that could take it is at work.
NODE_PATIENCE = timedelta(seconds=40)
# The same for any other task, and for a node while such an agent is busy with something else than tasks.
TASK_PATIENCE = timedelta(minutes=10)
IDLE_AFTER = timedelta(minutes=10)
UNSEEN_AFTER = timedelta(minutes=30)  # For a name that announces no start, and so sends no sign of life.
CAUSES_SHOWN = 3


class Stall(NamedTuple):
    why: str
    since: datetime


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
            return Stall("has ended", agent.ended_at)
        since = self.roster.last_at_work(self.state, agent)
        length = span_in_words(self.now - since)
        if agent.conversations and self.now - since > IDLE_AFTER:
            is_silent = self.roster.is_silent(self.state, agent, self.now)
            return Stall(f"has been {'silent' if is_silent else 'idle'} for {length}", since)
        if not (agent.conversations or fixed_term) and self.now - since > UNSEEN_AFTER:
            return Stall(f"has not been seen for {length}", since)
        return None

    def of_worker(self, task: Task) -> Stall | None:
        fixed_term = task.fixed_term and task.lease_expires_at is not None
        return self.of_holder(task.worker, fixed_term=fixed_term) if task.worker else None

    def is_on_offer(self, task: Task) -> bool:
        return self.state.tasks.is_ready(task) and not self.state.tasks.order.waits_for_children(task)

    def is_untaken(self, task: Task, since: datetime, patience: timedelta) -> bool:
        """Whether a task that has been on offer since then is no longer just waiting for its turn."""
        waited = self.now - max(since, self.roster.listening_since or BEGINNING)
        wanted = task.assignee and address(task.assignee)
        if waited < patience or wanted in self._taking_tasks:
            return False
        return waited >= TASK_PATIENCE or wanted not in self._working

    def of_run(self, run: Workflow) -> Stall | None:
        """Why a run that has open nodes cannot go on. None if it can, or has ended."""
        tasks = self.state.tasks
        nodes = [tasks[task_id] for task_id in run.task_ids]
        since = max(node.updated_at for node in nodes)
        held, blocked, untaken = list[str](), list[str](), list[Task]()
        for node in nodes:
            if node.status == "in_progress":
                if not (stall := self.of_worker(node)):
                    return None
                held.append(f"{run.node_id(node.id)} is with {node.worker}, who {stall.why}")
            elif node.status == "blocked" and not node.blocked_upstream:
                blocked.append(run.node_id(node.id))
            elif self.is_on_offer(node):
                if not self.is_untaken(node, since, NODE_PATIENCE):
                    return None
                untaken.append(node)
            elif node.status == "pending" and self._waits_outside_of(run, node):
                return None
        causes = held[:CAUSES_SHOWN]
        if blocked:
            causes.append(
                f"{listed(blocked, most=CAUSES_SHOWN)} {'is' if len(blocked) == 1 else 'are'} blocked"
            )
        if untaken:
            names = [
                run.node_id(node.id) + f" (for {node.assignee})" * bool(node.assignee) for node in untaken
            ]
            causes.append(f"no agent takes {listed(names, most=CAUSES_SHOWN)}")
        return Stall("; ".join(causes), since) if causes else None

    def _waits_outside_of(self, run: Workflow, node: Task) -> bool:
        """For its day, for its parent's deps, or for children that are no nodes."""
        tasks = self.state.tasks
        if tasks.unfinished_deps(node):
            return False
        awaited = [*tasks.waits_for(node), *tasks.order.open_children(node)]
        return bool(tasks.held_until(node)) or any(tasks[each].workflow_id != run.id for each in awaited)

    @cached_property
    def _taking_tasks(self) -> set[str | None]:
        """The assignees that are served by an agent who has a task in hand, or had one a moment ago."""
        tasks = self.state.tasks
        in_hand = (task for task in tasks.by_urgency.rising("in_progress") if not self.of_worker(task))
        lately = takewhile(lambda task: self.now - task.updated_at < NODE_PATIENCE, tasks.worked_on.falling())
        names = [task.worker for task in in_hand] + [
            task.started_by for task in lately if task.updated_by == task.started_by and not task.worker
        ]
        return self._served_by([name for name in names if name])

    @cached_property
    def _working(self) -> set[str | None]:
        agents = self.state.agents.not_ended.rising()
        return self._served_by([a.name for a in agents if self.roster.activity(a, self.now) == "working"])

    def _served_by(self, names: list[str]) -> set[str | None]:
        """None stands for a task with no assignee, which any agent may take."""
        return {wanted for name in names for wanted in (None, *self.state.agents.addresses(name))}
