"""Asking a gateway what needs a person, and putting that into lines."""

import argparse
from collections.abc import Iterator
from datetime import UTC, datetime

from fleetlog.connection import Connection, Json
from fleetlog.formats.text import one_line
from fleetlog.terminal.output import TOKENS_FOR_PEOPLE, connect

OWNER = "owner"
EVERY_ONE = 1_000_000
TEXT_WIDTH = 300
HEADINGS = {
    "approval": "Waiting for approval",
    "question": "Questions",
    "failed_run": "Failed runs",
    "stuck_run": "Stuck runs",
    "failed_task": "Failed tasks",
    "blocked_task": "Blocked tasks",
    "idle_holder": "Idle holders",
    "untaken_work": "Work that no one takes",
    "rule_change": "Rules that agents changed",
}


def connect_as_owner(args: argparse.Namespace) -> Connection:
    """Under the name that was given, or else as `owner`, so that the record says who decided."""
    gateway = connect(args)
    gateway.agent = gateway.agent or OWNER
    return gateway


def status_of(gateway: Connection, *, everywhere: bool = False) -> Json:
    """Of every workspace, unless one is named."""
    operation = "get_status" if gateway.workspace and not everywhere else "get_fleet_status"
    return gateway.call(operation, limit=EVERY_ONE, max_tokens=100 * TOKENS_FOR_PEOPLE, peek=True)


def full_key(concern: Json) -> str:
    return f"{concern['workspace']}/{concern['key']}"


def concern_lines(concern: Json, *, home: str | None) -> Iterator[str]:
    """`home` is the workspace that a command would reach without being told."""
    is_here = concern["workspace"] == home
    key = concern["key"] if is_here else full_key(concern)
    yield f"{one_line(concern['summary'], TEXT_WIDTH)}  ({age(concern['since'])}; {key})"
    if text := concern.get("text"):
        yield f"  > {one_line(text, TEXT_WIDTH)}"
    yield f"  $ {concern['advice']}" + ("" if is_here else f" --workspace {concern['workspace']}")


def age(moment: str) -> str:
    seconds = (datetime.now(UTC) - datetime.fromisoformat(moment)).total_seconds()
    units = (("d", 86400), ("h", 3600), ("min", 60))
    return next((f"{seconds // size:.0f} {unit} ago" for unit, size in units if seconds >= size), "just now")
