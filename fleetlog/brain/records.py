"""Reads decision records exactly: Nygard's, MADR, Y-statements, logs in one file, and looser forms."""

import re
from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, datetime
from itertools import groupby, pairwise
from pathlib import PurePosixPath
from typing import NamedTuple
from urllib.parse import unquote

from dateutil import parser as dates

from fleetlog.brain.material import Finding, Status, unique
from fleetlog.brain.prose import LINK, pattern, sentences, without_comments
from fleetlog.brain.terms import candidate_terms
from fleetlog.brain.wording import Choice, parse_choice
from fleetlog.formats.markdown import Section, parse_blocks, plain_text, split_front_matter, split_sections
from fleetlog.formats.text import FENCED_CODE, clip
from projections.languages import Wording, composed, date_in_english, in_any_language, meaning_of

STATEMENT_CHARACTERS = 1200
REASON_CHARACTERS = 700


STATUSES: tuple[Status, ...] = ("superseded", "rejected", "proposed", "current")
DECISION_FIELDS = ("decision", "solution")
REASON_FIELDS = ("reason", "context")
STATUS_LINES_MAX = 12

RECORDS = Wording("records.folder", is_label=True)
ABOUT_THE_LOG = Wording("records.about_the_log", is_label=True)
LABELLED = Wording("records.labelled", is_label=True)
REMOVAL = Wording("records.removal")
BECAUSE = Wording("records.because")
WRAPS = Wording("records.wraps", is_label=True)
NO_RECORD = Wording("records.scaffold", is_label=True)
DOUBT = Wording("records.doubt", is_label=True)
TAKEN_BACK = Wording("records.taken_back", is_label=True)
AFTERWARDS = Wording("records.afterwards", is_label=True)
IN_PART = Wording("records.in_part", is_label=True)
SUPERSEDED_BY = Wording("records.superseded_by", is_label=True)
SUPERSEDES = Wording("records.supersedes", is_label=True)
AMENDS = Wording("records.amends", is_label=True)
ABOUT_ITSELF = Wording("records.about_itself", is_label=True)
CHOSEN_OPTION = Wording("records.chosen_option", is_label=True)
Y_STATEMENT = Wording("records.y_statement", is_label=True)
BOX = re.compile(r"\[[ xX]\]")
UNTICKED = re.compile(rf"\[ \](?:(?!{BOX.pattern}).)*")
WRITTEN_DATE = re.compile(
    r"\d{4}([-/.])\d\d?\1\d\d?|\b(?:19|20)\d{6}\b|\d\d?[/.]\d\d?[/.]\d{4}"
    r"|(?:\d\d?(?:st|nd|rd|th)?[ -])?[A-Za-z]{3,9}\.?[ -](?:\d\d?(?:st|nd|rd|th)?, ?)?\d{4}"
)


class WrittenStatus(NamedTuple):
    trail: tuple[str, ...]  # The headings of the part of its file that it is for. Empty for all of it.
    line: int
    words: str
    status: Status | None  # None if it is not understood.


def is_record_path(path: str) -> bool:
    file = PurePosixPath(composed(path).lower())
    in_folder = any(RECORDS.fullmatch(folder) for folder in file.parts[:-1])
    is_named = re.match(r"adr[-_ ]?\d", file.stem) or RECORDS.fullmatch(file.stem)
    return (in_folder or bool(is_named)) and not is_scaffold(path)


def is_scaffold(path: str) -> bool:
    """A template or an index, which stands among the records and is none."""
    return bool(NO_RECORD.search(PurePosixPath(path).stem))


def with_values_below(text: str) -> str:
    """The value in "## Status: accepted" is moved to the body, since an empty section is dropped."""
    return pattern(rf"^(#+ (?:{_names('status', 'date')}))[^\S\n]?:[^\S\n]+").sub(r"\1\n\n", text)


def read_records(path: str, text: str) -> dict[str, Finding]:
    """The file's records, each under the `part` of its first section. Most files hold one, or none."""
    stem = "" if _is_log(path) else PurePosixPath(path).stem
    return {record.sections[0].part: _finding(record, stem) for record in _records(path, text)}


def written_statuses(path: str, text: str, *, is_record: bool = False) -> Iterator[WrittenStatus]:
    """The statuses that the file's records state. With `is_record`, it is one whatever its name and form."""
    if not pattern(_names("status")).search(composed(text)):
        return
    for record in _records(path, with_values_below(text), is_record=is_record):
        if (finding := _finding(record, "")).written_status:
            first = record.sections[0]
            trail, line = (first.trail[: record.depth + 1], first.line) if record.is_entry else ((), 1)
            status = None if finding.is_status_unknown else finding.status
            yield WrittenStatus(trail, line, finding.written_status, status)


def not_understood(written: str, title: str = "") -> str:
    whose = f" of “{clip(title, 80)}”" if title else ""
    return (
        f"The status “{clip(written, 60)}”{whose} is not understood, so the decision is kept as proposed. "
        "Start the status with a word such as accepted, proposed, rejected or superseded."
    )


def _is_log(path: str) -> bool:
    return bool(RECORDS.fullmatch(composed(PurePosixPath(path).stem)))


def _records(path: str, text: str, *, is_record: bool = False) -> list["_Record"]:
    sections = [] if is_scaffold(path) and not is_record else split_sections(text)
    if not sections:
        return []
    sections = [
        each._replace(trail=tuple(map(composed, each.trail)), text=composed(each.text)) for each in sections
    ]
    if _is_log(path):
        return list(_log_entries(sections))
    fields, body, _ = split_front_matter(composed(text))
    front_matter = {str(name).lower(): value for name, value in fields.items()}
    titles = (
        value for name, value in front_matter.items() if meaning_of(name, "imports.properties") == "title"
    )
    title = str(next(titles, "") or _first_heading(body) or _title_in(PurePosixPath(path).stem))
    record = _Record(title, sections, front_matter)
    has_the_form = record.field(_names("status")) and record.field(_names("decision"))
    return [record] if is_record or is_record_path(path) or has_the_form or LABELLED.match(title) else []


def _names(*fields: str) -> str:
    return in_any_language(*(f"records.fields.{field}" for field in fields))


def _is_field_heading(heading: str) -> bool:
    return bool(
        pattern(_names(*DECISION_FIELDS, *REASON_FIELDS, "status", "date", "other")).fullmatch(heading)
    )


def read_status(written: str) -> Status | None:
    """None if it is not understood. A record with no status is in force, as is one only partly superseded."""
    every_line = re.sub(r"~~.*?~~", "", composed(written)).strip().split("\n")
    lines = [line for line in every_line if not IN_PART.search(line)]
    if any(SUPERSEDED_BY.search(line) for line in lines):
        return "superseded"
    words = pattern(
        "|".join(f"(?P<{each}>{in_any_language(f'records.statuses.{each}')})" for each in STATUSES)
    )
    # Some keep the status's history, a line for each change.
    leading = [words.match(re.sub(r"^[\W\d_]+", "", line)) for line in lines]
    word = next(filter(None, reversed(leading)), None) or words.search(lines[0] if lines else "")
    if word:
        status = next(status for status in STATUSES if word[status])
        if status != "current":
            return status
        # "Never adopted" and "Accepted, later reverted" hold the same word as "Accepted".
        before, after = word.string[: word.start()], word.string[word.end() :]
        if DOUBT.search(before) or TAKEN_BACK.match(after):
            return None
        later = AFTERWARDS.search(after)
        undone = later and words.match(later.string[later.end() :].strip())
        return next(status for status in STATUSES if undone[status]) if undone else status
    # What only names other records, or has a later line that accepts it, says nothing against this one.
    first = re.sub(r"^[\W_]+", "", every_line[0])
    is_relation = SUPERSEDES.match(first) or AMENDS.match(first)
    said = {each.lastgroup for each in words.finditer("\n".join(every_line))}
    is_partly_superseded = (
        IN_PART.search(first)
        and said <= {"superseded", "current"}
        and (said or AMENDS.search(first) or SUPERSEDES.search(first))
    )
    return (
        "current"
        if not written.strip() or is_relation or is_partly_superseded or said == {"current"}
        else None
    )


def read_date(written: str) -> datetime | None:
    """The first date in the text. One that could be either of two days, such as 01/02/2024, is none."""
    for match in WRITTEN_DATE.finditer(date_in_english(written)):
        year_first = match[0][:4].isdecimal()
        try:
            readings = {
                dates.parse(match[0], default=datetime(2000, 1, 1, tzinfo=UTC), dayfirst=day_first)
                for day_first in ((False,) if year_first else (False, True))
            }
        except (ValueError, OverflowError):
            continue
        return readings.pop() if len(readings) == 1 else None
    return None


class _Record(NamedTuple):
    title: str
    sections: Sequence[Section]
    front_matter: Mapping[str, object]
    depth: int = 0  # How many headings stand above its title.
    is_entry: bool = False  # Of a log, which holds several.

    def text(self) -> str:
        return without_comments(FENCED_CODE.sub("", "\n\n".join(section.text for section in self.sections)))

    def field(self, name: str) -> str:
        """What the front matter, a heading, a labelled line or a table's row of that name holds."""
        for key, value in self.front_matter.items():
            if value and re.fullmatch(name, key):
                return ", ".join(map(str, value)) if isinstance(value, list) else str(value)
        named = re.compile(rf"(?:[\d.]+ )?\W*(?:{name})(?:\W*|\s?:(.+))", re.IGNORECASE)
        texts = []
        for section in self.sections:
            for index, heading in enumerate(section.trail[self.depth :], self.depth):
                if heading != self.title and (match := named.fullmatch(heading)):
                    below = section.trail[-1] if index + 1 < len(section.trail) else ""
                    texts += [match[1] or "", below and f"{below}:", section.text]
                    break
        if under_heading := without_comments("\n\n".join(filter(None, texts))).strip():
            return under_heading
        label = rf"^[ \t>*_|:+-]{{0,8}}(?:{name})[*_]*[^\S\n]*(?:[:|]|(?<=[*_])$)[*_]*\s*"
        if cell := _table_column(self.text(), name):
            return cell
        line = pattern(rf"{label}(.+(?:\n(?![\s*_|:+-]|[\w \xa0\u202f]+:).+)*)").search(self.text())
        return line[1].strip("| ") if line else ""

    def first_field(self, names: Sequence[str]) -> str:
        return next(filter(None, (self.field(_names(name)) for name in names)), "")


def _first_heading(body: str) -> str:
    headings = (inline for opening, inline in pairwise(parse_blocks(body)) if opening.type == "heading_open")
    heading = next((plain_text(inline.content) for inline in headings), "")
    return "" if _is_field_heading(heading) else heading


def _title_in(stem: str) -> str:
    return re.sub(r"(?i)^(?:adr)?[\d_-]+|[-_]", " ", stem).strip() or stem


def _table_column(text: str, name: str) -> str:
    for header, row in re.findall(r"(?m)^([^|\n]*\|.*)\n[ |:]*-[ |:-]*\n([^|\n]*\|.*)", text):
        labels = header.lower().strip("| ").split("|")
        if len(labels) == 2 and not _is_field_heading(labels[1].strip(" *")):
            continue  # Such a table has a field in each row.
        for label, cell in zip(labels, row.strip("| ").split("|"), strict=False):
            if re.fullmatch(name, label.strip(" *")):
                return str(cell.strip())
    return ""


def _log_entries(sections: Sequence[Section]) -> Iterator[_Record]:
    """In a file such as DECISIONS.md, each heading below the file's own is a record."""
    depth = 1 if len({section.trail[0] for section in sections if section.trail}) == 1 else 0
    for trail, entry in groupby(sections, lambda section: section.trail[depth : depth + 1]):
        if trail and not _is_field_heading(trail[0]) and not ABOUT_THE_LOG.fullmatch(trail[0]):
            yield _Record(trail[0], list(entry), {}, depth, is_entry=True)


def _finding(record: _Record, stem: str) -> Finding:
    title_label = pattern(
        rf"^\[?(?:{in_any_language('records.title_label')})"
        r"(?:[-# ]*(?P<number>\d+)\]?\s*[-–—:.]?|\s*[-–—:])\s*"
        r"|^(?P<date>\d{4}-\d\d-\d\d)\s*[-–—:]?\s*|^(?P<index>\d+)(?:[.):]\s|\s[-–—]|(?<=\d{4})\s)\s*"
    )
    label = title_label.match(record.title)
    title = title_label.sub("", record.title) or record.title
    # A copied record may keep its model's number in the heading, so the file's name is believed first.
    numbered = re.match(r"(?i)(?:adr)?[-_ ]?(\d{1,5})(?!\d|-\d\d-)", stem)
    number = numbered[1] if numbered else (label and (label["number"] or label["index"])) or ""
    written_status = _ticked(
        record.field(_names("status")) or _status_after_a_field(record) or _status_in_title(record.title)
    )
    status_lines = WRAPS.sub(r"\1 ", written_status).split("\n")[:STATUS_LINES_MAX]
    relations = [
        *status_lines,
        *(match[0] for match in ABOUT_ITSELF.finditer(UNTICKED.sub("", record.text()))),
        *(f"{name} {record.field(re.escape(name))}" for name in record.front_matter),
    ]
    whole = [line for line in relations if not IN_PART.search(line)]
    in_part = [line for line in relations if IN_PART.search(line)]
    superseded_by = _references(SUPERSEDED_BY, whole)
    status = "superseded" if superseded_by else read_status("\n".join(status_lines))
    statement, reason, choice = _substance(record, title)
    is_removal = REMOVAL.match(title) and not choice.chosen
    terms = candidate_terms(f"{title}\n{statement}", chosen=choice.chosen, dropped=choice.dropped)
    return Finding(
        clip(title[:1].upper() + title[1:], 200),
        clip(statement, STATEMENT_CHARACTERS),
        clip(reason, REASON_CHARACTERS),
        method="record",
        status=status or "proposed",
        chosen=choice.chosen,
        dropped=choice.dropped,
        topic=choice.topic,
        terms=() if is_removal else terms,
        whole_file=bool(stem),
        date=read_date(f"{record.field(_names('date'))} {stem} {record.title} {written_status}"),
        written_status=clip(" ".join(LINK.sub(r"\1", written_status).replace("*", "").split()), 200),
        is_status_unknown=status is None,
        number=str(int(number)) if number else "",
        supersedes=_references(SUPERSEDES, whole),
        superseded_by=superseded_by,
        amends=_references(AMENDS, relations) + _references(SUPERSEDES, in_part),
    )


def _ticked(status: str) -> str:
    """Of a checklist, only what is ticked. With no tick, an empty box stays, which is not understood."""
    if not BOX.search(status):
        return status
    lines = BOX.sub("", UNTICKED.sub("", status)).split("\n")
    return "\n".join(line.strip(" *+-") for line in lines if re.search(r"\w", line)) or "[ ]"


def _status_after_a_field(record: _Record) -> str:
    """As in "Date: 2024-03-03 | Status: Rejected"."""
    label = rf"[*_]{{0,2}}(?:{_names('status')})[*_]{{0,2}}[^\S\n]?:[*_]{{0,2}}"
    line = pattern(rf"^[^\n:|]{{1,30}}:.*? [|—–·•-] {label}(.+)").search(record.text())
    return line[1].strip() if line else ""


def _status_in_title(title: str) -> str:
    """As in "[Rejected] Use Redis" or "Use Redis (superseded)"."""
    asides = re.findall(r"[\[(]([^\[\]()]+)[\])]", title)
    return next((aside for aside in asides if meaning_of(aside, "records.statuses")), "")


def _substance(record: _Record, title: str) -> tuple[str, str, Choice]:
    """What was decided, why, and between what."""
    is_field = pattern(rf"\W*(?:{_names('status', 'date', 'deciders')})\b")
    said = [line for line in sentences(record.text()) if not is_field.match(line)]
    statement = record.first_field(DECISION_FIELDS) or " ".join(said)
    reason = " ".join(sentences(record.first_field(REASON_FIELDS)))
    choice = parse_choice(clip(title, 200)) or Choice()
    if option := CHOSEN_OPTION.search(statement[:STATEMENT_CHARACTERS]):
        choice = choice._replace(chosen=choice.chosen or LINK.sub(r"\1", option[1]))
        reason = " ".join(f"{option[2] + '.' if option[2] else ''} {reason}".split())
    elif y_statement := Y_STATEMENT.search(statement[:STATEMENT_CHARACTERS]):
        reason = " ".join(y_statement[1].split())
    return statement, reason or next((line for line in said if BECAUSE.search(line)), ""), choice


def _references(relation: Wording, lines: Sequence[str]) -> tuple[str, ...]:
    """The records named after the relation's verb: a file's name without its ending, or a number."""
    reference = pattern(
        r"\[[^\]]*\]\((?P<link>[^)\s]+)\)|\[\[(?P<wiki>[^\]|]+)[^\]]*\]\]|(?P<file>[\w.-]*\d-[a-z][\w.-]+)"
        rf"|\b(?:{in_any_language('records.numbered')})[-#\s]*(?P<number>\d+)"
        rf"|(?:^[\s:#*]*|(?:,|{in_any_language('records.and')}) #?)(?P<bare>\d{{1,4}})\b(?![-/.]\d)"
    )
    next_relation = pattern(rf"(?:{in_any_language('records.next_relation')})(?![^\[(]*[\])])")
    named = []
    for tail in (match[1] for line in lines if (match := relation.search(line))):
        tail = next_relation.split(tail)[0]
        for match in reference.finditer(tail):
            if number := match["number"] or match["bare"]:
                named.append(str(int(number[:9])))
            else:
                file = unquote(match["link"] or match["wiki"] or match["file"]).partition("#")
                name = re.sub(r"\.(?:md|markdown|mdx|rst|adoc|txt|html)\.?$", "", file[0].rpartition("/")[2])
                in_same_file = re.search(r"\d+", file[2])
                named.append(name or (str(int(in_same_file[0][:9])) if in_same_file else ""))
    return unique(named)
