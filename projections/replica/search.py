"""A loaded workspace's search index, and which of its records still wait for a vector."""

import asyncio
from collections.abc import Iterable
from itertools import islice

from msgspec import Struct

from projections.folds.table import Record
from projections.replica.searchable import document_of, is_task, search_key
from projections.search import Document, SavedIndex, SearchIndex, text_digest

# What the index takes in memory, as measured: for each record, and for each of its characters.
RECORD_BYTES, CHARACTER_BYTES = 2500, 6
QUICK_BACKLOG = 200


class SavedSearch(Struct, frozen=True):
    index: SavedIndex
    digests: list[str]  # Of each record's text, in the index's order.
    unembedded: dict[bool, list[str]]
    words_only: set[str]


class Search:
    """Vectors are the first model's or, with `is_second`, those of the multilingual one beside it."""

    def __init__(self) -> None:
        self.index = SearchIndex()
        self.digests: dict[str, str] = {}  # Of each searchable record's text.
        # The records that wait for a vector, oldest first, by `is_second`. Only the models in use are here.
        self.unembedded: dict[bool, dict[str, None]] = {False: {}}
        # The tasks without one. A task's first vector comes with its text or never, so none is waited for.
        self.words_only: set[str] = set()
        self._lengths: dict[str, int] = {}
        self._characters = 0
        self._taking_in: asyncio.Future[None] | None = None

    @property
    def size(self) -> int:
        """An estimate, in bytes."""
        return RECORD_BYTES * len(self.digests) + CHARACTER_BYTES * self._characters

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

    def next_to_embed(self, most: int, *, is_second: bool) -> list[str]:
        """The oldest that wait. For the second model, those in another language go before all others."""
        waiting, mixture = self.unembedded[is_second], self.index.mixture
        foreign = filter(mixture.is_foreign, mixture.not_english_among(waiting)) if is_second else ()
        return list(islice(foreign, most)) or list(islice(waiting, most))

    async def take_in_backlog(self) -> None:
        """If it is long: on one thread, however many callers wait."""
        if self.index.backlog > QUICK_BACKLOG and (not self._taking_in or self._taking_in.done()):
            self._taking_in = asyncio.ensure_future(asyncio.to_thread(self.index.catch_up))
        if self._taking_in and not self._taking_in.done():
            await asyncio.shield(self._taking_in)

    def reindex(self, record: Record) -> None:
        document, key = document_of(record), search_key(record)
        self._characters -= self._lengths.pop(key, 0)
        if document is None:
            self.index.remove(key)
            self.digests.pop(key, None)
            self.words_only.discard(key)
            self._set_waiting(key, False)
            return
        self.index.put(document)
        self._weigh(document)
        digest, earlier = text_digest(document.title, document.text), self.digests.get(key)
        if digest != earlier:
            self.digests[key] = digest
            self._set_waiting(key, not is_task(document))
            if is_task(document):
                self.words_only.add(key)
            if earlier:
                self.index.drop_vector(key)

    def _weigh(self, document: Document) -> None:
        self._lengths[document.id] = len(document.text)
        self._characters += len(document.text)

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

    def attach(self, key: str, digest: str, vector: bytes, *, is_second: bool = False) -> None:
        """Take a vector if its record lacks one of this very text."""
        if self.digests.get(key) != digest or self.has_vector(key, digest, is_second=is_second):
            return
        if is_second:  # So every gateway follows the one that saw the need, now and after a restart.
            self.become_multilingual()
        if key in self.words_only:
            self.words_only.remove(key)
            self._set_waiting(key, True)
        del self.unembedded[is_second][key]
        self.index.put_vector(key, vector, is_second=is_second)

    def saved(self) -> SavedSearch:
        index, unembedded = self.index.saved(), {model: list(keys) for model, keys in self.unembedded.items()}
        return SavedSearch(index, [self.digests[key] for key in index.ids], unembedded, self.words_only)

    def restore(self, saved: SavedSearch, found: Iterable[Document]) -> bool:
        """Load a saved index instead of building one. False if it was saved for other records."""
        by_id = {document.id: document for document in found}
        if by_id.keys() != set(saved.index.ids):
            return False
        documents = [by_id[key] for key in saved.index.ids]
        self.index.restore(documents, saved.index)
        for document in documents:
            self._weigh(document)
        self.digests = {
            document.id: digest for document, digest in zip(documents, saved.digests, strict=True)
        }
        self.unembedded = {model: dict.fromkeys(keys) for model, keys in saved.unembedded.items()}
        self.words_only = saved.words_only
        return True
