"""What has become of the paths, folders and patterns that memories are tied to. Only commits count."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Literal, NamedTuple

from fleetlog.brain.branches import Branches, Tree
from fleetlog.brain.git import git_if_held
from projections.folds.paths import is_pattern, overlap

MOVES_FOLLOWED_MAX = 20


class Fate(NamedTuple):
    """`unknown` is what main was never seen to hold: unmerged, mistyped, or another repository's."""

    state: Literal["there", "moved", "unmerged", "gone", "unknown"]
    now_at: str = ""  # Where it moved, if that can be said in one name.


class Ties:
    def __init__(self, branches: Branches) -> None:
        self.branches = branches
        self._paths: dict[Tree, set[str]] = {}
        self._renames: dict[str, dict[str, str]] = {}

    def fate(self, tie: str) -> Fate:
        if any(covered(tie, self.paths_of(self.branches.main))):
            return Fate("there")
        deleted = list(covered(tie, self._deletions))
        last_deletion = self._deletions[deleted[0]] if deleted else None
        # Files that left a folder one by one, before its end, do not say that the folder moved.
        moves = {
            old: new
            for old in deleted
            if self._deletions[old] == last_deletion and (new := self._follow(old))
        }
        if moves:
            return Fate("moved", _renamed(tie, moves))
        if self._is_unmerged(tie, last_deletion):
            return Fate("unmerged")
        return Fate("gone" if deleted else "unknown")

    def is_awaited(self, path: str) -> bool:
        """Whether main holds the file, or work that is on its way there does."""
        if path in self.paths_of(self.branches.main):
            return path in self.paths_of(self.branches.main_as_edited)
        return self._is_unmerged(path, self._deletions.get(path))

    def _is_unmerged(self, tie: str, last_deletion: str | None) -> bool:
        return any(
            any(covered(tie, self.paths_of(tree))) and self.branches.has_taken_in(tree, last_deletion)
            for tree in self.branches.unmerged
        )

    def paths_of(self, tree: Tree) -> set[str]:
        if tree not in self._paths:
            self._paths[tree] = set(tree.paths())
        return self._paths[tree]

    @cached_property
    def _deletions(self) -> dict[str, str]:
        """Each path that has left main, and the commit that last took it away. The newest come first."""
        deletions: dict[str, str] = {}
        log = self.branches.history("--diff-filter=D", "--name-only", "-z", "--format=%x01%H", "--")
        for entry in log.split("\x01")[1:]:
            commit, *paths = entry.replace("\0\n", "\0").split("\0")
            deletions |= {path: commit for path in paths if path and path not in deletions}
        return deletions

    def _follow(self, path: str) -> str | None:
        """Where a file that left its place is now, unless it was deleted in the end."""
        for _ in range(MOVES_FOLLOWED_MAX):
            if path in self.paths_of(self.branches.main):
                return path
            if path not in self._deletions:
                break
            path = self._renames_in(self._deletions[path]).get(path, "")
        return None

    def _renames_in(self, commit: str) -> dict[str, str]:
        if commit not in self._renames:
            options = ("-r", "-M", "--diff-filter=R", "--name-status")
            listing = git_if_held(self.branches.root, "diff-tree", "-z", *options, f"{commit}^", commit)
            fields = listing.split("\0")[:-1]
            self._renames[commit] = dict(zip(fields[1::3], fields[2::3], strict=True))
        return self._renames[commit]


def covered(tie: str, paths: Iterable[str]) -> Iterator[str]:
    """The files that a path, folder or pattern means."""
    if not is_pattern(tie):
        folder = "" if tie == "./" else tie.removesuffix("/") + "/"
        return (path for path in paths if path == tie or path.startswith(folder))
    literal = max(tie.replace("/", "*").split("*"), key=len)  # It spares most paths the slower test.
    return (path for path in paths if literal in path and overlap(tie, path))


def _renamed(tie: str, moves: dict[str, str]) -> str:
    """The tie's new spelling, if it is a file, or if its folder moved as a whole."""
    if tie in moves:
        return moves[tie]
    folder = tie.partition("*")[0].rpartition("/")[0] if is_pattern(tie) else tie.removesuffix("/")
    tails = {new: old.removeprefix(folder) for old, new in moves.items()}
    folders = {new.removesuffix(tail) if new.endswith(tail) else "" for new, tail in tails.items()}
    new_folder = folders.pop() if folder and len(folders) == 1 else ""
    return new_folder and new_folder + tie.removeprefix(folder)
