"""Move a memory to another workspace.

  fleetlog move mem_never_push_k3f9x2 --to global

It leaves the old workspace's recall. Its history stays there, and the copy says how to find it. If a move is
cut off, or has to wait for an approval, run it again.
"""

import argparse
from collections.abc import Iterator

from fleetlog.connection import Json
from fleetlog.owner.moving import move
from fleetlog.terminal.output import add_gateway_options, connect, show

OUTCOMES = {
    "moved": "Moved [{id}] from {from} to {to}.",
    "already moved": "[{id}] is already in {to}.",
    "copy waits": "[{id}] is proposed in {to}, and stays in {from}. Once it is approved, run this again.",
    "removal waits": "[{id}] is now in {to}. It leaves {from} once that is approved there.",
}


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("memory_id", metavar="ID")
    parser.add_argument("--to", required=True, metavar="WORKSPACE", help="where it goes")
    parser.add_argument("--id", dest="new_id", metavar="NEW_ID", help="its id there (default: the same)")
    add_gateway_options(parser)


def run(args: argparse.Namespace) -> None:
    with connect(args) as gateway:
        show(args, move(gateway, args.memory_id, args.to, new_id=args.new_id), _lines)


def _lines(moved: Json) -> Iterator[str]:
    yield OUTCOMES[moved["outcome"]].format_map(moved)
    if left := moved.get("links_left"):
        yield f"Its links to {', '.join(f'[{each}]' for each in left)} stay behind, in its history."
