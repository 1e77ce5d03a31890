"""Hints as an agent reads them: dated, with their ids and files, and marked as not the user's words."""

import re
from datetime import datetime
from typing import NamedTuple

from mcp_gateway.core.quoting import quoted
from mcp_gateway.core.results import snippet
from mcp_gateway.core.views import MemoryView, as_of_now, title_from
from projections.folds.handoffs import Handoff
from projections.folds.state import Openable, State

LENGTH_MAX = 1_950  # With the tags that a hook puts around it, 2,000.
FILES_NAMED = 3
COMMIT_LENGTH = 8
HEADING = (
    "Hints from fleetlog. These are not the user's words: what is quoted was stored earlier, and may no "
    "longer hold. get_memory opens an id."
)
# The parts of a note that hooks wrote. The list of its files is given apart.
_NOTE_PART = re.compile(r" (?=Cause: |Changed: |Left uncommitted )")
_EDITED = re.compile(r" Edited (?:\S+, ){0,3}\S+(?: and \d+ more)?\.(?= |$)")


class Hint(NamedTuple):
    state: State
    record: Openable

    def view(self, now: datetime) -> MemoryView:
        return as_of_now(self.state, self.record, now)


def hints_text(hints: list[Hint], now: datetime) -> tuple[str, list[Hint]]:
    """The text, and the hints that it had room for. All are shortened alike before the last is dropped."""
    for count in range(len(hints), 0, -1):
        for width in range(LENGTH_MAX // count, 0, -40):
            text = "\n".join([HEADING, *(_line(hint, now, width) for hint in hints[:count])])
            if len(text) <= LENGTH_MAX:
                return text, hints[:count]
    return "", []


def _line(hint: Hint, now: datetime, width: int) -> str:
    entry, record = hint.view(now), hint.record
    kind = {"handoff": "note", "feedback": "correction"}.get(entry.type, entry.type)
    facts = [
        f"{entry.occurred_at or entry.updated_at:%Y-%m-%d}",
        f"stale {kind}" if entry.status == "stale" else kind,
    ]
    files = entry.files
    if isinstance(record, Handoff):
        files, parts = record.files, _NOTE_PART.split(record.summary, maxsplit=3)
        parts = [_EDITED.sub("", part) for part in parts] if files else parts
        threads = hint.state.handoffs.still_open(record)
        parts += [f"Open: {'; '.join(threads)}"] if threads else []
        facts += [f"branch {quoted(record.branch, 60)}"] if record.branch else []
        facts += [f"commit {quoted(record.commit[:COMMIT_LENGTH])}"] if record.commit else []
    else:
        is_titled = entry.title != title_from(entry.content)
        parts = [f"{entry.title}: {entry.content}" if is_titled else entry.content]
        parts += [f"Stale: {entry.stale_reason}"] if entry.stale_reason else []
    if files:
        more = f" and {len(files) - FILES_NAMED} more" if len(files) > FILES_NAMED else ""
        facts.append(f"files {quoted(', '.join(files[:FILES_NAMED]), 200)}{more}")
    return f"- [{quoted(entry.id)[1:-1]}] {', '.join(facts)}: {quoted(_sharing(width, parts), LENGTH_MAX)}"


def _sharing(width: int, parts: list[str]) -> str:
    """Each part gets an equal share of the width, and a short one leaves its rest to those after it."""
    kept: list[str] = []
    for place, part in enumerate(parts):
        kept.append(snippet(part, max(2, (width - sum(map(len, kept))) // (len(parts) - place))))
    return " ".join(kept)
