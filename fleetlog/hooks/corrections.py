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
    \b(?: from\ now\ on | going\ forward | in\ (?:the\ )?future, | next\ time,
        | I(?:'ve|\ have)?\ (?:already\ )?told\ you )
    | ^(?:please\ )?remember(?:\ that\b|[:,])""")
HABIT = _wording(r"""
    ^(?:(?:please|and|but|also|actually|we|you|should|must),?\ )*
    (?: (?:always|never)\ \w+ | stop\ \w+ing | (?:do\ not|don'?t)\ (?:ever|use)\b )
    | ^(?:(?:please|actually|we),?\ )*(?:use|prefer)\b.*\ (?:instead\ of|rather\ than|not|never)\b""")
GUIDANCE = _wording(r"""
    \b(?: do\ not | don'?t | never | always | must | should(?:n'?t)? | instead | not | use[sd]? | only
        | ha(?:s|ve)\ to | lives? | belongs? | go(?:es)?\ (?:in|to|under|through) | is | are | runs? )\b""")
PASSING = _wording(r"""
    \b(?: for\ now | yet | this\ time | today | right\ now | never\ ?mind | thanks | thank\ you | go\ ahead
        | (?:don'?t|do\ not)\ (?:worry|know|think|mind|care|bother|see|understand) | not\ (?:now|sure|needed)
        | (?:is|'s|are)\ (?:fine|ok|okay|good|all|enough) | still\ (?:fail|broken|not|does) )""")


def corrections(turns: Sequence[Turn]) -> Iterator[str]:
    for place, turn in enumerate(turns):
        is_remark = turn.role == "user" and len(turn.text) <= TURN_CHARACTERS_MAX
        if is_remark and (lesson := _lesson(turn.text, answered=place > 0)):
            yield lesson


def without_objection(sentence: str) -> str:
    while objection := OBJECTION.match(sentence):
        sentence = sentence[objection.end() :]
    return sentence


def _lesson(text: str, *, answered: bool) -> str | None:
    said = sentences(text)
    objected = False
    while said and (objection := OBJECTION.match(said[0])):
        objected, rest = True, said[0][objection.end() :]
        said = [rest, *said[1:]] if rest else said[1:]

    def teaches(place: int, sentence: str) -> bool:
        if sentence.endswith("?") or len(sentence.split()) < WORDS_MIN or PASSING.search(sentence):
            return False
        if objected and place < SENTENCES_MAX and GUIDANCE.search(sentence):
            return True
        # Before the agent has done anything, "don't use X" describes the task and corrects nothing.
        return bool(LASTING.search(sentence) or ((answered or objected) and HABIT.search(sentence)))

    lesson = " ".join([each for place, each in enumerate(said) if teaches(place, each)][:SENTENCES_MAX])
    first_word = lesson.partition(" ")[0]
    return (
        lesson[0].upper() + lesson[1:] if GUIDANCE.match(first_word) or first_word == "we" else lesson or None
    )
