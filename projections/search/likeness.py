"""The memories that are most like a text."""

from math import isnan, sqrt

import numpy as np

from projections.search.blobs import unpack
from projections.search.detection import language_of
from projections.search.documents import Accept, Document, own_title
from projections.search.embedders import Floats
from projections.search.index import Contents, SearchIndex, Selection
from projections.search.terms import query_words
from projections.search.words import WordQuery

SAME_COSINE = 0.92
"""Above this, two texts use nearly the same words."""

_CANDIDATES = 16
_TITLE_WEIGHT = 0.7
_TITLE_WORDS_ENOUGH = 3  # Fewer in common may be chance.
_TEXT_WORDS_MAX = 24  # A longer text holds many a title's words without being about it.


def similar(
    index: SearchIndex,
    blob: bytes,
    *,
    limit: int,
    accept: Accept | None = None,
    text: str = "",
    second: bytes | None = None,
    by_title: bool = False,
) -> list[tuple[Document, float]]:
    """The memories whose whole content is most like the blob's, with the plain cosine.

    `second` is the multilingual model's blob of the same `text`. With `by_title`, a memory whose title the
    text names comes sooner than its cosine would have it, though never before a twin.
    """
    first_vector, second_vector = _whole(blob), _whole(second) if second else None
    is_foreign, count = language_of(text) == "other", max(limit, _CANDIDATES)
    words = query_words(text) if by_title else []

    def is_wanted(document: Document) -> bool:
        return document.is_memory and (accept is None or accept(document))

    with index.current() as contents:
        first, other = contents.first.memories, contents.second.memories
        if limit < 1 or not first.fits(len(first_vector)):
            return []
        selection = Selection(contents, is_wanted)
        cosines = selection.best(first, first_vector, count)
        gains = _title_gains(contents, selection, words) if 0 < len(words) <= _TEXT_WORDS_MAX else {}
        ids, scores = first.among(first_vector, [id for id in gains if id not in cosines])
        cosines |= zip(ids, scores.tolist(), strict=True)
        if second_vector is not None and other.fits(len(second_vector)):
            foreign = (
                () if is_foreign else set(filter(contents.mixture.is_foreign, contents.mixture.not_english))
            )
            theirs = selection if is_foreign else Selection(contents, is_wanted, within=foreign)
            judged = [*theirs.best(other, second_vector, count), *(id for id in cosines if theirs.holds(id))]
            scored = zip(judged, other.scores([second_vector], judged)[0].tolist(), strict=True)
            cosines |= {id: cosine for id, cosine in scored if not isnan(cosine)}

        def place(id: str) -> tuple[bool, float, str]:
            is_twin = cosines[id] >= SAME_COSINE
            return not is_twin, -cosines[id] - (0 if is_twin else gains.get(id, 0)), id

        return [(contents.documents[id], min(1.0, cosines[id])) for id in sorted(cosines, key=place)[:limit]]


def _whole(blob: bytes) -> Floats:
    vector: Floats = unpack(blob)[1][0].astype(np.float32)
    return vector


def _title_gains(contents: Contents, selection: Selection, words: list[tuple[str, ...]]) -> dict[str, float]:
    """For memories with a title of their own: more, the more of it the text holds, and it of the text."""
    query, gains = WordQuery.weigh(words, [contents.words]), {}
    for id in selection.best(contents.words, query, 3 * _CANDIDATES) if query.words else ():
        document = contents.documents[id]
        title = set(query_words(own_title(document.title, document.text)))
        if shared := len(title.intersection(words)):
            sureness = min(1, shared / _TITLE_WORDS_ENOUGH) * sqrt(min(1, 2 * shared / len(words)))
            gains[id] = _TITLE_WEIGHT * (shared / len(title)) ** 2 * (1 if title == set(words) else sureness)
    return gains
