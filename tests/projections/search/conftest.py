from datetime import UTC, datetime
from functools import cache

import pytest

from projections.search import Document, SearchIndex, embed_documents, embed_query, load_embedder, search

NOW = datetime(2026, 3, 1, tzinfo=UTC)


class Shelf:
    """An index with the model that fills it, or with none."""

    def __init__(self, embedder):
        self.embedder = embedder
        self.index = SearchIndex()

    def blob(self, text, title=""):
        return _blob(self.embedder, title, text)

    def add(self, id, text, *, title="", at=NOW, is_memory=True, embedded=True, **fields):
        self.index.put(
            Document(id=id, kind="fact", title=title, text=text, at=at, is_memory=is_memory, **fields)
        )
        if self.embedder and embedded:
            self.index.put_vector(id, self.blob(text, title))

    def search(self, query, *others, limit=10, **options):
        vector = self.embedder and embed_query(self.embedder, query)
        indexes = [shelf.index for shelf in (self, *others)]
        return search(indexes, query, vector, limit=limit, now=NOW, **options)

    def ids(self, query, **options):
        return [hit.document.id for hit in self.search(query, **options)]


@cache
def _blob(embedder, title, text):
    return embed_documents(embedder, [(title, text)])[0]


@cache
def _load(name):
    return name and load_embedder(name, lambda message: None)


@pytest.fixture(scope="session")
def new_shelf():
    """Makes a shelf for a model's name, or for None."""
    return lambda model: Shelf(_load(model))


@pytest.fixture
def shelf(new_shelf):
    return new_shelf("default")


@pytest.fixture
def wordy(new_shelf):
    """A shelf with no model."""
    return new_shelf(None)
