"""Markdown notes: instruction files, Cursor rules, Claude Code's memory, Basic Memory, dated logs."""

import re
from pathlib import Path, PurePosixPath
from urllib.parse import unquote

from fleetlog.brain.records import WrittenStatus, not_understood, read_status, written_statuses
from fleetlog.coding_clients.protocol import blank_protocol
from fleetlog.connection import Json
from fleetlog.formats.markdown import (
    INLINE_CHARACTERS_MAX,
    SECTION_CHARACTERS,
    TEXT_BYTES_MAX,
    MarkdownFile,
    Section,
    plain_text,
    slug,
    split_body,
    trimmed,
)
from fleetlog.transfer.importers import dated_lines, includes, markup, properties, scopes
from fleetlog.transfer.importers.dated_lines import DatedText
from fleetlog.transfer.importers.dates import Dates
from fleetlog.transfer.importers.harvest import (
    SUMMARY_CHARACTERS,
    InputFile,
    Place,
    Remark,
    Target,
    shortened,
    tags_of,
    type_named,
    without_blanks,
)
from fleetlog.transfer.importers.linking import own_names
from fleetlog.transfer.importers.markup import RULE_MARK, prose_lines
from fleetlog.transfer.importers.properties import DATE_KEYS, READ_KEYS
from projections.languages import Wording, composed, meaning_of

# Names that tell which client reads the file, and nothing of what it is about.
CLIENT_FILE = re.compile(r"(claude|agents|gemini|copilot-instructions)(\..*)?\.md|\.\w+rules", re.IGNORECASE)
TOPIC_FILE = re.compile(r".*\.(mdc|instructions\.md)", re.IGNORECASE)
INDEX_LINE = re.compile(r"\s*[-*] +\[[^\]]*\]\(<?([^)>]+\.md)>?\).*")
RULES = Wording("imports.rules", is_label=True)
PROFILE_PART = "_profile"
HEADINGS_SHOWN = 5


def read(file: InputFile, text: str, *, as_profile: bool = False) -> None:
    text = blank_protocol(text)
    document = properties.split(text)
    is_index = file.path.name.lower() == "memory.md"
    fields = properties.fields_of(document)
    file.is_format("profile" if as_profile else _format(file, fields))
    body = _without_index_lines(file, document.body) if is_index else document.body
    sections = split_body(document._replace(body=body))
    note_type = "profile" if as_profile else _marked_type(fields)
    is_entity = "permalink" in fields or _is_claude_memory(fields)
    name = _document_name(file, fields, [section for section in sections if section.text])
    dates = Dates(file.date_order, [*dated_lines.date_texts(document.body), *map(fields.get, DATE_KEYS)])
    note = _shared_fields(file, fields, dates)
    if not as_profile:
        file.harvest.includes[file.path] = [path for each in sections for path in includes.paths_in(each)]
    if properties.describe_a_task(fields):
        file.harvest.task_like_notes.append(file.path)

    if as_profile:
        sections = _as_one(PROFILE_PART, document, fields, TEXT_BYTES_MAX) or sections
    elif is_entity:
        sections = _as_one("_whole", document, fields, SECTION_CHARACTERS) or sections
    rule_trails = {section.trail for section in sections if _has_rule_mark(section)}
    parents = {section.trail[:depth] for section in sections for depth in range(len(section.trail))}
    sections = [section if section.trail in parents else _heading_as_rule(section) for section in sections]
    empty = [section for section in sections if _says_nothing(file, section.text)]
    sections = [section for section in sections if not _says_nothing(file, section.text)]
    if not as_profile and not is_entity:
        passages = list(dated_lines.separate(file, sections, dates))
    else:
        passages = [DatedText(section) for section in sections]
    passages = [passage for passage in passages if not markup.is_only_markup(passage.section.text)]
    if not sections and not speaks_to_agents(file.path) and (listed := properties.as_text(fields)):
        passages = [DatedText(Section("_top", (), 1, listed))]

    statuses = [] if as_profile else _statuses(file, text, fields, note_type)
    target = Target(file.address.origin, "", name, (name, *own_names(fields)), properties.aliases(fields))
    for index, (section, at, is_entry) in enumerate(passages):
        is_rule = any(section.trail[:depth] in rule_trails for depth in range(len(section.trail) + 1))
        memory_type = "rule" if is_rule else note_type or _usual_type(file, section, is_entry)
        memory: Json = _memory(file, note, section, at) | {
            "type": memory_type,
            "title": _title(section, name, is_entry),
            "status": _status(section, statuses),
        }
        mentions = markup.mentions(section.text)
        if index == 0:  # The first passage stands for the note: it has the note's links, and links reach it.
            mentions = [*properties.links(fields), *mentions]
            mentions += [link for each in empty for link in markup.mentions(each.text)]
            file.harvest.targets.append(target._replace(part=section.part, title=memory["title"]))
        memory |= {"mentions": mentions, "heading": _heading(file, name, memory["title"])}
        file.add("memories", section.line, memory)
        if memory_type != "rule" and _sounds_like_rules(file, section) and "+" not in section.part and not at:
            advice = "Put <!-- rule --> under the heading if it must be in every context."
            file.notice(section.line, f"“{section.trail[-1]}” is not marked as a rule. {advice}")
    if not is_index:
        _report_empty(file, [each for each in empty if not RULE_MARK.fullmatch(each.text)], bool(passages))
    file.is_whole()
    if not passages and file.address.origin in file.harvest.whole_origins:
        file.harvest.targets.append(target._replace(is_empty=True))


def speaks_to_agents(path: Path) -> bool:
    return path.name.lower() == "memory.md" or _is_instructions(path)


def _is_instructions(path: Path) -> bool:
    return bool(CLIENT_FILE.fullmatch(path.name) or TOPIC_FILE.fullmatch(path.name))


def _says_nothing(file: InputFile, text: str) -> bool:
    return markup.is_only_markup(text) or includes.is_only_paths(text, file.path)


def _report_empty(file: InputFile, sections: list[Section], has_passages: bool) -> None:
    if sections:
        headings = [f"“{section.trail[-1]}”" if section.trail else "the file's start" for section in sections]
        more = f" and {len(headings) - HEADINGS_SHOWN} more" if len(headings) > HEADINGS_SHOWN else ""
        listed = ", ".join(headings[:HEADINGS_SHOWN]) + more
        file.notice(sections[0].line, f"Passed over {listed}: no text, besides any embed, comment or @path.")
    elif not has_passages:
        file.notice(None, "There is no text in this file.")


def _is_claude_memory(fields: Json) -> bool:
    return "type" in fields and bool(fields.keys() & {"name", "description"}) and "permalink" not in fields


def _format(file: InputFile, fields: Json) -> str:
    if "permalink" in fields:
        return "Basic Memory"
    if _is_claude_memory(fields):
        return "Claude Code memory"
    return "instructions" if _is_instructions(file.path) else "Markdown"


def _marked_type(fields: Json) -> str | None:
    given = str(fields.get("type")).strip().lower()
    if properties.applies_always(fields):
        return "rule"
    if given == "user" and "permalink" not in fields:
        return "profile"
    # In Basic Memory a `profile` is a note about somebody, and not the user's preferences.
    mark = meaning_of(given, "imports.marks")
    if mark == "rule" or (mark == "profile" and "permalink" not in fields):
        return mark
    return type_named(given)


def _statuses(file: InputFile, text: str, fields: Json, note_type: str | None) -> list[WrittenStatus]:
    """Those of a decision, or of a decision record. Any other note's `status` is about the note itself."""
    if speaks_to_agents(file.path) or note_type not in (None, "decision", "reference"):
        found = []
    else:
        path = "/".join(file.path.parts[-2:])
        found = list(written_statuses(path, text, is_record=note_type == "decision"))
    if not found and (written := properties.status(fields)):
        if note_type == "decision":
            found = [WrittenStatus((), 1, written, read_status(written))]
        else:
            file.harvest.statuses[file.path] = written
    for each in found:
        if each.status is None:
            file.harvest.warnings.append(Remark(Place(file.path, each.line), not_understood(each.words)))
    return found


def _status(section: Section, statuses: list[WrittenStatus]) -> str | None:
    """None for one in force: to say so would make every earlier import's memory look edited."""
    own = (each for each in statuses if tuple(map(composed, section.trail[: len(each.trail)])) == each.trail)
    status = next((each.status or "proposed" for each in own), "current")
    return None if status == "current" else status


def _usual_type(file: InputFile, section: Section, is_entry: bool) -> str:
    if is_entry:
        words = (word for heading in reversed(section.trail) for word in slug(heading).split("-"))
        types = (type_named(word.removesuffix("s")) for word in words)
        return next(filter(None, types), "fact")
    return "project" if speaks_to_agents(file.path) else "reference"


def _sounds_like_rules(file: InputFile, section: Section) -> bool:
    return speaks_to_agents(file.path) and bool(section.trail) and bool(RULES.search(slug(section.trail[-1])))


def _has_rule_mark(section: Section) -> bool:
    return "<!--" in section.text and any(RULE_MARK.fullmatch(line) for _, line in prose_lines(section.text))


def _heading_as_rule(section: Section) -> Section:
    """A heading with a mark and nothing else under it is itself the rule."""
    is_bare = section.trail and RULE_MARK.fullmatch(section.text)
    return section._replace(text=section.trail[-1]) if is_bare else section


def _document_name(file: InputFile, fields: Json, sections: list[Section]) -> str:
    """What leads every title: the note's own name, else its one top heading, else the file's."""
    if _is_claude_memory(fields):
        return shortened(": ".join(str(fields[key]) for key in ("name", "description") if fields.get(key)))
    if title := properties.title(fields):
        return shortened(title)
    tops = {section.trail[0] for section in sections if section.trail}
    if len(tops) == 1:
        return tops.pop()
    path = PurePosixPath(file.address.ref)
    if path.stem.lower() in ("readme", "index") and path.parent.name:
        return path.parent.name
    return path.stem.removesuffix(".instructions")


def _heading(file: InputFile, name: str, title: str) -> str | None:
    """`CLAUDE.md` and `AGENTS.md` often hold the same passages, and their names do not tell those apart."""
    if not CLIENT_FILE.fullmatch(file.path.name) or name != PurePosixPath(file.address.ref).stem:
        return None
    return title.removeprefix(name).removeprefix(" › ")


def _summary(text: str) -> str:
    first_line = text.partition("\n")[0][:INLINE_CHARACTERS_MAX]
    return shortened(plain_text(first_line), SUMMARY_CHARACTERS)


def _title(section: Section, name: str, is_entry: bool) -> str:
    if is_entry:
        section = section._replace(trail=(*section.trail, _summary(section.text)))
    elif not section.trail and name.startswith(".") and CLIENT_FILE.fullmatch(name):
        lines = (_summary(line.lstrip(" -*+>")) for _, line in prose_lines(section.text))
        return next(filter(None, lines), name)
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
        "files": scopes.files_of(file, fields, is_rule=properties.applies_always(fields)),
        "author": shortened(", ".join(tags_of(fields.get("author"))), 64),
        "metadata": without_blanks({name: value for name, value in fields.items() if name not in READ_KEYS}),
    }
    return note | {"at": properties.date(file, fields, dates)}


def _memory(file: InputFile, note: Json, section: Section, at: str | None) -> Json:
    at = at or note.get("at")
    # The heading and not the line, so that an edit further up changes nothing here.
    ref = f"{file.address.ref}#{slug(section.trail[-1])}" if section.trail else file.address.ref
    return {
        "origin": file.address.origin,
        "part": section.part,
        "content": _without_rule_marks(section.text),
        "tags": tags_of(note["tags"], markup.inline_tags(section.text)),
        "files": note["files"],
        "links": markup.wiki_links(section.text),
        "occurred_at": at,
        "metadata": note["metadata"],
        "sources": [without_blanks({"ref": ref, "author": note["author"], "at": at})],
    }


def _without_rule_marks(text: str) -> str:
    if "<!--" not in text:
        return text
    marks = {index for index, line in prose_lines(text) if RULE_MARK.fullmatch(line)}
    return "\n".join(line for index, line in enumerate(text.split("\n")) if index not in marks).strip("\n")


def _without_index_lines(file: InputFile, text: str) -> str:
    """`MEMORY.md` lists the files beside it, and may hold memories of its own between those lines."""

    def is_index(line: str) -> bool:
        match = INDEX_LINE.fullmatch(line)
        return match is not None and len(match[1]) < 255 and (file.path.parent / unquote(match[1])).is_file()

    lines = text.split("\n")
    if count := sum(map(is_index, lines)):
        file.notice(None, f"Left out {count} of its lines, which only point to other files in its folder.")
    return "\n".join("" if is_index(line) else line for line in lines)
