"""One workspace's projections: its state, its search index, and its place in the log."""

import asyncio
from collections.abc import Iterator

from msgspec import Struct

from eventlog.format.commits import Head
from projections.checkpoint.schema import HeadRow
from projections.folds.state import State
from projections.folds.table import Record
from projections.replica.searchable import SEARCHABLE, document_of, is_task, reads_the_same, search_key
from projections.search import Document, SavedIndex, SearchIndex, text_digest


class SavedSearch(Struct, frozen=True):
    index: SavedIndex
    digests: list[str]  # Of each record's text, in the index's order.
    unembedded: set[str]


class Workspace:
    def __init__(self, name: str) -> None:
        self.name = name
        self.state = State(name)
        self.index = SearchIndex()
        self.head = Head()
        self.sequence = 0  # The sequence of the workspace's last commit, which the next append must name.
        self.embedded: dict[str, str] = {}  # For each record with a vector, the digest of the embedded text.
        self.unembedded: dict[str, str] = {}  # The same for each record that waits for one.
        # And for each task without one. A task's vector comes with its text or never, so none is waited for.
        self.words_only: dict[str, str] = {}
        self._moved: asyncio.Event | None = None

    def reindex(self, record: Record, before: Record | None = None) -> None:
        if reads_the_same(record, before):
            return
        document, key = document_of(record), search_key(record)
        if document is None:
            self.index.remove(key)
            for digests in (self.embedded, self.unembedded, self.words_only):
                digests.pop(key, None)
            return
        self.index.put(document)
        digest = text_digest(document.title, document.text)
        if self.embedded.get(key) != digest:
            self._lacking(document)[key] = digest
            if self.embedded.pop(key, None):
                self.index.drop_vector(key)

    def _lacking(self, document: Document) -> dict[str, str]:
        return self.words_only if is_task(document) else self.unembedded

    def attach(self, record_id: str, digest: str, vector: bytes) -> bool:
        """Take a vector if its record lacks one of this very text."""
        lacking = self.words_only if record_id in self.words_only else self.unembedded
        if lacking.get(record_id) != digest:
            return False
        self.embedded[record_id] = lacking.pop(record_id)
        self.index.put_vector(record_id, vector)
        return True

    def searchable(self) -> Iterator[Record]:
        for kind, table in self.state.tables.items():
            if kind in SEARCHABLE:
                yield from table.values()

    def saved_search(self) -> SavedSearch:
        index, digests = self.index.saved(), self.embedded | self.unembedded | self.words_only
        return SavedSearch(index, [digests[key] for key in index.ids], {*self.unembedded, *self.words_only})

    def restore_search(self, saved: SavedSearch) -> bool:
        """Load a saved index instead of building one. False if it was saved for other records."""
        by_id = {document.id: document for document in map(document_of, self.searchable()) if document}
        if by_id.keys() != set(saved.index.ids):
            return False
        documents = [by_id[key] for key in saved.index.ids]
        self.index.restore(documents, saved.index)
        for document, digest in zip(documents, saved.digests, strict=True):
            (self._lacking(document) if document.id in saved.unembedded else self.embedded)[document.id] = (
                digest
            )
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
