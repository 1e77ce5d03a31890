"""Which task a worker may begin now, whether more will come, and whose work a task builds on."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property
from itertools import takewhile

from eventlog.events.messages import ROLE_MARK, address
from mcp_gateway.core.roster import Roster
from mcp_gateway.work.rules.followers import built_on, followers, with_running_commands
from mcp_gateway.work.rules.selection import GetTasks, matching
from projections.folds.state import State
from projections.folds.tasks import Task

# A task that has just become ready for another kind of worker is about to be taken.
TAKEN_WITHIN = timedelta(seconds=10)


def is_open(state: State, agent: str | None, fencing_token: int | None) -> bool:
    living = state.agents.living(agent)
    return living is not None and living.is_in_attempt(fencing_token)


def foundations(state: State, task: Task) -> list[Task]:
    """Its completed deps, those of its ancestors, and its children.

    One that left no branch or commit, such as a person's approval, passes on what it was built on.
    """
    found: dict[str, Task] = {}
    unvisited = [task]
    while unvisited:
        for before in _just_before(state, unvisited.pop()):
            if before.status == "completed" and before.id not in found and before.id != task.id:
                found[before.id] = before
                unvisited += [] if before.branch or before.commit else [before]
    return list(found.values())


def _just_before(state: State, task: Task) -> Iterator[Task]:
    member: Task | None = task
    while member:
        yield from (state.tasks[dep] for dep in member.deps if dep in state.tasks)
        member = state.tasks.get(member.parent)
    yield from state.tasks.children_of(task.id)


@dataclass(frozen=True)
class Offers:
    """The tasks as one worker sees them, at one moment."""

    state: State
    roster: Roster
    now: datetime
    name: str | None
    role: str | None
    workflow: str | None

    def first(self) -> Task | None:
        ready = matching(self.state, GetTasks(ready=True, workflow=self.workflow))
        return next(
            (
                task
                for task in ready
                if self._suits(task)
                and not self.state.tasks.order.waits_for_children(task)
                and task.id not in self._behind_commands
            ),
            None,
        )

    def may_grow(self) -> bool:
        """Whether work that is under way may bring this worker a task."""
        by_status = self.state.tasks.by_urgency.rising
        moving = list(filter(self._is_moving, [*by_status("in_progress"), *by_status("pending")]))
        # Such a task may be handed back, or waits only for a command to exit.
        if any(
            self._suits(task) and (task.id in self._behind_commands or task.status == "pending")
            for task in moving
        ):
            return True
        seen = set[str]()
        while moving:
            for task in followers(self.state, moving.pop()):
                if task.status == "pending" and not task.not_before and task.id not in seen:
                    if self._suits(task):
                        return True
                    seen.add(task.id)
                    moving.append(task)
        return False

    def left_open(self) -> list[Task]:
        """In its workflow, whoever they are for."""
        by_status = self.state.tasks.by_urgency.rising
        tasks = (task for status in ("pending", "in_progress", "blocked") for task in by_status(status))
        return list(filter(self._is_in_workflow, tasks))

    def _suits(self, task: Task) -> bool:
        addresses = (self.name and address(self.name), self.role and ROLE_MARK + self.role)
        return (not task.assignee or address(task.assignee) in addresses) and self._is_in_workflow(task)

    def _is_in_workflow(self, task: Task) -> bool:
        return not self.workflow or self.workflow in (task.workflow, task.workflow_id)

    def _is_moving(self, task: Task) -> bool:
        if task.lease_expires_at or self.state.agents.living(task.worker):
            return True
        return self.state.tasks.is_ready(task) and (
            task.id in self._behind_commands
            or task.id in self._behind_fresh_work
            or any(map(self._is_fresh, (task, *_just_before(self.state, task))))
        )

    def _is_fresh(self, task: Task) -> bool:
        return self.now - task.updated_at < TAKEN_WITHIN

    @cached_property
    def _behind_commands(self) -> dict[str, Task]:
        return built_on(self.state, with_running_commands(self.state, self.roster, self.now))

    @cached_property
    def _behind_fresh_work(self) -> dict[str, Task]:
        return built_on(self.state, takewhile(self._is_fresh, self.state.tasks.worked_on.falling()))
