"""How the commands that look after a log find it: through a gateway, in a data folder, or on NATS."""

import argparse
import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from fleetlog.connection import DEFAULT_URL
from fleetlog.errors import FleetlogError, Refused, Unreachable
from fleetlog.terminal.server_options import NATS_FILES, REPLICAS, default_data_folder, expanded_path


def add_location_options(
    parser: argparse.ArgumentParser, *, url: bool = True, replicas: bool = False
) -> None:
    """Unlike those of `serve`, these options have no defaults: `--data` or `--nats` bypasses the gateway."""
    parser.add_argument("--json", action="store_true", help="print JSON")
    options = parser.add_argument_group("where the log is (each also a variable, as for `serve`)")
    if url:
        options.add_argument("--url", help=f"a gateway, with FLEETLOG_TOKEN (default {DEFAULT_URL})")
    options.add_argument("--data", type=expanded_path, metavar="DIR", help="a data folder")
    options.add_argument("--nats", metavar="URL", help="a NATS server, or several with commas")
    for name, summary in NATS_FILES.items():
        options.add_argument(f"--nats-{name}", type=expanded_path, metavar="FILE", help=summary)
    if replicas:
        summary = "copies of a new log (default 3 if --nats lists three servers, else 1)"
        options.add_argument("--replicas", type=int, choices=REPLICAS, metavar="N", help=summary)


def goes_to_gateway(args: argparse.Namespace) -> bool:
    """An option outranks a variable, and among variables the gateway's address comes first."""
    if args.url and (args.data or args.nats):
        raise FleetlogError("Give --url to go through a gateway, or --data or --nats to bypass it: not both.")
    if args.url or args.data or args.nats:
        return bool(args.url)
    return bool(_variable("url")) or not (_variable("data") or _variable("nats"))


def location_of(args: argparse.Namespace) -> dict[str, Any]:
    """The fields of `mcp_gateway.admin.location.LogLocation`."""
    location: dict[str, Any] = {"nats": args.nats or _variable("nats")}
    for name in ("data", *(f"nats_{name}" for name in NATS_FILES)):
        location[name] = getattr(args, name) or (expanded_path(text) if (text := _variable(name)) else None)
    if not (location["nats"] or location["data"]):
        location["data"] = default_data_folder()
    replicas = str(getattr(args, "replicas", None) or _variable("replicas") or "")
    if replicas and replicas not in map(str, REPLICAS):
        raise FleetlogError(f"FLEETLOG_REPLICAS is {replicas!r}, and must be a number from 1 to 5.")
    return location | {"replicas": int(replicas) if replicas else None}


@contextmanager
def told_plainly(kind: type[Exception]) -> Iterator[None]:
    """Pass on a server package's error, whose message is written for people, as the command line's own."""
    try:
        yield
    except kind as error:
        raise FleetlogError(str(error)) from None


@contextmanager
def offering_the_log() -> Iterator[None]:
    """If a gateway is down or refuses the caller, add to the error how to reach the log directly."""
    other_way = (
        "Whoever owns the log needs neither a gateway nor a token: on its machine add "
        f"`--data {default_data_folder()}` (or the folder that `serve` was given), or `--nats URL`."
    )
    try:
        yield
    except Unreachable as error:
        raise Unreachable(f"{error} {other_way}") from None
    except Refused as error:
        if error.code != "forbidden":
            raise
        raise Refused(error.details | {"message": f"{error} {other_way}"}) from None


def _variable(name: str) -> str | None:
    return os.environ.get(f"FLEETLOG_{name.upper()}") or None
