"""One ranking from words and vectors.

A record's strength is its cosine plus its share of the query's words. Each is standardised against what the
query could get, not against what happened to be found, so the best of a bad lot still scores low.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime
from math import isnan, sqrt, tanh
from operator import attrgetter

import numpy as np
from numpy.typing import NDArray

from projections.search.blobs import well_formed
from projections.search.dates import recent_days
from projections.search.detection import Verdict, language_of
from projections.search.documents import Accept, Document, Hit, own_title
from projections.search.embedders import Floats
from projections.search.index import Contents, SearchIndex, Selection, all_current
from projections.search.snippets import snippet
from projections.search.terms import query_words
from projections.search.torch_models import Reranker
from projections.search.vectors import VectorIndex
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
_WORDS_WEIGHT = 0.6
_SHORT_TERMS, _LONG_TERMS = 10, 30
# With this much of the query left unmatched, a lone word in a short record counts for nothing.
_UNMATCHED_SHARE = 2 / 3
_WORDS_ALONE_WEIGHT = 0.7  # With no vector, words also stand in for the cosine that usually comes with them.
_CLEAR_COSINE = 0.3
_DISTINCTION_GAIN_MAX = 1.3
_SECOND_OPINION_MARGIN = 0.1

# A passage moves this far toward a stronger one, by how many places apart they are.
_NEIGHBOUR_PULL = {-2: 0.45, -1: 0.5, 1: 0.5, 2: 0.45}
_STATUS_FACTOR = {"stale": 0.88, "proposed": 0.88, "superseded": 0.7, "rejected": 0.7}
_RECENCY_SHARE, _RECENCY_HALF_LIFE_DAYS = 0.03, 90
_LINKS_SHARE, _LINKS_COUNTED = 0.02, 5


@dataclass(frozen=True)
class _Sense:
    """A query as one model reads it."""

    plain: Floats
    distinctive: Floats
    """Without what it shares with all the records searched: all of a project's notes are alike."""
    shared: float


@dataclass(frozen=True)
class _Query:
    words: WordQuery
    language: Verdict
    first: _Sense | None
    second: _Sense | None


@dataclass(slots=True)
class _Candidate:
    index: int
    document: Document
    strength: float
    cosine: float


def search(
    indexes: Sequence[SearchIndex],
    query: str,
    vector: Floats | Callable[[], Floats | None] | None,
    *,
    limit: int,
    now: datetime,
    accept: Accept | None = None,
    reranker: Reranker | None = None,
    second: Floats | None = None,
    language: Verdict = None,
) -> list[Hit]:
    """The best records that `accept` passes, with scores from 0 to 1.

    `vector` is from `embed_query`, and so is `second`, by the multilingual model where it works beside.
    If `vector` is still being made, give a function that waits for it: the words are looked up meanwhile.
    With `second`, give `language` from `language_of_query`, or bare English words get its opinion too.
    """
    query = well_formed(query[:_QUERY_CHARACTERS_MAX])
    if limit < 1 or not query.strip():
        return []
    count = max(limit, _CANDIDATES)
    with all_current(indexes) as contents:
        words = _weighed_words(query, now, contents)
        selections = [Selection(each, accept) for each in contents]
        by_words = [
            each.best(each.contents.words, words, count) if words.words and each.contents.documents else {}
            for each in selections
        ]
        weighed = _Query(
            words,
            language or language_of(query),
            _sense(vector() if callable(vector) else vector, [each.first.chunks for each in contents]),
            _sense(second, [each.second.chunks for each in contents]),
        )
        candidates = [
            _Candidate(number, each.documents[id], strength, cosine)
            for number, each in enumerate(contents)
            if each.documents
            for id, (strength, cosine) in _find(selections[number], by_words[number], weighed, count).items()
        ]
    ranked = _rank(candidates, now, limit if reranker is None else max(limit, _RERANKED))
    if reranker is not None and ranked:
        ordered = [candidate for _, candidate in ranked]
        ordered[:_RERANKED] = _rerank(ordered[:_RERANKED], reranker, query, weighed.words)
        ranked = _rank(ordered, now, limit)
    return [
        Hit(
            each.index,
            each.document,
            round(score, 4),
            snippet(each.document.text, weighed.words),
            None if isnan(each.cosine) else round(each.cosine, 4),
        )
        for score, each in ranked
    ]


def _weighed_words(query: str, now: datetime, contents: list[Contents]) -> WordQuery:
    """A phrase such as "last week" stands for its days if any record is of those. If not, it is words."""
    indexes, dates = [each.words for each in contents], list[tuple[str, ...]]()
    for (start, end), days in reversed(recent_days(query, now.date())):
        if any(index.holders(day) for index in indexes for day in days):
            query, dates = f"{query[:start]} {query[end:]}", [*dates, days]
    return WordQuery.weigh([*dict.fromkeys(dates), *query_words(query)], indexes)


def _sense(vector: Floats | None, indexes: list[VectorIndex]) -> _Sense | None:
    comparable = [index for index in indexes if vector is not None and index.fits(len(vector))]
    if vector is None or not comparable:
        return None
    total = sum((index.total for index in comparable[1:]), comparable[0].total)
    centre = (total / sum(index.row_count for index in comparable)).astype(np.float32)
    plain = np.ascontiguousarray(vector, np.float32)
    shared = plain @ centre
    return _Sense(plain, plain - centre * (shared / (centre @ centre or 1)), float(shared))


def _find(
    selection: Selection, by_words: dict[str, float], query: _Query, count: int
) -> dict[str, tuple[float, float]]:
    """One index's candidates, each with its strength and its plain cosine."""
    contents, ids = selection.contents, by_words.copy()
    if query.first and contents.first.chunks.fits(len(query.first.plain)):
        ids |= selection.best(contents.first.chunks, query.first.plain, count)
    if query.second and contents.second.chunks.fits(len(query.second.plain)):
        within = contents.mixture.not_english if query.language == "english" else None
        ids |= Selection(contents, selection.accept, within=within).best(
            contents.second.chunks, query.second.plain, count
        )
    found = _strengths(contents, query, list(ids))
    if not contents.has_neighbours:
        return found

    # A reply often holds the answer while the turn before it holds the words, and so do sections of a page.
    pulls = [
        (neighbour, pull, found[id][0])
        for id in sorted(found, key=lambda id: (-found[id][0], id))[: int(count * _PULLING_SHARE)]
        for offset, pull in _NEIGHBOUR_PULL.items()
        for neighbour in contents.neighbours(id, offset)
        if selection.holds(neighbour)
    ]
    own = found | _strengths(contents, query, list({id for id, _, _ in pulls} - found.keys()))
    pulled = own.copy()
    for id, pull, toward in pulls:
        strength, cosine = own[id]
        pulled[id] = max(pulled[id][0], strength + pull * (toward - strength)), cosine
    return pulled


def _strengths(contents: Contents, query: _Query, ids: list[str]) -> dict[str, tuple[float, float]]:
    if not ids:
        return {}
    words = query.words
    counts, lengths = contents.words.counts(words, ids)
    matched = bm25(words, counts, lengths, _SATURATION, _LENGTH_WEIGHT)
    whole = words.whole_weight or 1.0
    # No record holds all of a long query, so a full match needs only the root of the query's weight.
    full_match = min(whole, sqrt(whole * words.rarest_weight))
    (plain, cosines), is_foreign = _cosines(contents, query, ids)

    # A short record's vector has weighed each of its words. So one word in common is no further evidence,
    # unless it is much of the query. Outside English, neither model is sure enough for that.
    shortness = np.clip((_LONG_TERMS - lengths * words.mean_length) / (_LONG_TERMS - _SHORT_TERMS), 0, 1)
    lone_word = np.minimum(matched, ((counts > 0) * words.weights).max(axis=1, initial=0))
    counted = lone_word * shortness * ~is_foreign * np.clip((1 - matched / whole) / _UNMATCHED_SHARE, 0, 1)
    # Words in common are chance, unless the meaning agrees or they are most of the query.
    trust = np.clip(np.maximum(cosines / _CLEAR_COSINE, matched / whole), 0, 1)
    fused = np.maximum(0, cosines) + _WORDS_WEIGHT * trust * (matched - counted) / full_match
    strengths = np.where(np.isnan(cosines), _WORDS_ALONE_WEIGHT * matched / full_match, fused)
    return dict(zip(ids, zip(strengths.tolist(), plain.tolist(), strict=True), strict=True))


def _cosines(contents: Contents, query: _Query, ids: list[str]) -> tuple[Scores, NDArray[np.bool_]]:
    """What `_compared` gives, by the model that suits each record. Then which pairs are not English."""
    first, verdicts = _compared(contents.first.chunks, query.first, ids), contents.mixture.not_english
    pairs = [(query.language, verdicts.get(id, "english")) for id in ids]
    is_foreign = np.array(["other" in pair for pair in pairs])
    if query.second is None:
        return first, is_foreign
    second = _compared(contents.second.chunks, query.second, ids)
    # A few bare words could be in any language.
    is_foreign |= np.array([None in pair for pair in pairs]) & (second[1] > first[1] + _SECOND_OPINION_MARGIN)
    by_second = np.isnan(first[0]) | (is_foreign & ~np.isnan(second[0]))
    return np.where(by_second, second, first), is_foreign


def _compared(index: VectorIndex, sense: _Sense | None, ids: list[str]) -> Scores:
    """Each record's plain cosine, and then the same with no credit for being typical. NaN if it has none."""
    if sense is None or not index.fits(len(sense.plain)):
        return np.full((2, len(ids)), np.nan)
    cosines = index.scores([sense.plain, sense.distinctive], ids)
    # Uncapped, a record would gain merely by being about something else.
    cosines[1] = np.minimum(cosines[1] + sense.shared, cosines[0] * _DISTINCTION_GAIN_MAX)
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
        _Candidate(candidate.index, candidate.document, candidate.strength + gain, candidate.cosine)
        for candidate, gain in zip(candidates, gains.tolist(), strict=True)
    ]


def _rank(candidates: list[_Candidate], now: datetime, most: int) -> list[tuple[float, _Candidate]]:
    """Age, links and status only lower a score, so the weakest candidates need not be scored at all."""
    today, scored, floor = now.toordinal(), list[tuple[float, _Candidate]](), -1.0
    for each in sorted(candidates, key=attrgetter("strength"), reverse=True):
        if len(scored) == most:
            floor = min(score for score, _ in scored)
        if tanh(each.strength) < floor:
            break
        scored.append((_score(each, today), each))
    return sorted(scored, key=lambda pair: (-pair[0], pair[1].document.id, pair[1].index))[:most]


def _score(candidate: _Candidate, today: int) -> float:
    """Age counts in whole days, so that the same question gets the same answer."""
    document = candidate.document
    freshness = 0.5 ** (max(0, today - document.at.toordinal()) / _RECENCY_HALF_LIFE_DAYS)
    linkedness = min(document.links, _LINKS_COUNTED) / _LINKS_COUNTED
    nudge = 1 - _RECENCY_SHARE * (1 - freshness) - _LINKS_SHARE * (1 - linkedness)
    return tanh(candidate.strength * nudge) * _STATUS_FACTOR.get(document.status, 1)
