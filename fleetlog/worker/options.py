"""What the user asked a worker to do."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class GitOptions:
    base: str
    remote: str
    commits: bool
    pushes: bool


@dataclass(frozen=True)
class Options:
    command: list[str]
    program: str  # The command's full path, since a relative one means nothing in a worktree.
    folder: Path
    at_once_max: int
    workflow: str | None
    role: str | None
    until_idle: bool
    timeout_seconds: int  # 0 is no limit.
    lease_seconds: int
    git: GitOptions | None  # With --worktree.
