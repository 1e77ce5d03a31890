"""The tasks that come after a task, and those that wait because an attempt's command has yet to exit."""

from collections.abc import Iterable, Iterator
from datetime import datetime

from mcp_gateway.core.roster import Roster
from projections.folds.state import State
from projections.folds.tasks import Task


def followers(state: State, task: Task) -> Iterator[Task]:
    """The tasks that wait for this one directly."""
    for waiter in state.tasks.waiting_on(task.id):
        yield waiter
        yield from state.tasks.order.descendants(waiter)
    if parent := state.tasks.get(task.parent):
        yield parent


def built_on(state: State, bases: Iterable[Task]) -> dict[str, Task]:
    """The ids of `bases` and of all that builds on one, each with that base. The reverse of `foundations`."""
    found = {base.id: base for base in bases}
    unvisited = [base for base in found.values() if base.status == "completed"]
    while unvisited:
        before = unvisited.pop()
        for task in followers(state, before):
            if task.id not in found:
                found[task.id] = found[before.id]
                if task.status == "completed" and not (task.branch or task.commit):
                    unvisited.append(task)
    return found


def with_running_commands(state: State, roster: Roster, now: datetime) -> list[Task]:
    """An agent may end its task and then commit more, so what follows waits until its command exits.

    A host that dies then leaves no lease to lapse, only silence. One that is merely cut off stops its command
    when the lease would have ended, so this takes the long silence and not an attempt's short one.
    """
    return [
        task
        for agent in state.agents.in_attempts.rising()
        if not roster.is_silent(state, agent, now)
        for conversation in agent.conversations
        for task in state.tasks.of_attempt(conversation)
        if task.holder == agent.name
    ]
