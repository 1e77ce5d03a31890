"""Markdown notes: instruction files, Cursor rules, Claude Code's memory, Basic Memory, dated logs."""

import re
from collections.abc import Iterator
from pathlib import PurePosixPath
from urllib.parse import unquote

from fleetlog.coding_clients.protocol import blank_protocol
from fleetlog.connection import Json
from fleetlog.formats.markdown import (
    SECTION_CHARACTERS,
    TEXT_BYTES_MAX,
    MarkdownFile,
    Section,
    plain_text,
    slug,
    split_front_matter,
    split_sections,
    trimmed,
)
from fleetlog.transfer.importers import dated_lines
from fleetlog.transfer.importers.dates import Dates
from fleetlog.transfer.importers.harvest import (
    MEMORY_TYPES,
    SUMMARY_CHARACTERS,
    InputFile,
    object_of,
    shortened,
    tags_of,
    without_blanks,
)
from fleetlog.transfer.importers.markup import RULE_MARK, inline_tags, is_only_markup, prose_lines, wiki_links

INSTRUCTION_FILE = re.compile(
    r"(claude|agents|gemini|copilot-instructions)(\..*)?\.md|.*\.mdc|\.\w+rules", re.IGNORECASE
)
INDEX_LINE = re.compile(r"\s*[-*] +\[[^\]]*\]\(<?([^)>]+\.md)>?\).*")
MARKED_TYPES = {**MEMORY_TYPES, "rule": "rule", "profile": "profile"}
DATE_KEYS = ("occurred_at", "date", "created", "created_at", "modified")
PROFILE_PART = "_profile"
READ_KEYS = ("title", "tags", "author")


def read(file: InputFile, text: str, *, as_profile: bool = False) -> None:
    text = blank_protocol(text)
    document = split_front_matter(text)
    if file.path.name.lower() == "memory.md":
        text = _without_index_lines(file, text)
    fields = _fields(document)
    file.is_format("profile" if as_profile else _format(file, fields))
    sections = split_sections(text)
    note_type = "profile" if as_profile else _marked_type(fields)
    is_entity = "permalink" in fields or _is_claude_memory(fields)
    name = _document_name(file, fields, sections)
    dates = Dates(file.date_order, [*dated_lines.date_texts(document.body), *map(fields.get, DATE_KEYS)])
    note = _shared_fields(file, fields, dates)

    if as_profile:
        sections = _as_one(PROFILE_PART, document, fields, TEXT_BYTES_MAX) or sections
    elif is_entity:
        sections = _as_one("_whole", document, fields, SECTION_CHARACTERS) or sections
    rule_trails = [section.trail for section in sections if _has_rule_mark(section)]
    sections = [_heading_as_rule(section, sections) for section in sections]
    if not as_profile and not is_entity:
        passages = list(dated_lines.separate(file, sections, dates))
    else:
        passages = [dated_lines.DatedText(section) for section in sections]
    passages = [passage for passage in passages if not is_only_markup(passage.section.text)]
    for index, (section, at, is_entry) in enumerate(passages):
        is_rule = any(section.trail[: len(trail)] == trail for trail in rule_trails)
        memory_type = "rule" if is_rule else note_type or _usual_type(file, section, is_entry)
        title = _title(section, name, is_entry)
        if index == 0:
            _register_names(file, fields, name, title)
        file.add(
            "memories", section.line, _memory(file, note, section, at) | {"type": memory_type, "title": title}
        )
        if memory_type != "rule" and _sounds_like_rules(file, section) and "+" not in section.part and not at:
            advice = "Put <!-- rule --> under the heading if it must be in every context."
            file.notice(section.line, f"“{section.trail[-1]}” is not marked as a rule. {advice}")
    if not passages and file.path.name.lower() != "memory.md":
        file.notice(None, "There is no text in this file.")
    file.is_whole()


def _fields(document: MarkdownFile) -> Json:
    """Claude Code puts its keys at the top or under `metadata`."""
    top = {
        name.lower() if name.lower() in (*READ_KEYS, *DATE_KEYS, "type") else name: value
        for name, value in document.fields.items()
    }
    return {name: value for name, value in top.items() if name != "metadata"} | object_of(top, "metadata")


def _is_claude_memory(fields: Json) -> bool:
    return "type" in fields and bool(fields.keys() & {"name", "description"}) and "permalink" not in fields


def _format(file: InputFile, fields: Json) -> str:
    if "permalink" in fields:
        return "Basic Memory"
    if _is_claude_memory(fields):
        return "Claude Code memory"
    return "instructions" if INSTRUCTION_FILE.fullmatch(file.path.name) else "Markdown"


def _marked_type(fields: Json) -> str | None:
    given = str(fields.get("type")).strip().lower()
    if str(fields.get("alwaysApply")).lower() == "true":
        return "rule"
    if given == "user" and "permalink" not in fields:
        return "profile"
    # In Basic Memory a `profile` is a note about somebody, and not the user's preferences.
    return None if given == "profile" and "permalink" in fields else MARKED_TYPES.get(given)


def _usual_type(file: InputFile, section: Section, is_entry: bool) -> str:
    if is_entry:
        words = (word for heading in reversed(section.trail) for word in slug(heading).split("-"))
        types = (MEMORY_TYPES.get(word.removesuffix("s")) for word in words)
        return next(filter(None, types), "fact")
    return "project" if _speaks_to_agents(file) else "reference"


def _speaks_to_agents(file: InputFile) -> bool:
    return file.path.name.lower() == "memory.md" or bool(INSTRUCTION_FILE.fullmatch(file.path.name))


def _sounds_like_rules(file: InputFile, section: Section) -> bool:
    return _speaks_to_agents(file) and bool(section.trail) and "rules" in slug(section.trail[-1]).split("-")


def _has_rule_mark(section: Section) -> bool:
    return "<!--" in section.text and any(RULE_MARK.fullmatch(line) for _, line in prose_lines(section.text))


def _heading_as_rule(section: Section, sections: list[Section]) -> Section:
    """A heading with a mark and nothing else under it is itself the rule."""
    if not (section.trail and RULE_MARK.fullmatch(section.text)):
        return section
    has_subsections = any(other.part.startswith(f"{section.part}/") for other in sections)
    return section if has_subsections else section._replace(text=section.trail[-1])


def _document_name(file: InputFile, fields: Json, sections: list[Section]) -> str:
    """What leads every title: the note's own name, else its one top heading, else the file's."""
    if _is_claude_memory(fields):
        return shortened(": ".join(str(fields[key]) for key in ("name", "description") if fields.get(key)))
    if fields.get("title"):
        return shortened(str(fields["title"]))
    tops = {section.trail[0] for section in sections if section.trail}
    if len(tops) == 1:
        return tops.pop()
    path = PurePosixPath(file.address.ref)
    return path.parent.name if path.stem.lower() in ("readme", "index") and path.parent.name else path.stem


def _title(section: Section, name: str, is_entry: bool) -> str:
    if is_entry:
        summary = shortened(plain_text(section.text.partition("\n")[0]), SUMMARY_CHARACTERS)
        section = section._replace(trail=(*section.trail, summary))
    elif continued := re.search(r"\+(\d+)$", section.part):
        return shortened(section.title(name), 290) + f" ({int(continued[1]) + 1})"
    return section.title(name)


def _as_one(part: str, document: MarkdownFile, fields: Json, bytes_max: int) -> list[Section]:
    """The whole note as one passage, or nothing if it is too long for that."""
    text = trimmed(document.body) or str(fields.get("description") or fields.get("title") or "")
    return (
        [Section(part, (), document.body_line, text)]
        if 0 < len(text.encode(errors="replace")) <= bytes_max
        else []
    )


def _shared_fields(file: InputFile, fields: Json, dates: Dates) -> Json:
    note: Json = {
        "tags": fields.get("tags"),
        "author": shortened(", ".join(tags_of(fields.get("author"))), 64),
        "metadata": without_blanks({name: value for name, value in fields.items() if name not in READ_KEYS}),
    }
    if key := next((key for key in DATE_KEYS if fields.get(key)), None):
        with file.row(1):
            note["at"] = dates.read(fields[key])
    return note


def _memory(file: InputFile, note: Json, section: Section, at: str | None) -> Json:
    at = at or note.get("at")
    # The heading and not the line, so that an edit further up changes nothing here.
    ref = f"{file.address.ref}#{slug(section.trail[-1])}" if section.trail else file.address.ref
    return {
        "origin": file.address.origin,
        "part": section.part,
        "content": _without_rule_marks(section.text),
        "tags": tags_of(note["tags"], inline_tags(section.text)),
        "links": wiki_links(section.text),
        "occurred_at": at,
        "metadata": note["metadata"],
        "sources": [without_blanks({"ref": ref, "author": note["author"], "at": at})],
    }


def _without_rule_marks(text: str) -> str:
    if "<!--" not in text:
        return text
    marks = {index for index, line in prose_lines(text) if RULE_MARK.fullmatch(line)}
    return "\n".join(line for index, line in enumerate(text.split("\n")) if index not in marks).strip("\n")


def _register_names(file: InputFile, fields: Json, name: str, title: str) -> None:
    paths = (str(PurePosixPath(file.address.ref).with_suffix("")), str(fields.get("permalink") or ""))
    names = [name, str(fields.get("name") or ""), *tags_of(fields.get("aliases")), *_tails(paths)]
    for known_as in filter(None, map(slug, names)):
        file.harvest.titles_by_name.setdefault(known_as, title)
    file.harvest.titles_by_name[slug(title)] = title


def _tails(paths: tuple[str, ...]) -> Iterator[str]:
    """A link may give any ending of a path: `notes/budget` or `budget`."""
    for path in paths:
        folders = path.split("/")
        yield from ("/".join(folders[start:]) for start in range(len(folders)))


def _without_index_lines(file: InputFile, text: str) -> str:
    """`MEMORY.md` lists the files beside it, and may hold memories of its own between those lines."""

    def is_index(line: str) -> bool:
        match = INDEX_LINE.fullmatch(line)
        return match is not None and len(match[1]) < 255 and (file.path.parent / unquote(match[1])).is_file()

    lines = text.split("\n")
    if count := sum(map(is_index, lines)):
        file.notice(None, f"Left out {count} of its lines, which only point to other files in its folder.")
    return "\n".join("" if is_index(line) else line for line in lines)
