"""A log inside a note: each `[2026-03-02] …` line is a memory of its own, with that date."""

import re
import textwrap
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from fleetlog.formats.markdown import Section, trimmed
from fleetlog.transfer.importers.dates import Dates
from fleetlog.transfer.importers.harvest import InputFile, fingerprint
from fleetlog.transfer.importers.markup import prose_lines

DATE = r"(?:\d{1,4}[/.-]\d\d?[/.-]\d{1,4}|\d\d?[ -]\w{3,9}\.?[ -]\d{4}|\w{3,9}\.? \d\d?,? \d{4})"
# Not `[1.2.3]`, which is a version, nor `[2026-03-02](…)` and `[2026-03-02]: http…`, which are links.
STAMP = rf"\[(?=[^\]]{{0,60}}(?:\d{{4}}|/)) *({DATE}(?:[T ,]+\d[^\]]{{0,30}})?) *\](?![(\[]|: *https?:)"
ENTRY = re.compile(rf"( ?(?:[-*+]|\d+[.)])\s+)?(?:\*\*)?{STAMP}(?:\*\*)?(?: *[:–—]| +- )? *")
LIST_ITEM = re.compile(r"([-*+]|\d+[.)]) ")


class DatedText(NamedTuple):
    section: Section
    at: str | None = None
    is_entry: bool = False


def date_texts(text: str) -> list[str]:
    return re.findall(STAMP, text)


def separate(file: InputFile, sections: list[Section], dates: Dates) -> Iterator[DatedText]:
    """Each section's undated text, then its dated lines."""
    first_dates: dict[str, str] = {}
    repeats: Counter[str] = Counter()
    for section in sections:
        rest, entries = _split(section)
        if rest.strip():
            yield DatedText(section._replace(text=rest), _heading_date(file, section, dates))
        for line, date_text, text in entries:
            with file.row(line):
                at = dates.read(date_text) or ""
                if not text:
                    raise ValueError("This line has a date and no text.")
                # The same words on another day are another event, and would otherwise be a twin.
                if first_dates.setdefault(text, at) != at:
                    text += f" ({at.removesuffix('T00:00:00Z')})"
                # Named by its words and not its place, since logs grow at either end.
                repeats[part := f"{at[:10]}/{fingerprint(text)}"] += 1
                yield DatedText(Section(f"{part}~{repeats[part]}", section.trail, line, text), at, True)


def _heading_date(file: InputFile, section: Section, dates: Dates) -> str | None:
    for heading in reversed(section.trail):
        if match := re.match(STAMP, heading) or re.match(r"(\d{4}-\d\d-\d\d)\b", heading):
            with file.row(section.line):
                return dates.read(match[1])
    return None


def _split(section: Section) -> tuple[str, list[tuple[int, str, str]]]:
    """An entry ends at the next entry or list item, or at a paragraph that is not indented."""
    if not re.search(STAMP, section.text):
        return section.text, []
    prose = dict(prose_lines(section.text))
    rest: list[str] = []
    entries: list[tuple[int, str, list[str]]] = []
    current, after_blank = rest, False
    for index, line in enumerate(section.text.split("\n")):
        if index in prose and (match := ENTRY.match(line)):
            current = []
            entries.append((section.line + index, match[2], current))
            current.append(line[match.end() :])
            after_blank = False
            continue
        if index in prose and line[:1].strip() and (after_blank or LIST_ITEM.match(line)):
            current = rest
        current.append(line)
        after_blank = not line.strip()
    return trimmed("\n".join(rest)), [(line, date, _joined(lines)) for line, date, lines in entries]


def _joined(lines: list[str]) -> str:
    return "\n".join([lines[0], textwrap.dedent("\n".join(lines[1:]))]).strip()
