"""An event in words for people, from the phrase that its type declares. `log` and the console show it."""

import re
from datetime import datetime

from msgspec.structs import asdict

from eventlog.events.catalog import EVENT_TYPES
from eventlog.events.event import Event, SubjectKind
from mcp_gateway.core.refusals import listed
from mcp_gateway.core.results import Result, snippet
from mcp_gateway.core.times import rfc3339

PHRASES = {tag: kind.phrase for tag, kind in EVENT_TYPES.items() if hasattr(kind, "phrase")}
REMARKS = ("reason", "comment")
TEXTS = ("title", "content", "summary", "message", "text")
SHORT_VALUES = ("status", "type", "priority", "assignee", "superseded_by", "nodes")

# The subject with the noun before it, if any: "the task {subject}", "a handoff note {subject}".
_NAMED_SUBJECT = re.compile(r"(?:\b(?:the|a) (?:(\{\w+\})|\w+)(?: note)? )?\{subject\}")


class Wording(Result, frozen=True):
    """What the event's agent did is `before`, `subject` and `after`, joined."""

    before: str
    subject: str
    after: str
    deed_to_it: str  # The sentence with "it" for the subject, for a reader who knows the subject.
    subject_kind: SubjectKind | None = None
    set_to: tuple[str, ...] = ()  # The changes that are short enough to show, such as "status: stale".
    rewritten: tuple[str, ...] = ()  # The names of the other fields that changed.
    remark: str = ""  # The event's reason or comment.
    excerpt: str = ""  # The start of the text that the event stored.


def wording(event: Event, ending: str = "") -> Wording:
    phrase, fields = event.special_phrase or PHRASES[event.tag], asdict(event)
    before, has_subject, after = phrase.partition("{subject}")
    to_it = _NAMED_SUBJECT.sub(lambda named: f"it as a {named[1]}" if named[1] else "it", phrase)
    spoken = {name: _spoken(value) for name, value in fields.items() if f"{{{name}}}" in phrase}
    values = {name: _new_value(name, value) for name, value in event.changes.items()}
    said = asdict(fields["proposal"]) if fields.get("proposal") else fields
    text = next((fields[name] for name in TEXTS if fields.get(name)), "")
    return Wording(
        before.format_map(spoken),
        (has_subject and event.subject_name) or "",
        after.format_map(spoken) + ending,
        to_it.format_map(spoken) + ending,
        event.subject_kind,
        set_to=tuple(filter(None, values.values())),
        rewritten=tuple(name for name, value in values.items() if not value),
        remark=next((said[name] for name in REMARKS if said.get(name)), ""),
        excerpt=snippet(text),
    )


def _spoken(value: object) -> object:
    if isinstance(value, datetime):
        return rfc3339(value)
    return listed(value, most=3) if isinstance(value, tuple) else value


def _new_value(name: str, value: object) -> str | None:
    if isinstance(value, bool):
        return f"{name} {'on' if value else 'off'}"
    if name in SHORT_VALUES:
        return f"{name.replace('_', ' ')}: {'none' if value is None else value}"
    return None
