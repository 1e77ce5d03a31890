"""A task's own branch and worktree, through all the attempts that are made at it in one repository."""

import contextlib
import fcntl
import os
import socket

from filelock import FileLock

from fleetlog.connection import Json
from fleetlog.hooks.handoff import some_of
from fleetlog.host.repository import Repository
from fleetlog.host.state import digest, state_path
from fleetlog.worker import branches, lending
from fleetlog.worker.branches import Blocked
from fleetlog.worker.git import Git, GitError
from fleetlog.worker.options import GitOptions
from fleetlog.worker.place import Left, Place

OWN_FOLDER = "fleetlog-work"
FILES_NAMED_MAX = 12


class Worktree(Place):
    def __init__(self, repository: Repository, options: GitOptions, begun: Json) -> None:
        slug = branches.slug_of(begun["workspace"], begun["task"])
        # Outside the repository, where neither its tools nor a client looking for its settings meet it twice.
        group = f"{repository.root.name}-{digest(repository.git_folder, length=6)}"
        super().__init__(state_path("worktrees", group, lending.FOLDER_PREFIX + slug).resolve())
        self._branch, self._options, self._begun = branches.PREFIX + slug, options, begun
        self._source, self._git = Git(repository.root), Git(self.folder)
        self._own_folder = repository.git_folder / OWN_FOLDER
        self._own_folder.mkdir(exist_ok=True)
        # git does not wait for its own locks, so workers take turns at what all worktrees share.
        self._turn = FileLock(self._own_folder / "repository.lock")
        self._lock = self.lock = os.open(self._own_folder / f"{slug}.lock", os.O_CREAT | os.O_RDWR, 0o666)
        self._is_removable = False

    def take(self) -> bool:
        try:
            fcntl.flock(self._lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
        return True

    def prepare(self) -> list[str]:
        git, remote = self._git, self._options.remote
        earlier = [each for each in self._begun.get("attempts", ()) if each.get("branch") == self._branch]
        with self._turn:
            start = self._tip() or self._source.commit_of(self._options.base) or self._options.base
            wanted = {
                f"[{dep['id']}]": branches.find_work(self._source, dep, remote=remote, onto=start)
                for dep in self._begun.get("builds_on", ())
            }
            if earlier and (pushed := branches.pushed_work(self._source, remote, self._branch)):
                wanted = {"an earlier attempt": pushed, **wanted}
            self._add(start)
        hidden = lending.take_back(git)  # A worker that was killed has left them.
        for whose, commit in wanted.items():
            branches.merge(git, commit, whose=whose)
        facts = list(self._facts(earlier, [*self._uncommitted(), *hidden]))
        with self._turn:
            lending.lend(self._source, git, self._own_folder)
        self.started_at = git.commit_of("HEAD")
        return facts

    def wind_up(self, *, has_succeeded: bool, is_ours: bool) -> Left:
        if not self.started_at:
            return Left({})
        left = Left({"branch": self._branch, "commit": self._tip()})
        try:
            hidden = lending.take_back(self._git)
            if has_succeeded and self._options.commits:
                hidden = self._commit(hidden, left)
            is_on_branch = self._gather(left)
            if files := [*self._uncommitted(), *hidden]:
                place = f"on {socket.gethostname()} in {self.folder}"
                left.remarks.append(f"Left uncommitted {place}: {some_of(files, FILES_NAMED_MAX)}.")
                left.is_stranded |= left.checkout["commit"] == self.started_at
            self._is_removable = is_on_branch and not files
            if is_on_branch and is_ours and self._options.pushes:
                self._push(left)
        except (GitError, OSError) as error:
            left.remarks.append(f"Its worktree {self.folder} cannot be read ({error}).")
            left.is_stranded |= left.checkout["commit"] == self.started_at
        return left

    def leave(self) -> None:
        try:
            if self._is_removable:
                with self._turn:
                    self._source.ask("worktree", "remove", str(self.folder))  # git refuses if work is in it.
        finally:
            os.close(self._lock)

    def _tip(self) -> str | None:
        return self._source.commit_of(f"refs/heads/{self._branch}")

    def _add(self, start: str) -> None:
        if (self.folder / ".git").exists():
            return
        self._source.ask("worktree", "remove", "--force", str(self.folder))  # Someone deleted its folder.
        if not self._tip():
            self._source.run("branch", "--no-track", self._branch, start)
        for entry in self._source.run("worktree", "list", "--porcelain").split("\n\n"):
            if f"branch refs/heads/{self._branch}" in (lines := entry.splitlines()):
                raise Blocked(
                    f"Its branch {self._branch} is checked out on {socket.gethostname()}, in "
                    f"{lines[0].removeprefix('worktree ')}. Switch to another there."
                )
        self._source.run("worktree", "add", "--quiet", str(self.folder), self._branch)

    def _facts(self, earlier: list[Json], uncommitted: list[str]) -> list[str]:
        branch = self._git.branch() or "no branch"
        facts = [f"You are in this task's own git worktree, on {branch}, with the work of its deps merged."]
        if self._options.commits:
            facts.append("What you leave uncommitted is committed for you. Do not push.")
        else:
            facts.append("Commit your work on this branch: later tasks see nothing else. Do not push.")
        if commit := next((each["commit"] for each in earlier if each.get("commit")), None):
            is_here = branches.COMMIT.fullmatch(commit) and self._git.holds("HEAD", commit)
            facts.append(f"What earlier attempts committed is {'here' if is_here else 'not on this host'}.")
        if uncommitted:
            facts.append(
                f"An earlier attempt left these uncommitted: {some_of(uncommitted, FILES_NAMED_MAX)}."
            )
        return facts

    def _uncommitted(self) -> list[str]:
        entries = self._git.paths("status", "--porcelain", "-z", "--no-renames", "--untracked-files=normal")
        return [entry[3:] for entry in entries]

    def _commit(self, hidden: list[str], left: Left) -> list[str]:
        """Returns the files that git still ignores."""
        if not (hidden or self._uncommitted()):
            return []
        task = self._begun["task"]
        try:
            if branches.conflicts(self._git):
                raise GitError("a merge is unfinished")
            self._git.run("add", "--all")
            if hidden:
                self._git.run("add", "--force", "--", *hidden)
            message = f"{task['title']}\n\nTask {task['id']}, by {self._begun['agent']}.\n"
            self._git.author("commit", "--quiet", "--cleanup=whitespace", "--file=-", given=message)
        except GitError as error:
            left.remarks.append(f"Its work could not be committed ({error}).")
            left.is_stranded = True
            return hidden
        return []

    def _gather(self, left: Left) -> bool:
        """Find the work, which the agent may have moved. False if the task's branch cannot hold it."""
        head, tip = self._git.commit_of("HEAD"), self._tip()
        if head and head != tip and (not tip or self._git.holds(head, tip)):
            with contextlib.suppress(GitError):
                self._git.run("branch", "--force", "--no-track", self._branch, head)
                tip = head
        if tip and (not head or self._git.holds(tip, head)):
            left.checkout = {"branch": self._branch, "commit": tip}
            return True
        left.checkout = {"branch": self._git.branch(), "commit": head}
        unpushed = ", so nothing was pushed" if self._options.pushes else ""
        left.remarks.append(f"The work in {self.folder} has left the branch {self._branch}{unpushed}.")
        return False

    def _push(self, left: Left) -> None:
        reference, remote = f"refs/heads/{self._branch}", self._options.remote
        try:
            self._source.run("push", "--quiet", "--no-follow-tags", remote, f"{reference}:{reference}")
        except GitError as error:
            left.remarks.append(f"Its branch could not be pushed to {remote} ({error}).")
