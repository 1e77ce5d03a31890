"""Connect a coding client to fleetlog in this repository.

It writes the client's MCP entry and hooks, allows fleetlog's own tools, and adds the start-of-run protocol to
its instructions. All else in those files stays as it is. --url, --workspace, --agent, --role and --tools are
written down; a token never is.
"""

import argparse
import re
from collections.abc import Iterable
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

from fleetlog.coding_clients import CLIENTS
from fleetlog.connection import DEFAULT_URL, Connection, Json
from fleetlog.errors import FleetlogError
from fleetlog.host.repository import find_repository
from fleetlog.host.tool_groups import add_tools_option
from fleetlog.terminal.output import add_gateway_options, columns, show

NAME = r"[^\W_][\w.-]{0,63}"
NAME_ADVICE = "Use up to 64 letters, digits, '-', '_' and '.'."


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("client", choices=CLIENTS, type=str.lower)
    parser.add_argument(
        "--repo", type=Path, default=Path(), metavar="DIR", help="default: the current folder"
    )
    parser.add_argument(
        "--role", help="what this client's agents do, such as reviewer, for @reviewer to reach"
    )
    add_tools_option(parser)
    parser.add_argument("--ask", action="store_true", help="do not allow fleetlog's tools to run unasked")
    parser.add_argument("--dry-run", action="store_true", help="show the changes and write nothing")
    parser.add_argument("--remove", action="store_true", help="take out what connect put in")
    add_gateway_options(parser)


def run(args: argparse.Namespace) -> None:
    from fleetlog.coding_clients.command_line import Launch, program
    from fleetlog.coding_clients.setup import connected_partner, plan_connection, plan_removal
    from fleetlog.coding_clients.steps import steps_for

    if not args.repo.is_dir():
        raise FleetlogError(f"{args.repo} is not a folder.")
    repository = find_repository(args.repo)
    root = repository.root if repository else args.repo.resolve()
    gateway = Connection(args.url, workspace=args.workspace, agent=args.agent, timeout_seconds=5)
    chosen = _checked_workspace(gateway.workspace)
    workspace = chosen or (repository.workspace(gateway) if repository else None)
    is_new = repository and not chosen and not repository.pinned_workspace()

    if args.remove:
        project = plan_removal(root, args.client)
    else:
        launch = Launch(program(), _options(args, gateway.url, chosen))
        project = plan_connection(
            root, args.client, launch, allow=not args.ask, needs_token=bool(gateway.token)
        )
    if not args.dry_run:
        project.save()
        if repository and not args.remove:
            repository.pin(workspace)

    def lines(result: Json) -> Iterable[str]:
        if args.dry_run:
            yield from (line for draft in project.drafts.values() for line in draft.diff())
        yield from columns([file["change"], file["path"]] for file in result["files"])
        title = CLIENTS[args.client].title
        if args.dry_run:
            yield "This was a dry run: nothing was written."
        elif args.remove:
            yield f"{title} is disconnected. The memory is kept."
        else:
            yield f"{title} is connected to {f'workspace {workspace} at ' if workspace else ''}{gateway.url}."
            if is_new:
                yield "Commands here now use it too. For memories stored before, add --workspace default."
            yield from result["steps"]

    drafts = [draft for draft in project.drafts.values() if draft.before or draft.after or args.remove]
    files = [{"path": draft.name, "change": draft.change} for draft in drafts]
    steps = [] if args.remove else list(steps_for(args.client, allow=not args.ask))
    result: Json = {
        "workspace": workspace,
        "url": gateway.url,
        "files": files,
        "steps": steps,
        "warnings": [],
    }
    partner = connected_partner(project, args.client)
    if partner and CLIENTS[partner].hooks_file in project.drafts:
        result["warnings"].append(
            f"{CLIENTS[partner].title} reads the same entry in {CLIENTS[partner].servers_file}, "
            "so it now uses this address and workspace too."
        )
    if not args.remove and program() != ["fleetlog"]:
        result["warnings"].append(
            "These files name fleetlog by its path on this machine. To share them, install it on the PATH "
            "(with uv tool or pipx) and connect again."
        )
    show(args, result, lines)


def _checked_workspace(name: str | None) -> str | None:
    if name and not re.fullmatch(NAME, name.lower()):
        raise FleetlogError(f"{name!r} cannot name a workspace. {NAME_ADVICE}")
    return name and name.lower()


def _checked_role(role: str | None) -> str | None:
    name = role and role.strip().removeprefix("@").lower()
    if role and not re.fullmatch(NAME, name or ""):
        raise FleetlogError(f"{role!r} cannot name a role. {NAME_ADVICE}")
    return name


def _options(args: argparse.Namespace, url: str, workspace: str | None) -> dict[str, str]:
    # FLEETLOG_AGENT and FLEETLOG_ROLE are left out: they are this shell's agent's, not the project's.
    in_url = parse_qs(urlsplit(args.url or "").query).get("agent", [None])[0]
    chosen = {"--url": url if url != DEFAULT_URL else None, "--workspace": workspace}
    chosen |= {"--agent": args.agent or in_url, "--role": _checked_role(args.role), "--tools": args.tools}
    return {option: value for option, value in chosen.items() if value}
