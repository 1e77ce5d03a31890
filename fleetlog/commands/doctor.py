"""Find out why a set-up does not work, and what to do about it.

It checks the way to the gateway, then the gateway's own side. Where none answers on this machine, or with
--data or --nats, it checks what `serve` would need. The exit status is 1 if a check fails.
"""

import argparse
import os
from collections.abc import Iterable
from pathlib import Path

from fleetlog.connection import Json, is_loopback
from fleetlog.host.diagnosis import check_connection
from fleetlog.host.repository import find_repository
from fleetlog.terminal.log_location import add_location_options, goes_to_gateway, location_of, told_plainly
from fleetlog.terminal.output import connect, show

MARKS = {"ok": "ok", "warn": "warn", "fail": "FAIL"}


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--workspace", help="the workspace to check (default: as for other commands)")
    parser.add_argument("--agent", help="who is calling (FLEETLOG_AGENT)")
    add_location_options(parser)


def run(args: argparse.Namespace) -> int:
    if goes_to_gateway(args):
        with connect(args) as gateway:
            checks, answers = check_connection(gateway)
        if not answers and is_loopback(gateway.url):
            checks += _check_place(args)
        checks += _check_clients()
    else:
        checks = _check_place(args)
    is_well = all(check["status"] != "fail" for check in checks)
    show(args, {"ok": is_well, "checks": checks}, _report)
    return 0 if is_well else 1


def _check_clients() -> list[Json]:
    from fleetlog.coding_clients.checkup import check_clients

    repository = find_repository(Path())
    return list(check_clients(repository.root if repository else Path.cwd()))


def _check_place(args: argparse.Namespace) -> list[Json]:
    from msgspec import to_builtins

    from mcp_gateway.admin.doctor import check_location
    from mcp_gateway.admin.location import AdminError, LogLocation, carry_out

    with told_plainly(AdminError):
        checks = carry_out(
            check_location(LogLocation(**location_of(args)), os.environ.get("FLEETLOG_MODEL") or None)
        )
    return list(to_builtins(checks))


def _report(result: Json) -> Iterable[str]:
    for check in result["checks"]:
        yield f"{MARKS[check['status']]:<5} {check['name']:<10} {check['finding']}"
        if advice := check.get("advice"):
            yield f"{'':<16} {advice}"
