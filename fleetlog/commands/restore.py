"""Put a backup into a new data folder, or onto a NATS server that has no log.

fleetlog restore fleet.backup --data restored

The file is verified first, and a log that is not empty is never touched. If this is cut off, run it again.
"""

import argparse
from collections.abc import Iterable

from fleetlog.connection import Json
from fleetlog.formats.text import count
from fleetlog.terminal.log_location import add_location_options, location_of, told_plainly
from fleetlog.terminal.output import show, tell
from fleetlog.terminal.server_options import expanded_path


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=expanded_path, metavar="FILE")
    add_location_options(parser, url=False, replicas=True)


def run(args: argparse.Namespace) -> None:
    from msgspec import to_builtins

    from mcp_gateway.admin.backup import restore_to
    from mcp_gateway.admin.location import AdminError, LogLocation, carry_out

    location = LogLocation(**location_of(args))

    def summary(result: Json) -> Iterable[str]:
        where = "with the same --nats" if location.nats else f"--data {location.data}"
        yield f"Restored {count(result['events'], 'event')}. Now run: fleetlog serve {where}"
        yield f"Head: {result['head']}"
        yield "Whatever was revoked or erased after the backup is back: do that again."

    with told_plainly(AdminError):
        show(args, to_builtins(carry_out(restore_to(location, args.file, tell))), summary)
