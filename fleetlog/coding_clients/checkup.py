"""The doctor's check of the clients that are connected in a repository."""

import shlex
import shutil
from collections.abc import Iterator
from pathlib import Path

from fleetlog.coding_clients import CLIENTS
from fleetlog.coding_clients.command_line import NEVER_FAIL
from fleetlog.coding_clients.files import ProjectFiles
from fleetlog.coding_clients.hook_entries import hook_line
from fleetlog.coding_clients.permissions import ALLOW_LISTS
from fleetlog.coding_clients.server_entry import APPROVALS, is_approved, read_server
from fleetlog.coding_clients.setup import is_connected, launch_of, plan_connection
from fleetlog.connection import Json
from fleetlog.errors import FleetlogError


def check_clients(root: Path) -> Iterator[Json]:
    for name in CLIENTS:
        try:
            if is_connected(ProjectFiles(root), name):
                yield {"name": name, **_check_client(ProjectFiles(root), name)}
        except FleetlogError as error:
            yield {"name": name, "status": "warn", "finding": str(error)}


def _check_client(project: ProjectFiles, name: str) -> Json:
    """Entries are up to date if connecting again, with the same choices, would change nothing."""
    launch, asks = launch_of(project, name), _was_told_to_ask(project, name)
    renewal = plan_connection(project.root, name, launch, allow=not asks, needs_token=False)
    if not shutil.which(launch.program[0]):
        finding = f"Its entries run {launch.program[0]}, which is not found."
    elif outdated := [draft.name for draft in renewal.drafts.values() if draft.change != "unchanged"]:
        finding = f"Its entries in {', '.join(outdated)} are out of date."
    else:
        return {
            "status": "ok",
            "finding": f"{CLIENTS[name].title} is connected, and its entries are up to date.",
        }
    command = shlex.join(
        ["fleetlog", "connect", name, *launch.server_arguments, *(["--ask"] if asks else [])]
    )
    return {"status": "warn", "finding": finding, "advice": f"Renew them with `{command}`."}


def _was_told_to_ask(project: ProjectFiles, name: str) -> bool:
    if not (project.read(CLIENTS[name].hooks_file, hook_line) or "").endswith(NEVER_FAIL):
        return False  # The release that wrote these entries allowed nothing, and had no --ask.
    if lists := ALLOW_LISTS.get(name):
        return not project.read(lists.file, lists.allows)
    entry = project.read(CLIENTS[name].servers_file, lambda text: read_server(name, text))
    return name in APPROVALS and not is_approved(name, entry)
