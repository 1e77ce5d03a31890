"""The pieces of work in a conversation. A new, unrelated request starts one, and "yes, go on" does not."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from fleetlog.coding_clients.transcripts import Turn
from fleetlog.hooks.corrections import corrections, without_objection
from fleetlog.hooks.prose import sentences
from projections.languages import Wording
from projections.subjects import stems, subject_words

SUBJECT_WORDS_MIN = 2
FOLLOW_UP_CHARACTERS_MAX = 200  # A longer request may say "it" of something that it has named itself.
OPENING_CHARACTERS = 2_000

COURTESY = Wording("requests.courtesy")
CHANGE_OF_SUBJECT = Wording("requests.change_of_subject")
FOLLOW_UP = Wording("requests.follow_up")
METADATA = re.compile(r"[\w-]+: *\S*$")
FIELD_NAME = Wording("requests.field_name")
LEAD_IN = Wording("requests.lead_in")
CODE = re.compile(
    r"^(?:>>>|[$@(+]|File \"|Traceback|diff --|index \w+\.\.|(?:from \S+ )?import |(?:def|class) \w+[(:])"
    r"|^\S+ = |^(?:return|raise|await|except|elif) |^[\w.]+\(.*\)[,;:]?$|[(\[{;]$|^(?:if|for|with) .*:$"
)


@dataclass
class Piece:
    turns: list[Turn] = field(default_factory=list)
    files: list[str] = field(default_factory=list)  # In the order of their edits.
    request: list[str] = field(default_factory=list)  # Its sentences.
    words: set[str] = field(default_factory=set)

    @property
    def opening(self) -> str:
        """What tells it from the conversation's other pieces, however it goes on."""
        return self.turns[0].text[:OPENING_CHARACTERS] if self.turns else ""

    @property
    def reports(self) -> list[str]:
        """The agent's last words in each of its turns."""
        return [
            turn.text
            for turn, following in zip(self.turns, [*self.turns[1:], None], strict=False)
            if turn.role == "assistant" and (following is None or following.role == "user")
        ]


def pieces_of(turns: Sequence[Turn], edits: Mapping[int, Sequence[str]]) -> list[Piece]:
    """`edits` has the files that were edited at each turn's place. The piece in hand comes last.

    A turn is placed by what came before it alone, so a piece stays the same one as the conversation grows.
    """
    pieces = [Piece()]
    for place, turn in enumerate(turns):
        request = _request_in(turn) if turn.role == "user" else []
        subject = subject_words(" ".join(request))
        if pieces[-1].request and _is_new_work(turn, request, subject, pieces[-1]):
            earlier = (each for each in pieces if each.opening == turn.text[:OPENING_CHARACTERS])
            resumed = next(earlier, Piece())
            pieces = [*(each for each in pieces if each is not resumed), resumed]
        piece = pieces[-1]
        if not piece.request and (subject or len(" ".join(request).split()) > 2):
            piece.request = request
        piece.turns.append(turn)
        piece.files += edits.get(place, ())
        piece.words |= stems(" ".join([*sentences(turn.text), *edits.get(place, ())]))
    if not turns:
        pieces[0].files += edits.get(0, ())
    return pieces


def _is_new_work(turn: Turn, request: list[str], subject: set[str], piece: Piece) -> bool:
    if len(subject) < SUBJECT_WORDS_MIN:
        return False
    if CHANGE_OF_SUBJECT.search(request[0]):
        return True
    is_short = len(turn.text) <= FOLLOW_UP_CHARACTERS_MAX
    if without_objection(turn.text) != turn.text or (is_short and FOLLOW_UP.search(request[0])):
        return False
    if piece.turns[-1].role == "assistant" and piece.turns[-1].text.endswith("?") and len(subject) <= 3:
        return False  # It answers the agent.
    # A long piece has used most words once, so its request counts for more than the rest of it.
    asked = stems(" ".join(piece.request))
    return (len(subject & piece.words) + len(subject & asked)) * 2 < len(subject)


def _request_in(turn: Turn) -> list[str]:
    """Its sentences, less courtesy, code, a template's fields, and corrections, which are kept apart."""
    lesson = next(corrections([turn]), "").lower()
    said = [
        FIELD_NAME.sub("", rest)
        for sentence in sentences(turn.text)
        if (rest := without_objection(sentence)) and not (lesson and rest.lower() in lesson)
        if not (COURTESY.fullmatch(rest) or METADATA.match(rest) or CODE.search(rest))
        if " " in rest or not rest.isascii()
    ]
    first, *others = (said[1:] if len(said) > 1 and LEAD_IN.match(said[0]) else said) or [""]
    # What ends in a colon mostly leads in to code, and says little without it.
    prose = [each for each in others if len(each.split()) > 2 or not each.isascii()]
    return [first, *(each for each in prose if not each.endswith(":") or len(each) > 80)] if first else []
