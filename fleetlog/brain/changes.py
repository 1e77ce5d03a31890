"""Finds the decision in a commit or a pull request's description, if there is one.

A false decision misleads every agent that reads it, while a missed one can still be found as a passage. So
the rules let much go.
"""

import re
from enum import IntEnum
from itertools import pairwise

from fleetlog.brain.material import Finding, Status
from fleetlog.brain.prose import URL, sentences, word_count
from fleetlog.brain.technologies import names_a_technology
from fleetlog.brain.wording import (
    BECAUSE,
    EXPLAINS,
    REASON_WORDS_MIN,
    TITLE_CHARACTERS,
    UNSETTLED,
    Choice,
    in_prose,
    is_product,
    make_finding,
    parse_choice,
    split_reason,
)
from fleetlog.formats.text import clip
from projections.languages import Wording, languages_of

TITLE_WORDS_MAX = 12
PICKS = Wording("changes.picks")
SUBJECT_PREFIX = re.compile(
    r"^(?:\[[^\]]*\]:?\s*|[\w./-]+(?: [\w./-]+)?(?:\([^)]*\))?!?\s?:\s+|[A-Z]+-\d+\s+)+"
)
SUBJECT_SUFFIX = re.compile(r"(?:\s*\(#\d+\)|[.\s])+$")
# Mending, tidying and stopgaps are worded like choices, but bind nobody afterwards.
ROUTINE_VERB = Wording("changes.routine_verb", is_label=True)
ROUTINE_MATTER = Wording("changes.routine_matter")
STOPGAP = Wording("changes.stopgap")
CODE_TALK = Wording("changes.code_talk")
CODE_NAME = re.compile(
    r"\w_[\w*]|::|\w[!?(]|(?<!\w)[#@$][a-z]|\w{2}\.(?!js\b|io\b|org\b|com\b|uk\b|\w*large)[a-z]{2}"
    r"|(?:[A-Z][a-z]+){3}|[a-z](?:Worker|Presenter|Filter|Handler|Helper|Service|Error|Serializer|View|Model)"
    r"|\b[a-z]{3,}[A-Z][a-z]|[a-z]\.[A-Z]|\w<|\w/(?!\S)|(?<![^\s`])--?[a-z]"
)
MENDS = Wording("changes.mends")
NAMED = re.compile(r"[A-Z]|[a-z]\d")
WEIGHS = Wording("changes.weighs")
RETIRES = Wording("changes.retires")
SUCCEEDED = Wording("changes.succeeded")
FOR_THE_PROJECT = Wording("changes.for_the_project")
MOVES = Wording("changes.moves")
ONE_STEP = Wording("changes.one_step")
UNDOES = Wording("changes.undoes", is_label=True)
OUTRIGHT = Wording("decisions.outright")


class Backing(IntEnum):
    """How far a commit's changes bear its message out."""

    NONE = 1
    STRUCTURAL = 2  # It touches dependencies, infrastructure or the like.
    CONFIRMED = 3  # What it chose arrives there, or what it dropped leaves.


def in_change(message: str, status: Status = "current", *, backing: Backing = Backing.NONE) -> list[Finding]:
    """The decision, if any, of a commit or pull request: a subject line, then a description.

    Most changes that say "instead of" only tidy some code. So the less backing, the plainer the wording
    must be.
    """
    first_line, _, body = message.partition("\n")
    subject = SUBJECT_SUFFIX.sub("", clip(first_line, 2 * TITLE_CHARACTERS))
    if UNDOES.match(subject):
        return []
    headline, own_reason = split_reason(SUBJECT_PREFIX.sub("", subject))
    choice = parse_choice(headline) or Choice()
    if _is_routine(subject, headline, choice) or STOPGAP.search(f"{headline} {body}"):
        return _declared_in(body, status)
    said = [sentence for sentence in sentences(body) if word_count(sentence) >= REASON_WORDS_MIN]
    reason = own_reason or _best_of(list(filter(EXPLAINS.search, said)) or said)
    is_borne_out = backing == Backing.CONFIRMED and _is_fair(headline, choice, reason)
    if is_borne_out or _is_plain(headline, choice, reason):
        return [make_finding(headline, first_line, reason, choice, message, status)]
    if backing == Backing.NONE:
        return _declared_in(body, status)
    return (
        _retired(headline, said, status)
        or _weighed(headline, choice, said, status)
        or _declared_in(body, status)
    )


def _retired(headline: str, said: list[str], status: Status) -> list[Finding]:
    """A removal is a decision if the description names what takes the thing's place."""
    retired = RETIRES.fullmatch(headline)
    for sentence in said:
        successor = SUCCEEDED.search(sentence)
        if retired and successor and names_a_technology(successor[0]) and not UNSETTLED.search(sentence):
            choice = Choice(successor["chosen"].rstrip(".,"), retired["dropped"])
            return [make_finding(headline, sentence, sentence, choice, choice.chosen, status)]
    return []


def _weighed(headline: str, choice: Choice, said: list[str], status: Status) -> list[Finding]:
    """The subject may only say what was done, and leave it to the description to say what was turned down."""
    for sentence, following in pairwise([*said, ""]):
        reason = sentence if EXPLAINS.search(sentence) else f"{sentence} {following}"
        if _weighs(sentence) and EXPLAINS.search(reason) and word_count(headline) > 2:
            return [make_finding(headline, sentence, reason, choice, f"{headline} {reason}", status)]
    return []


def _is_routine(subject: str, headline: str, choice: Choice) -> bool:
    # "Use pytest instead of unittest for tests" is about the two tools, whatever they are for.
    names_tools = choice.chosen and (choice.dropped or is_product(choice.chosen))
    instead_of = languages_of(headline)[0].literal("decisions.instead_of") or " / "
    matter = f"{choice.chosen}{instead_of}{choice.dropped}" if names_tools else headline
    is_upkeep = ROUTINE_VERB.match(subject) or ROUTINE_VERB.match(headline) or ROUTINE_MATTER.search(matter)
    return bool(is_upkeep) or _is_about_code(matter) or _is_upgrade(choice)


def _is_upgrade(choice: Choice) -> bool:
    """Another version of the same thing."""
    if not choice.dropped:
        return bool(re.search(r" v?\d[\d.x]*(?: |$)", choice.chosen))
    return re.sub(r"[\d.]+", "", choice.chosen) == re.sub(r"[\d.]+", "", choice.dropped)


def _is_about_code(text: str) -> bool:
    text = URL.sub("", text)
    return bool(CODE_TALK.search(text) or CODE_NAME.search(text))


def _is_plain(headline: str, choice: Choice, reason: str) -> bool:
    """A known technology, with a reason; or two names, with an outright "because"."""
    is_pick = PICKS.match(headline) or (choice.topic and choice.dropped and not MOVES.match(headline))
    if not (reason and is_pick):
        return False
    words_max = 4 if choice.dropped else 1  # "Use RSpec metadata" does not choose RSpec.
    if any(word_count(name) <= words_max and names_a_technology(name) for name in choice[:2]):
        return bool(choice.dropped or EXPLAINS.search(reason))
    are_names = all(word_count(name) == 1 for name in choice[:2])
    return bool(OUTRIGHT.match(reason)) and (are_names or is_product(choice.chosen))


def _is_fair(headline: str, choice: Choice, reason: str) -> bool:
    """The looser test of wording, for a change that touches dependencies or infrastructure."""
    if not PICKS.match(headline):
        return False
    if choice.chosen and choice.dropped:
        return all(word_count(name) <= 2 for name in choice[:2]) or bool(EXPLAINS.search(reason))
    is_named = NAMED.search(choice.chosen) or choice.dropped or word_count(choice.chosen) == 1
    is_one_step = ONE_STEP.match(headline)
    return bool(is_named and EXPLAINS.search(reason) and not is_one_step)


def _weighs(sentence: str) -> bool:
    is_doubtful = UNSETTLED.search(sentence) or MENDS.search(sentence) or CODE_TALK.search(sentence)
    return bool(WEIGHS.search(sentence) and names_a_technology(sentence)) and not is_doubtful


def _declared_in(body: str, status: Status) -> list[Finding]:
    """Anyone explains a patch with "I chose". It takes "we decided" to speak for the project."""
    for finding in in_prose(body, status):
        is_brief = word_count(finding.title) <= TITLE_WORDS_MAX and not _is_about_code(finding.title)
        is_weighty = FOR_THE_PROJECT.search(finding.quote) or names_a_technology(finding.chosen)
        if is_brief and is_weighty and finding.reason and finding.reason in finding.quote:
            return [finding]
    return []


def _best_of(said: list[str]) -> str:
    """Two sentences in their order, those with a plain "because" before others."""
    best = sorted(said, key=lambda sentence: not BECAUSE.search(sentence))[:2]
    return " ".join(sentence for sentence in said if sentence in best)
