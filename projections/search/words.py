"""The text index: tantivy finds the records worth scoring, and BM25 is then worked out here.

tantivy's own scores would not do. They count deleted records until a merge, know only one index, and see
nothing that has not been committed.
"""

from array import array
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count
from math import inf, log

import numpy as np
import tantivy
from msgspec import Struct
from numpy.typing import NDArray

Scores = NDArray[np.float64]

# tantivy's own parameters, with which candidates are chosen.
SATURATION, LENGTH_WEIGHT = 1.2, 0.75
# Scoring this many records directly is far cheaper than a commit, and a small workspace never needs one.
UNCOMMITTED_MAX = 256
_WORDS_MAX = 32
_NUMBER_BYTES = 4
_RECORDS_PER_STEP = 1000
# Added to the count of records. Otherwise a word in all of a small workspace's records would weigh nothing.
_IMAGINED_RECORDS = 50
_WRITER_BYTES_MIN, _WRITER_BYTES_MAX = 15_000_000, 40_000_000

_SCHEMA = (
    tantivy.SchemaBuilder()
    .add_unsigned_field("serial", indexed=True, fast=True)
    .add_text_field("terms", tokenizer_name="whitespace", index_option="freq")
    .build()
)


@dataclass(frozen=True)
class WordQuery:
    """A query's words, weighed over all the indexes that are searched together."""

    words: list[tuple[str, ...]]
    weights: Scores
    whole_weight: float
    """What all the words weigh, with those that no record holds."""
    rarest_weight: float
    mean_length: float

    @classmethod
    def weigh(cls, words: Sequence[tuple[str, ...]], indexes: Sequence["WordIndex"]) -> "WordQuery":
        records, indexes = sum(map(len, indexes)), [index for index in indexes if len(index)]
        holders = [(sum(index.holders(term) for index in indexes for term in word), word) for word in words]
        present = sorted(pair for pair in holders if pair[0])
        rarest = present[:_WORDS_MAX]
        weights = np.array([rarity(held, records + _IMAGINED_RECORDS) for held, _ in rarest])
        rarest_weight = rarity(1, records + _IMAGINED_RECORDS)
        return cls(
            words=[word for _, word in rarest],
            weights=weights,
            whole_weight=weights.sum() + rarest_weight * min(_WORDS_MAX, len(holders) - len(present)),
            rarest_weight=rarest_weight,
            mean_length=max(1, sum(index.total_length for index in indexes)) / max(1, records),
        )


def rarity(holders: int, records: int) -> float:
    return log(1 + (max(0, records - holders) + 0.5) / (holders + 0.5))


@dataclass(frozen=True)
class WordChanges:
    """The changes that one commit hands to tantivy."""

    added: dict[int, bytes]
    deleted: list[int]


class SavedWords(Struct, frozen=True):
    vocabulary: list[str]
    holders: dict[int, int]
    terms: list[bytes]


class WordIndex:
    """Searches may run side by side, and `write` beside everything else."""

    def __init__(self) -> None:
        self.total_length = 0
        self._numbers: defaultdict[str, int] = defaultdict(count().__next__)
        self._holders: Counter[int] = Counter()
        self._terms: dict[str, bytes] = {}  # Each record's terms, by their numbers.
        self._serials: dict[str, int] = {}  # A record gets a new one whenever its terms change.
        self._ids: dict[int, str] = {}
        self._next_serial = count()
        self._uncommitted: dict[int, bytes] = {}
        self._deleted: list[int] = []
        self._index: tantivy.Index | None = None
        self._searcher: tantivy.Searcher | None = None

    def __len__(self) -> int:
        return len(self._terms)

    def saved(self, ids: Sequence[str]) -> SavedWords:
        return SavedWords(list(self._numbers), dict(self._holders), [self._terms[id] for id in ids])

    def restore(self, ids: Sequence[str], saved: SavedWords) -> None:
        """Fill an empty index. tantivy's part is quick to make again, at the next commit."""
        self._numbers.update(zip(saved.vocabulary, count()))
        self._numbers.default_factory = count(len(saved.vocabulary)).__next__
        self._holders = Counter(saved.holders)
        self._terms = dict(zip(ids, saved.terms, strict=True))
        self.total_length = sum(map(len, saved.terms)) // _NUMBER_BYTES
        self._serials = dict(zip(ids, self._next_serial, strict=False))
        self._ids = dict(zip(self._serials.values(), ids, strict=True))
        self._uncommitted = dict(zip(self._ids, saved.terms, strict=True))

    def put(self, id: str, terms: list[str]) -> None:
        self.remove(id)
        numbers = list(map(self._numbers.__getitem__, terms))
        packed = self._terms[id] = array("I", numbers).tobytes()
        self._holders.update(set(numbers))
        self.total_length += len(numbers)
        serial = self._serials[id] = next(self._next_serial)
        self._ids[serial] = id
        self._uncommitted[serial] = packed

    def remove(self, id: str) -> None:
        if id not in self._terms:
            return
        numbers = array("I", self._terms.pop(id))
        self._holders.subtract(set(numbers))
        self.total_length -= len(numbers)
        serial = self._serials.pop(id)
        del self._ids[serial]
        if self._uncommitted.pop(serial, None) is None:
            self._deleted.append(serial)

    def holders(self, term: str) -> int:
        """How many records hold a term."""
        return self._holders.get(self._numbers.get(term, -1), 0)

    def counts(self, query: WordQuery, ids: Sequence[str]) -> tuple[Scores, Scores]:
        """How often each record holds each word, and each record's length against the mean."""
        if len(ids) > _RECORDS_PER_STEP:  # Each term is compared with each, which must not fill the memory.
            steps = range(0, len(ids), _RECORDS_PER_STEP)
            counted = [self.counts(query, ids[start : start + _RECORDS_PER_STEP]) for start in steps]
            return np.concatenate([some for some, _ in counted]), np.concatenate(
                [some for _, some in counted]
            )
        packed = list(map(self._terms.__getitem__, ids))
        numbers = np.frombuffer(b"".join(packed), np.uint32)
        lengths = np.fromiter(map(len, packed), np.intp, len(packed)) // _NUMBER_BYTES
        held = self._held_terms(query)
        cells = np.zeros(0, np.intp)
        if held and len(numbers):
            terms, columns = np.array(held, np.uint32).T
            which, positions = np.divmod((terms[:, None] == numbers).ravel().nonzero()[0], len(numbers))
            cells = lengths.cumsum().searchsorted(positions, "right") * len(query.words) + columns[which]
        counts = np.bincount(cells, minlength=len(ids) * len(query.words)).astype(float)
        return counts.reshape(len(ids), len(query.words)), lengths / query.mean_length

    def _held_terms(self, query: WordQuery) -> list[tuple[int, int]]:
        """The number of each term that some record holds, and the place of its word in the query."""
        numbered = (
            (self._numbers.get(term), place) for place, word in enumerate(query.words) for term in word
        )
        return [(number, place) for number, place in numbered if number is not None and self._holders[number]]

    def among(self, query: WordQuery, ids: Sequence[str]) -> tuple[Sequence[str], Scores]:
        """Those of the records that hold any of the words, and their BM25 scores."""
        scores = bm25(query, *self.counts(query, ids))
        matching = scores.nonzero()[0]
        return [ids[position] for position in matching.tolist()], scores[matching]

    def top(self, query: WordQuery, size: int) -> tuple[Sequence[str], Scores, float]:
        """About the best `size` records, their scores, and a score that no record left out exceeds."""
        hits = self._ask_tantivy(query, size)
        live = {self._ids[serial]: score for serial, score in hits if serial in self._ids}
        ids, scores = self.among(query, [*live, *map(self._ids.__getitem__, self._uncommitted)])
        if len(hits) < size:
            return ids, scores, -inf
        if not live:
            return ids, scores, inf
        # tantivy's mean record length is not quite ours, so measure how much it underrates records.
        underrating = (scores[: len(live)] / np.fromiter(live.values(), float)).max()
        return ids, scores, hits[-1][1] * underrating * 1.01

    def _ask_tantivy(self, query: WordQuery, size: int) -> list[tuple[int, float]]:
        if (searcher := self._searcher) is None:
            return []
        clauses, weights, records = [], query.weights.tolist(), searcher.num_docs
        for number, place in self._held_terms(query):
            spelled = array("I", [number]).tobytes().hex()  # tantivy knows a term by its number.
            if held := searcher.doc_freq("terms", spelled):
                clause = tantivy.Query.term_query(_SCHEMA, "terms", spelled, "freq")
                boost = weights[place] / rarity(held, max(held, records))
                clauses.append((tantivy.Occur.Should, tantivy.Query.boost_query(clause, boost)))
        hits = searcher.search(tantivy.Query.boolean_query(clauses), size, count=False).hits
        serials = searcher.fast_field_values("serial", [address for _, address in hits])
        return [(int(serial or 0), score) for serial, (score, _) in zip(serials, hits, strict=True)]

    @property
    def commit_due(self) -> bool:
        return len(self._uncommitted) + len(self._deleted) > UNCOMMITTED_MAX

    def begin_commit(self) -> WordChanges:
        return WordChanges(self._uncommitted.copy(), self._deleted.copy())

    def write(self, changes: WordChanges) -> tantivy.Searcher:
        """The slow part of a commit. The writer, with its threads and its heap, lives no longer than this."""
        if self._index is None:
            self._index = tantivy.Index(_SCHEMA)
            self._index.config_reader("manual")
        heap_bytes = _WRITER_BYTES_MAX if len(changes.added) > 10_000 else _WRITER_BYTES_MIN
        writer = self._index.writer(heap_bytes, num_threads=1)
        if changes.deleted:
            writer.delete_documents_by_query(tantivy.Query.term_set_query(_SCHEMA, "serial", changes.deleted))
        for serial, terms in changes.added.items():
            document = tantivy.Document()
            document.add_unsigned("serial", serial)
            document.add_text("terms", terms.hex(" ", _NUMBER_BYTES))
            writer.add_document(document)
        writer.commit()
        writer.wait_merging_threads()
        self._index.reload()
        return self._index.searcher()

    def end_commit(self, changes: WordChanges, searcher: tantivy.Searcher) -> None:
        self._searcher = searcher
        removed_meanwhile = [serial for serial in changes.added if serial not in self._uncommitted]
        self._deleted = self._deleted[len(changes.deleted) :] + removed_meanwhile
        self._uncommitted = {
            serial: terms for serial, terms in self._uncommitted.items() if serial not in changes.added
        }


def bm25(
    query: WordQuery,
    counts: Scores,
    lengths: Scores,
    saturation: float = SATURATION,
    length_weight: float = LENGTH_WEIGHT,
) -> Scores:
    damping = saturation * (1 - length_weight + length_weight * lengths)
    scores: Scores = (query.weights * counts * (saturation + 1) / (counts + damping[:, None])).sum(axis=1)
    return scores
