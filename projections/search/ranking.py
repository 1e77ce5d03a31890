"""One ranking from words and vectors.

A record's strength is its cosine plus its share of the query's words. Each is standardised against what the
query could get, not against what happened to be found, so the best of a bad lot still scores low.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from math import sqrt, tanh

import numpy as np

from projections.search.blobs import well_formed
from projections.search.documents import Accept, Document, Hit, own_title
from projections.search.embedders import Floats
from projections.search.index import Contents, SearchIndex, Selection, all_current
from projections.search.snippets import snippet
from projections.search.terms import query_words
from projections.search.torch_models import Reranker
from projections.search.words import Scores, WordQuery, bm25

RELEVANT = 0.23
"""A record that scores under this has no bearing on the query."""

_QUERY_CHARACTERS_MAX = 8_000
# Candidates from words, and again from vectors, per index. Up to this many, `limit` changes no order.
_CANDIDATES = 50
_PULLING_SHARE = 0.5  # The share of the candidates, strongest first, that pull their neighbours up.
_RERANKED = 30
_DISMISSIVE_LOGIT, _CONVINCED_LOGIT = -11, 5

# Records are short and to the point: a repeated word says little more, and a longer record little less.
_SATURATION, _LENGTH_WEIGHT = 0.7, 0.2
_WORDS_WEIGHT = 0.5
_WORDS_ALONE_WEIGHT = 0.7  # With no vector, words also stand in for the cosine that usually comes with them.
_CLEAR_COSINE = 0.3
_DISTINCTION_GAIN_MAX = 1.3

# A passage moves this far toward a stronger one, by how many places apart they are.
_NEIGHBOUR_PULL = {-2: 0.45, -1: 0.5, 1: 0.5, 2: 0.45}
_STATUS_FACTOR = {"stale": 0.88, "proposed": 0.88, "superseded": 0.7, "rejected": 0.7}
_RECENCY_SHARE, _RECENCY_HALF_LIFE_DAYS = 0.03, 90
_LINKS_SHARE, _LINKS_COUNTED = 0.02, 5


@dataclass(frozen=True)
class _Query:
    words: WordQuery
    vector: Floats | None
    centre: Floats | None
    """The mean of all the vectors searched."""


@dataclass(slots=True)
class _Candidate:
    index: int
    document: Document
    strength: float


def search(
    indexes: Sequence[SearchIndex],
    query: str,
    vector: Floats | None,
    *,
    limit: int,
    now: datetime,
    accept: Accept | None = None,
    reranker: Reranker | None = None,
) -> list[Hit]:
    """The best records that `accept` passes, with scores from 0 to 1. `vector` is from `embed_query`."""
    query = well_formed(query[:_QUERY_CHARACTERS_MAX])
    if limit < 1 or not query.strip():
        return []
    count = max(limit, _CANDIDATES)
    words = query_words(query)
    with all_current(indexes) as contents:
        weighed = _weigh(words, vector, contents)
        candidates = [
            _Candidate(number, each.documents[id], strength)
            for number, each in enumerate(contents)
            for id, strength in _find(Selection(each, accept), weighed, count).items()
        ]
    ranked = _rank(candidates, now)
    if reranker is not None and ranked:
        ordered = [candidate for _, candidate in ranked]
        ordered[:_RERANKED] = _rerank(ordered[:_RERANKED], reranker, query, weighed.words)
        ranked = _rank(ordered, now)
    return [
        Hit(
            candidate.index,
            candidate.document,
            round(score, 4),
            snippet(candidate.document.text, weighed.words),
        )
        for score, candidate in ranked[:limit]
    ]


def _weigh(words: list[tuple[str, ...]], vector: Floats | None, contents: list[Contents]) -> _Query:
    word_query = WordQuery.weigh(words, [each.words for each in contents])
    comparable = [each.chunks for each in contents if vector is not None and each.chunks.fits(len(vector))]
    if not comparable:
        return _Query(word_query, None, None)
    centre = np.sum([each.total for each in comparable], axis=0) / sum(each.row_count for each in comparable)
    return _Query(word_query, np.ascontiguousarray(vector, np.float32), centre.astype(np.float32))


def _find(selection: Selection, query: _Query, count: int) -> dict[str, float]:
    """One index's candidates, and their strengths."""
    contents = selection.contents
    ids: dict[str, float] = {}
    if query.vector is not None and contents.chunks.fits(len(query.vector)):
        ids |= selection.best(contents.chunks, query.vector, count)
    if query.words.words:
        ids |= selection.best(contents.words, query.words, count)
    strengths = _strengths(contents, query, list(ids))

    # A reply often holds the answer while the turn before it holds the words, and so do sections of a page.
    pulls = [
        (neighbour, pull, strengths[id])
        for id in sorted(strengths, key=lambda id: (-strengths[id], id))[: int(count * _PULLING_SHARE)]
        for offset, pull in _NEIGHBOUR_PULL.items()
        for neighbour in contents.neighbours(id, offset)
        if selection.holds(neighbour)
    ]
    own = strengths | _strengths(contents, query, list({id for id, _, _ in pulls} - strengths.keys()))
    pulled = own.copy()
    for id, pull, toward in pulls:
        pulled[id] = max(pulled[id], own[id] + pull * (toward - own[id]))
    return pulled


def _strengths(contents: Contents, query: _Query, ids: list[str]) -> dict[str, float]:
    if not ids:
        return {}
    words = query.words
    matched = bm25(words, *contents.words.counts(words, ids), _SATURATION, _LENGTH_WEIGHT)
    whole = words.whole_weight or 1.0
    # No record holds all of a long query, so a full match needs only the root of the query's weight.
    share = matched / min(whole, sqrt(whole * words.rarest_weight))

    cosines = _cosines(contents, query, ids)
    # A word in common is chance, unless the meaning agrees or it is most of the query.
    trust = np.clip(np.maximum(cosines / _CLEAR_COSINE, matched / whole), 0, 1)
    fused = np.maximum(0, cosines) + _WORDS_WEIGHT * trust * share
    strengths = np.where(np.isnan(cosines), _WORDS_ALONE_WEIGHT * share, fused)
    return dict(zip(ids, strengths.tolist(), strict=True))


def _cosines(contents: Contents, query: _Query, ids: list[str]) -> Scores:
    """Each record's cosine, or NaN, with no credit for being typical: all of a project's notes are alike."""
    if query.vector is None or query.centre is None or not contents.chunks.fits(len(query.vector)):
        return np.full(len(ids), np.nan)
    shared = query.vector @ query.centre
    distinctive = query.vector - query.centre * (shared / (query.centre @ query.centre or 1))
    plain, distinct = contents.chunks.scores([query.vector, distinctive], ids)
    # Uncapped, a record would gain merely by being about something else.
    cosines: Scores = np.minimum(distinct + shared, plain * _DISTINCTION_GAIN_MAX)
    return cosines


def _rerank(
    candidates: list[_Candidate], reranker: Reranker, query: str, words: WordQuery
) -> list[_Candidate]:
    documents = [candidate.document for candidate in candidates]
    texts = [f"{own_title(each.title, each.text)}\n{snippet(each.text, words, 900)}" for each in documents]
    logits = reranker.logits(query[:500], [well_formed(text) for text in texts])
    # The reranker only raises scores. It underrates paraphrased answers, which would fall under RELEVANT.
    gains = np.maximum(0, (logits - _DISMISSIVE_LOGIT) / (_CONVINCED_LOGIT - _DISMISSIVE_LOGIT)) ** 2
    return [
        _Candidate(candidate.index, candidate.document, candidate.strength + gain)
        for candidate, gain in zip(candidates, gains.tolist(), strict=True)
    ]


def _rank(candidates: list[_Candidate], now: datetime) -> list[tuple[float, _Candidate]]:
    today = now.toordinal()
    scored = [(_score(each, today), each) for each in candidates]
    return sorted(scored, key=lambda pair: (-pair[0], pair[1].document.id, pair[1].index))


def _score(candidate: _Candidate, today: int) -> float:
    """Age counts in whole days, so that the same question gets the same answer."""
    document = candidate.document
    freshness = 0.5 ** (max(0, today - document.at.toordinal()) / _RECENCY_HALF_LIFE_DAYS)
    linkedness = min(document.links, _LINKS_COUNTED) / _LINKS_COUNTED
    nudge = 1 - _RECENCY_SHARE * (1 - freshness) - _LINKS_SHARE * (1 - linkedness)
    return tanh(candidate.strength * nudge) * _STATUS_FACTOR.get(document.status, 1)
