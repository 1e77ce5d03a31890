"""What a proposal would do, in plain words, for those who decide on it."""

import re
from collections.abc import Iterator
from datetime import datetime
from itertools import takewhile

import msgspec

from eventlog.events.memories import MemoryUpdated
from eventlog.format.commits import Stamp
from mcp_gateway.core.records import differences
from mcp_gateway.core.results import snippet
from mcp_gateway.core.times import rfc3339
from mcp_gateway.core.views import title_from
from mcp_gateway.memory.rules.revisions import consequences_of
from projections.folds import memories
from projections.folds.memories import IN_FORCE, Memory
from projections.folds.state import State

QUOTED_LENGTH = 2000
SHORT_TEXT = 200  # Up to this length, the old text and the new are both given whole.
WORDS_BEFORE = 6
PLAIN_FIELDS = ("tags", "files", "code_terms", "expires", "occurred_at", "metadata", "sources")
_WORD = re.compile(r"\s+|\S+")


def effects(state: State, proposal: MemoryUpdated, *, length: int = QUOTED_LENGTH) -> list[str]:
    """One sentence for each. What it does to other memories is first, so that no long text can bury it."""
    before = state.memories[proposal.id]
    after = memories.after(before, proposal, Stamp(state.n, state.at, before.updated_by))
    said = [
        *(_consequence(state, each) for each in consequences_of(state, before, after)),
        *_standing(before, after, length),
        *_fields(before, after, proposal, length),
    ]
    return said + ([f"Why: {snippet(proposal.reason)}"] if proposal.reason else [])


def _consequence(state: State, change: MemoryUpdated) -> str:
    target = state.memories[change.id]
    if change.status == "superseded":
        verb = "Retires"
    else:
        verb = "Brings back" if change.status in IN_FORCE else "No longer supersedes"
    return f"{verb} the {target.type} [{target.id}]: “{snippet(target.content)}”."


def _standing(before: Memory, after: Memory, length: int) -> Iterator[str]:
    named = f"the {before.type} [{before.id}]"
    if after.status in IN_FORCE and before.status not in IN_FORCE:
        verb = "Adds" if before.status == "proposed" else "Brings back"
        yield f"{verb} the {after.type} [{after.id}]: {_quoted(after.content, length)}."
        return
    if after.moved_to and not before.moved_to:
        yield f"Moves {named} out, to {after.moved_to}: “{snippet(before.content)}”."
    elif after.status == "forgotten" != before.status:
        yield f"Deletes {named}: “{snippet(before.content)}”."
    elif after.status not in IN_FORCE and before.status in IN_FORCE:
        yield f"Retires {named}, as {after.status}: “{snippet(before.content)}”."
    elif after.status != before.status:
        yield f"Marks {named} as {after.status}."
    if after.type != before.type:
        is_dropped = before.is_always_given and not after.is_always_given
        yield f"Makes it a {after.type}" + (", which agents are not always given." if is_dropped else ".")
    if after.content != before.content:
        yield _rewording(before.content, after.content, length)


def _fields(before: Memory, after: Memory, proposal: MemoryUpdated, length: int) -> Iterator[str]:
    is_new = before.status == "proposed"
    if (is_new or after.title != before.title) and after.title != title_from(after.content):
        yield f"Titles it “{after.title}”."
    for verb, some, others in (("Adds", after, before), ("Drops", before, after)):
        for link in some.links:
            if link not in others.links:
                yield f"{verb} a `{link.kind}` link to [{link.to}]."
    for name, value in differences(before, proposal.changes).items():
        if name in PLAIN_FIELDS:
            field = f"its `{name}`"
            yield f"Sets {field} to {_cut(_plain(value), length)}." if value else f"Clears {field}."


def _rewording(old: str, new: str, length: int) -> str:
    """Of a long text, only the stretch from the first changed word to the last."""
    if not new.startswith(old) and max(len(old), len(new)) <= SHORT_TEXT:
        return f"Replaces “{old}” with “{new}”."
    old_words, new_words = _WORD.findall(old), _WORD.findall(new)
    start = _alike(old_words, new_words)
    end = _alike(old_words[start:][::-1], new_words[start:][::-1])
    gone, come = ("".join(words[start : len(words) - end]).strip() for words in (old_words, new_words))
    lead = "".join(old_words[max(0, start - 2 * WORDS_BEFORE) : start]).strip()
    where = "at the start" if not start else "at the end" if not end else f"after “{snippet(lead)}”"
    if gone and come:
        return f"Replaces {_quoted(gone, length)} with {_quoted(come, length)} {where}."
    if gone or come:
        return f"{'Removes' if gone else 'Adds'} {_quoted(gone or come, length)} {where}."
    return "Changes only its spacing."


def _alike(some: list[str], others: list[str]) -> int:
    """How many are the same, from the first on."""
    return sum(takewhile(bool, map(str.__eq__, some, others)))


def _plain(value: object) -> str:
    if isinstance(value, datetime):
        return rfc3339(value)
    if isinstance(value, tuple):
        return ", ".join(str(getattr(each, "ref", each)) for each in value)
    return msgspec.json.encode(value).decode()


def _quoted(text: str, length: int) -> str:
    return f"“{_cut(text, length)}”"


def _cut(text: str, length: int) -> str:
    if len(text) <= length:
        return text
    return f"{text[:length]}… ({len(text) - length:,} more characters, which `fleetlog show` has)"
