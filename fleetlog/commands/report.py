"""Write a page on what was done, decided, learned and left open.

  fleetlog report --since 7d
  fleetlog report --since monday > week.md

The page is Markdown.
"""

import argparse

from fleetlog.owner.report_page import page
from fleetlog.terminal.output import TOKENS_FOR_PEOPLE, add_gateway_options, connect, show


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--since", default="7d", metavar="WHEN", help="a date, or an age (default 7d)")
    parser.add_argument("--limit", "-n", type=int, default=20, help="how many in each list (default 20)")
    add_gateway_options(parser)


def run(args: argparse.Namespace) -> None:
    with connect(args) as gateway:
        report = gateway.call("get_report", since=args.since, limit=args.limit, peek=True)
        status = gateway.call(
            "get_status",
            workspace=report["workspace"],
            limit=args.limit,
            max_tokens=TOKENS_FOR_PEOPLE,
            peek=True,
        )
    report["concerns"], report["totals"]["concerns"] = status["items"], sum(status["counts"].values())
    show(args, report, page)
