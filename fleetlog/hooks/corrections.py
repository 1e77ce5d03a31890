"""Finds, by their wording, the user's corrections that should outlast the conversation.

A missed correction costs little, since the agent can `remember` it. A false one reaches every later agent.
"""

from collections.abc import Iterator, Sequence

from fleetlog.coding_clients.transcripts import Turn
from fleetlog.hooks.prose import sentences
from projections.languages import Language, Wording, languages_of

TURN_CHARACTERS_MAX = 1_500  # Anything longer is a brief or a pasted text, whose "never" is not to us.
SENTENCES_MAX = 3
WORDS_MIN = 3


OBJECTION = Wording("corrections.objection", is_label=True)
LASTING = Wording("corrections.lasting")
REMINDER = Wording("corrections.reminder")
ABSOLUTE = Wording("corrections.absolute")
HABIT = Wording("corrections.habit")
GUIDANCE = Wording("corrections.guidance")
PASSING = Wording("corrections.passing")

CLAUSE_END = Wording("corrections.clause_end")
POINTING = Wording("corrections.pointing")
SINGULAR = Wording("corrections.singular")
GENERAL = Wording("corrections.general")
OPENER = Wording("corrections.opener")


def corrections(turns: Sequence[Turn]) -> Iterator[str]:
    for place, turn in enumerate(turns):
        is_remark = turn.role == "user" and len(turn.text) <= TURN_CHARACTERS_MAX
        if is_remark and (lesson := _lesson(turn.text, answered=place > 0)):
            yield lesson


def without_objection(sentence: str) -> str:
    while objection := OBJECTION.match(sentence):
        sentence = sentence[objection.end() :]
    return sentence


def _is_one_off(sentence: str, language: Language) -> bool:
    """An order for the work in hand points at one thing. A standing one speaks of a kind, or of the project.

    The order is in the first clause. What follows is often its reason, as in "since it is strict".
    """
    order = CLAUSE_END[language].split(REMINDER[language].sub("", sentence).strip(), maxsplit=1)[0]
    if pointing := POINTING[language].search(order):
        return not GENERAL[language].search(order[: pointing.start()])
    return bool(SINGULAR[language].search(order) and not GENERAL[language].search(sentence))


def _lesson(text: str, *, answered: bool) -> str | None:
    said = sentences(text)
    objected = False
    while said and (objection := OBJECTION.match(said[0])):
        objected, rest = True, said[0][objection.end() :]
        said = [rest, *said[1:]] if rest else said[1:]

    def teaches(place: int, sentence: str, language: Language) -> bool:
        if sentence.endswith("?") or len(sentence.split()) < WORDS_MIN or PASSING[language].search(sentence):
            return False
        # Before the agent has done anything, "don't use X" describes the task and corrects nothing.
        may_correct = answered or objected
        if LASTING[language].search(sentence) or (may_correct and ABSOLUTE[language].search(sentence)):
            return True
        corrects = (
            REMINDER[language].search(sentence)
            or (may_correct and HABIT[language].search(sentence))
            or (
                objected
                and place < SENTENCES_MAX
                and (GUIDANCE[language].search(sentence) or GENERAL[language].search(sentence))
            )
        )
        return bool(corrects) and not _is_one_off(sentence, language)

    taught = [
        (each, language)
        for place, each in enumerate(said)
        if (language := next((one for one in languages_of(each) if teaches(place, each, one)), None))
    ]
    if not taught:
        return None
    lesson, language = " ".join(each for each, _ in taught[:SENTENCES_MAX]), taught[0][1]
    first_word = lesson.partition(" ")[0]
    is_plain_word = GUIDANCE[language].match(first_word) or OPENER[language].fullmatch(first_word)
    return lesson[0].upper() + lesson[1:] if is_plain_word else lesson
