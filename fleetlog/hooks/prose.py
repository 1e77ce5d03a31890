"""The sentences of a turn, without the code, quotations and markup that are not the speaker's own words.

In a chat a line break ends a sentence. In the wrapped text that `brain.prose` reads, it does not.
"""

import re
from collections.abc import Iterable

from fleetlog.formats.text import FENCED_CODE, one_line
from projections.languages import composed

SENTENCE_CHARACTERS_MAX = 320
BULLET = re.compile(r"\s*(?:[-*+•]|\d+[.)])\s+")
SENTENCE_END = re.compile(r"(?<!\be\.g\.)(?<!\bi\.e\.)(?<!\bvs\.)(?<=[.!?])\s+|(?<=[。！？])")


def spoken_lines(text: str) -> list[str]:
    lines = FENCED_CODE.sub("", composed(text)).replace("’", "'").replace("**", "").splitlines()
    return [line.rstrip() for line in lines if line.strip() and not line.lstrip().startswith((">", "|"))]


def without_bullet(line: str) -> str:
    return line[bullet.end() :] if (bullet := BULLET.match(line)) else line.strip()


def sentences(text: str) -> list[str]:
    lines = (without_bullet(line) for line in spoken_lines(text) if not line.startswith("#"))
    return [sentence.strip() for line in lines for sentence in SENTENCE_END.split(line) if sentence.strip()]


def shortened(text: str, characters_max: int) -> str:
    """Never within a run of ASCII, since half a credential would not be recognised and masked."""
    short = one_line(text, characters_max)
    return short if short == " ".join(text.split()) else re.sub(r" ?[!-~]*…$", "…", short)


def as_sentence(text: str) -> str:
    text = shortened(text, SENTENCE_CHARACTERS_MAX).rstrip(":,; ")
    return text if text.endswith((".", "!", "?", "…", "。")) else f"{text}."


def paragraph(said: Iterable[str], characters_max: int) -> str:
    """As many of the first sentences as fit, each once."""
    kept = ""
    for sentence in dict.fromkeys(map(as_sentence, said)):
        if kept and len(kept) + len(sentence) >= characters_max:
            break
        kept = f"{kept} {sentence}".lstrip()
    return kept
