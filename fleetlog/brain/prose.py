"""Sentences and words, for the rules that read wording."""

import re
from functools import lru_cache

from fleetlog.formats.text import FENCED_CODE
from projections.languages import composed, shown_in, without_accents, words_for

NOT_PROSE = re.compile(r"(?m)^[ \t]*(?:>|#{1,6} |\||\[[^\]\n]+\]:|[-*] \[[ xX]\]|\.\. ).*$")
BLOCK_BREAK = re.compile(r"\n[ \t]*\n|(?:^|\n)[ \t]*(?:[-*+]|\d+[.)]) +")
SENTENCE_BREAK = re.compile(r"(?<=[.!?])(?<!e\.g\.)(?<!i\.e\.)(?<!\bvs\.)\s+(?=[^a-z]|[a-z]\w*[^\w\s])")
LINK = re.compile(r"!?\[([^\[\]]*)\]\([^()\s]*\)")
URL = re.compile(r"<?https?://\S+")
SENTENCE_CHARACTERS_MAX = 700


def pattern(source: str) -> re.Pattern[str]:
    return re.compile(source, re.IGNORECASE | re.MULTILINE)


def sentences(text: str) -> list[str]:
    """The author's own sentences: no code, tables, headings or quotations."""
    prose = NOT_PROSE.sub("", without_comments(FENCED_CODE.sub("", composed(text))))
    blocks = (
        LINK.sub(r"\1", " ".join(block.split())).replace("**", "") for block in BLOCK_BREAK.split(prose)
    )
    found = (sentence for block in blocks for sentence in SENTENCE_BREAK.split(block))
    return [sentence for sentence in found if 0 < len(sentence) <= SENTENCE_CHARACTERS_MAX]


def without_comments(text: str) -> str:
    """Templates leave their instructions in HTML comments. One that never closes runs to the end."""
    return re.sub(r"(?s)<!--.*?(?:-->|\Z)", "", text)


def word_count(text: str) -> int:
    return len(URL.sub("", text).split())


def filler_of(text: str) -> frozenset[str]:
    """The words that carry no meaning in the text's language."""
    return words_for("decisions.filler", text)


@lru_cache(maxsize=4096)  # Each title is compared with many others.
def key_words(text: str) -> frozenset[str]:
    """The words that carry the meaning, in lower case, singular and without accents."""
    filler = filler_of(text)
    for language in shown_in(text):
        text = language.pattern("decisions.elision").sub("", text)
    words = re.findall(r"[^\W_]+(?:[.'][^\W_]+)*", without_accents(text.casefold()))
    return frozenset(
        word.removesuffix("s") if len(word) > 3 else word for word in words if word not in filler
    )


def holds_quote(text: str, quote: str) -> bool:
    """Whether the quoted words stand in the text, in order. Case, spacing and punctuation may differ."""
    haystack, needle = (" ".join(re.findall(r"[^\W_]+", part.casefold())) for part in (text, quote))
    return bool(needle) and needle in haystack
