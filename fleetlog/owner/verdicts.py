"""`approve` and `reject`, which differ in one word."""

import argparse
from collections.abc import Iterator

from fleetlog.connection import Json
from fleetlog.owner.concerns import connect_as_owner
from fleetlog.terminal.output import add_gateway_options, indented, show


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("memory_id", metavar="MEMORY_ID", help="as `fleetlog status` shows it")
    parser.add_argument("--reason", help="why, for the record")
    add_gateway_options(parser)


def settle(args: argparse.Namespace, verdict: str) -> None:
    with connect_as_owner(args) as gateway:
        settled = gateway.call("settle_ballot", memory_id=args.memory_id, verdict=verdict, reason=args.reason)
    show(args, settled, _lines)


def _lines(settled: Json) -> Iterator[str]:
    yield (
        f"Ballot {settled['ballot_n']} on [{settled['memory_id']}] in {settled['workspace']} "
        f"is {settled['status']}."
    )
    if effects := settled.get("effects"):
        yield "Now in effect:" if settled["status"] == "approved" else "Turned down:"
        yield from indented("\n".join(effects), "  ")
