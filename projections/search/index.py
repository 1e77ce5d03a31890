"""One workspace's searchable records, and the queue through which they change."""

from collections import deque
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from math import inf
from threading import Lock
from typing import Any, Protocol, TypeVar

import numpy as np
from msgspec import Struct

from projections.search.blobs import unpack
from projections.search.detection import Verdict, language_of
from projections.search.documents import TASK, Accept, Among, Document, WithoutTasks
from projections.search.mixture import Mixture
from projections.search.sharing import SharedLock
from projections.search.terms import document_terms
from projections.search.vectors import SavedVectors, VectorIndex
from projections.search.words import SavedWords, Scores, WordIndex

Query = TypeVar("Query", contravariant=True)

# Rather than ask an index for more than this, go through all the records.
_FETCHED_MAX = 2_500
_FEW = 500  # So many are scored sooner than they are found.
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
    second_chunks: SavedVectors | None = None
    second_memories: SavedVectors | None = None
    not_english: dict[str, Verdict] = {}


class Meanings:
    """What one model made of the records."""

    def __init__(self) -> None:
        self.chunks = VectorIndex()
        self.memories = VectorIndex()  # One row for a memory's whole content.


class Contents:
    """The records and their indexes. They may be touched only under the `SearchIndex`'s lock."""

    def __init__(self) -> None:
        self.documents: dict[str, Document] = {}
        self.besides_tasks: set[str] = set()
        self.words = WordIndex()
        self.first = Meanings()
        self.second = Meanings()  # The multilingual model's, where it works beside the English one.
        self.mixture = Mixture()
        self._places: dict[tuple[str, int], tuple[str, ...]] = {}

    @property
    def vector_indexes(self) -> tuple[VectorIndex, ...]:
        return self.first.chunks, self.first.memories, self.second.chunks, self.second.memories

    def saved(self) -> SavedIndex:
        ids = list(self.documents)
        chunks, memories, second_chunks, second_memories = (index.saved(ids) for index in self.vector_indexes)
        words = self.words.saved(ids)
        return SavedIndex(
            ids, words, chunks, memories, second_chunks, second_memories, self.mixture.not_english
        )

    def restore(self, documents: Sequence[Document], saved: SavedIndex) -> None:
        ids = [document.id for document in documents]
        for document in documents:
            self._place(document, saved.not_english.get(document.id, "english"))
        self.words.restore(ids, saved.words)
        kept = (saved.chunks, saved.memories, saved.second_chunks, saved.second_memories)
        for index, vectors in zip(self.vector_indexes, kept, strict=True):
            if vectors:
                index.restore(ids, vectors)

    def put(self, document: Document) -> None:
        old = self.documents.get(document.id)
        if old is None or _searched_fields(old) != _searched_fields(document):
            self.words.put(document.id, document_terms(document))
        if old is not None:
            self._leave_place(old)
        self._place(document, language_of(document.text))

    def _place(self, document: Document, language: Verdict) -> None:
        self.documents[document.id] = document
        self.mixture.add(document, language)
        if document.kind != TASK:
            self.besides_tasks.add(document.id)
        if document.group is not None:
            place = document.group, document.position
            self._places[place] = (*self._places.get(place, ()), document.id)

    def remove(self, id: str) -> None:
        if old := self.documents.pop(id, None):
            self._leave_place(old)
            self.words.remove(id)
            self.drop_vector(id)

    def put_vector(self, id: str, blob: bytes, is_second: bool) -> None:
        if document := self.documents.get(id):
            (chunks, whole), meanings = unpack(blob), self.second if is_second else self.first
            meanings.chunks.put(id, chunks)
            if document.is_memory:
                meanings.memories.put(id, whole)

    def drop_vector(self, id: str) -> None:
        for index in self.vector_indexes:
            index.remove(id)

    def _leave_place(self, document: Document) -> None:
        self.mixture.remove(document)
        self.besides_tasks.discard(document.id)
        if document.group is not None:
            place = document.group, document.position
            if others := tuple(id for id in self._places.pop(place) if id != document.id):
                self._places[place] = others

    @property
    def has_neighbours(self) -> bool:
        return bool(self._places)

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

    def __init__(
        self, contents: Contents, accept: Accept | None, *, within: Collection[str] | None = None
    ) -> None:
        self.contents = contents
        self.accept = accept
        self._within = within
        if within is None and isinstance(accept, Among):
            self._within = {id for id in accept.ids if id in contents.documents}
        elif within is None and isinstance(accept, WithoutTasks):
            self._within = contents.besides_tasks
        self._all: list[str] | None = None

    def holds(self, id: str) -> bool:
        if self._within is not None and id not in self._within:
            return False
        return self.accept is None or self.accept(self.contents.documents[id])

    def best(self, ranker: Ranker[Query], query: Query, count: int) -> dict[str, float]:
        """The first `count` by score and then by id, however few pass and wherever the index put them."""
        size = count * 4 // 3 + 1
        while self._within is None or len(self._within) > _FEW:
            ids, scores, ceiling = ranker.top(query, size)
            best = self._first(ids, scores, count, above=ceiling)
            if len(best) == count or ceiling == -inf:
                return best
            size *= min(8, 1 + 2 * count // (len(best) + 1))
            if size > _FETCHED_MAX or self._all is not None:
                break
        if self._all is None:
            self._all = list(
                filter(self.holds, self.contents.documents if self._within is None else self._within)
            )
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
        self._restoring = 0
        self._lock = SharedLock()
        self._commit_lock = Lock()

    def put(self, document: Document) -> None:
        """Add or replace a record. It keeps its vector."""
        self._queue.append((Contents.put, (document,)))

    def remove(self, id: str) -> None:
        self._queue.append((Contents.remove, (id,)))

    def put_vector(self, id: str, blob: bytes, *, is_second: bool = False) -> None:
        """Give a record what `embed_documents` made of it. An unknown id is ignored."""
        self._queue.append((Contents.put_vector, (id, blob, is_second)))

    def drop_vector(self, id: str) -> None:
        self._queue.append((Contents.drop_vector, (id,)))

    @property
    def mixture(self) -> Mixture:
        """As of the last search or flush. Without the lock, do not loop over its records."""
        return self._contents.mixture

    @property
    def pending(self) -> bool:
        """Whether `flush` has work to do."""
        return bool(self._queue) or self._contents.words.commit_due

    @property
    def backlog(self) -> int:
        """About how many records the next query must first take in."""
        return len(self._queue) + self._restoring

    def flush(self) -> None:
        """Apply the queue, and commit the text index if that is due. Queries go on during the commit."""
        with self._commit_lock:
            with self.current() as contents:
                words = contents.words
                if not words.commit_due:
                    return
                changes = words.begin_commit()
            searcher = words.write(changes)
            with self._lock.alone():
                words.end_commit(changes, searcher)

    def saved(self) -> SavedIndex:
        """Encode it before the index next changes."""
        with self.current() as contents:
            return contents.saved()

    def restore(self, documents: Sequence[Document], saved: SavedIndex) -> None:
        """Fill an empty index. The documents are those that `saved.ids` names, in that order."""
        self._restoring = len(documents)
        self._queue.append((Contents.restore, (documents, saved)))

    @contextmanager
    def current(self) -> Iterator[Contents]:
        """The contents with the queue applied, to read. Other queries may read them too."""
        self.catch_up()
        with self._lock.shared():
            yield self._contents

    def catch_up(self) -> None:
        if not self._queue:  # Whoever emptied it holds the lock until all is applied.
            return
        with self._lock.alone():
            # In steps, so that a bulk load holds little twice. What is queued meanwhile can wait.
            for left in range(len(self._queue), 0, -_CHANGES_PER_STEP):
                self._apply(min(left, _CHANGES_PER_STEP))
            self._restoring = 0

    def _apply(self, count: int) -> None:
        for _ in range(count):
            change, arguments = self._queue.popleft()
            try:
                change(self._contents, *arguments)
            except ValueError as error:  # A vector is only a cache: its record is still found by words.
                _warn_of_bad_vector(arguments[0], error)
        for index in self._contents.vector_indexes:
            index.settle()


def _warn_of_bad_vector(id: str, error: ValueError) -> None:
    import structlog

    structlog.get_logger().warning("vector ignored", id=id, reason=str(error))


@contextmanager
def all_current(indexes: Sequence[SearchIndex]) -> Iterator[list[Contents]]:
    """Several indexes at once. They are always locked in one order, so that two searches cannot deadlock."""
    with ExitStack() as stack:
        held = {index: stack.enter_context(index.current()) for index in sorted(set(indexes), key=id)}
        yield [held[index] for index in indexes]
