"""An import's progress and result, for people."""

import argparse
import sys
import time
from collections.abc import Iterator

from fleetlog.connection import Json
from fleetlog.formats.text import count, one_line
from fleetlog.terminal.output import show, tell
from fleetlog.transfer.bulk import CountProgress

PROGRESS_SECONDS = 2
NOTICES_SHOWN = 10
SINGULAR = {"memories": "memory", "skills": "skill", "tasks": "task", "observations": "observation"}
# How each outcome reads once it has happened, and in a dry run.
OUTCOMES = {
    "created": ("created", "to create"),
    "updated": ("updated", "to update"),
    "forgotten": ("forgotten", "to forget"),
    "unchanged": ("unchanged", "unchanged"),
    "twin": ("already known", "already known"),
    "refused": ("refused", "refused"),
}


def progress_printer() -> CountProgress:
    last = time.monotonic()

    def report(done: int, total: int) -> None:
        nonlocal last
        if done < total and time.monotonic() - last >= PROGRESS_SECONDS:
            last = time.monotonic()
            tell(f"{done:,} of {total:,} records")

    return report


def report(args: argparse.Namespace, result: Json) -> int:
    """Print the result, and give the exit status."""
    verbose = getattr(args, "verbose", False)
    show(args, result, lambda result: _lines(result, lists_all=verbose or result["dry_run"]))
    sys.stdout.flush()
    notices = [] if args.json else result["notices"]
    for notice in notices if verbose else notices[:NOTICES_SHOWN]:
        tell(f"note: {_place(notice)}: {notice['message']}")
    if not verbose and len(notices) > NOTICES_SHOWN:
        tell(f"note: {len(notices) - NOTICES_SHOWN} more notes. --verbose shows them all.")
    for problem in result["problems"]:
        tell(f"{_place(problem)}: {problem['message']}")
    if not result["files"] and not result["problems"]:
        tell("fleetlog: Found nothing to import there. `fleetlog import --help` lists the formats.")
    return 1 if result["problems"] or not result["files"] else 0


def _lines(result: Json, *, lists_all: bool) -> Iterator[str]:
    for change in result["changes"]:
        if lists_all or change["outcome"] == "forgotten":
            what = change["type"] or SINGULAR[change["kind"]]
            outcome = OUTCOMES[change["outcome"]][result["dry_run"]]
            yield f"{outcome:<13}  {what:<11}  {one_line(str(change['title']))}  ({_place(change)})"
    if not (total := sum(result["files"].values())):
        return
    formats = ", ".join(
        f"{files} {name}" if files < total else name for name, files in result["files"].items()
    )
    yield f"Read {count(total, 'file')} ({formats}) for workspace {result['workspace']}."
    for kind, counts in result["counts"].items():
        parts = [
            f"{counts[name]:,} {words[result['dry_run']]}"
            for name, words in OUTCOMES.items()
            if name in counts
        ]
        if parts:
            yield f"  {kind}: {', '.join(parts)}"
    if rules := sum(
        change["type"] == "rule" and change["outcome"] == "created" for change in result["changes"]
    ):
        yield f"  new rules, which go into every context: {rules}"
    if result["masked"]:
        yield f"  credentials blanked out: {result['masked']}"
    if result["problems"]:
        yield f"  problems: {len(result['problems'])}"
    if result["dry_run"]:
        yield "This was a dry run, so nothing was written."


def _place(entry: Json) -> str:
    return f"{entry['file']}:{entry['line']}" if entry["line"] else str(entry["file"])
