"""Show who did what, and when.

  fleetlog log
  fleetlog log --by builder --type task --since 2h
  fleetlog log deploy --follow

It shows the last 50 events, oldest first. With --since, --after or --all, it shows every one that matches.
"""

import argparse
import json
import sys
from collections.abc import Iterable

from fleetlog.audit import history
from fleetlog.audit.lines import event_line
from fleetlog.connection import Connection, Json
from fleetlog.host.paths import id_or_path
from fleetlog.terminal.output import (
    add_gateway_options,
    commas,
    connect,
    given,
    printable,
    show,
    tell,
    tell_warnings,
)

USUAL_EVENTS = 50
WAIT_SECONDS = 30
OUTAGE_SECONDS = 120


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "id", nargs="?", type=id_or_path, help="only this memory, task, topic, skill or workflow"
    )
    parser.add_argument("--by", metavar="AGENT", help="only this agent's")
    parser.add_argument(
        "--type",
        dest="types",
        metavar="TYPE",
        type=commas,
        action="extend",
        help="a type such as vote_cast, or its first word, such as memory or task",
    )
    parser.add_argument("--since", metavar="TIME", help="a time, a date, or an age such as 2h")
    ending = parser.add_mutually_exclusive_group()
    ending.add_argument("--until", metavar="TIME")
    ending.add_argument("-f", "--follow", action="store_true", help="go on showing events as they happen")
    parser.add_argument("--after", type=int, metavar="N", help="only after the event with this number")
    amount = parser.add_mutually_exclusive_group()
    amount.add_argument("-n", "--limit", type=int, metavar="N", help="only the last N")
    amount.add_argument("--all", action="store_true", help="from the beginning")
    add_gateway_options(parser)


def run(args: argparse.Namespace) -> None:
    filters = given(args, "id", "by", "types", "since", "until", "after") | (
        {} if args.json else {"worded": True}
    )
    with connect(args) as gateway:
        if args.limit is None and (args.all or args.since or args.after is not None):
            result = history.everything(gateway, **filters)
        else:
            result = history.latest(gateway, USUAL_EVENTS if args.limit is None else args.limit, **filters)
        if args.follow:
            _follow(gateway, result, filters, as_json=args.json)
    show(args, result, _lines)
    if result["more"] and args.limit is None and not args.json:
        tell("There are earlier events: use --all, --since or --limit.")


def _lines(result: Json) -> Iterable[str]:
    yield from map(event_line, result["events"])
    if not result["events"]:
        yield f"No events in workspace {result['workspace']} match."


def _follow(gateway: Connection, reply: Json, filters: Json, *, as_json: bool) -> None:
    """Until it is interrupted. As JSON, each event is one line."""
    tell_warnings(reply)
    gateway.patience_seconds = OUTAGE_SECONDS
    while True:
        for event in reply["events"]:
            print(json.dumps(event, ensure_ascii=False) if as_json else printable(event_line(event)))
            filters["after"] = event["n"]
        sys.stdout.flush()
        reply = history.page(gateway, **filters, wait_seconds=WAIT_SECONDS)
