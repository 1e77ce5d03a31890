"""A note's front matter, as editors, note apps and coding clients write it."""

import json
import re
from collections.abc import Iterator
from typing import Any

from fleetlog.connection import Json
from fleetlog.formats.markdown import MarkdownFile, split_front_matter
from fleetlog.transfer.importers import markup
from fleetlog.transfer.importers.dates import Dates
from fleetlog.transfer.importers.harvest import InputFile, link_kind, object_of, tags_of, without_blanks
from fleetlog.transfer.importers.scopes import EVERY_FILE, patterns_in
from projections.languages import Wording, meaning_of

READ_KEYS = ("title", "tags", "author")
DATE_KEYS = ("occurred_at", "date", "created", "created_at", "modified")
HEADERS_MAX = 5
# `{{date}}`, `<% tp.date.now() %>`, `${DATE}`, `%date%`, `YYYY-MM-DD` and their like.
DATE_PLACEHOLDER = re.compile(r"[{$%]|<.*>|yyyy|^\W*$", re.I)
TITLE_PLACEHOLDER = re.compile(r"\{\{[^{}]*\}\}|<%[^%]*%>|\$\{[^{}]*\}")
ALWAYS_MARKS = {
    "alwaysapply": "true",
    "trigger": "always_on",
    "inclusion": "always",
}  # Cursor, Windsurf, Kiro
TASK_KEYS = {"assignee", "assignees", "dependencies", "depends_on", "blocked_by", "due", "priority", "id"}
TASK_STATUS = Wording("imports.task_status", is_label=True)
NO_DATE = Wording("imports.no_date", is_label=True)


def split(text: str) -> MarkdownFile:
    """A sync tool may put a header of its own above the writer's. Both count, and the writer's wins."""
    document = split_front_matter(text)
    for _ in range(HEADERS_MAX if document.body_line > 1 else 0):
        inner = split_front_matter(document.body)
        # "Note: see below" between two rules is prose.
        if not any(key[:1].islower() or _meant(key) in (*READ_KEYS, "type") for key in inner.fields):
            break
        body_line = document.body_line + inner.body_line - 1
        document = MarkdownFile(document.fields | inner.fields, inner.body, body_line)
    return document


def fields_of(document: MarkdownFile) -> Json:
    """Claude Code puts its keys at the top or under `metadata`."""
    given = {name.lower() for name in document.fields}

    def key(name: str) -> str:
        meant = name.lower() if _meant(name) in given else _meant(name)  # With `title` there, `titre` stays.
        return meant if meant in (*READ_KEYS, *DATE_KEYS, "type") else name

    top = {key(name): value for name, value in document.fields.items()}
    return {name: value for name, value in top.items() if name != "metadata"} | object_of(top, "metadata")


def title(fields: Json) -> str:
    text = _as_text(fields.get("title") or "")
    return "" if TITLE_PLACEHOLDER.fullmatch(text) else text


def date(file: InputFile, fields: Json, dates: Dates) -> str | None:
    for key in filter(fields.get, DATE_KEYS):
        text = _as_text(fields[key])
        if DATE_PLACEHOLDER.search(text[:100]) or NO_DATE.fullmatch(re.sub(r"^\W+|\W+$", "", text[:100])):
            file.notice(1, f"`{key}` is a template's placeholder, and is not taken as the note's date.")
            continue
        with file.row(1):
            return dates.read(text.strip("[]"))  # A date may be a link to that day's note.
        break
    return None


def status(fields: Json) -> str:
    return _as_text(_by_meaning(fields).get("status") or "")


def aliases(fields: Json) -> tuple[str, ...]:
    named = _by_meaning(fields)
    given = named.get("aliases") or named.get("alias")
    return tuple(map(str, given) if isinstance(given, list) else tags_of(given))


def applies_always(fields: Json) -> bool:
    named = _by_meaning(fields)
    is_marked = any(str(named.get(key)).lower() == value for key, value in ALWAYS_MARKS.items())
    return is_marked or any(pattern in EVERY_FILE for pattern in patterns_in(named.get("applyto")))


def describe_a_task(fields: Json) -> bool:
    named = _by_meaning(fields)
    has_status = bool(TASK_STATUS.fullmatch(str(named.get("status")).lower()))
    signs = (
        len(TASK_KEYS & named.keys())
        + has_status
        + (meaning_of(str(named.get("type")), "imports.marks") == "task")
    )
    return "status" in named and signs >= 2


def links(fields: Json) -> Iterator[Json]:
    """A property's name gives the kind, as in `depends_on: "[[Budget]]"`."""
    for name, value in fields.items():
        yield from markup.mentions(_as_text(value), link_kind(name))


def as_text(fields: Json) -> str:
    return "\n".join(f"{name}: {_as_text(value)}" for name, value in without_blanks(fields).items())


def _by_meaning(fields: Json) -> Json:
    return {_meant(name): value for name, value in fields.items()}


def _meant(name: str) -> str:
    """The property's name in English and lower case."""
    return meaning_of(name, "imports.properties") or name.lower()


def _as_text(value: Any) -> str:
    match value:
        case str():
            return value
        case [list() as words] if not any(isinstance(word, list | dict) for word in words):
            return f"[[{', '.join(map(_as_text, words))}]]"  # YAML reads a link without quotes as two lists.
        case list():
            return ", ".join(_as_text(item) for item in value if item is not None)
        case dict():
            return "{" + ", ".join(f"{name}: {_as_text(item)}" for name, item in value.items()) + "}"
    return json.dumps(value)
