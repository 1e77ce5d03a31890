"""The main branch, which says what is true for everyone, and the work that has yet to reach it."""

import os
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from fleetlog.brain.git import git, git_if_held, is_ancestor, paths_in, sparse_gaps

USUAL_NAMES = ("main", "master", "trunk", "develop")
BRANCHES_MAX = 50
UNMERGED_COMMITS_MAX = 500


class Tree(NamedTuple):
    """A commit's files. With `on_disk`, the files in the work tree `root`, where it is checked out."""

    root: Path
    commit: str  # Empty before the first commit.
    on_disk: bool = False

    def paths(self) -> list[str]:
        if not self.on_disk:
            return paths_in(self.root, "ls-tree", "-r", "--name-only", self.commit) if self.commit else []
        listed = paths_in(self.root, "ls-files", "--cached", "--others", "--exclude-standard")
        return [path for path in listed if os.path.lexists(self.root / path)]


class Branches:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.here = Tree(root, git(root, "rev-parse", "--verify", "--quiet", "HEAD").strip(), on_disk=True)
        self.main = Tree(root, self._main_commit())

    @cached_property
    def main_as_edited(self) -> Tree:
        """Uncommitted edits count where the whole of the main branch is checked out."""
        return self.here if self.here.commit == self.main.commit and not sparse_gaps(self.root) else self.main

    @cached_property
    def unmerged(self) -> list[Tree]:
        """The work trees, then the newest of the branches that main has not taken in."""
        trees = [self.here]
        for entry in git(self.root, "worktree", "list", "--porcelain").split("\n\n"):
            fields = dict(line.partition(" ")[::2] for line in entry.split("\n"))
            if "HEAD" in fields and (Path(fields["worktree"]) / ".git").exists():
                commit = fields["HEAD"] if fields["HEAD"].strip("0") else ""
                trees.append(Tree(Path(fields["worktree"]), commit, on_disk=True))
        if self.main.commit:
            options = (f"--no-merged={self.main.commit}", "--sort=-committerdate", f"--count={BRANCHES_MAX}")
            tips = git(
                self.root, "for-each-ref", *options, "--format=%(objectname)", "refs/heads", "refs/remotes"
            )
            trees += (Tree(self.root, tip) for tip in tips.split())
        return list(dict.fromkeys(trees))

    def has_taken_in(self, tree: Tree, commit: str | None) -> bool:
        """A branch from before a removal still holds what was removed, and that does not bring it back."""
        return commit is None or bool(tree.commit and is_ancestor(self.root, commit, tree.commit))

    def fork_of(self, tree: Tree) -> Tree:
        """Main, as it was when the tree last took it in."""
        return Tree(self.root, git_if_held(self.root, "merge-base", self.main.commit, tree.commit).strip())

    def history(self, *options: str) -> str:
        """`git log` of main, where a merge is one change."""
        if not self.main.commit:
            return ""
        return self._log("--first-parent", "-m", self.main.commit, *options)

    def unmerged_history(self, *options: str) -> str:
        """`git log` of the newest commits that main has not taken in."""
        if not (tips := [tree.commit for tree in self.unmerged if tree.commit]):
            return ""
        return self._log(f"--max-count={UNMERGED_COMMITS_MAX}", *tips, f"^{self.main.commit}", *options)

    def _log(self, *options: str) -> str:
        plain = ("--no-renames", "--no-ext-diff", "--no-textconv", "--no-color", "--no-follow")
        return git_if_held(self.root, "log", *plain, *options)

    def _main_commit(self) -> str:
        listing = git(
            self.root, "for-each-ref", "--format=%(refname) %(objectname)", "refs/heads", "refs/remotes"
        )
        tips = dict(line.split(" ") for line in listing.split("\n") if line)
        default = git(self.root, "symbolic-ref", "--quiet", "refs/remotes/origin/HEAD").strip()
        for name in (default.removeprefix("refs/remotes/origin/"), *USUAL_NAMES):
            local, remote = tips.get(f"refs/heads/{name}"), tips.get(f"refs/remotes/origin/{name}")
            if remote and (not local or is_ancestor(self.root, local, remote)):
                return remote
            if local:
                return local
        return self.here.commit
