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

STATEMENT_CHARACTERS = 1200
REASON_CHARACTERS = 700


RECORDS = r"adrs?|(?:(?:architectur(?:e|al)|design)[-_ ])?decisions?(?:[-_ ](?:records?|log))?"
RECORD_FILE = pattern(rf"^adr[-_ ]?\d|^(?:{RECORDS})$")
NO_RECORD = pattern(
    r"^(?:[\dxn]+[-_])?(?:m?adr[-_\d]*)?template$|^(?:m?adr[-_\d]*)?template[-_]|^empty"
    r"|^(?:readme|index|toc|_?sidebar|process)$"
)
TITLE_LABEL = pattern(
    r"^\[?(?:adr|(?:architectur\w+ )?decision(?: record)?)"
    r"(?:[-# ]*(?P<number>\d+)\]?\s*[-–—:.]?|\s*[-–—:])\s*"
    r"|^(?P<date>\d{4}-\d\d-\d\d)\s*[-–—:]?\s*|^(?P<index>\d+)(?:[.):]\s|\s[-–—]|(?<=\d{4})\s)\s*"
)
MORE = r"[\w ,'/&()-]{0,60}"
DECISION_HEADINGS = (
    r"(?:the )?decisions?(?: outcome| made)?|outcome|resolution",
    r"(?:\w+ )?solution|propos\w+",
)
REASON_HEADINGS = (
    rf"rationale|reason\w*|why\b{MORE}|justification",
    rf"(?:the )?(?:context|problem){MORE}|background|motivation|introduction",
)
FIELD_HEADING = pattern(
    rf"{'|'.join(DECISION_HEADINGS + REASON_HEADINGS)}|status|date|consequences|.*options.*|alternatives.*"
)
STATUS_WORDS: Mapping[Status, str] = {
    "superseded": r"super[sc]e+ded|replaced|deprecated|obsolete\w*|retired",
    "rejected": r"rejected|declined|withdrawn|abandoned|reverted|cancell?ed|not (?:accepted|approved)",
    "proposed": r"propos(?:ed|al)|pending|draft|on hold|(?:in|under) (?:review|discussion)|wip|open|deferred"
    r"|provisional|postponed|not yet \w+",
    "current": r"accepted|approved|adopted|active|agreed|decided|implemented|final|done|amended",
}
STATUS_WORD = pattern("|".join(rf"\b(?P<{status}>{words})\b" for status, words in STATUS_WORDS.items()))
IN_PART = pattern(r"\b(?:part(?:ly|ially)|in part|parts? of)\b")
SUPERSEDED_BY = pattern(
    r"\b(?:super[sc]e+ded|replaced|obsoleted|deprecated)(?: (?:on|in) [\w ,/-]{1,30}?)?"
    r"[-_ ](?:by|in favou?r of)\b(.*)"
)
SUPERSEDES = pattern(r"\b(?:super[sc]e+des|replaces|obsoletes|deprecates)\b(.*)")
AMENDS = pattern(r"\b(?:amends|extends|clarifies|refines)\b(.*)")
# Elsewhere than in the status, a line must be about the record itself, not about something in it.
ABOUT_ITSELF = pattern(
    r"^(?:[^\w\n]|_){0,8}(?:note\W+)?(?:this(?: adr| decision| record| document)?"
    r"(?: is| was| has been| in part| partly)* )?"
    r"(?:super[sc]e+de[sd]|replace[sd]|obsolete[sd]|deprecate[sd]|amends)\b.*"
)
REFERENCE = pattern(
    r"\[[^\]]*\]\((?P<link>[^)\s]+)\)|\[\[(?P<wiki>[^\]|]+)[^\]]*\]\]|(?P<file>[\w.-]*\d-[a-z][\w.-]+)"
    r"|\b(?:adr|decision|record)[-# ]*(?P<number>\d+)"
    r"|(?:^[\s:#*]*|(?:, |and )#?)(?P<bare>\d{1,4})\b(?![-/.]\d)"
)
CHOSEN_OPTION = re.compile(
    r"(?is)chosen option:?\W*?[\s\"“*]+(.+?)[\"”*]*(?:,?\s+because\s+(.+?))?\.?(?:\n\n|\Z)"
)
Y_STATEMENT = re.compile(r"(?is)\bwe decided (?:for|on|to)\b.+?\b(to achieve\b.+?)(?:\n\n|\Z)")
WRITTEN_DATE = re.compile(
    r"\d{4}([-/.])\d\d?\1\d\d?|\b(?:19|20)\d{6}\b|\d\d?[/.]\d\d?[/.]\d{4}"
    r"|(?:\d\d?(?:st|nd|rd|th)?[ -])?[A-Za-z]{3,9}\.?[ -](?:\d\d?(?:st|nd|rd|th)?, ?)?\d{4}"
)


def is_record_path(path: str) -> bool:
    file = PurePosixPath(path.lower())
    in_folder = any(re.fullmatch(RECORDS, folder) for folder in file.parts[:-1])
    return (in_folder or bool(RECORD_FILE.search(file.stem))) and not is_scaffold(path)


def is_scaffold(path: str) -> bool:
    """A template or an index, which stands among the records and is none."""
    return bool(NO_RECORD.search(PurePosixPath(path).stem))


def read_records(path: str, text: str) -> dict[str, Finding]:
    """The file's records, each under the `part` of its first section. Most files hold one, or none."""
    if is_scaffold(path):
        return {}
    stem = PurePosixPath(path).stem
    sections = split_sections(text)
    if not sections:
        return {}
    if re.fullmatch(RECORDS, stem.lower()):
        return {entry.sections[0].part: _finding(entry, "") for entry in _log_entries(sections)}
    fields, body, _ = split_front_matter(text)
    front_matter = {str(name).lower(): value for name, value in fields.items()}
    title = str(front_matter.get("title") or _first_heading(body) or _title_in(stem))
    record = _Record(title, sections, front_matter)
    has_the_form = record.field("status") and record.field(DECISION_HEADINGS[0])
    is_labelled = re.match(r"(?i)\[?adr[-# ]*\d|(?:architectur\w+ )?decision record\s*[-–—:\d]", title)
    is_record = is_record_path(path) or has_the_form or is_labelled
    return {sections[0].part: _finding(record, stem)} if is_record else {}


def read_status(written: str) -> Status:
    """A record that is only partly superseded is still in force. So is one with no status."""
    lines = [line for line in re.sub(r"~~.*?~~", "", written).split("\n") if not IN_PART.search(line)]
    if any(SUPERSEDED_BY.search(line) for line in lines):
        return "superseded"
    # Some keep the status's history, a line for each change.
    leading = [STATUS_WORD.match(re.sub(r"^[\W\d_]+", "", line)) for line in lines]
    word = next(filter(None, reversed(leading)), None) or STATUS_WORD.search(lines[0] if lines else "")
    return next((status for status in STATUS_WORDS if word and word[status]), "current")


def read_date(written: str) -> datetime | None:
    """The first date in the text. One that could be either of two days, such as 01/02/2024, is none."""
    for match in WRITTEN_DATE.finditer(written):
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

    def text(self) -> str:
        return without_comments(FENCED_CODE.sub("", "\n\n".join(section.text for section in self.sections)))

    def field(self, name: str) -> str:
        """What the front matter, a heading, a labelled line or a table's row of that name holds."""
        for key, value in self.front_matter.items():
            if value and re.fullmatch(name, key):
                return ", ".join(map(str, value)) if isinstance(value, list) else str(value)
        named = re.compile(rf"(?:[\d.]+ )?\W*(?:{name})(?:\W*|:(.+))", re.IGNORECASE)
        texts = []
        for section in self.sections:
            for index, heading in enumerate(section.trail[self.depth :], self.depth):
                if heading != self.title and (match := named.fullmatch(heading)):
                    below = section.trail[-1] if index + 1 < len(section.trail) else ""
                    texts += [match[1] or "", below and f"{below}:", section.text]
                    break
        if under_heading := without_comments("\n\n".join(filter(None, texts))).strip():
            return under_heading
        label = rf"^[ \t>*_|:+-]{{0,8}}(?:{name})[*_]*[ \t]*(?:[:|]|(?<=[*_])$)[*_]*\s*"
        if cell := _table_column(self.text(), name):
            return cell
        line = pattern(rf"{label}(.+(?:\n(?![\s*_|:+-]|[\w ]+:).+)*)").search(self.text())
        return line[1].strip("| ") if line else ""

    def first_field(self, names: Sequence[str]) -> str:
        return next(filter(None, map(self.field, names)), "")


def _first_heading(body: str) -> str:
    headings = (inline for opening, inline in pairwise(parse_blocks(body)) if opening.type == "heading_open")
    heading = next((plain_text(inline.content) for inline in headings), "")
    return "" if FIELD_HEADING.fullmatch(heading) else heading


def _title_in(stem: str) -> str:
    return re.sub(r"(?i)^(?:adr)?[\d_-]+|[-_]", " ", stem).strip() or stem


def _table_column(text: str, name: str) -> str:
    for header, row in re.findall(r"(?m)^([^|\n]*\|.*)\n[ |:]*-[ |:-]*\n([^|\n]*\|.*)", text):
        labels = header.lower().strip("| ").split("|")
        if len(labels) == 2 and not FIELD_HEADING.fullmatch(labels[1].strip(" *")):
            continue  # Such a table has a field in each row.
        for label, cell in zip(labels, row.strip("| ").split("|"), strict=False):
            if re.fullmatch(name, label.strip(" *")):
                return str(cell.strip())
    return ""


def _log_entries(sections: Sequence[Section]) -> Iterator[_Record]:
    """In a file such as DECISIONS.md, each heading below the file's own is a record."""
    depth = 1 if len({section.trail[0] for section in sections if section.trail}) == 1 else 0
    for trail, entry in groupby(sections, lambda section: section.trail[depth : depth + 1]):
        about_the_log = r"(?i)(?:table of )?contents|index|template|format|introduction|overview|how to .*"
        if trail and not FIELD_HEADING.fullmatch(trail[0]) and not re.fullmatch(about_the_log, trail[0]):
            yield _Record(trail[0], list(entry), {}, depth)


def _finding(record: _Record, stem: str) -> Finding:
    label = TITLE_LABEL.match(record.title)
    title = TITLE_LABEL.sub("", record.title) or record.title
    # A copied record may keep its model's number in the heading, so the file's name is believed first.
    numbered = re.match(r"(?i)(?:adr)?[-_ ]?(\d{1,5})(?!\d|-\d\d-)", stem)
    number = numbered[1] if numbered else (label and (label["number"] or label["index"])) or ""
    written_status = record.field("status")
    status_lines = re.sub(r"(?i)\b(by|supersedes):?\s*\n\s*", r"\1 ", written_status).split("\n")[:12]
    relations = [
        *status_lines,
        *(match[0] for match in ABOUT_ITSELF.finditer(record.text())),
        *(f"{name} {record.field(re.escape(name))}" for name in record.front_matter),
    ]
    whole = [line for line in relations if not IN_PART.search(line)]
    in_part = [line for line in relations if IN_PART.search(line)]
    superseded_by = _references(SUPERSEDED_BY, whole)
    statement, reason, choice = _substance(record, title)
    is_removal = (
        re.match(r"(?i)(?:remove|drop|retire|stop|avoid|don't|do not)\b", title) and not choice.chosen
    )
    terms = candidate_terms(f"{title}\n{statement}", chosen=choice.chosen, dropped=choice.dropped)
    return Finding(
        clip(title[:1].upper() + title[1:], 200),
        clip(statement, STATEMENT_CHARACTERS),
        clip(reason, REASON_CHARACTERS),
        method="record",
        status="superseded" if superseded_by else read_status("\n".join(status_lines)),
        chosen=choice.chosen,
        dropped=choice.dropped,
        topic=choice.topic,
        terms=() if is_removal else terms,
        whole_file=bool(stem),
        date=read_date(f"{record.field('date|decided(?: on)?')} {stem} {record.title} {written_status}"),
        written_status=clip(" ".join(LINK.sub(r"\1", written_status).replace("*", "").split()), 200),
        number=str(int(number)) if number else "",
        supersedes=_references(SUPERSEDES, whole),
        superseded_by=superseded_by,
        amends=_references(AMENDS, relations) + _references(SUPERSEDES, in_part),
    )


def _substance(record: _Record, title: str) -> tuple[str, str, Choice]:
    """What was decided, why, and between what."""
    said = [
        line for line in sentences(record.text()) if not re.match(r"(?i)\W*(?:status|date|deciders)\b", line)
    ]
    statement = record.first_field(DECISION_HEADINGS) or " ".join(said)
    reason = " ".join(sentences(record.first_field(REASON_HEADINGS)))
    choice = parse_choice(clip(title, 200)) or Choice()
    if option := CHOSEN_OPTION.search(statement[:STATEMENT_CHARACTERS]):
        choice = choice._replace(chosen=choice.chosen or LINK.sub(r"\1", option[1]))
        reason = " ".join(f"{option[2] + '.' if option[2] else ''} {reason}".split())
    elif y_statement := Y_STATEMENT.search(statement[:STATEMENT_CHARACTERS]):
        reason = " ".join(y_statement[1].split())
    return statement, reason or next((line for line in said if " because " in line), ""), choice


def _references(relation: re.Pattern[str], lines: Sequence[str]) -> tuple[str, ...]:
    """The records named after the relation's verb: a file's name without its ending, or a number."""
    named = []
    for tail in (match[1] for line in lines if (match := relation.search(line))):
        tail = re.split(r"(?i)\b(?:super[sc]e+de[sd]|amend(?:s|ed))\b(?![^\[(]*[\])])", tail)[0]
        for match in REFERENCE.finditer(tail):
            if number := match["number"] or match["bare"]:
                named.append(str(int(number[:9])))
            else:
                file = unquote(match["link"] or match["wiki"] or match["file"]).partition("#")
                name = re.sub(r"\.(?:md|markdown|mdx|rst|adoc|txt|html)\.?$", "", file[0].rpartition("/")[2])
                in_same_file = re.search(r"\d+", file[2])
                named.append(name or (str(int(in_same_file[0][:9])) if in_same_file else ""))
    return unique(named)
