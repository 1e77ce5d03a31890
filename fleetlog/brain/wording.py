"""Reads a choice and its reason from the wording of an English sentence, without a model."""

import re
from itertools import pairwise
from typing import NamedTuple

from fleetlog.brain.material import Finding, Status
from fleetlog.brain.prose import URL, pattern, sentences, word_count
from fleetlog.brain.technologies import names_a_technology
from fleetlog.brain.terms import candidate_terms
from fleetlog.formats.text import clip

TITLE_CHARACTERS = 140
REASON_CHARACTERS = 500
REASON_WORDS_MIN = 5


AGAINST = r"(?:instead of|rather than|in place of|in preference to)"
MOVE = r"(?:switch|migrate|move|change|convert|port)"
PICK = r"(?:use|adopt|prefer|choose|pick|go with|standardi[sz]e on|settle on)"
# The first form that fits wins.
CHOICES = tuple(
    pattern(form)
    for form in (
        rf"(?:{PICK}|{MOVE} to) (?P<chosen>.+?),? (?:{AGAINST}|over|not) (?:using )?(?P<dropped>.+)",
        r"(?:drop|remove|deprecate|retire|stop using) (?P<dropped>.+?),? in favou?r of (?P<chosen>.+)",
        r"(?:replace|swap) (?P<dropped>.+?) (?:with|by) (?P<chosen>.+)",
        r"(?:switch|swap)(?: out)? (?P<dropped>\S+(?: \S+)?) (?:out )?for (?P<chosen>.+)",
        rf"{MOVE} (?:(?P<topic>.+?) )?from (?:using )?(?P<dropped>.+?) to (?:using |use )?(?P<chosen>.+)",
        rf"{MOVE} (?:(?P<topic>.+?) )?to (?:using |use )?(?P<chosen>.+?) (?:from|{AGAINST}) (?P<dropped>.+)",
        r"(?:switch|migrate) (?:(?P<topic>.+?) )?(?:over )?to (?:using |use )?(?P<chosen>.+)",
        rf"{PICK} (?P<chosen>.+)",
        r"(?:stop using|(?:don't|do not|never|no longer) use|move (?:away from|off)|ban) (?P<dropped>.+)",
        r"(?:drop|remove) support for (?P<dropped>.+)",
        r"drop (?P<dropped>.+?) support\b.*",
        rf"\w+ (?P<topic>.+?) (?:in|as|with|via|on|to|from) (?P<chosen>.+?),? {AGAINST} (?P<dropped>.+)",
    )
)
TOPIC = pattern(r" (?:for|in|on|as|when|to) ")


BECAUSE = pattern(
    r",? \b(?:because|since|so that|so we|in order to|due to|to avoid|as (?:it|they|we)(?! can))\b"
)
EXPLAINS = pattern(
    r"\b(?:because|since|so (?:that|we|it|there)|in order to|due to|as (?:it|this|they|we|there)|reasons?"
    r"|(?<=, )as|meaning|which is|(?:allow|enable|let)s? us|avoid\w*|prevent\w*|reduc\w+|simplif\w+"
    r"|(?:this|which|that|it) (?:will |should |also )?(?:mean|allow|let|make|give|save|keep|ensure|enable)s?"
    r"|benefits?|(?:cheap|fast|simpl|easi|saf|bett|quick|slow|clear|light)er|(?:more|less|too) \w+"
    r"|we (?:need|want)|no longer (?:maintained|supported)|unmaintained|recommend\w*|advantages?)\b"
)

DECLARED = pattern(
    r"\b(?:(?:we|I|the team)(?:'ve| have| has)? (?:\w+ly |also |now |therefore |instead )?"
    r"(?:(?:decided|agreed|opted|chose|chosen|(?:made|took|taken) the decision) (?P<negation>not )?to "
    r"|(?P<picked>decided on|settled on|opted for|went with|chose|chosen) (?!not\b|against\b))"
    r"|it (?:was|has been) (?:decided|agreed) to |^decision: )(?P<clause>.+)"
)
PRACTISED = pattern(r"\bwe(?: will| now|'ll|'re going to| are going to)? (?=use |prefer )(?P<clause>.+)")
INSTRUCTED = pattern(
    r"^(?:(?:ok(?:ay)?|yes|no|right|so|then|actually)[,.]? )*(?:(?:let's|let us|from now on,?) )?"
    r"(?P<clause>(?:use|go with|switch|adopt|replace|migrate|stop using|standardi[sz]e on) .+)"
)
UNSETTLED = pattern(
    r"\?|\b(?:if|whether|unless|until|once|when we|maybe|perhaps|might|could|for now|temporar\w+|previously"
    r"|originally|initially|at the time|in the past)\b"
)
POINTS_ELSEWHERE = pattern(r"^(?:\w+ ){1,2}(?:it|this|that|these|those|them|so|one)\b|\b(?:this|that|here)$")


class Choice(NamedTuple):
    chosen: str = ""
    dropped: str = ""
    topic: str = ""


def parse_choice(clause: str) -> Choice | None:
    """What an imperative such as "Use Redis instead of Memcached for sessions" picks and drops."""
    match = next(filter(None, (form.fullmatch(clause) for form in CHOICES)), None)
    if not match:
        return None
    parts = match.groupdict(default="")
    chosen, *chosen_for = TOPIC.split(parts.get("chosen", ""), maxsplit=1)
    dropped, *dropped_for = TOPIC.split(parts.get("dropped", ""), maxsplit=1)
    return Choice(chosen, dropped, " ".join(filter(None, [parts.get("topic"), *chosen_for, *dropped_for])))


def in_prose(text: str, status: Status = "current", *, from_user: bool = False) -> list[Finding]:
    """Sentences that declare a decision. An order to an agent is one too, if it weighs or explains."""
    findings = []
    said = sentences(text.replace("’", "'"))
    for sentence, following in pairwise([*said, ""]):
        declared = DECLARED.search(sentence)
        match = declared or PRACTISED.search(sentence) or (INSTRUCTED.search(sentence) if from_user else None)
        if not match or UNSETTLED.search(sentence):
            continue
        clause = match["clause"].rstrip(".!: ")
        if declared:
            clause = f"{'do not ' if declared['negation'] else 'use ' if declared['picked'] else ''}{clause}"
        headline, reason = split_reason(clause)
        choice = parse_choice(headline) or Choice()
        if not reason and EXPLAINS.search(lead := sentence[: match.start()].strip(", ")):
            reason = lead if word_count(lead) >= REASON_WORDS_MIN else ""
        has_substance = (word_count(headline) > 2 or any(choice)) and not POINTS_ELSEWHERE.search(headline)
        if has_substance and _is_settled(match, choice, reason, from_user=from_user):
            reason = reason or (following if EXPLAINS.search(following) else "")
            findings.append(make_finding(headline, sentence, reason, choice, f"{sentence} {reason}", status))
    return findings


def _is_settled(match: re.Match[str], choice: Choice, reason: str, *, from_user: bool) -> bool:
    opening = match[0].lower()
    if match.re is DECLARED:  # A template's "Decision:" stands over anything at all.
        return bool(reason or any(choice)) or not opening.startswith("decision")
    if from_user:
        outlasts_the_errand = choice.dropped or is_product(choice.chosen) or opening.startswith("from now")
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
        clip(re.sub(r"^(?:because(?! of)|since|as) ", "", reason), REASON_CHARACTERS),
        status=status,
        chosen=choice.chosen,
        dropped=choice.dropped,
        topic=choice.topic,
        terms=() if only_drops else candidate_terms(text, chosen=choice.chosen, dropped=choice.dropped),
    )
