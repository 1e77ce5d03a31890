"""One workspace's searchable records, and the queue through which they change."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from math import inf
from threading import Lock
from typing import Any, Protocol, TypeVar

import numpy as np
from msgspec import Struct

from projections.search.blobs import unpack
from projections.search.documents import Accept, Document
from projections.search.terms import document_terms
from projections.search.vectors import SavedVectors, VectorIndex
from projections.search.words import SavedWords, Scores, WordIndex

Query = TypeVar("Query", contravariant=True)

# Rather than ask an index for more than this, go through all the records.
_FETCHED_MAX = 2_500
_CHANGES_PER_STEP = 4_096


class Ranker(Protocol[Query]):
    """What the text index and the vector index have in common."""

    def top(self, query: Query, size: int) -> tuple[Sequence[str], Scores, float]: ...

    def among(self, query: Query, ids: Sequence[str]) -> tuple[Sequence[str], Scores]: ...


class SavedIndex(Struct, frozen=True):
    """All that is slow to work out from the records."""

    ids: list[str]
    words: SavedWords
    chunks: SavedVectors | None
    memories: SavedVectors | None


class Contents:
    """The records and their indexes. Only the thread that holds the `SearchIndex`'s lock may touch them."""

    def __init__(self) -> None:
        self.documents: dict[str, Document] = {}
        self.words = WordIndex()
        self.chunks = VectorIndex()
        self.memories = VectorIndex()  # One row for a memory's whole content.
        self._places: dict[tuple[str, int], tuple[str, ...]] = {}

    def restore(self, documents: Sequence[Document], saved: SavedIndex) -> None:
        ids = [document.id for document in documents]
        for document in documents:
            self._place(document)
        self.words.restore(ids, saved.words)
        for index, vectors in ((self.chunks, saved.chunks), (self.memories, saved.memories)):
            if vectors:
                index.restore(ids, vectors)

    def put(self, document: Document) -> None:
        old = self.documents.get(document.id)
        if old is None or _searched_fields(old) != _searched_fields(document):
            self.words.put(document.id, document_terms(document))
        if old is not None:
            self._leave_place(old)
        self._place(document)

    def _place(self, document: Document) -> None:
        self.documents[document.id] = document
        if document.group is not None:
            place = document.group, document.position
            self._places[place] = (*self._places.get(place, ()), document.id)

    def remove(self, id: str) -> None:
        if old := self.documents.pop(id, None):
            self._leave_place(old)
            self.words.remove(id)
            self.drop_vector(id)

    def put_vector(self, id: str, blob: bytes) -> None:
        if document := self.documents.get(id):
            chunks, whole = unpack(blob)
            self.chunks.put(id, chunks)
            if document.is_memory:
                self.memories.put(id, whole)

    def drop_vector(self, id: str) -> None:
        self.chunks.remove(id)
        self.memories.remove(id)

    def _leave_place(self, document: Document) -> None:
        if document.group is not None:
            place = document.group, document.position
            if others := tuple(id for id in self._places.pop(place) if id != document.id):
                self._places[place] = others

    def neighbours(self, id: str, offset: int) -> tuple[str, ...]:
        """The passages that stand `offset` places after this one."""
        document = self.documents[id]
        if document.group is None:
            return ()
        return self._places.get((document.group, document.position + offset), ())


def _searched_fields(document: Document) -> tuple[object, ...]:
    return document.title, document.text, document.tags, document.at


class Selection:
    """The records of one index that pass a filter."""

    def __init__(self, contents: Contents, accept: Accept | None) -> None:
        self.contents = contents
        self._accept = accept
        self._all: list[str] | None = None

    def holds(self, id: str) -> bool:
        return self._accept is None or self._accept(self.contents.documents[id])

    def best(self, ranker: Ranker[Query], query: Query, count: int) -> dict[str, float]:
        """The first `count` by score and then by id, however few pass and wherever the index put them."""
        size = 2 * count
        while True:
            ids, scores, ceiling = ranker.top(query, size)
            best = self._first(ids, scores, count, above=ceiling)
            if len(best) == count or ceiling == -inf:
                return best
            size *= min(8, 1 + 2 * count // (len(best) + 1))
            if size > _FETCHED_MAX or self._all is not None:
                break
        if self._all is None:
            self._all = [document.id for document in filter(self._accept, self.contents.documents.values())]
        return self._first(*ranker.among(query, self._all), count, above=-inf)

    def _first(self, ids: Sequence[str], scores: Scores, count: int, *, above: float) -> dict[str, float]:
        best: list[tuple[float, str]] = []
        order = np.argsort(-scores)
        for position, score in zip(order.tolist(), scores[order].tolist(), strict=True):
            if score <= above or (len(best) >= count and -score > best[-1][0]):
                break
            if self.holds(ids[position]):
                best.append((-score, ids[position]))
        return {id: -score for score, id in sorted(best)[:count]}


class SearchIndex:
    """Changes only queue, so the event loop may make them. Every query sees all that was queued before it."""

    def __init__(self) -> None:
        self._queue: deque[tuple[Callable[..., None], tuple[Any, ...]]] = deque()
        self._contents = Contents()
        self._lock = Lock()
        self._commit_lock = Lock()

    def put(self, document: Document) -> None:
        """Add or replace a record. It keeps its vector."""
        self._queue.append((Contents.put, (document,)))

    def remove(self, id: str) -> None:
        self._queue.append((Contents.remove, (id,)))

    def put_vector(self, id: str, blob: bytes) -> None:
        """Give a record what `embed_documents` made of it. An unknown id is ignored."""
        self._queue.append((Contents.put_vector, (id, blob)))

    def drop_vector(self, id: str) -> None:
        self._queue.append((Contents.drop_vector, (id,)))

    @property
    def pending(self) -> bool:
        """Whether `flush` has work to do."""
        return bool(self._queue) or self._contents.words.commit_due

    def flush(self) -> None:
        """Apply the queue, and commit the text index if that is due. Queries go on during the commit."""
        with self._commit_lock:
            with self.current() as contents:
                words = contents.words
                if not words.commit_due:
                    return
                changes = words.begin_commit()
            searcher = words.write(changes)
            with self._lock:
                words.end_commit(changes, searcher)

    def saved(self) -> SavedIndex:
        """Encode it before the index next changes."""
        with self.current() as contents:
            ids = list(contents.documents)
            return SavedIndex(
                ids, contents.words.saved(ids), contents.chunks.saved(ids), contents.memories.saved(ids)
            )

    def restore(self, documents: Sequence[Document], saved: SavedIndex) -> None:
        """Fill an empty index. The documents are those that `saved.ids` names, in that order."""
        with self.current() as contents:
            contents.restore(documents, saved)

    def close(self) -> None:
        """Free the memory, leaving the index empty."""
        with self._commit_lock, self._lock:
            self._queue.clear()
            self._contents = Contents()

    @contextmanager
    def current(self) -> Iterator[Contents]:
        """The contents with the queue applied, for this thread alone."""
        with self._lock:
            # In steps, so that a bulk load holds little twice. What is queued meanwhile can wait.
            for left in range(len(self._queue), 0, -_CHANGES_PER_STEP):
                self._apply(min(left, _CHANGES_PER_STEP))
            yield self._contents

    def _apply(self, count: int) -> None:
        for _ in range(count):
            change, arguments = self._queue.popleft()
            try:
                change(self._contents, *arguments)
            except ValueError as error:  # A vector is only a cache: its record is still found by words.
                _warn_of_bad_vector(arguments[0], error)
        self._contents.chunks.settle()
        self._contents.memories.settle()


def _warn_of_bad_vector(id: str, error: ValueError) -> None:
    import structlog

    structlog.get_logger().warning("vector ignored", id=id, reason=str(error))


@contextmanager
def all_current(indexes: Sequence[SearchIndex]) -> Iterator[list[Contents]]:
    """Several indexes at once. They are always locked in one order, so that two searches cannot deadlock."""
    with ExitStack() as stack:
        held = {index: stack.enter_context(index.current()) for index in sorted(set(indexes), key=id)}
        yield [held[index] for index in indexes]


def similar(
    index: SearchIndex, blob: bytes, *, limit: int, accept: Accept | None = None
) -> list[tuple[Document, float]]:
    """The memories whose whole content is most like the blob's, with the plain cosine."""
    query = unpack(blob)[1][0].astype(np.float32)
    with index.current() as contents:
        if limit < 1 or not contents.memories.fits(len(query)):
            return []
        selection = Selection(contents, lambda found: found.is_memory and (accept is None or accept(found)))
        best = list(selection.best(contents.memories, query, max(limit, 16)).items())[:limit]
        return [(contents.documents[id], min(1.0, cosine)) for id, cosine in best]
