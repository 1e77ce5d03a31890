"""The sentences of a turn, without the code, quotations and markup that are not the speaker's own words.

In a chat a line break ends a sentence. In the wrapped text that `brain.prose` reads, it does not.
"""

import re

from fleetlog.formats.text import FENCED_CODE

BULLET = re.compile(r"\s*(?:[-*+•]|\d+[.)])\s+")
SENTENCE_END = re.compile(r"(?<!\be\.g\.)(?<!\bi\.e\.)(?<!\bvs\.)(?<=[.!?])\s+|(?<=[。！？])")


def spoken_lines(text: str) -> list[str]:
    lines = FENCED_CODE.sub("", text).replace("’", "'").replace("**", "").splitlines()
    return [line.rstrip() for line in lines if line.strip() and not line.lstrip().startswith((">", "|"))]


def without_bullet(line: str) -> str:
    return line[bullet.end() :] if (bullet := BULLET.match(line)) else line.strip()


def sentences(text: str) -> list[str]:
    lines = (without_bullet(line) for line in spoken_lines(text) if not line.startswith("#"))
    return [sentence.strip() for line in lines for sentence in SENTENCE_END.split(line) if sentence.strip()]
