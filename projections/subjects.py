"""The words by which a request names its subject. Small talk has none.

Hosts import this too, so it needs only the standard library.
"""

import re
from functools import cache

from projections.languages import Language, shown_in, without_accents

_UNSPACED = re.compile("[\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff]+")  # Thai, Lao, kana and Han.


def stems(text: str) -> set[str]:
    """Crude, but alike for "index", "indexes" and "indexed". Scripts without spaces go by pairs of signs."""
    words = re.findall(r"[^\W_]{3,}", _UNSPACED.sub(" ", without_accents(text.lower())))
    pairs = {run[place : place + 2] for run in _UNSPACED.findall(text) for place in range(len(run) - 1)}
    return {re.sub(r"(?<=\w{3})(?:ing|ed|es|e|s)$", "", word) for word in words} | pairs


def subject_words(text: str) -> set[str]:
    return stems_besides("subjects.empty", text)


def stems_besides(entry: str, text: str) -> set[str]:
    """The text's stems, less those of that entry's words in the text's language."""
    return stems(text).difference(*(_stems_of(entry, language) for language in shown_in(text)))


@cache
def _stems_of(entry: str, language: Language) -> set[str]:
    return stems(language.literal(entry))
