"""What `fleetlog connect` puts in a project's files, and how it takes that out again."""

from itertools import pairwise
from pathlib import Path

from fleetlog.coding_clients import CLIENTS
from fleetlog.coding_clients.command_line import TOOLS_OPTION, Launch, program
from fleetlog.coding_clients.files import ProjectFiles
from fleetlog.coding_clients.hook_entries import hook_line, remove_hooks, set_hooks
from fleetlog.coding_clients.permissions import ALLOW_LISTS
from fleetlog.coding_clients.protocol import add_protocol, remove_protocol
from fleetlog.coding_clients.server_entry import read_server, server_entry, set_server

ENTRY_OPTIONS = ("--url", "--workspace", TOOLS_OPTION)  # Clients that share an MCP entry share these.


def plan_connection(root: Path, name: str, launch: Launch, *, allow: bool, needs_token: bool) -> ProjectFiles:
    client, project = CLIENTS[name], ProjectFiles(root)
    served, server_launch = name, launch
    if partner := connected_partner(project, name):
        served, server_launch = min(name, partner), _share_server(project, partner, launch)
    server = server_entry(served, server_launch, allow=allow, needs_token=needs_token)
    project.edit(client.servers_file, lambda text: set_server(name, text, server))
    project.edit(client.hooks_file, lambda text: set_hooks(name, text, launch.hook_line(name)))
    if lists := ALLOW_LISTS.get(name):
        project.edit(lists.file, lists.allow if allow else lists.withdraw)
    project.edit(client.instructions_file, add_protocol)
    return project


def plan_removal(root: Path, name: str) -> ProjectFiles:
    client, project = CLIENTS[name], ProjectFiles(root)
    server = None
    if partner := connected_partner(project, name):
        server = server_entry(partner, launch_of(project, partner), allow=False, needs_token=False)
    project.edit(client.servers_file, lambda text: set_server(name, text, server))
    project.edit(client.hooks_file, remove_hooks)
    if lists := ALLOW_LISTS.get(name):
        project.edit(lists.file, lists.withdraw)
    instructions = (root / client.instructions_file).resolve()
    still_read = any(
        (root / other.instructions_file).resolve() == instructions and is_connected(project, other_name)
        for other_name, other in CLIENTS.items()
    )
    if not still_read:
        project.edit(client.instructions_file, remove_protocol)
    return project


def is_connected(project: ProjectFiles, name: str) -> bool:
    # Another client's file is parsed only if it may hold our hooks: it is no concern of ours if it is broken.
    return project.read(CLIENTS[name].hooks_file, lambda text: "fleetlog" in text and bool(hook_line(text)))


def launch_of(project: ProjectFiles, name: str) -> Launch:
    """How a connected client starts fleetlog."""
    line = project.read(CLIENTS[name].hooks_file, hook_line)
    launch = Launch.from_hook_line(line or "") or Launch(program(), {})
    words = project.read(CLIENTS[name].servers_file, lambda text: read_server(name, text)).get("args")
    if isinstance(words, list):
        launch.options.update(
            (option, str(value)) for option, value in pairwise(words) if option == TOOLS_OPTION
        )
    return launch


def connected_partner(project: ProjectFiles, name: str) -> str | None:
    """The connected client that reads the same MCP entry: Claude Code and Copilot CLI share `.mcp.json`."""
    sharing = (other for other in CLIENTS if CLIENTS[other].servers_file == CLIENTS[name].servers_file)
    return next((other for other in sharing if other != name and is_connected(project, other)), None)


def _share_server(project: ProjectFiles, partner: str, launch: Launch) -> Launch:
    """The launch of a bridge for two clients. One entry has one gateway, so the partner's hooks move there.

    A name or a role that the two do not share is left to each one's hooks, from which the bridge learns it.
    """
    theirs = launch_of(project, partner)
    options = {option: value for option, value in theirs.options.items() if option not in ENTRY_OPTIONS}
    options |= {option: value for option, value in launch.options.items() if option in ENTRY_OPTIONS}
    if options != theirs.options:
        line = Launch(theirs.program, options).hook_line(partner)
        project.edit(CLIENTS[partner].hooks_file, lambda text: set_hooks(partner, text, line))
    return Launch(launch.program, dict(launch.options.items() & options.items()))
