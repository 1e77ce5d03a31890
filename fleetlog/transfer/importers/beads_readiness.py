"""What keeps an open issue out of `bd ready`, in terms of a task's status, deps and `not_before`."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from datetime import datetime

BLOCKING_TYPES = ("blocks", "conditional-blocks", "waits-for", "any-children")  # The last is a `waits-for`.
NEVER_BLOCKING = ("closed", "pinned")


@dataclass
class Issue:
    status: str
    defer_until: datetime | None
    parents: list[str] = field(default_factory=list)
    blockers: list[tuple[str, str]] = field(default_factory=list)  # How it waits, and for which issue.


class Graph:
    def __init__(self, issues: dict[str, Issue]) -> None:
        self._issues = issues
        self._children: dict[str, list[str]] = defaultdict(list)
        for id_, issue in issues.items():
            for parent in issue.parents:
                self._children[parent].append(id_)

    def deferred(self) -> set[str]:
        """The issues that are put off with no date, and all under them."""
        return self._and_below(id_ for id_, issue in self._issues.items() if issue.status == "deferred")

    def not_before(self) -> dict[str, datetime]:
        own = {id_: issue.defer_until for id_, issue in self._issues.items() if issue.defer_until}
        # A task is held while its one parent is. What holds further parents must be spelled out.
        shared = {id_ for id_, issue in self._issues.items() if len(issue.parents) > 1}
        held = dict(own)
        for ancestor, until in own.items() if shared else ():
            for child in self._and_below([ancestor]) & shared:
                held[child] = max(until, held.get(child, until))
        return held

    def deps(self) -> dict[str, list[str]]:
        deps = {id_: self._own_deps(id_) for id_ in self._issues}
        # A task waits for what its one parent waits for. What further parents wait for must be spelled out.
        shared = {id_: issue.parents[1:] for id_, issue in self._issues.items() if len(issue.parents) > 1}
        for ancestor in filter(self._is_open, self._issues if shared else ()):
            if unfinished := list(filter(self._is_open, self._own_deps(ancestor))):
                below = self._and_below([ancestor])
                for dep in (dep for dep in unfinished if dep not in below):
                    behind = _reached([dep], lambda id_: deps.get(id_, ()))
                    for child in (below & shared.keys()) - behind:
                        if below.intersection(shared[child]) and dep not in deps[child]:
                            deps[child].append(dep)
        return deps

    def _own_deps(self, id_: str) -> list[str]:
        deps = (dep for how, target in self._issues[id_].blockers for dep in self._awaited(id_, how, target))
        return list(dict.fromkeys(dep for dep in deps if self._status(dep) != "pinned"))

    def _awaited(self, id_: str, how: str, target: str) -> list[str]:
        """`waits-for` is for the target's children. Until it has any, the target stands in for them."""
        children = [child for child in self._children.get(target, ()) if child != id_]
        if how not in ("waits-for", "any-children") or not children:
            return [target]
        closed = [child for child in children if self._status(child) == "closed"]
        return closed[:1] if how == "any-children" and closed else children

    def _status(self, id_: str) -> str | None:
        return self._issues[id_].status if id_ in self._issues else None

    def _is_open(self, id_: str) -> bool:
        return self._status(id_) not in (*NEVER_BLOCKING, None)

    def _and_below(self, ids: Iterable[str]) -> set[str]:
        return _reached(ids, lambda id_: filter(self._is_open, self._children.get(id_, ())))


def _reached(starts: Iterable[str], following: Callable[[str], Iterable[str]]) -> set[str]:
    found = set(starts)
    unvisited = list(found)
    while unvisited:
        new = set(following(unvisited.pop())) - found
        found |= new
        unvisited += new
    return found
