"""Serve MCP on standard input and output, for a client that starts its servers itself.

It relays to the gateway, takes the workspace from the repository, gives the agent a name, starts a local
gateway if none is there, and rides out a restart. `fleetlog connect` sets it up.
"""

import argparse
import os
import sys
from pathlib import Path

from fleetlog.coding_clients import CLIENTS
from fleetlog.connection import Connection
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
    from fleetlog.host.bridge import Bridge
    from fleetlog.host.local_server import LocalServer
    from fleetlog.host.paths import PathNames
    from fleetlog.host.presence import BridgeAgent

    gateway = Connection(args.url, workspace=args.workspace, agent=args.agent)
    repository = find_repository(args.repo)
    root = repository.root if repository else args.repo.resolve()
    if repository:
        gateway.workspace = gateway.workspace or repository.pin(gateway=gateway)
    agent = BridgeAgent(gateway, args.client, root, args.role or os.environ.get("FLEETLOG_ROLE"))
    if repository:
        threading.Thread(target=nightly.keep_watch, args=(gateway, root, agent.name), daemon=True).start()
    server = None if args.no_serve else LocalServer.at(gateway.url)
    bridge = Bridge(
        gateway, agent.calling, sys.stdout.buffer, server=server, paths=PathNames(args.repo), tools=args.tools
    )
    bridge.serve(sys.stdin.buffer)
    agent.leave()
