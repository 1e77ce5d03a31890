"""Running git for a worker, with nobody there to answer its questions."""

import os
import subprocess
from pathlib import Path

from fleetlog.errors import FleetlogError

PATIENCE_SECONDS = 600
LINES_SHOWN = 6
# A git hook that starts a worker has these set, and they would lead every worktree back to its own.
PLACE_VARIABLES = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR")
STAND_IN = ("-c", "user.name=fleetlog", "-c", "user.email=fleetlog@localhost")


class GitError(FleetlogError):
    pass


class Git:
    """`folder` is the top of a work tree. If an agent has broken it, git must not find one further up."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def run(self, *arguments: str, given: str = "") -> str:
        variables = {name: value for name, value in os.environ.items() if name not in PLACE_VARIABLES}
        try:
            ran = subprocess.run(
                ["git", "-C", str(self.folder), *arguments],
                input=given.encode(errors="replace"),
                capture_output=True,
                env=variables
                | {"GIT_TERMINAL_PROMPT": "0", "GIT_CEILING_DIRECTORIES": str(self.folder.parent)},
                start_new_session=True,  # So that Ctrl-C never leaves half a merge.
                timeout=PATIENCE_SECONDS,
            )
        except subprocess.TimeoutExpired:
            raise GitError(f"git did not finish in {PATIENCE_SECONDS} seconds") from None
        if ran.returncode:
            lines = (ran.stderr.strip() or ran.stdout).decode(errors="replace").strip().splitlines()
            said = [line.strip() for line in lines if line.strip() and not line.startswith("hint:")]
            raise GitError(f"git says: {' '.join(said[:LINES_SHOWN]) or ran.returncode}")
        return os.fsdecode(ran.stdout).removesuffix("\n")

    def ask(self, *arguments: str) -> str | None:
        """None if git says no."""
        try:
            return self.run(*arguments)
        except GitError:
            return None

    def author(self, *arguments: str, given: str = "") -> None:
        """Run a command that makes a commit, also on a host where git has not been told a name."""
        is_known = self.ask("var", "GIT_AUTHOR_IDENT") and self.ask("var", "GIT_COMMITTER_IDENT")
        self.run(*(() if is_known else STAND_IN), *arguments, given=given)

    def commit_of(self, revision: str) -> str | None:
        return self.ask("rev-parse", "--quiet", "--verify", "--end-of-options", f"{revision}^{{commit}}")

    def holds(self, revision: str, commit: str) -> bool:
        return self.ask("merge-base", "--is-ancestor", "--end-of-options", commit, revision) is not None

    def branch(self) -> str | None:
        return self.ask("branch", "--show-current") or None

    def has_remote(self, name: str) -> bool:
        return name in self.run("remote").splitlines()

    def paths(self, *arguments: str) -> list[str]:
        """For a command that was given -z."""
        return [path for path in self.run(*arguments).split("\0") if path]
