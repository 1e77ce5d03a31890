"""A log inside a note: each `[2026-03-02] …` line is a memory of its own, with that date."""

import re
import textwrap
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import NamedTuple

from fleetlog.connection import Json
from fleetlog.formats.markdown import Section, trimmed
from fleetlog.transfer.importers.dates import Dates
from fleetlog.transfer.importers.harvest import HeldEntry, InputFile, fingerprint
from fleetlog.transfer.importers.markup import prose_lines
from projections.languages import composed, in_any_language

FILLER = f"(?i:{in_any_language('dates.filler')}){{0,2}}"  # A weekday, or the ending of an ordinal.
MONTH = r"\w{3,9}\.?"
DATE = rf"(?:\d{{1,4}}[/.-]\d\d?[/.-]\d{{1,4}}|\d\d?{FILLER}[ -]{MONTH}[ -]\d{{4}}|{MONTH} \d\d?,? \d{{4}})"
# Not `[1.2.3]`, which is a version, nor `[2026-03-02](…)` and `[2026-03-02]: http…`, which are links.
STAMP = (
    rf"\[(?=[^\]]{{0,60}}(?:\d{{4}}|/)) *({FILLER}{DATE}(?:[T ,]+{FILLER}\d[^\]]{{0,30}})?) *\]"
    r"(?![(\[]|: *https?:)"
)
ENTRY = re.compile(rf"( ?(?:[-*+]|\d+[.)])\s+)?(?:\*\*)?{STAMP}(?:\*\*)?(?:\s*[:–—]| +- )?\s*")
ENTRY_PART = re.compile(r"\d{4}-\d\d-\d\d/([0-9a-f]{16})~\d+")
LIST_ITEM = re.compile(r"([-*+]|\d+[.)]) ")


class DatedText(NamedTuple):
    section: Section
    at: str | None = None
    is_entry: bool = False


def date_texts(text: str) -> list[str]:
    return re.findall(STAMP, _with_plain_stamps(text))


def _with_plain_stamps(text: str, count: int = 0) -> str:
    """Between brackets, accents are joined to their letters and no-break spaces become spaces."""
    return re.sub(r"\[[^\]\n]{0,80}\]", lambda each: re.sub(r"\s", " ", composed(each[0])), text, count=count)


def held_entries(memories: Iterable[Json]) -> dict[str, list[HeldEntry]]:
    """The dated lines among `memories`, by origin and in their order, less those that left their file."""
    entries = defaultdict(list)
    for memory in memories:
        match = ENTRY_PART.fullmatch(memory.get("part", ""))
        if match and memory.get("occurred_at") and not memory.get("pruned"):
            entries[memory["origin"]].append(
                HeldEntry(datetime.fromisoformat(memory["occurred_at"]), match[1])
            )
    return entries


def separate(file: InputFile, sections: list[Section], dates: Dates) -> Iterator[DatedText]:
    """Each section's undated text, then its dated lines."""
    passages = list(_passages(file, sections, dates))
    times = defaultdict(list)
    for section, at, is_entry in passages:
        if is_entry and at:
            times[section.text].append(datetime.fromisoformat(at))
    earliest = {text: min(each) for text, each in times.items()}
    held = {entry: rank for rank, entry in enumerate(dict.fromkeys(file.entries))}
    repeats: Counter[str] = Counter()
    for section, at, is_entry in passages:
        if is_entry and at:
            text = _wording(section.text, at, earliest[section.text], held)
            # Named by its words and not its place, since logs grow at either end.
            repeats[part := f"{at[:10]}/{fingerprint(text)}"] += 1
            yield DatedText(section._replace(part=f"{part}~{repeats[part]}", text=text), at, True)
        else:
            yield DatedText(section, at)


def _wording(text: str, at: str, earliest: datetime, held: dict[HeldEntry, int]) -> str:
    """Words that recur get their date, except the earliest. A held line stays as it came in.

    If it is held both ways, the one that `held` ranks first counts.
    """
    time, dated = datetime.fromisoformat(at), f"{text} ({at.removesuffix('T00:00:00Z')})"
    wordings = (text, dated) if time == earliest else (dated, text)
    return min(wordings, key=lambda wording: held.get(HeldEntry(time, fingerprint(wording)), len(held)))


def _passages(file: InputFile, sections: list[Section], dates: Dates) -> Iterator[DatedText]:
    for section in sections:
        rest, entries = _split(section)
        if rest.strip():
            yield DatedText(section._replace(text=rest), _heading_date(file, section, dates))
        for line, date_text, text in entries:
            with file.row(line):
                at = dates.read(date_text)
                if not text:
                    raise ValueError("This line has a date and no text.")
                yield DatedText(section._replace(line=line, text=text), at, True)


def _heading_date(file: InputFile, section: Section, dates: Dates) -> str | None:
    for heading in reversed(section.trail):
        if match := re.match(STAMP, _with_plain_stamps(heading)) or re.match(r"(\d{4}-\d\d-\d\d)\b", heading):
            with file.row(section.line):
                return dates.read(match[1])
    return None


def _split(section: Section) -> tuple[str, list[tuple[int, str, str]]]:
    """An entry ends at the next entry or list item, or at a paragraph that is not indented."""
    if not date_texts(section.text):
        return section.text, []
    prose = dict(prose_lines(section.text))
    rest: list[str] = []
    entries: list[tuple[int, str, list[str]]] = []
    current, after_blank = rest, False
    for index, line in enumerate(section.text.split("\n")):
        if index in prose and (match := ENTRY.match(_with_plain_stamps(line, count=1))):
            current = []
            entries.append((section.line + index, match[2], current))
            current.append(match.string[match.end() :])
            after_blank = False
            continue
        if index in prose and line[:1].strip() and (after_blank or LIST_ITEM.match(line)):
            current = rest
        current.append(line)
        after_blank = not line.strip()
    return trimmed("\n".join(rest)), [(line, date, _joined(lines)) for line, date, lines in entries]


def _joined(lines: list[str]) -> str:
    return "\n".join([lines[0], textwrap.dedent("\n".join(lines[1:]))]).strip()
