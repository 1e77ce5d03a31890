"""One workspace's projections: its state, its search index, and its place in the log."""

import asyncio
from collections.abc import Iterator

from msgspec import Struct

from eventlog.events.tasks import SEARCH_PREFIX
from eventlog.format.commits import Head
from projections.checkpoint.schema import HeadRow
from projections.folds.state import State
from projections.folds.table import Record
from projections.replica.searchable import SEARCHABLE, document_of, is_task, reads_the_same, search_key
from projections.search import Document, SavedIndex, SearchIndex, text_digest


class SavedSearch(Struct, frozen=True):
    index: SavedIndex
    digests: list[str]  # Of each record's text, in the index's order.
    unembedded: dict[bool, list[str]]
    words_only: set[str]


class Workspace:
    """Vectors are the first model's or, with `is_second`, those of the multilingual one beside it."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.state = State(name)
        self.index = SearchIndex()
        self.head = Head()
        self.sequence = 0  # The sequence of the workspace's last commit, which the next append must name.
        self.digests: dict[str, str] = {}  # Of each searchable record's text.
        # The records that wait for a vector, oldest first, by `is_second`. Only the models in use are here.
        self.unembedded: dict[bool, dict[str, None]] = {False: {}}
        # The tasks without one. A task's first vector comes with its text or never, so none is waited for.
        self.words_only: set[str] = set()
        self._moved: asyncio.Event | None = None

    @property
    def is_multilingual(self) -> bool:
        return True in self.unembedded

    def become_multilingual(self) -> None:
        if not self.is_multilingual:
            self.unembedded[True] = {key: None for key in self.digests if key not in self.words_only}

    def count_unembedded(self) -> int:
        """The records that wait for either model."""
        first, second = self.unembedded[False], self.unembedded.get(True, {})
        return len(second) + sum(key not in second for key in first) if second else len(first)

    def reindex(self, record: Record, before: Record | None = None) -> None:
        if reads_the_same(record, before):
            return
        document, key = document_of(record), search_key(record)
        if document is None:
            self.index.remove(key)
            self.digests.pop(key, None)
            self.words_only.discard(key)
            self._set_waiting(key, False)
            return
        self.index.put(document)
        digest, earlier = text_digest(document.title, document.text), self.digests.get(key)
        if digest != earlier:
            self.digests[key] = digest
            self._set_waiting(key, not is_task(document))
            if is_task(document):
                self.words_only.add(key)
            if earlier:
                self.index.drop_vector(key)

    def _set_waiting(self, key: str, waits: bool) -> None:
        for waiting in self.unembedded.values():
            if waits:
                waiting[key] = None
            else:
                waiting.pop(key, None)

    def has_vector(self, key: str, digest: str, *, is_second: bool = False) -> bool:
        waiting = self.unembedded.get(is_second)
        is_embedded = waiting is not None and key not in waiting and key not in self.words_only
        return is_embedded and self.digests.get(key) == digest

    def attach(self, key: str, digest: str, vector: bytes, *, is_second: bool = False) -> bool:
        """Take a vector if its record lacks one of this very text."""
        if self.digests.get(key) != digest or self.has_vector(key, digest, is_second=is_second):
            return False
        if is_second:  # So every gateway follows the one that saw the need, now and after a restart.
            self.become_multilingual()
        if key in self.words_only:
            self.words_only.remove(key)
            self._set_waiting(key, True)
        del self.unembedded[is_second][key]
        self.index.put_vector(key, vector, is_second=is_second)
        return True

    def document(self, key: str) -> Document | None:
        is_of_a_task = key.startswith(SEARCH_PREFIX)
        record = (
            self.state.tasks.get(key.removeprefix(SEARCH_PREFIX)) if is_of_a_task else self.state.find(key)
        )
        return document_of(record) if record else None

    def searchable(self) -> Iterator[Record]:
        for kind, table in self.state.tables.items():
            if kind in SEARCHABLE:
                yield from table.values()

    def saved_search(self) -> SavedSearch:
        index, unembedded = self.index.saved(), {model: list(keys) for model, keys in self.unembedded.items()}
        return SavedSearch(index, [self.digests[key] for key in index.ids], unembedded, self.words_only)

    def restore_search(self, saved: SavedSearch) -> bool:
        """Load a saved index instead of building one. False if it was saved for other records."""
        by_id = {document.id: document for document in map(document_of, self.searchable()) if document}
        if by_id.keys() != set(saved.index.ids):
            return False
        documents = [by_id[key] for key in saved.index.ids]
        self.index.restore(documents, saved.index)
        self.digests = {
            document.id: digest for document, digest in zip(documents, saved.digests, strict=True)
        }
        self.unembedded = {model: dict.fromkeys(keys) for model, keys in saved.unembedded.items()}
        self.words_only = saved.words_only
        return True

    def head_row(self) -> HeadRow:
        return HeadRow(
            self.name, self.head.n, self.head.hash, self.sequence, self.state.at, self.state.exists
        )

    def resume_at(self, row: HeadRow) -> None:
        self.head, self.sequence = Head(row.n, row.hash), row.sequence
        self.state.n, self.state.at, self.state.exists = row.n, row.at, row.exists

    @property
    def next_move(self) -> asyncio.Event:
        """Set by the next commit."""
        self._moved = self._moved or asyncio.Event()
        return self._moved

    def announce_move(self) -> None:
        if self._moved:
            self._moved.set()
            self._moved = None
