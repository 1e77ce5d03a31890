"""Finds, by their English wording, the user's corrections that should outlast the conversation.

A missed correction costs little, since the agent can `remember` it. A false one reaches every later agent.
"""

import re
from collections.abc import Iterator, Sequence

from fleetlog.coding_clients.transcripts import Turn
from fleetlog.hooks.prose import sentences

TURN_CHARACTERS_MAX = 1_500  # Anything longer is a brief or a pasted text, whose "never" is not to us.
SENTENCES_MAX = 3
WORDS_MIN = 3


def _wording(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern, re.IGNORECASE | re.VERBOSE)


OBJECTION = _wording(r"""
    ^(?: no+ | nope | wrong | incorrect | stop | correction | not\ (?:quite|like\ that)
       | (?:that|this|it)(?:'s|\ is)\ (?:wrong|incorrect|not\ (?:right|correct|it|what\ I\ \w+(?:\ for)?)) )
    (?: \s*[,.!:;–—]+\s* | \s+-+\s+ | $ | \s+(?=do\ not|don'?t|never|always|use\b|we\b) )""")
LASTING = _wording(r"""
    \b(?: from\ now\ on | going\ forward | in\ (?:the\ )?future, | next\ time, )
    | ^(?:please\ )?remember(?:\ that\b|[:,])""")
REMINDER = _wording(r"\bI(?:'ve|\ have)?\ (?:already\ )?told\ you\b (?:\ (?:that|before|already)\b)?[,:]?")
_LEAD_IN = r"^(?:(?:please|and|but|also|actually|we|you|should|must),?\ )*"
ABSOLUTE = _wording(rf"{_LEAD_IN} (?: always | never | (?:do\ not|don'?t)\ ever )\ \w")
HABIT = _wording(rf"""
    {_LEAD_IN} (?: stop\ \w+ing | (?:do\ not|don'?t)\ use\b )
    | ^(?:(?:please|actually|we),?\ )*(?:use|prefer)\b.*\ (?:instead\ of|rather\ than|not|never)\b""")
GUIDANCE = _wording(r"""
    \b(?: do\ not | don'?t | never | always | must | should(?:n'?t)? | instead | not | use[sd]? | only
        | ha(?:s|ve)\ to | lives? | belongs? | go(?:es)?\ (?:in|to|under|through) | is | are | runs? )\b""")
PASSING = _wording(r"""
    \b(?: for\ now | yet | this\ time | today | right\ now | never\ ?mind | thanks | thank\ you | go\ ahead
        | (?:don'?t|do\ not)\ (?:worry|know|think|mind|care|bother|see|understand) | not\ (?:now|sure|needed)
        | (?:is|'s|are)\ (?:fine|ok|okay|good|all|enough) | still\ (?:fail|broken|not|does) )""")

# An order for the work in hand points at one thing. A standing one speaks of a kind, or of the project.
_PROJECT = r"(?:repo|repository|project|code\ ?base|team|company)\b"
CLAUSE_END = _wording(r"[,;:]\ | \ [-–—]+\ | \ (?:because|since|so|which)\ | (?<=s)\ that\ ")
POINTING = _wording(rf"""
    \b(?: it | its | them | they | that | these | those | there | this(?!\ {_PROJECT}) | I | me | my
        | you(?:'re|\ are) )\b""")
SINGULAR = _wording(r"""
    \b(?: the | an? | one | other | both | first | again | just | we\ (?:should|need) )\b
    | \ \d+\b(?!\.\d|\ spaces) | \w\.(?!js\b)[a-z]{1,4}\b(?<!\.path) | \binstead\b(?!\ of)
    | ^(?:do\ not|don'?t)\ \w+\W*$""")
GENERAL = _wording(rf"""
    \b(?: always | never | ever | every\w* | any | anything | anywhere | whenever | our | convention | policy
        | we\ (?!should|need|want|can|could|were|are\b|just|\w+ed\b)\w+ | (?:this|the)\ {_PROJECT}
        | by\ default | by\ hand | without\ asking )\b""")


def corrections(turns: Sequence[Turn]) -> Iterator[str]:
    for place, turn in enumerate(turns):
        is_remark = turn.role == "user" and len(turn.text) <= TURN_CHARACTERS_MAX
        if is_remark and (lesson := _lesson(turn.text, answered=place > 0)):
            yield lesson


def without_objection(sentence: str) -> str:
    while objection := OBJECTION.match(sentence):
        sentence = sentence[objection.end() :]
    return sentence


def _is_one_off(sentence: str) -> bool:
    """The order is in the first clause. What follows is often its reason, as in "since it is strict"."""
    order = CLAUSE_END.split(REMINDER.sub("", sentence).strip(), maxsplit=1)[0]
    if pointing := POINTING.search(order):
        return not GENERAL.search(order[: pointing.start()])
    return bool(SINGULAR.search(order) and not GENERAL.search(sentence))


def _lesson(text: str, *, answered: bool) -> str | None:
    said = sentences(text)
    objected = False
    while said and (objection := OBJECTION.match(said[0])):
        objected, rest = True, said[0][objection.end() :]
        said = [rest, *said[1:]] if rest else said[1:]

    def teaches(place: int, sentence: str) -> bool:
        if sentence.endswith("?") or len(sentence.split()) < WORDS_MIN or PASSING.search(sentence):
            return False
        # Before the agent has done anything, "don't use X" describes the task and corrects nothing.
        may_correct = answered or objected
        if LASTING.search(sentence) or (may_correct and ABSOLUTE.search(sentence)):
            return True
        corrects = (
            REMINDER.search(sentence)
            or (may_correct and HABIT.search(sentence))
            or (
                objected and place < SENTENCES_MAX and (GUIDANCE.search(sentence) or GENERAL.search(sentence))
            )
        )
        return bool(corrects) and not _is_one_off(sentence)

    lesson = " ".join([each for place, each in enumerate(said) if teaches(place, each)][:SENTENCES_MAX])
    first_word = lesson.partition(" ")[0]
    return (
        lesson[0].upper() + lesson[1:] if GUIDANCE.match(first_word) or first_word == "we" else lesson or None
    )
