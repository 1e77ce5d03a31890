"""Naming a task's branch, and finding and merging the work that it builds on."""

import re
import socket

from fleetlog.connection import Json
from fleetlog.errors import FleetlogError
from fleetlog.formats.text import short_hash
from fleetlog.hooks.handoff import some_of
from fleetlog.worker.git import Git, GitError

PREFIX = "fleetlog/"
SLUG_LENGTH_MAX = 60
COMMIT = re.compile(r"[0-9a-f]{7,64}")


class Blocked(FleetlogError):
    """The task cannot begin until a person has done what the message says."""


def slug_of(workspace: str, task: Json) -> str:
    """The same on every host. The hash keeps apart ids that read alike, and namesakes in other workspaces."""
    words = re.sub(r"[^a-z0-9]+", "-", task["id"].lower())[-SLUG_LENGTH_MAX:].strip("-")
    digest = short_hash(f"{workspace}\n{task['id']}\n{task['created_at']}", 6)
    return f"{words}-{digest}" if words else digest


def fetch(git: Git, remote: str, branch: str) -> str | None:
    """Returns why it could not."""
    if not git.has_remote(remote):
        return f"there is no remote {remote!r} to fetch it from"
    try:
        git.run("fetch", "--quiet", "--no-tags", remote, f"+refs/heads/{branch}:{_fetched(remote, branch)}")
    except GitError as error:
        return f"it could not be fetched from {remote} ({error})"
    return None


def pushed_work(git: Git, remote: str, branch: str) -> str | None:
    """The commit that an attempt on another host pushed to the task's own branch."""
    fetch(git, remote, branch)
    return git.commit_of(_fetched(remote, branch))


def find_work(git: Git, dep: Json, *, remote: str, onto: str) -> str:
    """The commit that has a dep's work: its branch's tip, since more may have been committed after its end.

    Both the branch and the commit are what some caller said, so neither reaches git unchecked.
    """
    branch, said = dep["branch"], dep["commit"]
    if branch and git.ask("check-ref-format", f"refs/heads/{branch}") is None:
        raise Blocked(
            f"[{dep['id']}] names {branch!r} as its branch, which git does not allow. Drop that dep."
        )

    def recorded() -> str | None:
        return git.commit_of(said) if said and COMMIT.fullmatch(said) else None

    def tips() -> list[str]:
        names = (f"refs/heads/{branch}", _fetched(remote, branch)) if branch else ()
        return [tip for name in names if (tip := git.commit_of(name))]

    def whole_tip() -> str | None:
        commit = recorded()
        return next((tip for tip in tips() if not said or (commit and git.holds(tip, commit))), None)

    if tip := whole_tip():
        return tip
    if (commit := recorded()) and (not branch or git.holds(onto, commit)):
        return commit  # It never had a branch, or that was merged and then deleted.
    failure = fetch(git, remote, branch) if branch else None
    if tip := whole_tip():
        return tip
    if (commit := recorded()) and (found := tips()):
        return commit if git.holds(commit, found[0]) else found[0]  # The branch is behind, or was rewritten.
    place = ", ".join(filter(None, [branch and f"the branch {branch}", said and f"commit {said[:12]}"]))
    raise Blocked(
        f"The work of [{dep['id']}] ({place}) is missing on {socket.gethostname()}"
        f"{f', and {failure}' if failure else ''}. Bring that branch back, or push it from the host that has "
        f"it, as `fleetlog work --push` does."
    )


def merge(git: Git, commit: str, *, whose: str) -> None:
    if git.holds("HEAD", commit):
        return
    was_merging = git.commit_of("MERGE_HEAD")  # An earlier attempt's, which is not ours to abort.
    try:
        git.author("merge", "--quiet", "--ff", "--no-verify", "--no-edit", "-m", f"Merge {whose}", commit)
    except GitError as error:
        files = [] if was_merging else conflicts(git)
        if not was_merging:
            git.ask("merge", "--abort")
        why = f"conflicts with the rest in {some_of(files, 12)}" if files else f"cannot be merged ({error})"
        raise Blocked(
            f"The work of {whose} {why}. On {socket.gethostname()}, in {git.folder}, "
            f"run `git merge {commit[:12]}`, mend that and commit."
        ) from None


def conflicts(git: Git) -> list[str]:
    return git.paths("diff", "-z", "--name-only", "--diff-filter=U")


def _fetched(remote: str, branch: str) -> str:
    return f"refs/remotes/{remote}/{branch}"
