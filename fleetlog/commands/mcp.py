"""Serve MCP on standard input and output, for a client that starts its servers itself.

It relays to the gateway, takes the workspace from the repository, gives the agent a name, starts a local
gateway if none is there, and rides out a restart. `fleetlog connect` sets it up.
"""

import argparse
import os
import sys
from pathlib import Path

from fleetlog.coding_clients import CLIENTS
from fleetlog.connection import Connection, Json
from fleetlog.host.repository import find_repository
from fleetlog.host.tool_groups import add_tools_option
from fleetlog.terminal.output import add_gateway_options


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--client", choices=CLIENTS, help="the coding client, which the agent is named after")
    parser.add_argument(
        "--repo", type=Path, default=Path(), metavar="DIR", help="default: the current folder"
    )
    parser.add_argument("--role", help="what the agent is for, such as reviewer (FLEETLOG_ROLE)")
    add_tools_option(parser)
    parser.add_argument("--no-serve", action="store_true", help="never start a local gateway")
    add_gateway_options(parser, json_output=False)


def run(args: argparse.Namespace) -> None:
    import threading

    from fleetlog.host import nightly
    from fleetlog.host.attempt import is_in_attempt
    from fleetlog.host.bridge import OPENING_SECONDS, Bridge
    from fleetlog.host.local_server import LocalServer
    from fleetlog.host.paths import PathNames
    from fleetlog.host.presence import BridgeAgent

    if is_in_attempt():  # The environment says where and who, and the gateway is the worker's.
        args.url = args.workspace = args.agent = args.role = None
        args.no_serve = True
    gateway = Connection(args.url, workspace=args.workspace, agent=args.agent)
    repository = find_repository(args.repo)
    root = repository.root if repository else args.repo.resolve()
    if repository and not gateway.workspace:
        with Connection(args.url, timeout_seconds=OPENING_SECONDS) as briefly:
            gateway.workspace = repository.pin(gateway=briefly)
    agent = BridgeAgent(gateway, args.client, root, args.role or os.environ.get("FLEETLOG_ROLE"))
    if repository:
        threading.Thread(target=nightly.keep_watch, args=(gateway, root, agent.name), daemon=True).start()

    def answer_offline(request: Json, headers: dict[str, str], error: Exception) -> bytes:
        from mcp_gateway import offline

        note = f"fleetlog's tools fail for now, so go on without them and try again later. {error}"
        print(f"fleetlog: {error}", file=sys.stderr)
        return offline.answer(
            request, headers, groups=args.tools or "", workspace=gateway.workspace, note=note
        )

    server = None if args.no_serve else LocalServer.at(gateway.url)
    bridge = Bridge(
        gateway,
        agent.calling,
        sys.stdout.buffer,
        server=server,
        paths=PathNames(args.repo),
        tools=args.tools,
        offline=answer_offline,
    )
    bridge.serve(sys.stdin.buffer)
    agent.leave()
