"""Cuts a document into passages that search well, each with what it decides."""

from collections.abc import Iterator
from pathlib import Path

from msgspec.structs import replace

from fleetlog.brain.changes import Backing, in_change
from fleetlog.brain.diffs import backing_of, terms_added_by
from fleetlog.brain.docs import added_at
from fleetlog.brain.material import Finding, Material, Passage, unique
from fleetlog.brain.naming import chosen_names
from fleetlog.brain.prose import holds_quote
from fleetlog.brain.records import is_scaffold, read_records
from fleetlog.brain.terms import WORD
from fleetlog.brain.wording import in_prose
from fleetlog.formats.markdown import split_sections
from fleetlog.formats.text import clip

PASSAGE_CHARACTERS = 4000
TITLE_CHARACTERS = 200


def cut(root: Path, document: Material) -> Material:
    if document.kind == "doc":
        return replace(document, passages=tuple(_sections(root, document.name, document.passages[0])))
    passages = []
    for whole in document.passages:
        findings = _findings(root, document, whole) if whole.trusted else []
        pieces = list(_pieces(whole.text))
        for index, piece in enumerate(pieces):
            passages.append(
                replace(
                    whole,
                    part=f"{whole.part}+{index}" if index else whole.part,
                    text=piece,
                    title=clip(whole.title, TITLE_CHARACTERS),
                    findings=tuple(finding for finding in findings if _piece_with(finding, pieces) == index),
                )
            )
    return replace(document, passages=tuple(passages))


def _sections(root: Path, path: str, whole: Passage) -> Iterator[Passage]:
    records = read_records(path, whole.text)
    # Its passages are searched too, and "We use Redis" must not be found without the word "rejected".
    statuses = [record.status for record in records.values() if record.whole_file]
    standing = f" ({statuses[0]})" if statuses and statuses[0] != "current" else ""
    for section in split_sections(whole.text):
        findings = []
        if record := records.get(section.part):
            findings = [replace(record, date=record.date or added_at(root, path))]
        elif not records and not _only_tells_of_others(path):
            findings = in_prose(section.text)
        yield Passage(
            section.part, section.text, section.title(path) + standing, at=whole.at, findings=tuple(findings)
        )


def _only_tells_of_others(path: str) -> bool:
    return "changelog" in path.lower() or ("template" in path.lower() and is_scaffold(path))


def _findings(root: Path, document: Material, whole: Passage) -> list[Finding]:
    if document.kind == "commit":
        return _decided_in_commit(root, document.name, whole.text)
    if document.status == "rejected":
        return []  # Most pull requests that close unmerged were redone or forgotten, not turned down.
    if document.kind == "pull_request" and whole.part == "description":
        return in_change(whole.text, document.status)
    is_user = document.kind == "conversation" and whole.author == "user"
    findings = in_prose(whole.text, document.status, from_user=is_user)
    if document.kind == "conversation" and not is_user:
        # An assistant says "I decided to read the tests" all day long.
        return [finding for finding in findings if finding.reason and (finding.chosen or finding.dropped)]
    return findings


def _decided_in_commit(root: Path, commit: str, message: str) -> list[Finding]:
    """Git is asked only about the few commits that could be decisions."""
    candidates = in_change(message, backing=Backing.CONFIRMED)
    if not candidates:
        return []
    backing = backing_of(root, commit, candidates[0].chosen, candidates[0].dropped)
    findings = in_change(message, backing=backing)
    return [replace(found, proven_terms=_proven_terms(root, commit, found)) for found in findings]


def _proven_terms(root: Path, commit: str, finding: Finding) -> tuple[str, ...]:
    # Which words are packages is not known yet, so any word of the choice may be one.
    names = chosen_names(finding, WORD.findall(finding.chosen.lower()))
    terms = unique([*finding.terms, *(name for group in names for name in group)])
    return terms_added_by(root, commit, terms, finding.dropped)


def _pieces(text: str) -> Iterator[str]:
    while len(text) > PASSAGE_CHARACTERS:
        head = text[:PASSAGE_CHARACTERS]
        breaks = (head.rfind(gap, PASSAGE_CHARACTERS // 2) for gap in ("\n\n", "\n", " "))
        end = next((place for place in breaks if place > 0), PASSAGE_CHARACTERS)
        yield text[:end]
        text = text[end:].lstrip()
    if text.strip():
        yield text


def _piece_with(finding: Finding, pieces: list[str]) -> int:
    return next((index for index, piece in enumerate(pieces) if holds_quote(piece, finding.quote)), 0)
