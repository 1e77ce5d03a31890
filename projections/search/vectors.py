"""The vector index: FAISS, exact while small and approximate once that pays."""

import threading
from collections.abc import Sequence
from functools import cache
from itertools import chain
from math import inf
from typing import Any

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from projections.search.blobs import Halves
from projections.search.embedders import Floats
from projections.search.words import Scores

EXACT_ROWS_MAX = 5_000
# An approximate search looks at this many times the rows that it vouches for.
_OVERSAMPLING = 3
_SPARE_ROWS = 24
_ROWS_PER_RECORD_MAX = 2  # Of a long record, few rows are near any one query.
_ROWS_PER_STEP = 4096
_NO_ROWS = range(0)


def _faiss() -> Any:
    import faiss

    faiss.omp_set_num_threads(1)  # A setting of the calling thread. One query gains nothing from a team.
    return faiss


def _exact_index(dimensions: int) -> Any:
    faiss = _faiss()
    return faiss.IndexScalarQuantizer(dimensions, faiss.ScalarQuantizer.QT_fp16, faiss.METRIC_INNER_PRODUCT)


class _Scratch(threading.local):
    """An empty index for each thread and size of vector."""

    def __init__(self) -> None:
        self.of = cache(_exact_index)


_scratch = _Scratch()


class SavedVectors(Struct, frozen=True):
    spans: list[tuple[int, int, int]]
    """For each record, its place among the ids, its first row, and the row after its last."""
    total: list[float]
    exact: memoryview
    coarse: memoryview | None


class VectorIndex:
    """Each record has one or more rows, and scores as its best. Searches may run side by side.

    Rows are only appended. Those of a removed record are masked until they are a quarter of all.
    """

    def __init__(self) -> None:
        self.total = np.zeros(0)
        """The sum of the live rows. Halves add up exactly in doubles, so it owes nothing to their order."""
        self._rows: dict[str, range] = {}
        self._owners: list[str] = []
        self._live = bytearray()
        self.row_count = 0
        self._arrivals: list[Halves] = []
        self._departures: list[int] = []
        self._dimensions = 0
        self._exact: Any = None
        self._coarse: Any = None
        self._view: Halves | None = None

    def fits(self, dimensions: int) -> bool:
        """Whether there is anything here to compare with a vector of this size."""
        return bool(self._rows) and dimensions == self._dimensions

    def saved(self, ids: Sequence[str]) -> SavedVectors | None:
        """Call `settle` first. The result is good until the next change."""
        if not self._rows:
            return None
        places = dict(zip(ids, range(len(ids)), strict=True))
        spans = [(places[id], rows.start, rows.stop) for id, rows in self._rows.items()]
        coarse = None if self._coarse is None else _faiss().serialize_index(self._coarse).data
        return SavedVectors(spans, self.total.tolist(), self._stored_rows().view(np.uint8).data, coarse)

    def restore(self, ids: Sequence[str], saved: SavedVectors) -> None:
        """Fill an empty index."""
        self.total, self._dimensions = np.array(saved.total), len(saved.total)
        self._store(np.frombuffer(saved.exact, np.float16).reshape(-1, self._dimensions))
        if saved.coarse is not None:
            self._coarse = _faiss().deserialize_index(np.frombuffer(saved.coarse, np.uint8))
        self._rows = {ids[place]: range(start, stop) for place, start, stop in saved.spans}
        self._owners = [""] * self._exact.ntotal
        for id, rows in self._rows.items():
            for row in rows:
                self._owners[row] = id
        self._live = bytearray(map(bool, self._owners))
        self.row_count = self._live.count(1)

    def put(self, id: str, rows: Halves) -> None:
        self.remove(id)
        count, dimensions = rows.shape
        if dimensions != self._dimensions:
            if self._rows:
                raise ValueError(f"A vector has {dimensions} dimensions, and the index {self._dimensions}.")
            self.settle()
            self._dimensions = dimensions
            self.total = np.zeros(dimensions)
        self._rows[id] = range(len(self._owners), len(self._owners) + count)
        self._owners += [id] * count
        self._live += b"\1" * count
        self.row_count += count
        self._arrivals.append(rows)

    def remove(self, id: str) -> None:
        if rows := self._rows.pop(id, None):
            self._live[rows.start : rows.stop] = bytes(len(rows))
            self.row_count -= len(rows)
            self._departures += rows

    def settle(self) -> None:
        """Bring FAISS up to date. Call it between changes and a search."""
        if self._arrivals:
            rows = np.concatenate(self._arrivals)
            self.total += rows.sum(axis=0, dtype=float)
            self._store(rows)
            self._arrivals = []
        if self._departures:
            self.total -= self._stored_rows()[self._departures].sum(axis=0, dtype=float)
            self._departures = []
        if self.row_count < 0.75 * len(self._owners):
            self._compact()
        if self._coarse is None and self.row_count > EXACT_ROWS_MAX:
            faiss = _faiss()
            self._coarse = faiss.index_factory(self._dimensions, "RaBitQfs", faiss.METRIC_INNER_PRODUCT)
            # Centred on zero rather than on the data, a row's code does not depend on what came before it.
            self._coarse.train(np.zeros((1, self._dimensions), np.float32))
        while self._coarse is not None and (behind := self._exact.ntotal - self._coarse.ntotal):
            self._coarse.add(self._exact.reconstruct_n(self._coarse.ntotal, min(behind, _ROWS_PER_STEP)))

    def _store(self, rows: Halves) -> None:
        if self._exact is None:
            self._exact = _exact_index(self._dimensions)
        self._exact.add_sa_codes(rows.view(np.uint8))
        self._view = None

    def _compact(self) -> None:
        kept = self._stored_rows()[np.frombuffer(self._live, bool)]
        self._exact = self._coarse = self._view = None
        if len(kept):
            self._store(kept)
        self._owners = []
        for id, rows in self._rows.items():  # The dict is in row order: each put goes last in both.
            self._rows[id] = range(len(self._owners), len(self._owners) + len(rows))
            self._owners += [id] * len(rows)
        self._live = bytearray(b"\1" * len(self._owners))

    def _stored_rows(self) -> Halves:
        """A view of FAISS's own memory, good until the next change."""
        if self._view is None:
            codes = self._exact.codes
            halves: Halves = _faiss().rev_swig_ptr(codes.data(), codes.size()).view(np.float16)
            self._view = halves.reshape(-1, self._dimensions)
        return self._view

    def scores(self, queries: Sequence[Floats], ids: Sequence[str]) -> Scores:
        """For each query, each record's exact score, or NaN if it has no vector."""
        spans = [self._rows.get(id, _NO_ROWS) for id in ids]
        if self.row_count == len(self._rows) and all(spans):  # One row each, as short notes have.
            return self._score_rows(queries, np.array([span[0] for span in spans], np.int64))
        lengths = np.fromiter(map(len, spans), np.intp, len(spans))
        scores = np.full((len(queries), len(ids)), np.nan)
        if len(rows := np.fromiter(chain.from_iterable(spans), np.int64)):
            present = lengths > 0
            starts = (lengths.cumsum() - lengths)[present]
            scores[:, present] = np.maximum.reduceat(self._score_rows(queries, rows), starts, axis=1)
        return scores

    def among(self, query: Floats, ids: Sequence[str]) -> tuple[Sequence[str], Scores]:
        """Those of the records that have a vector, and their scores."""
        ids = [id for id in ids if id in self._rows]
        return ids, self.scores([query], ids)[0]

    def top(self, query: Floats, size: int) -> tuple[Sequence[str], Scores, float]:
        """About the best `size` records, their scores, and a score that none left out exceeds."""
        size = size * min(self.row_count, _ROWS_PER_RECORD_MAX * len(self._rows)) // max(1, len(self._rows))
        if self.row_count <= size:
            return *self.among(query, list(self._rows)), -inf
        if self.row_count <= EXACT_ROWS_MAX:
            scores, rows = self._search(self._exact, query, size)
        else:
            estimates, rows = self._search(self._coarse, query, size * _OVERSAMPLING)
            rows = rows[estimates > estimates[-1]]  # Which rows of a tie make the cut depends on their order.
            scores = self._score_rows([query], rows)[0]
            best = np.argsort(-scores)[:size]
            scores, rows = scores[best], rows[best]
        # Worst first, so that a record's best row has the last word.
        owners = map(self._owners.__getitem__, rows[::-1].tolist())
        found = dict(zip(owners, scores[::-1].tolist(), strict=True))
        return list(found), np.fromiter(found.values(), float), float(scores[-1]) if found else inf

    def _search(self, index: Any, query: Floats, size: int) -> tuple[Any, Any]:
        """The best live rows. Asking for some to spare is faster than having FAISS skip the others."""
        _faiss()
        if self.row_count == len(self._owners):
            scores, rows = index.search(query[None], min(size, self.row_count))
            return scores[0], rows[0]
        asked = size * len(self._owners) // self.row_count + _SPARE_ROWS
        while True:
            scores, rows = index.search(query[None], asked)
            live = (rows >= 0) & np.frombuffer(self._live, bool)[rows]
            if live.sum() >= size or asked >= len(self._owners):
                return scores[live][:size], rows[live][:size]
            asked *= 4

    def _score_rows(self, queries: Sequence[Floats], rows: NDArray[np.int64]) -> Scores:
        """Searching a copy of just these rows takes a third of the time of decoding and multiplying them."""
        _faiss()
        scores, stored, asked = np.empty((len(queries), len(rows))), self._stored_rows(), np.array(queries)
        scratch = _scratch.of(self._dimensions)
        for start in range(0, len(rows), _ROWS_PER_STEP):
            step = rows[start : start + _ROWS_PER_STEP]
            scratch.add_sa_codes(stored.take(step, axis=0).view(np.uint8))
            found, places = scratch.search(asked, len(step))
            scratch.reset()
            scores[np.arange(len(queries))[:, None], start + places] = found
        return scores
