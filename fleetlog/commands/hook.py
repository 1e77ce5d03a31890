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
    add_gateway_options(parser, json_output=False)


def run(args: argparse.Namespace) -> None:
    payload = sys.stdin.buffer.read()  # Even when off: some clients report a pipe that closed early.
    if os.environ.get("FLEETLOG_HOOKS", "").lower() in ("off", "0", "false", "no"):
        return
    from fleetlog.hooks.answer import answer

    if reply := answer(args.client, payload, url=args.url, workspace=args.workspace, agent=args.agent):
        print(reply)
