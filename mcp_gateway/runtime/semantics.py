"""The embedding model at work: off the event loop, optional, and catching up with what lacks a vector."""

import asyncio
import os
import random
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from itertools import islice
from typing import TypeVar

import structlog

from eventlog.errors import LogError
from eventlog.format.commits import Vector
from mcp_gateway.runtime.writer import Job, Writer
from projections import search
from projections.replica.replica import Replica
from projections.replica.searchable import document_of
from projections.replica.workspace import Workspace
from projections.search import Document, Embedder, Hit, ModelUnavailable, Reranker
from projections.search.documents import Accept

NO_MODEL = "none"
RELOAD_SECONDS = 120
IDLE_SECONDS = 0.25
AFTER_FAILURE_SECONDS = 5
BACKFILL_RECORDS = 32
LANGUAGE_SAMPLE = 200
QUICK_BYTES = 4096  # Longer work goes to the bulk thread, where it holds up no query.

T = TypeVar("T")

log = structlog.get_logger()


class Semantics:
    def __init__(self, model: str | None, reranker: str | None) -> None:
        self._names = model, reranker
        self.model = NO_MODEL if model == NO_MODEL else search.model_tag(model)
        self.embedder: Embedder | None = None
        self._hurried: Embedder | None = None
        self._jobs_running = 0
        self._reranker: Reranker | None = None
        self._quick = ThreadPoolExecutor(min(8, os.cpu_count() or 2), thread_name_prefix="search")
        self._bulk = ThreadPoolExecutor(1, thread_name_prefix="embed")

    async def load(self, progress: Callable[[str], None]) -> None:
        """A model that cannot be fetched just now is done without. One that is misconfigured raises."""
        model, reranker = self._names
        try:
            if model != NO_MODEL and not self.embedder:
                self.embedder = await asyncio.to_thread(search.load_embedder, model, progress)
                self._hurried = await asyncio.to_thread(search.hurried, self.embedder)
            if reranker:
                self._reranker = await asyncio.to_thread(search.load_reranker, reranker, progress)
        except ModelUnavailable as error:
            progress(f"{error} Meanwhile, search goes by words alone.")

    def close(self) -> None:
        for pool in (self._quick, self._bulk):
            pool.shutdown(wait=False, cancel_futures=True)

    async def embed(self, texts: Sequence[tuple[str, str]]) -> list[bytes] | None:
        """A vector for each (title, text), or None if the model is missing or fails."""
        is_quick = len(texts) == 1 and len(texts[0][1]) < QUICK_BYTES
        pool, embedder = (self._quick, self._for_one_text()) if is_quick else (self._bulk, self.embedder)
        if not embedder:
            return None
        try:
            return await self._on(pool, lambda: search.embed_documents(embedder, list(texts)))
        except Exception as error:  # Whatever went wrong in there, the text must still be stored.
            log.error("embedding_failed", error=type(error).__name__)
            return None

    async def vectors_for(self, workspace: Workspace, documents: Iterable[Document]) -> list[Vector]:
        digested = [(document, search.text_digest(document.title, document.text)) for document in documents]
        lacking = [pair for pair in digested if workspace.embedded.get(pair[0].id) != pair[1]]
        blobs = (
            await self.embed([(document.title, document.text) for document, _ in lacking])
            if lacking
            else None
        )
        return [
            Vector(document.id, digest, self.model, search.CHUNKER, blob)
            for (document, digest), blob in zip(lacking, blobs or (), strict=False)
        ]

    async def search(
        self, workspaces: Sequence[Workspace], query: str, *, limit: int, now: datetime, accept: Accept | None
    ) -> list[Hit]:
        embedder = self._for_one_text()

        def find() -> list[Hit]:
            vector = None
            try:
                vector = search.embed_query(embedder, query) if embedder else None
            except Exception as error:  # The words alone still give an answer.
                log.error("embedding_failed", error=type(error).__name__)
            indexes = [workspace.index for workspace in workspaces]
            return search.search(
                indexes, query, vector, limit=limit, now=now, accept=accept, reranker=self._reranker
            )

        return await self._on(self._quick, find)

    async def bearing_on(
        self, workspaces: Sequence[Workspace], prompt: str, *, now: datetime, accept: Accept
    ) -> list[Hit]:
        indexes, embedder = [workspace.index for workspace in workspaces], self._for_one_text()
        return await self._on(
            self._quick, lambda: search.bearing_on(indexes, prompt, embedder, now=now, accept=accept)
        )

    async def similar(
        self, workspace: Workspace, vector: bytes, *, limit: int, accept: Accept
    ) -> list[tuple[Document, float]]:
        return await self._on(
            self._quick, lambda: search.similar(workspace.index, vector, limit=limit, accept=accept)
        )

    async def twins(
        self, workspace: Workspace, title: str, vector: bytes | None, *, accept: Accept
    ) -> list[tuple[Document, float]]:
        return await self._on(
            self._quick, lambda: search.twins(workspace.index, title, vector, accept=accept)
        )

    def shortfall(self, workspaces: Iterable[Workspace]) -> str | None:
        """A warning for a search that could not go by meaning throughout."""
        if not self.embedder:
            return "Semantic search is off, as no embedding model is loaded: these results go by words alone."
        if waiting := sum(len(workspace.unembedded) for workspace in workspaces):
            return f"{waiting:,} records are not embedded yet, and are found by their words alone."
        return None

    def language_hint(self, texts: Iterable[str]) -> str | None:
        if self.embedder and not self.embedder.multilingual and search.mostly_not_english(texts):
            return (
                "This text is mostly not English, which the embedding model reads poorly. Install the extra "
                "`sentence-transformers` and run `fleetlog serve --model multilingual`."
            )
        return None

    def language_hint_for(self, workspace: Workspace) -> str | None:
        newest = islice(workspace.state.memory_changes.in_order.falling(), LANGUAGE_SAMPLE)
        return self.language_hint(workspace.state.memories[change.memory_id].content for change in newest)

    async def backfill(self, replica: Replica, writer: Writer) -> None:
        """Embed what came without a vector for this model, and log it so that no gateway need do so again."""
        while self.model != NO_MODEL:
            if not self.embedder:
                await asyncio.sleep(RELOAD_SECONDS)
                await self.load(lambda _: None)
                continue
            behind = [workspace for workspace in replica.workspaces.values() if workspace.unembedded]
            for workspace in behind:
                if not await self._backfill_some(workspace, writer):
                    await asyncio.sleep(AFTER_FAILURE_SECONDS)
            await asyncio.sleep(0 if behind else IDLE_SECONDS)

    async def _backfill_some(self, workspace: Workspace, writer: Writer) -> bool:
        # Picked at random from the next few hundred, so that several gateways share the work.
        next_up = list(islice(workspace.unembedded, BACKFILL_RECORDS * 16))
        records = map(workspace.state.find, random.sample(next_up, min(len(next_up), BACKFILL_RECORDS)))
        documents = [document for record in records if record and (document := document_of(record))]
        vectors = await self.vectors_for(workspace, documents)
        try:
            await asyncio.gather(
                *(writer.submit(workspace.name, Job(vectors=[vector])) for vector in vectors)
            )
        except LogError:
            return False
        return bool(vectors) or not documents

    def _for_one_text(self) -> Embedder | None:
        """The two-core embedder if no other job is running, or else the usual one."""
        return self._hurried if self._hurried and not self._jobs_running else self.embedder

    async def _on(self, pool: ThreadPoolExecutor, work: Callable[[], T]) -> T:
        self._jobs_running += 1
        try:
            return await asyncio.get_running_loop().run_in_executor(pool, work)
        finally:
            self._jobs_running -= 1
