"""Records that say nearly the same as a new one, by meaning or by the words of their titles."""

import numpy as np

from projections.search.blobs import unpack
from projections.search.documents import Accept, Document
from projections.search.index import SearchIndex, Selection
from projections.search.terms import query_words
from projections.search.words import WordQuery

TWIN_COSINE = 0.8
TWIN_OVERLAP = 0.7  # The words that two titles share, as a part of those in either.
_CANDIDATES = 10


def alike(blob: bytes, others: list[bytes]) -> dict[int, float]:
    """The cosines of those of `others` that are near twins of `blob`, by their places."""
    ours, *theirs = (unpack(each)[1][0].astype(np.float32) for each in (blob, *others))
    cosines = (min(1.0, float(ours @ vector)) for vector in theirs)
    return {place: cosine for place, cosine in enumerate(cosines) if cosine >= TWIN_COSINE}


def twins(
    index: SearchIndex, title: str, blob: bytes | None, *, accept: Accept, is_second: bool = False
) -> list[tuple[Document, float]]:
    """The likest first. The words serve where either side has no vector."""
    words = query_words(title)
    with index.current() as contents:
        selection, likeness = Selection(contents, accept), {}
        chunks = (contents.second if is_second else contents.first).chunks
        if blob and chunks.fits(len(vector := unpack(blob)[1][0].astype(np.float32))):
            cosines = selection.best(chunks, vector, _CANDIDATES)
            likeness = {id: min(1.0, cosine) for id, cosine in cosines.items() if cosine >= TWIN_COSINE}
        query = WordQuery.weigh(words, [contents.words])
        for id in selection.best(contents.words, query, _CANDIDATES) if query.words else ():
            ours, theirs = set(words), set(query_words(contents.documents[id].title))
            if (overlap := len(ours & theirs) / len(ours | theirs)) >= TWIN_OVERLAP:
                likeness[id] = max(overlap, likeness.get(id, 0))
        return [
            (contents.documents[id], likeness[id])
            for id in sorted(likeness, key=lambda id: (-likeness[id], id))
        ]
