"""Remove a record's text and vectors from the log and the projections, for good.

fleetlog erase mem_door_code_k3f9x2 --reason "Personal data"

Stop every gateway first. ID is that of a memory, source, handoff, observation, task, workflow run, message
or post, a skill's slug, a claim's topic, or `brain`. If this is cut off, nothing is lost: run it again.
To hide a record and keep its history, use the tool `forget`.
"""

import argparse
import os
from collections.abc import Iterable

from fleetlog.connection import Json
from fleetlog.formats.text import count
from fleetlog.terminal.log_location import add_location_options, location_of, told_plainly
from fleetlog.terminal.output import given, show, tell

QUOTATIONS_SHOWN = 20


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("id", metavar="ID")
    parser.add_argument(
        "--workspace", default=os.environ.get("FLEETLOG_WORKSPACE"), help="needed if several hold the id"
    )
    parser.add_argument("--reason", help="why; this stays in the log")
    parser.add_argument(
        "--agent", dest="agent_id", default=os.environ.get("FLEETLOG_AGENT"), help="who is erasing"
    )
    parser.add_argument("--dry-run", action="store_true", help="only say what would go, also while serving")
    add_location_options(parser, url=False)


def run(args: argparse.Namespace) -> None:
    from msgspec import to_builtins

    from mcp_gateway.admin.erase import erase
    from mcp_gateway.admin.location import AdminError, LogLocation, carry_out

    arguments = given(args, "id", "workspace", "reason", "agent_id", "dry_run")
    with told_plainly(AdminError):
        show(args, to_builtins(carry_out(erase(LogLocation(**location_of(args)), arguments, tell))), _report)


def _report(result: Json) -> Iterable[str]:
    record = f"{' and '.join(result['kinds'])} {result['id']} in {result['workspace']}"
    if result["blanked"]:
        verb = "Would erase" if result["dry_run"] else "Erased"
        yield f"{verb} the {record}, by blanking {count(result['blanked'], 'event')}."
    else:
        yield f"The {record} holds no text: it was erased already, or never had any."
    if also_in := result["also_in"]:
        yield "The same words also stand in these records, which were left alone. Erase each that must go:"
        yield from (f"  {found['id']} in {found['workspace']}" for found in also_in[:QUOTATIONS_SHOWN])
        if len(also_in) > QUOTATIONS_SHOWN:
            yield f"  and {len(also_in) - QUOTATIONS_SHOWN:,} more, which --json lists"
    if files := result["set_aside"]:
        yield "What was set aside goes too, with any events that only it holds:"
        yield from (f"  {file}" for file in files)
    yield "What survives:"
    yield from (f"  {survivor}" for survivor in result["survives"])
