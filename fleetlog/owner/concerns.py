"""Asking a gateway what needs a person, and putting that into lines."""

import argparse
import re
from collections.abc import Iterator
from datetime import UTC, datetime
from shlex import quote

from fleetlog.connection import Connection, Json
from fleetlog.formats.text import one_line
from fleetlog.terminal.output import TOKENS_FOR_PEOPLE, connect

OWNER = "owner"
EVERY_ONE = 1_000_000
TEXT_WIDTH = 300
# In each command of a piece of advice.
_END_OF_OPTIONS = re.compile(r"(?= && fleetlog | -- COMMAND$|(?<! -- COMMAND)$)")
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


def status_of(gateway: Connection, *, everywhere: bool = False, **options: bool) -> Json:
    """Of every workspace, unless one is named."""
    operation = "get_status" if gateway.workspace and not everywhere else "get_fleet_status"
    return gateway.call(operation, limit=EVERY_ONE, max_tokens=100 * TOKENS_FOR_PEOPLE, peek=True, **options)


def full_key(concern: Json) -> str:
    return f"{concern['workspace']}/{concern['key']}"


def concern_lines(concern: Json, *, home: str | None) -> Iterator[str]:
    """`home` is the workspace that a command would reach without being told."""
    workspace, is_approval = concern["workspace"], concern["kind"] == "approval"
    key = concern["key"] if workspace in (home, "") else full_key(concern)
    yield f"{one_line(concern['summary'], TEXT_WIDTH)}  ({age(concern['since'])}; {key})"
    if text := concern.get("text"):
        yield f"  > {one_line(text, len(text) if is_approval else TEXT_WIDTH)}"
    yield f"  $ {command_in(workspace, concern['advice'], home=home)}"
    if is_approval:
        yield f"  $ {command_in(workspace, 'fleetlog reject ' + quote(concern['subject']), home=home)}"


def command_in(workspace: str, command: str, *, home: str | None = None) -> str:
    return command if workspace in (home, "") else _END_OF_OPTIONS.sub(f" --workspace {workspace}", command)


def age(moment: str) -> str:
    seconds = (datetime.now(UTC) - datetime.fromisoformat(moment)).total_seconds()
    units = (("d", 86400), ("h", 3600), ("min", 60))
    return next((f"{seconds // size:.0f} {unit} ago" for unit, size in units if seconds >= size), "just now")
