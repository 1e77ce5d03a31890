"""Write the whole log to a file, also while gateways serve it.

fleetlog backup fleet.backup

The file holds every workspace, with its private messages and the tokens' hashes, and only you can read it.
It takes the place of an earlier backup of that name only once it is complete and verified.
"""

import argparse
from collections.abc import Iterable
from typing import BinaryIO

from fleetlog.connection import Connection, Json
from fleetlog.errors import FleetlogError, Refused
from fleetlog.formats.text import count
from fleetlog.terminal.log_location import (
    add_location_options,
    goes_to_gateway,
    location_of,
    offering_the_log,
    told_plainly,
)
from fleetlog.terminal.output import show, tell
from fleetlog.terminal.server_options import expanded_path


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=expanded_path, metavar="FILE")
    add_location_options(parser)


def run(args: argparse.Namespace) -> None:
    from msgspec import to_builtins

    from mcp_gateway.admin.backup import copy_from, save
    from mcp_gateway.admin.location import AdminError, LogLocation, carry_out

    def write(file: BinaryIO) -> None:
        if goes_to_gateway(args):
            _download(args.url, file)
        else:
            carry_out(copy_from(LogLocation(**location_of(args)), file, tell))

    with told_plainly(AdminError):
        show(args, {"file": str(args.file), **to_builtins(save(args.file, write))}, _summary)


def _download(url: str | None, file: BinaryIO) -> None:
    import http.client
    import json
    import shutil

    with offering_the_log(), Connection(url) as gateway:
        response = gateway.request("GET", "/backup")
        try:
            if response.status != 200:
                raise Refused(json.loads(response.read())["error"])
            shutil.copyfileobj(response, file)
        except (ValueError, KeyError, TypeError):
            raise FleetlogError(f"{gateway.url} is not a fleetlog gateway. Check --url.") from None
        except (http.client.HTTPException, ConnectionError, TimeoutError):
            raise FleetlogError("The gateway broke off, so no backup was kept. Try again.") from None


def _summary(result: Json) -> Iterable[str]:
    yield f"Wrote {count(result['events'], 'event')} to {result['file']}, and verified it."
    yield f"Head: {result['head']}"
