"""Folds every finding into decisions: twins merge, and a later decision supersedes an earlier one. Pure."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import PurePosixPath
from typing import NamedTuple

from fleetlog.brain.material import Finding, Status
from fleetlog.brain.prose import key_words
from fleetlog.brain.store import Source
from projections.languages import words_for

TWIN_OVERLAP_MIN = 0.8
UNDATED = datetime(1970, 1, 1, tzinfo=UTC)


class Evidence(NamedTuple):
    source: Source
    finding: Finding
    key: str  # The same in every run, and on every host.

    @property
    def at(self) -> datetime:
        if self.finding.method == "record":  # Its file's last edit does not say when it was decided.
            return self.finding.date or UNDATED
        return self.finding.date or self.source.occurred_at or UNDATED


@dataclass(eq=False)
class Decision:
    evidence: list[Evidence]  # The decision record comes first, or else the earliest statement.
    status: Status
    supersedes: list["Decision"] = field(default_factory=list)
    amends: list["Decision"] = field(default_factory=list)
    contradicts: list["Decision"] = field(default_factory=list)
    reverted_by: Source | None = None

    @property
    def lead(self) -> Evidence:
        return self.evidence[0]

    @property
    def is_record(self) -> bool:
        return self.lead.finding.method == "record"


def fold(sources: Sequence[Source]) -> list[Decision]:
    evidence = sorted(_evidence(sources), key=lambda item: (item.at, item.key))
    records = [Decision([item], item.finding.status) for item in evidence if item.finding.method == "record"]
    _relate_records(records)
    decisions = list(records)
    by_word: dict[str, list[Decision]] = defaultdict(list)  # So that not every pair is compared.
    for record in records:
        _index(by_word, record)
    reverts = _standing_reverts(sources)
    for item in (item for item in evidence if item.finding.method != "record"):
        words = sorted(key_words(f"{item.finding.title} {item.finding.dropped}"))
        near = list(dict.fromkeys(decision for word in words for decision in by_word[word]))
        decision = next((d for d in near if _takes_as_twin(d, item)), None)
        if decision:
            decision.evidence.append(item)
        else:
            decision = Decision([item], item.finding.status)
            decisions.append(decision)
            _index(by_word, decision)
        if not decision.is_record:
            _weigh_in(decision, item, reverts)
            # A file's date is that of its last edit, which does not say when it decided anything.
            if decision.status == "current" and item.source.kind != "doc":
                _overturn(decision, item, near)
    return decisions


def are_twins(one: Finding, other: Finding) -> bool:
    """Nearly the same words, unless they say the opposite or name another version."""
    words, other_words = key_words(one.title), key_words(other.title)
    differing = words ^ other_words
    negations = words_for("decisions.negations", f"{one.title} {other.title}")
    if differing & key_words(" ".join(sorted(negations))) or any(
        re.search(r"\d", word) for word in differing
    ):
        return False
    if _names(one.chosen, other.dropped) and not _names(one.chosen, other.chosen):
        return False
    if one.chosen and other.chosen:
        if not _names(one.chosen, other.chosen):
            return False
        topic, other_topic = key_words(one.topic), key_words(other.topic)
        same_rival = _names(one.dropped, other.dropped)
        if (
            key_words(one.chosen) == key_words(other.chosen)
            and topic == other_topic
            and (topic or same_rival)
        ):
            return True
    return bool(words) and len(words & other_words) >= TWIN_OVERLAP_MIN * len(words | other_words)


def _evidence(sources: Iterable[Source]) -> Iterable[Evidence]:
    for source in sources:
        notes = source.metadata
        for index, finding in enumerate((*notes.findings, *(notes.model_findings or ()))):
            # A record in its own file keeps its key when retitled. In a shared file, its heading is its key.
            key = source.origin if finding.whole_file else f"{source.origin}#{source.part}/{index}"
            yield Evidence(source, finding, key)


def _index(by_word: dict[str, list[Decision]], decision: Decision) -> None:
    for word in key_words(f"{decision.lead.finding.title} {decision.lead.finding.chosen}"):
        by_word[word].append(decision)


def _takes_as_twin(decision: Decision, item: Evidence) -> bool:
    """To come back to a decision that was given up is a new decision."""
    # Evidence from before the revert, such as the commit's pull request, still belongs to this decision.
    if revert := decision.reverted_by:
        is_open = item.at <= (revert.occurred_at or UNDATED)
    else:
        is_open = decision.status in ("current", "proposed") or decision.is_record
    return is_open and are_twins(decision.lead.finding, item.finding)


def _weigh_in(decision: Decision, item: Evidence, reverts: dict[str, Source]) -> None:
    if item.finding.status == "current":
        decision.status = "current"
    if item.source.kind == "commit":
        undone = (revert for commit, revert in reverts.items() if item.source.name.startswith(commit))
        decision.reverted_by = next(undone, None)
    if decision.reverted_by:
        decision.status = "rejected"


def _overturn(decision: Decision, item: Evidence, near: Iterable[Decision]) -> None:
    """A decision supersedes an earlier one if it drops what that one chose, for the same purpose."""
    for earlier in near:
        old, new = earlier.lead.finding, item.finding
        if earlier is decision or earlier.status != "current" or earlier.lead.at > item.at:
            continue
        topic, new_topic = key_words(old.topic), key_words(new.topic)
        is_dropped = _names(old.chosen, new.dropped) and (not topic or not new_topic or topic & new_topic)
        is_argued_against = (
            bool(topic and new.chosen)
            and topic == new_topic
            and key_words(old.chosen) <= key_words(new.reason)
            and not key_words(old.chosen) & key_words(new.chosen)
        )
        if not old.chosen or _names(old.chosen, new.chosen) or not (is_dropped or is_argued_against):
            continue
        if not earlier.is_record:
            earlier.status = "superseded"
            decision.supersedes.append(earlier)
        elif earlier not in decision.contradicts:
            decision.contradicts.append(earlier)  # A record's status is for its authors to change.


def _names(one: str, other: str) -> bool:
    """Whether the two phrases name one thing, as "Redis" and "the Redis cache" do."""
    words, other_words = key_words(one), key_words(other)
    shorter, longer = sorted((words, other_words), key=len)
    return bool(shorter) and shorter <= longer and len(longer) <= len(shorter) + 1


def _standing_reverts(sources: Iterable[Source]) -> dict[str, Source]:
    """Each reverted commit's hash, and the revert, unless that was reverted in its turn."""
    reverts = {source.metadata.reverts: source for source in sources if source.metadata.reverts}

    def stands(revert: Source) -> bool:
        undoing = (other for commit, other in reverts.items() if revert.name.startswith(commit))
        return not any(map(stands, undoing))

    return {commit: revert for commit, revert in reverts.items() if stands(revert)}


def _relate_records(records: Sequence[Decision]) -> None:
    # Either side may tell of a supersession, but a mere proposal supersedes nothing yet.
    for record in records:
        finding = record.lead.finding
        record.amends += _resolve(finding.amends, record, records)
        if finding.status in ("current", "superseded"):
            record.supersedes += _resolve(finding.supersedes, record, records)
        else:
            record.amends += _resolve(finding.supersedes, record, records)
    for record in records:
        for successor in _resolve(record.lead.finding.superseded_by, record, records):
            if record not in successor.supersedes:
                successor.supersedes.append(record)
    for record in records:
        for superseded in record.supersedes:
            superseded.status = "superseded"


def _resolve(references: Iterable[str], asking: Decision, records: Sequence[Decision]) -> list[Decision]:
    """A number means the record in the same folder. A file's name may be in any."""
    folder = PurePosixPath(asking.lead.source.name).parent
    found = []
    for reference in references:
        named = [
            record
            for record in records
            if reference in (record.lead.finding.number, PurePosixPath(record.lead.source.name).stem)
        ]
        beside = [record for record in named if PurePosixPath(record.lead.source.name).parent == folder]
        if len(matches := beside or named) == 1 and matches[0] is not asking:
            found += matches
    return list(dict.fromkeys(found))
