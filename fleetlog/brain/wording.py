"""Reads a choice and its reason from the wording of a sentence, without a model."""

import re
from itertools import pairwise
from typing import NamedTuple

from fleetlog.brain.material import Finding, Status
from fleetlog.brain.prose import URL, sentences, word_count
from fleetlog.brain.technologies import names_a_technology
from fleetlog.brain.terms import candidate_terms
from fleetlog.formats.text import clip
from projections.languages import Language, Wording, languages_of

TITLE_CHARACTERS = 140
REASON_CHARACTERS = 500
REASON_WORDS_MIN = 5


TOPIC = Wording("decisions.topic")


BECAUSE = Wording("decisions.because")
EXPLAINS = Wording("decisions.explains")

DECLARED = Wording("decisions.declared")
PRACTISED = Wording("decisions.practised")
INSTRUCTED = Wording("decisions.instructed")
UNSETTLED = Wording("decisions.unsettled")
POINTS_ELSEWHERE = Wording("decisions.points_elsewhere")
LABELLED = Wording("decisions.labelled")
FROM_NOW = Wording("decisions.from_now")
REASON_OPENER = Wording("decisions.reason_opener")


class Choice(NamedTuple):
    chosen: str = ""
    dropped: str = ""
    topic: str = ""


def parse_choice(clause: str) -> Choice | None:
    """What an imperative such as "Use Redis instead of Memcached for sessions" picks and drops."""
    for language in languages_of(clause):
        for form in language.table("decisions.choices"):
            if match := language.pattern(form).fullmatch(clause):
                return _choice_in(match, language)
    return None


def _choice_in(match: re.Match[str], language: Language) -> Choice:
    parts = match.groupdict(default="")
    chosen, *chosen_for = TOPIC[language].split(parts.get("chosen", ""), maxsplit=1)
    dropped, *dropped_for = TOPIC[language].split(parts.get("dropped", ""), maxsplit=1)
    return Choice(chosen, dropped, " ".join(filter(None, [parts.get("topic"), *chosen_for, *dropped_for])))


def in_prose(text: str, status: Status = "current", *, from_user: bool = False) -> list[Finding]:
    """Sentences that declare a decision. An order to an agent is one too, if it weighs or explains."""
    findings = []
    said = sentences(text.replace("’", "'"))
    forms = (DECLARED, PRACTISED, INSTRUCTED) if from_user else (DECLARED, PRACTISED)
    for sentence, following in pairwise([*said, ""]):
        matches = ((form[each].search(sentence), each) for each in languages_of(sentence) for form in forms)
        match, language = next((found for found in matches if found[0]), (None, None))
        if not match or not language or UNSETTLED[language].search(sentence):
            continue
        headline, reason = split_reason(_as_order(match, language))
        choice = parse_choice(headline) or Choice()
        if not reason and EXPLAINS.search(lead := sentence[: match.start()].strip(", ")):
            reason = lead if word_count(lead) >= REASON_WORDS_MIN else ""
        is_vague = POINTS_ELSEWHERE[language].search(headline)
        has_substance = (word_count(headline) > 2 or any(choice)) and not is_vague
        if has_substance and _is_settled(match, language, choice, reason, from_user=from_user):
            reason = reason or (following if EXPLAINS.search(following) else "")
            findings.append(make_finding(headline, sentence, reason, choice, f"{sentence} {reason}", status))
    return findings


def _as_order(match: re.Match[str], language: Language) -> str:
    """ "We chose Redis" becomes "use Redis"."""
    groups = match.groupdict()
    lead = "decisions.do_not" if groups.get("negation") else "decisions.use" if groups.get("picked") else ""
    return language.literal(lead) + match["clause"].rstrip(".!: ")


def _is_settled(
    match: re.Match[str], language: Language, choice: Choice, reason: str, *, from_user: bool
) -> bool:
    if match.re is DECLARED[language]:  # A template's "Decision:" stands over anything at all.
        return bool(reason or any(choice)) or not LABELLED[language].match(match[0])
    if from_user:
        outlasts_the_errand = (
            choice.dropped or is_product(choice.chosen) or FROM_NOW[language].match(match[0])
        )
        return bool(reason and outlasts_the_errand) or all(map(is_product, choice[:2]))
    return bool(reason and ((choice.chosen and choice.dropped) or is_product(choice.chosen)))


def split_reason(clause: str) -> tuple[str, str]:
    because = BECAUSE.search(clause)
    if not because:
        return clause, ""
    return clause[: because.start()], clause[because.start() :].lstrip(", ")


def is_product(name: str) -> bool:
    return bool(re.fullmatch(r"[A-Z][\w.+-]*(?: [\w.+-]+){0,2}", name)) or (
        word_count(name) <= 3 and names_a_technology(name)
    )


def make_finding(
    headline: str, quote: str, reason: str, choice: Choice, text: str, status: Status
) -> Finding:
    title = clip(" ".join(URL.sub("", headline).split()), TITLE_CHARACTERS)
    only_drops = bool(choice.dropped) and not choice.chosen
    return Finding(
        title[:1].upper() + title[1:],
        quote,
        clip(REASON_OPENER.sub("", reason), REASON_CHARACTERS),
        status=status,
        chosen=choice.chosen,
        dropped=choice.dropped,
        topic=choice.topic,
        terms=() if only_drops else candidate_terms(text, chosen=choice.chosen, dropped=choice.dropped),
    )
