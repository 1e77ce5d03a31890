"""Answer one of a coding client's hook events, given as JSON on standard input.

`fleetlog connect` sets it up. It never fails or holds up the agent: what goes wrong is written to
~/.local/state/fleetlog/hooks.log. FLEETLOG_HOOKS=off turns it off.
"""

import argparse
import os
import sys

from fleetlog.coding_clients import CLIENTS
from fleetlog.terminal.output import add_gateway_options


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("client", choices=CLIENTS)
    parser.add_argument("--role", help="what the agent is for, such as reviewer (FLEETLOG_ROLE)")
    add_gateway_options(parser, json_output=False)


def run(args: argparse.Namespace) -> None:
    payload = sys.stdin.buffer.read()  # Even when off: some clients report a pipe that closed early.
    if os.environ.get("FLEETLOG_HOOKS", "").lower() in ("off", "0", "false", "no"):
        return
    from fleetlog.hooks.answer import answer
    from fleetlog.host.seat import client_seat

    options = {name: getattr(args, name) for name in ("url", "workspace", "agent", "role")}
    if reply := answer(args.client, payload, seat=client_seat(), **options):
        print(reply)
