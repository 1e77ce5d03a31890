"""Where a work tree stands. It goes with each change to a task, so that the next agent can find the work."""

from pathlib import Path

from fleetlog.connection import Json
from fleetlog.host.conversations import branch_in, commit_in

TOOLS = ("claim_task", "update_task")


def checkout_arguments(folder: Path, tool: object, arguments: Json) -> Json:
    """The `branch` and `commit` to add to a call, unless it gives its own.

    An older gateway refuses them as `invalid`. Then nothing was written, and the call can go again without.
    """
    if tool not in TOOLS or arguments.get("branch") or arguments.get("commit"):
        return {}
    found = {"branch": branch_in(str(folder)), "commit": commit_in(str(folder))}
    return {name: value for name, value in found.items() if value}
