"""A repository and what its workspace remembers of it."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from fleetlog.brain.git import git, has_commits
from fleetlog.connection import Connection, Json
from fleetlog.errors import FleetlogError
from fleetlog.formats.text import short_hash
from fleetlog.host.repository import Repository, find_repository

HOLDS_MAX = 2000  # The brain's state is one record, of limited size.


@dataclass(frozen=True)
class Project:
    connection: Connection
    repository: Repository
    key: str  # Tells apart the repositories that share a workspace.
    marks: list[str]  # By any of these, another clone is known to be the same repository.
    brain: Json  # What `get_brain` said.

    @property
    def root(self) -> Path:
        return self.repository.root

    @property
    def repositories(self) -> dict[str, Json]:
        return _repositories(self.brain)

    @property
    def shares_workspace(self) -> bool:
        return bool(self.repositories.keys() - {self.key})

    def is_found_elsewhere(self, memory_id: str) -> bool:
        """Whether another repository held the memory's code or files, when it was last refreshed."""
        others = (entry for key, entry in self.repositories.items() if key != self.key)
        return any(_mark(memory_id) in entry.get("holds", "") for entry in others)

    def record(self, summary: str, limits: Json, found_here: Sequence[str]) -> None:
        holds = " ".join(map(_mark, found_here[:HOLDS_MAX]))
        entry = {"marks": self.marks, "limits": limits, "holds": holds}
        state = {"repositories": self.repositories | {self.key: entry}}
        self.connection.call("record_brain", summary=summary, state=state)


def open_project(connection: Connection, folder: Path) -> Project:
    repository = find_repository(folder) if folder.is_dir() else None
    if not repository:
        raise FleetlogError(f"{folder} is not in a git repository. Run this inside one, or give --repo DIR.")
    connection.workspace = connection.workspace or repository.pin(gateway=connection)
    brain = connection.call("get_brain")
    # A shallow clone has another first commit, a new repository none, and a private one no remote.
    place = _mark(str(repository.git_folder))
    marks = [_mark(name) for name in (_first_commit(repository.root), repository.remote()) if name] or [place]
    known = (key for key, entry in _repositories(brain).items() if {place, *marks} & {*entry["marks"]})
    return Project(connection, repository, next(known, marks[0]), marks, brain)


def _first_commit(root: Path) -> str:
    if not has_commits(root):
        return ""
    return git(root, "rev-list", "--max-parents=0", "--first-parent", "HEAD", "--").strip()


def _mark(name: str) -> str:
    return short_hash(name, 8)


def _repositories(brain: Json) -> dict[str, Json]:
    return dict((brain.get("state") or {}).get("repositories", {}))
