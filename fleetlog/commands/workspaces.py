"""List the workspaces that you may read.

The one that commands use here is marked with *.
"""

import argparse
from collections import Counter
from collections.abc import Iterator

from fleetlog.connection import Json
from fleetlog.formats.text import count
from fleetlog.host.workspaces import all_workspaces
from fleetlog.owner.concerns import status_of
from fleetlog.terminal.output import add_gateway_options, columns, connect, local_time, show


def configure(parser: argparse.ArgumentParser) -> None:
    add_gateway_options(parser)


def run(args: argparse.Namespace) -> None:
    with connect(args) as gateway:
        listing: Json = {"workspaces": all_workspaces(gateway)}
        status = status_of(gateway, everywhere=True)
    if status.get("stale"):
        listing |= {"stale": True, "warnings": status.get("warnings", [])}
    concerns = Counter(each["workspace"] for each in status["items"])
    for workspace in listing["workspaces"]:
        workspace["concerns"] = concerns[workspace["name"]]
    show(args, listing, lambda _: _lines(listing["workspaces"], (gateway.workspace or "").lower()))


def _lines(workspaces: list[Json], here: str) -> Iterator[str]:
    if not workspaces:
        yield "There is no workspace yet. The first write makes one."
    yield from columns(
        [
            "*" * (each["name"] == here),
            each["name"],
            count(each["memories"], "memory", "memories"),
            count(each["events"], "event"),
            f"last {local_time(each['last_event_at'])}",
            f"{each['concerns']:,} for you in `status`" if each["concerns"] else "",
        ]
        for each in workspaces
    )
