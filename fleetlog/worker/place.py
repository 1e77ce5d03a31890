"""Where an attempt runs. This is the plain case: the folder that the worker was started in."""

from dataclasses import dataclass, field
from pathlib import Path

from fleetlog.connection import Json
from fleetlog.host.conversations import branch_in, commit_in


@dataclass
class Left:
    """What an attempt left behind."""

    checkout: Json
    remarks: list[str] = field(default_factory=list)
    is_stranded: bool = False  # Its work did not reach the branch.


def checkout_in(folder: Path) -> Json:
    return {"branch": branch_in(str(folder)), "commit": commit_in(str(folder))}


class Place:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.lock: int | None = None  # A file descriptor, which whoever outlives the worker holds too.
        self.started_at: str | None = None  # The commit, once a worktree is ready.

    def take(self) -> bool:
        """False while the command of an earlier attempt is still here."""
        return True

    def prepare(self) -> list[str]:
        """Returns what the agent should know of the place."""
        return []

    def wind_up(self, *, has_succeeded: bool, is_ours: bool) -> Left:
        """`is_ours` is false once another may have the task."""
        return Left(checkout_in(self.folder))

    def leave(self) -> None:
        pass
