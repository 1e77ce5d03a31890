"""Connect a coding client to fleetlog in this repository.

It writes the client's MCP entry and hooks, and adds the start-of-run protocol to its instructions. All else
in those files stays as it is. --url, --workspace and --agent are written down; a token never is.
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
from fleetlog.terminal.output import add_gateway_options, columns, show

WORKSPACE_NAME = r"[^\W_][\w.-]{0,63}"


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("client", choices=CLIENTS, type=str.lower)
    parser.add_argument(
        "--repo", type=Path, default=Path(), metavar="DIR", help="default: the current folder"
    )
    parser.add_argument("--dry-run", action="store_true", help="show the changes and write nothing")
    parser.add_argument("--remove", action="store_true", help="take out what connect put in")
    add_gateway_options(parser)


def run(args: argparse.Namespace) -> None:
    from fleetlog.coding_clients.setup import plan_connection, plan_removal, program

    if not args.repo.is_dir():
        raise FleetlogError(f"{args.repo} is not a folder.")
    repository = find_repository(args.repo)
    root = repository.root if repository else args.repo.resolve()
    gateway = Connection(args.url, workspace=args.workspace, agent=args.agent)
    chosen = _checked_workspace(gateway.workspace)
    workspace = chosen or (repository.workspace() if repository else None)
    is_new = repository and not chosen and not repository.pinned_workspace()

    if args.remove:
        project = plan_removal(root, args.client)
    else:
        options = _options(args, gateway.url, chosen)
        project = plan_connection(root, args.client, options, needs_token=bool(gateway.token))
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
            yield CLIENTS[args.client].next_step

    files = [{"path": draft.name, "change": draft.change} for draft in project.drafts.values()]
    result: Json = {"workspace": workspace, "url": gateway.url, "files": files, "warnings": []}
    if not args.remove and program() != ["fleetlog"]:
        result["warnings"].append(
            "These files name fleetlog by its path on this machine. To share them, install it on the PATH "
            "(with uv tool or pipx) and connect again."
        )
    show(args, result, lines)


def _checked_workspace(name: str | None) -> str | None:
    if name and not re.fullmatch(WORKSPACE_NAME, name.lower()):
        raise FleetlogError(
            f"{name!r} cannot name a workspace. Use up to 64 letters, digits, '-', '_' and '.'."
        )
    return name and name.lower()


def _options(args: argparse.Namespace, url: str, workspace: str | None) -> list[str]:
    # FLEETLOG_AGENT is left out: it names this shell's agent, not every agent of the project.
    in_url = parse_qs(urlsplit(args.url or "").query).get("agent", [None])[0]
    chosen = {"--url": url if url != DEFAULT_URL else None, "--workspace": workspace}
    chosen["--agent"] = args.agent or in_url
    return [word for option, value in chosen.items() if value for word in (option, value)]
