"""What parents mean for the order of work.

A child waits for what its parent waits for, and a parent is handed out after its children. Deps can point
anywhere, so either wait could close a circle in which nothing is ever ready. Such a wait is dropped.
"""

from __future__ import annotations

from collections.abc import Iterator
from datetime import datetime
from functools import cached_property
from typing import TYPE_CHECKING

from eventlog.events.tasks import ENDED

if TYPE_CHECKING:
    from projections.folds.tasks import Task, Tasks


class WorkOrder:
    """Answers for one state of the tasks. It keeps them, so that a long chain of parents is walked once."""

    def __init__(self, tasks: Tasks) -> None:
        self._tasks = tasks
        self._passed_down: dict[str, tuple[str, ...]] = {}
        self._behind: dict[str, set[str]] = {}
        self._held_until: dict[str, datetime | None] = {}

    @cached_property
    def first_ready(self) -> Task | None:
        """Kept, since every agent that waits for work asks, and the answer is mostly that there is none."""
        return next(filter(self._tasks.is_ready, self._tasks.by_urgency.rising("pending")), None)

    def inherited(self, task: Task) -> Iterator[str]:
        """The unfinished deps of its ancestors, except those that wait for this very task."""
        return (dep for dep in self._from_above(task) if task.id not in self._waited_for_by(dep))

    def held_until(self, task: Task) -> datetime | None:
        unknown, ancestor = [task], self._open_parent(task)
        while ancestor and ancestor.id not in self._held_until:
            unknown.append(ancestor)
            ancestor = self._open_parent(ancestor)
        latest = self._held_until[ancestor.id] if ancestor else None
        for each in reversed(unknown):
            latest = self._held_until[each.id] = max(filter(None, (latest, each.not_before)), default=None)
        return latest

    def waits_for_children(self, task: Task) -> bool:
        children = list(self.open_children(task))
        if not (children and self._tasks.waiting_on(task.id)):  # Then no child can be waiting for it.
            return bool(children)
        return any(task.id not in self._waited_for_by(child) for child in children)

    def descendants(self, task: Task) -> Iterator[Task]:
        unvisited = self._tasks.children_of(task.id)
        while unvisited:
            yield (child := unvisited.pop())
            unvisited += self._tasks.children_of(child.id)

    def open_children(self, task: Task) -> Iterator[str]:
        children = self._tasks.children_of.in_memory(task.id)
        return (child.id for child in children if child.status not in ENDED)

    def _open_parent(self, task: Task) -> Task | None:
        parent = self._tasks.get(task.parent)
        return parent if parent and parent.status not in ENDED else None

    def _from_above(self, task: Task) -> tuple[str, ...]:
        unknown, ancestor = [], self._open_parent(task)
        while ancestor and ancestor.id not in self._passed_down:
            unknown.append(ancestor)
            ancestor = self._open_parent(ancestor)
        deps = self._passed_down[ancestor.id] if ancestor else ()
        for parent in reversed(unknown):
            if own := self._tasks.unfinished_deps(parent):
                could_be_below = any(self._tasks[dep].parent for dep in own)
                below = {task.id for task in self.descendants(parent)} if could_be_below else ()
                deps = tuple(dict.fromkeys((*deps, *(dep for dep in own if dep not in below))))
            self._passed_down[parent.id] = deps
        return deps

    def _waited_for_by(self, task_id: str) -> set[str]:
        """The task itself, and all that it would wait for in any way, however indirectly."""
        if task_id not in self._behind:
            found, unvisited = {task_id}, [task_id]
            while unvisited:
                task = self._tasks[unvisited.pop()]
                before = {
                    *self._tasks.unfinished_deps(task),
                    *self._from_above(task),
                    *self.open_children(task),
                }
                unvisited += before - found
                found |= before
            self._behind[task_id] = found
        return self._behind[task_id]
