"""Run any tool and print its result as JSON.

  fleetlog call claim_topic '{"topic_name": "deploy"}' --agent ana
  fleetlog call create_workflow_dag < release.json

A refusal prints {"error": ...} and exits with status 1.
"""

import argparse
import json
import os
import stat
import sys
from pathlib import Path

from fleetlog.errors import FleetlogError
from fleetlog.host.paths import PathNames
from fleetlog.terminal.output import add_gateway_options, connect, read_input, show


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("tool", help="the tool's name, such as get_board")
    parser.add_argument("arguments", nargs="?", help="a JSON object (default: what is piped in, if anything)")
    add_gateway_options(parser)
    parser.set_defaults(json=True)


def run(args: argparse.Namespace) -> None:
    text = args.arguments or ""
    if text == "-" or (args.arguments is None and _input_is_piped()):
        text = read_input()
    try:
        arguments = json.loads(text.strip() or "{}")
    except (ValueError, RecursionError) as error:
        raise FleetlogError(f"The arguments cannot be read as JSON: {error}.") from None
    if not isinstance(arguments, dict):
        raise FleetlogError("""The arguments must be a JSON object, such as '{"query": "deploys"}'.""")
    arguments |= PathNames(Path()).in_arguments(args.tool, arguments)
    with connect(args) as gateway:
        show(args, gateway.call(args.tool, **arguments), lambda _: ())


def _input_is_piped() -> bool:
    try:
        mode = os.fstat(sys.stdin.fileno()).st_mode
    except (OSError, AttributeError):
        return False
    return stat.S_ISFIFO(mode) or stat.S_ISREG(mode)
