"""The language of a query of bare words, which has no small words to tell it by.

The English model's vocabulary is the sign: it has most English words whole, and cuts others into pieces.
Jargon is cut up too, so this is never evidence enough to fetch a model.
"""

from projections.search.blobs import well_formed
from projections.search.detection import Verdict, language_of
from projections.search.embedders import Embedder

_READ_CHARACTERS = 200
_ENGLISH_PIECES_MAX = 2  # For each word, on average.
_FOREIGN_PIECES_MIN = 2.5


def language_of_query(embedder: Embedder | None, query: str) -> Verdict:
    """As `language_of`, except that bare words which the English model knows are English."""
    verdict = language_of(query)
    if verdict or not embedder or embedder.multilingual or not query.isascii():
        return verdict
    return "english" if _pieces_per_word(embedder, query) < _ENGLISH_PIECES_MAX else None


def may_be_foreign(embedder: Embedder | None, query: str) -> bool:
    """Whether a query is plain words, neither names nor code, that the English model does not know."""
    is_plain = len(query) <= _READ_CHARACTERS and "".join(query.split()).isalpha()
    if not (embedder and is_plain and query[1:] == query[1:].lower()) or language_of(query):
        return False
    return not query.isascii() or _pieces_per_word(embedder, query) >= _FOREIGN_PIECES_MIN


def _pieces_per_word(embedder: Embedder, query: str) -> float:
    start = well_formed(query[:_READ_CHARACTERS])
    return len(embedder.token_starts(start)) / max(1, len(start.split()))
