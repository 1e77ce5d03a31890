"""The workspace of a client that was given none."""

from pathlib import Path

from fleetlog.host.repository import find_repository


def workspace_here() -> str | None:
    repository = find_repository(Path.cwd())
    return repository.pinned_workspace() if repository else None
