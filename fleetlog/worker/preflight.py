"""What is checked before any task is claimed, so that a mistake costs no task an attempt."""

import os
import shutil
from pathlib import Path

from fleetlog.connection import Connection, Json
from fleetlog.errors import FleetlogError, Refused
from fleetlog.host.repository import find_repository
from fleetlog.terminal.output import tell
from fleetlog.worker.git import Git
from fleetlog.worker.options import GitOptions, Options

MAKE_A_TOKEN = "`fleetlog token create NAME --agent-prefix NAME` makes one, for FLEETLOG_TOKEN."


def find_program(name: str) -> str:
    if found := shutil.which(name):
        return str(Path(found).absolute())
    if os.sep in name and Path(name).is_file():
        raise FleetlogError(f"{name} cannot be run. Make it executable, or put its interpreter before it.")
    advice = "Give each word as an argument of its own, or use sh -c." if " " in name else "Check your PATH."
    raise FleetlogError(f"There is no command {name!r}. {advice}")


def check_repository(folder: Path, options: GitOptions) -> None:
    if not (repository := find_repository(folder)):
        raise FleetlogError("--worktree needs a git repository. Run this inside one.")
    if not os.access(repository.git_folder, os.W_OK):
        raise FleetlogError(f"--worktree needs to write in {repository.git_folder}. Use a clone of your own.")
    git = Git(repository.root)
    if not git.commit_of(options.base):
        advice = "Commit something first." if options.base == "HEAD" else "Give --base a branch or a commit."
        raise FleetlogError(f"Tasks' branches start at {options.base}, which is no commit here. {advice}")
    if options.pushes and not git.has_remote(options.remote):
        raise FleetlogError(f"There is no remote {options.remote!r} to push to. Name one with --remote.")


def check_gateway(gateway: Connection, options: Options) -> Json:
    try:
        found = gateway.call("await_work", workflow=options.workflow, role=options.role, peek=True)
    except Refused as refusal:
        if refusal.code == "not_found":
            raise FleetlogError(f"The gateway at {gateway.url} is too old for this. Upgrade it.") from None
        raise
    # Making a lesser token would not do: a command can read the environment of the process that started it.
    if gateway.token and found["scope"] == "admin":
        raise FleetlogError(
            "FLEETLOG_TOKEN is an admin's, and the command could read it. "
            f"Use a token with the scope write: {MAKE_A_TOKEN}"
        )
    if found["scope"] == "read":
        raise FleetlogError(f"This token only reads. Use one with the scope write: {MAKE_A_TOKEN}")
    if found.get("bound_to") and options.at_once_max > 1:
        raise FleetlogError(
            f"This token is bound to the one name {found['bound_to']!r}, and attempts that run side by side "
            f"need a name each. Leave --max out, or use another token: {MAKE_A_TOKEN}"
        )
    if complaint := found.get("unknown_workflow"):
        if options.until_idle:
            raise FleetlogError(f"{complaint} Start it first, or leave --until-idle out to wait for it.")
        tell(f"warning: {complaint}")
    return found


def check_workspace(folder: Path, served: str, *, is_named: bool) -> None:
    """Repositories that were never connected all fall back on one workspace, and so on each other's tasks."""
    if not (repository := find_repository(folder)):
        return
    if (own := repository.pinned_workspace()) and own != served:
        tell(f"warning: This repository's workspace is {own}, but the tasks of {served} will be run in it.")
    elif not (own or is_named or served == repository.workspace()):
        tell(
            f"warning: This repository has no workspace of its own, so tasks that others add to {served} "
            "will be run in it too. Run `fleetlog connect CLIENT` here, or give --workspace."
        )
