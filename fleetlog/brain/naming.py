"""Finds the names of what a decision chose: the words that would leave the code if it were undone. Pure."""

import re
from collections.abc import Collection, Iterator

from fleetlog.brain.material import Finding
from fleetlog.brain.prose import LINK, URL, filler_of, sentences
from fleetlog.brain.technologies import is_background, is_everyday, is_technology, spellings
from fleetlog.brain.terms import is_distinctive
from fleetlog.brain.wording import Choice, parse_choice
from projections.languages import Wording, in_any_language

STATEMENT_SENTENCES = 6
SLUG_GAP = re.compile(r"[-_]+")
TOKEN = re.compile(r"Git[Hh]ub Actions|@?[^\W\d_](?:[\w.-]*[^\W_])?")
TURNED_DOWN = Wording("decisions.turned_down")
PURPOSE = Wording("decisions.purpose")
CHOOSES = Wording("decisions.chooses")


def chosen_names(finding: Finding, packages: Collection[str]) -> Iterator[list[str]]:
    """Groups of names, the most telling first. The first group that the code bears out is the choice."""
    if finding.dropped and not finding.chosen:
        return
    body = URL.sub("", LINK.sub(r"[\1]", f"{finding.quote}\n\n{finding.reason}"))
    whole_title, chosen = finding.title, finding.chosen
    if (
        " " not in whole_title and len(SLUG_GAP.findall(whole_title)) > 1
    ):  # A tool made it from the file's name.
        whole_title = SLUG_GAP.sub(" ", whole_title)
        chosen = (parse_choice(whole_title) or Choice()).chosen
    title = TURNED_DOWN.sub(" ", whole_title)
    refused = {word.lower() for word in TOKEN.findall(whole_title)} - {
        w.lower() for w in TOKEN.findall(title)
    }

    def names_in(text: str, *, is_title: bool = False) -> list[str]:
        tokens = _with_pairs_joined(TOKEN.findall(text), packages)
        words = (word for token in tokens for word in _readings(token, packages))
        return [
            word
            for word in dict.fromkeys(words)
            if word.lower() not in refused
            and (is_title or not is_background(word))
            and (_is_known(word, packages) or (text == chosen and _is_known(word.title(), ())))
            and (is_title or _is_set_apart(word, body))
        ]

    def proper_names_in(text: str) -> list[str]:
        return [
            word for word in TOKEN.findall(text) if word.lower() not in refused and _is_proper(word, body)
        ]

    lead = chosen or PURPOSE.before(title)
    for phrase in (lead, title):
        named = names_in(phrase, is_title=True)
        yield [name for name in named if not is_background(name)]
        if phrase is lead and chosen:
            yield proper_names_in(phrase)
            if len(words := TOKEN.findall(phrase)) == 1 and (
                is_distinctive(words[0]) or is_package(words[0], packages)
            ):
                yield words
    yield proper_names_in(title)
    yield names_in(lead, is_title=True)
    if finding.method == "record" and (chosen or not refused):  # To turn a thing down is to choose no other.
        for index, sentence in enumerate(sentences(finding.quote)[:STATEMENT_SENTENCES]):
            if index < 2 or CHOOSES.search(sentence):
                yield names_in(TURNED_DOWN.sub(" ", URL.sub("", sentence)))[:2]


def is_package(name: str, packages: Collection[str]) -> bool:
    return any(spelling.strip('"/') in packages for spelling in spellings(name.lstrip("@")))


def _with_pairs_joined(words: list[str], packages: Collection[str]) -> list[str]:
    """ "Factory Bot" is the package `factory_bot`."""
    joined: list[str] = []
    for word in words:
        pairs = (f"{joined[-1]}{gap}{word}".lower() for gap in ("-", "_", "")) if joined else iter(())
        if name := next((pair for pair in pairs if pair in packages or is_technology(pair)), None):
            joined[-1] = name
        else:
            joined.append(word)
    return joined


def _readings(token: str, packages: Collection[str]) -> list[str]:
    """`date-fns` is one name, and "Redis-backed" holds one."""
    if _is_known(token, packages):
        return [token]
    return [piece for piece in token.split("-") if not piece.islower()]


def _is_known(word: str, packages: Collection[str]) -> bool:
    if is_everyday(word) or word.lower() in filler_of(word):
        return False
    return is_package(word, packages) or is_technology(word)


def _is_set_apart(word: str, text: str) -> bool:
    """In running text, a package's name may be there as an ordinary word."""
    introduced = in_any_language("decisions.introduces")
    return (
        not (word.islower() and word.isalpha() and word in text)
        or is_technology(word)
        or bool(re.search(rf"(?:{introduced}|[`\[\"*]){re.escape(word)}\b", text))
    )


def _is_proper(word: str, body: str) -> bool:
    """A title may put a capital on any word. A name also has one within a sentence, and is never without."""
    if (
        word.islower()
        or len(word) < 3
        or is_everyday(word)
        or is_background(word)
        or word.lower() in filler_of(body)
    ):
        return False
    escaped = re.escape(word)
    in_a_sentence = re.search(rf"\b[a-z]+,? [\[`*\"]*(?:[A-Z]\w+ )?{escaped}\b(?! [A-Z][a-z])", body)
    in_lower_case = re.search(rf"(?<![\w`./@-]){re.escape(word.lower())}s?(?![\w`/-]|\.\w)", body)
    return bool(in_a_sentence and not in_lower_case)
