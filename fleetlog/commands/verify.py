"""Check the log's hash chains and that the projections equal a fresh replay, or check a backup.

fleetlog verify
fleetlog verify fleet.backup

It prints a head. Keep that elsewhere, and give it later with --head to prove that nothing before it has
been rewritten or lost. The exit status is 1 if anything is wrong.
"""

import argparse
from collections.abc import Iterable

from fleetlog.connection import Connection, Json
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

REPLAY_SECONDS_MAX = 3600
PROJECTIONS = {"memory": "the gateway's memory", "duckdb": "DuckDB's tables"}


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", nargs="?", type=expanded_path, metavar="FILE", help="a backup, not the log")
    parser.add_argument("--head", type=_filled, help="one that an earlier `verify` or `backup` printed")
    add_location_options(parser)


def run(args: argparse.Namespace) -> int:
    if args.file or not goes_to_gateway(args):
        verdict = _verify_here(args)
    else:
        with offering_the_log(), Connection(args.url, timeout_seconds=REPLAY_SECONDS_MAX) as gateway:
            verdict = gateway.call("verify_log", head=args.head)
    show(args, verdict, lambda _: _report(verdict, args))
    return 0 if verdict["ok"] else 1


def _filled(text: str) -> str:
    if not text.strip():  # An unset shell variable must not turn the check off.
        raise argparse.ArgumentTypeError("is empty")
    return text


def _verify_here(args: argparse.Namespace) -> Json:
    from msgspec import to_builtins

    from mcp_gateway.admin.location import AdminError, LogLocation, carry_out
    from mcp_gateway.admin.verify import verify_file, verify_location

    with told_plainly(AdminError):
        if args.file:
            return dict(to_builtins(verify_file(args.file, args.head)))
        return dict(
            to_builtins(carry_out(verify_location(LogLocation(**location_of(args)), args.head, tell)))
        )


def _report(verdict: Json, args: argparse.Namespace) -> Iterable[str]:
    if verdict["ok"]:
        workspaces = count(sum(not name.startswith("_") for name in verdict["workspaces"]), "workspace")
        yield f"{args.file or 'The log'} is sound: {count(verdict['events'], 'event')} in {workspaces}."
        if erased := sum(map(len, verdict["erased"].values())):
            yield f"{count(erased, 'record')} erased, and every blanked event is vouched for."
        if compared := verdict.get("compared"):
            yield f"A fresh replay equals {' and '.join(PROJECTIONS[name] for name in compared)}."
        if args.head:
            yield "Everything up to the given head is unchanged."
    else:
        yield f"{args.file or 'Verification'} FAILED."
        yield from verdict["problems"]
    if remark := verdict.get("remark"):
        yield remark
    if verdict["head"]:
        yield f"Head: {verdict['head']}"
