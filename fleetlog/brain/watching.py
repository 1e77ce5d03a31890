"""Picks the code terms by which `check` will tell whether each decision still stands."""

from collections.abc import Collection, Mapping
from typing import NamedTuple

from fleetlog.brain.code import Code
from fleetlog.brain.decisions import Decision
from fleetlog.brain.material import unique
from fleetlog.brain.naming import chosen_names, is_package
from fleetlog.brain.technologies import is_background, is_service, is_technology, spellings
from fleetlog.brain.terms import QUOTED, WORD, is_distinctive
from fleetlog.connection import Json

TERMS_MAX = 5
CHOSEN_MAX = 3
BESIDE_CHOSEN_MAX = 2


class Watch(NamedTuple):
    """A decision's code terms, kept in its metadata under these names."""

    terms_seen: list[str]  # A term that was once in the code stays, so that `check` can notice it gone.
    terms_chosen: list[str]  # Those that name the choice itself.
    libraries: list[str]  # Those that a manifest has declared.
    terms_unmerged: list[str]  # Those that main has yet to hold.

    @classmethod
    def stored_in(cls, memory: Json) -> "Watch":
        values = (memory.get("metadata", {}).get(name) for name in cls._fields)
        return cls(*(list(map(str, value)) if isinstance(value, list) else [] for value in values))

    def as_metadata(self) -> Json:
        return {name: terms for name, terms in self._asdict().items() if terms or name == "terms_seen"}


def choose_watches(code: Code, earlier: Mapping[Decision, Watch]) -> dict[Decision, Watch]:
    if not earlier:
        return {}
    packages = code.packages | {name.lower() for watch in earlier.values() for name in watch.libraries}
    findings = (item.finding for decision in earlier for item in decision.evidence)
    words = {
        word.lower() for each in findings for word in (*WORD.findall(each.title), *QUOTED.findall(each.quote))
    }
    packages |= code.imported(words - packages)
    groups = {
        decision: [
            names for item in decision.evidence for names in chosen_names(item.finding, packages) if names
        ]
        for decision in earlier
    }
    others = {
        decision: [
            term
            for item in decision.evidence
            for term in item.finding.terms
            if is_distinctive(term) and not (is_background(term) or is_technology(term))
        ]
        for decision in earlier
    }
    candidates = {term for each in earlier for names in (*groups[each], others[each]) for term in names}
    on_main = code.on_main(candidates)
    once_on_main = {term for term in candidates if is_package(term, code.once_declared)}
    here = code.checked_out(candidates - on_main)
    titled = {
        name.lower(): each for each in earlier if each.is_record for name in _in_title(each, groups[each])
    }

    def watch(decision: Decision, before: Watch) -> Watch:
        # From a commit alone, only the terms that it added: the rest may match by chance.
        known = {term for item in decision.evidence for term in item.finding.proven_terms}
        if any(item.source.kind != "commit" for item in decision.evidence):
            known |= on_main | once_on_main | here | {*before.terms_seen}
        known = {term.lower() for term in known}
        title = decision.lead.finding.title.lower()

        def is_its_own(name: str) -> bool:
            """A name in passing belongs to the record that has it in its title."""
            return name.lower() in known and (
                name.lower() in title or titled.get(name.lower(), decision) is decision
            )

        chosen = next(
            filter(None, (_distinct(list(filter(is_its_own, names))) for names in groups[decision])), []
        )
        chosen = chosen[:CHOSEN_MAX]
        beside = sorted(filter(is_its_own, others[decision]), key=lambda term: term not in before.terms_seen)
        terms = _distinct([*chosen, *beside])[: len(chosen) + BESIDE_CHOSEN_MAX if chosen else TERMS_MAX]
        libraries = [name for name in chosen if is_package(name, packages) and not is_service(name)]
        unmerged = [
            term
            for term in terms
            if term not in on_main | once_on_main
            and (term in before.terms_unmerged or (term in here and term not in before.terms_seen))
        ]
        return Watch(terms, chosen, libraries, unmerged)

    return {decision: watch(decision, before) for decision, before in earlier.items()}


def _in_title(decision: Decision, groups: list[list[str]]) -> list[str]:
    return [name for name in (groups[0] if groups else ()) if name in decision.lead.finding.title]


def _distinct(terms: Collection[str]) -> list[str]:
    """One spelling of each name: the first."""
    firsts = {frozenset(spellings(term)): term for term in reversed(list(terms))}
    return [term for term in unique(terms) if term in firsts.values()]
