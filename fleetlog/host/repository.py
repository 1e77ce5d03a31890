"""Which workspace a git repository belongs to."""

import contextlib
import re
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from fleetlog.errors import FleetlogError
from fleetlog.formats.text import short_hash
from fleetlog.host.workspaces import has_workspace

if TYPE_CHECKING:
    from fleetlog.connection import Connection

PIN_FILE = "fleetlog-workspace"


class Repository(NamedTuple):
    root: Path
    git_folder: Path  # The one that all of the repository's worktrees share.

    def pinned_workspace(self) -> str | None:
        """The workspace that this clone has used before, if any."""
        try:
            return (self.git_folder / PIN_FILE).read_text(encoding="utf-8-sig").strip() or None
        except OSError:
            return None

    def workspace(self, gateway: "Connection | None" = None) -> str:
        """Clones of one remote share a workspace on every host; namesakes do not."""
        if pinned := self.pinned_workspace():
            return pinned
        from fleetlog.host.remotes import canonical_remote

        as_spelled = self.remote() or self.git_folder.as_posix().removesuffix("/.git")
        former, name = (
            _named_after(as_spelled),
            _named_after(canonical_remote(self.origin_url()) or as_spelled),
        )
        # The first release went by the spelling, and a new clone must still find the workspace that it made.
        return former if gateway and former != name and _exists(former, gateway) else name

    def pin(self, workspace: str | None = None, *, gateway: "Connection | None" = None) -> str:
        """Settle the workspace, so that moving the folder or changing the remote keeps the memory."""
        workspace = workspace or self.workspace(gateway)
        if workspace != self.pinned_workspace():
            with contextlib.suppress(OSError):  # A read-only clone works the name out each time.
                (self.git_folder / PIN_FILE).write_text(workspace + "\n", encoding="utf-8")
        return workspace

    def origin_url(self) -> str:
        """As it is configured, so perhaps with credentials. Empty if there is none."""
        import subprocess

        command = ["git", "config", "--file", str(self.git_folder / "config"), "remote.origin.url"]
        try:
            return subprocess.run(command, capture_output=True, text=True, check=False).stdout.strip()
        except FileNotFoundError:
            return ""

    def remote(self) -> str | None:
        """`origin` as `host/owner/name`, without credentials. Stored records hold this spelling."""
        place = re.sub(r"^(\w+://)?([^/]*@)?", "", self.origin_url())
        place = re.sub(r":(\d+/)?", "/", place, count=1)
        return place.rstrip("/").removesuffix(".git").lower() or None


def find_repository(start: Path) -> Repository | None:
    """The repository that holds `start`. Read from the files, since starting git would slow every hook."""
    start = start.resolve()
    for folder in (start, *start.parents):
        git = folder / ".git"
        if git.is_file():
            git = folder / git.read_text(encoding="utf-8").removeprefix("gitdir:").strip()
        if (git / "commondir").is_file():
            git = git / (git / "commondir").read_text(encoding="utf-8").strip()
        if (git / "HEAD").is_file():
            return Repository(folder, git.resolve())
    return None


def _named_after(identity: str) -> str:
    name = re.sub(r"[^a-z0-9]+", "-", identity.rpartition("/")[2].lower()).strip("-")[:48] or "repository"
    return f"{name}-{short_hash(identity, 6)}"


def _exists(workspace: str, gateway: "Connection") -> bool:
    try:
        return has_workspace(gateway, workspace)
    except FleetlogError:
        return False
