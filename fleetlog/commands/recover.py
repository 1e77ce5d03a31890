"""Mend a log whose store was damaged, and put back the events that it lost.

fleetlog recover

Stop every gateway first. The lost events come from the projections, which a gateway sets aside when it finds
that the log has less than they do. What was written since the loss is kept. If this is cut off, run it again.
"""

import argparse
import shlex
from collections.abc import Iterable

from fleetlog.connection import Json
from fleetlog.formats.text import count
from fleetlog.terminal.log_location import add_location_options, location_of, told_plainly
from fleetlog.terminal.output import show, tell
from fleetlog.terminal.server_options import expanded_path


def configure(parser: argparse.ArgumentParser) -> None:
    choice = parser.add_mutually_exclusive_group()
    choice.add_argument(
        "--from",
        dest="source",
        type=expanded_path,
        metavar="FILE",
        help="a fleetlog.duckdb to take events from, such as another gateway's or one from before a restore",
    )
    choice.add_argument(
        "--discard",
        action="store_true",
        help="give the events up: delete what was set aside, also while serving",
    )
    add_location_options(parser, url=False, replicas=True)


def run(args: argparse.Namespace) -> None:
    from msgspec import to_builtins

    from mcp_gateway.admin.location import AdminError, LogLocation, carry_out
    from mcp_gateway.admin.recover import discard, recover

    location = LogLocation(**location_of(args))
    with told_plainly(AdminError):
        if args.discard:
            show(args, {"discarded": discard(location)}, _discarded)
        else:
            show(args, to_builtins(carry_out(recover(location, args.source, tell))), _report)


def _discarded(result: Json) -> Iterable[str]:
    return [f"Deleted {path}" for path in result["discarded"]] or ["No copy was set aside."]


def _report(result: Json) -> Iterable[str]:
    if result["described_anew"]:
        yield "The log's stream has its description again."
    if result["recovered"]:
        yield f"Recovered {count(result['recovered'], 'event')}."
    if result["without_copy"]:
        yield f"No copy here had {count(result['without_copy'], 'lost event')}. For another's, see --from."
    if ends_short := result["lost_at_end"] and not result["recovered"]:
        lost = count(result["lost_at_end"], "commit")
        yield f"The log now ends before {lost} that could not be read. For a copy elsewhere, see --from."
    if result["left_over"]:
        yield f"{count(result['left_over'], 'event')} no longer fitted, and went to {result['left_over_in']}."
    for erased in result["erase_again"]:
        yield f"The log holds a text that was erased later. Run `fleetlog erase {shlex.quote(erased)}`."
    if result["recovered"] or result["without_copy"] or result["left_over"] or ends_short:
        yield "A head from after the first lost event no longer holds. Take a new backup."
    elif not result["described_anew"]:
        yield "The log has lost nothing that can be seen from here."
