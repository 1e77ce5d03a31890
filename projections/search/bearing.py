"""The records that bear on a prompt so clearly that they are worth giving unasked.

A search's score alone will not do: a short prompt whose few words are in a record scores high, whatever it
means. So a record's evidence is its score plus its plain cosine, and the cosine must be fair by itself.
"""

from collections.abc import Sequence
from datetime import datetime
from math import log10

from projections.search.blobs import embed_query
from projections.search.documents import Accept, Hit
from projections.search.embedders import Embedder
from projections.search.index import SearchIndex, all_current
from projections.search.keywords import language_of_query
from projections.search.ranking import search
from projections.search.terms import searched_text
from projections.subjects import subject_words

_CANDIDATES = 20
_COSINE_MIN = 0.35
# The more records there are, the better the best chance match among them is.
_EVIDENCE_MIN, _EVIDENCE_PER_TENFOLD = 0.9, 0.08
_HEADLINE_WEIGHT = 0.5  # A long prompt's first line mostly names its subject, which logs and code then blur.
_HEADLINE_CHARACTERS_MAX = 300
_SHARED_WORDS_MIN, _SHARED_PART_MIN = 2, 0.5


def bearing_on(
    indexes: Sequence[SearchIndex],
    prompt: str,
    embedder: Embedder | None,
    *,
    now: datetime,
    accept: Accept,
    second: Embedder | None = None,
) -> list[Hit]:
    """The strongest first."""
    if not subject_words(prompt):
        return []

    def find(query: str) -> list[Hit]:
        vector, other = (embed_query(each, query) if each else None for each in (embedder, second))
        language = language_of_query(embedder, query) if second else None
        return search(
            indexes, query, vector, limit=_CANDIDATES, now=now, accept=accept, second=other, language=language
        )

    hits = find(prompt)
    headline = prompt.strip().partition("\n")[0][:_HEADLINE_CHARACTERS_MAX]
    with all_current(indexes) as contents:
        records = sum(len(each.documents) for each in contents)
    bar = _EVIDENCE_MIN + _EVIDENCE_PER_TENFOLD * log10(max(1, records))
    strong = [
        (hit.score + (hit.cosine or 0), hit)
        for hit in hits
        if (_shares_words(hit, prompt, headline) if hit.cosine is None else _is_clear(hit, hit.cosine, bar))
    ]
    by_headline = find(headline) if len(strong) > 1 and headline != prompt.strip() else []
    gains = {(hit.index, hit.document.id): _HEADLINE_WEIGHT * hit.score for hit in by_headline}
    strong.sort(key=lambda pair: -pair[0] - gains.get((pair[1].index, pair[1].document.id), 0))
    return [hit for _, hit in strong]


def _is_clear(hit: Hit, cosine: float, bar: float) -> bool:
    return cosine >= _COSINE_MIN and hit.score + cosine >= bar


def _shares_words(hit: Hit, *texts: str) -> bool:
    """For a record with no vector: it must hold much of what one of the texts is about."""
    held = subject_words(searched_text(hit.document))
    return any(
        len(words & held) >= max(_SHARED_WORDS_MIN, len(words) * _SHARED_PART_MIN)
        for words in map(subject_words, texts)
    )
