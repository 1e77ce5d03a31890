"""Move a memory to another workspace.

  fleetlog move mem_never_push_k3f9x2 --to global

It leaves the old workspace's recall. Its history stays there, and the copy says how to find it. If a move is
cut off, or has to wait for an approval, run it again.
"""

import argparse
from collections.abc import Iterator
from difflib import get_close_matches

from fleetlog.connection import Json
from fleetlog.host.workspaces import all_workspaces
from fleetlog.owner.moving import move, move_command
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
        known = {"global", *(each["name"] for each in all_workspaces(gateway))}
        moved = move(gateway, args.memory_id, args.to, new_id=args.new_id)
    if moved["to"] not in known and "from" in moved:
        moved["warnings"] = [_is_new(moved, known)]
    show(args, moved, _lines)


def _is_new(moved: Json, known: set[str]) -> str:
    near = get_close_matches(moved["to"], sorted(known - {moved["from"]}))
    way_on = move_command(moved["id"], moved["to"], near[0] if near else moved["from"])
    advice = f"Did you mean {' or '.join(near)}? Then run" if near else "To take it back, run"
    return f"The workspace {moved['to']} is new. {advice} `{way_on}`."


def _lines(moved: Json) -> Iterator[str]:
    yield OUTCOMES[moved["outcome"]].format_map(moved)
    if left := moved.get("links_left"):
        yield f"Its links to {', '.join(f'[{each}]' for each in left)} stay behind, in its history."
