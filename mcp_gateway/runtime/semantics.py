"""Running the models and the searches, off the event loop."""

import asyncio
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from datetime import datetime
from typing import TypeVar

import structlog

from eventlog.format.commits import Vector
from mcp_gateway.runtime.model_choice import NO_MODEL, ModelChoice
from mcp_gateway.runtime.models import Model
from projections import search
from projections.replica.workspace import Workspace
from projections.search import Document, Embedder, Hit, ModelUnavailable, Reranker, SearchIndex
from projections.search.documents import Accept
from projections.search.embedders import Floats

QUICK_CHARACTERS = 4096  # Longer work goes to the bulk thread, where it holds up no query.

T = TypeVar("T")

log = structlog.get_logger()


class Semantics:
    def __init__(self, models: ModelChoice, reranker: str | None, progress: Callable[[str], None]) -> None:
        self._models = models
        self._reranker_name, self._progress = reranker, progress
        self._reranker: Reranker | None = None
        self._jobs_running = 0
        self._expected: tuple[str, Future[Floats | None]] | None = None
        self._quick = ThreadPoolExecutor(min(8, os.cpu_count() or 2), thread_name_prefix="search")
        self._bulk = ThreadPoolExecutor(1, thread_name_prefix="embed")

    async def load(self) -> None:
        """What is needed from the start."""
        await self._models.load_first()
        if self._reranker_name:
            try:
                self._reranker = await asyncio.to_thread(
                    search.load_reranker, self._reranker_name, self._progress
                )
            except ModelUnavailable as error:
                self._progress(f"{error} Search goes without the reranker.")

    def close(self) -> None:
        for pool in (self._quick, self._bulk):
            pool.shutdown(wait=False, cancel_futures=True)

    async def embed(self, texts: Sequence[tuple[str, str]], *, is_second: bool = False) -> list[bytes] | None:
        """A vector for each (title, text), or None if the model is missing or fails."""
        model = self._models.second if is_second else self._models.first
        is_quick = len(texts) == 1 and len(texts[0][1]) < QUICK_CHARACTERS
        embedder = self._for_one_text(model) if is_quick else model and model.embedder
        if not embedder:
            return None
        try:
            pool = self._quick if is_quick else self._bulk
            return await self._on(pool, lambda: search.embed_documents(embedder, list(texts)))
        except Exception as error:  # Whatever went wrong in there, the text must still be stored.
            log.error("embedding_failed", error=type(error).__name__)
            return None

    async def embed_one(self, title: str, text: str, *, is_second: bool = False) -> bytes | None:
        return next(iter(await self.embed([(title, text)], is_second=is_second) or ()), None)

    async def vectors_for(self, workspace: Workspace, documents: Sequence[Document]) -> list[Vector]:
        """To be written with their texts. The second model's wait for `Backfill`, unless they are quick."""
        is_quick = workspace.is_multilingual and sum(len(each.text) for each in documents) < QUICK_CHARACTERS
        vectors = await self.vectors_by(False, workspace, documents)
        return [*vectors, *await self.vectors_by(True, workspace, documents)] if is_quick else vectors

    async def vectors_by(
        self, is_second: bool, workspace: Workspace, documents: Iterable[Document]
    ) -> list[Vector]:
        digested = ((document, search.text_digest(document.title, document.text)) for document in documents)
        lacking = [
            pair
            for pair in digested
            if not workspace.search.has_vector(pair[0].id, pair[1], is_second=is_second)
        ]
        texts = [(document.title, document.text) for document, _ in lacking]
        blobs = await self.embed(texts, is_second=is_second) if texts else None
        return [
            Vector(document.id, digest, self._models.tags[is_second] or NO_MODEL, search.CHUNKER, blob)
            for (document, digest), blob in zip(lacking, blobs or (), strict=False)
        ]

    def expect(self, query: str) -> None:
        """Start on the vector of a query whose call is still being checked, if a core is idle.

        The call then catches up with the log and looks up its words on the other core, in the model's time.
        """
        embedder, second = self._models.embedder, self._models.second
        is_idle = not self._jobs_running and (self._expected is None or self._expected[1].done())
        if embedder and is_idle and not (second and second.embedder):
            self._expected = query, self._quick.submit(_query_vector, embedder, query)

    async def search(
        self, workspaces: Sequence[Workspace], query: str, *, limit: int, now: datetime, accept: Accept | None
    ) -> list[Hit]:
        indexes = await _caught_up(workspaces)
        embedders = self._embedders_for(workspaces, query)
        expected = self._expected[1] if self._expected and self._expected[0] == query else None

        def find() -> list[Hit]:
            first = expected.result if expected else _query_vector(embedders[0], query)
            second = _query_vector(embedders[1], query)
            return search.search(
                indexes,
                query,
                first,
                limit=limit,
                now=now,
                accept=accept,
                reranker=self._reranker,
                language=None if second is None else search.language_of_query(embedders[0], query),
                second=second,
            )

        return await self._on(self._quick, find)

    async def bearing_on(
        self, workspaces: Sequence[Workspace], prompt: str, *, now: datetime, accept: Accept
    ) -> list[Hit]:
        indexes = await _caught_up(workspaces)
        first, second = self._embedders_for(workspaces, prompt)
        return await self._on(
            self._quick,
            lambda: search.bearing_on(indexes, prompt, first, now=now, accept=accept, second=second),
        )

    async def similar(
        self,
        workspace: Workspace,
        text: str,
        at_hand: Mapping[str, bytes],
        *,
        limit: int,
        accept: Accept,
        by_title: bool = False,
    ) -> list[tuple[Document, float]]:
        """`at_hand` has the vectors of the text that are made already, by their models' tags."""
        blobs: list[bytes | None] = []
        for is_second in (False, True):
            blob = at_hand.get(self._models.tags[is_second] or NO_MODEL)
            if blob is None and (
                not is_second or _needs_second([workspace], search.language_of(text) or "english")
            ):
                blob = await self.embed_one("", text, is_second=is_second)
            blobs.append(blob)
        first, second = blobs
        if first is None:
            return []
        [index] = await _caught_up([workspace])
        return await self._on(
            self._quick,
            lambda: search.similar(
                index,
                first,
                limit=limit,
                accept=accept,
                text=text,
                second=second,
                by_title=by_title,
            ),
        )

    async def twins(
        self, workspace: Workspace, title: str, vector: bytes | None, *, accept: Accept, is_second: bool
    ) -> list[tuple[Document, float]]:
        [index] = await _caught_up([workspace])
        return await self._on(
            self._quick,
            lambda: search.twins(index, title, vector, accept=accept, is_second=is_second),
        )

    def _embedders_for(
        self, workspaces: Sequence[Workspace], query: str
    ) -> tuple[Embedder | None, Embedder | None]:
        """Each model that will judge some record against this query."""
        first = self._for_one_text(self._models.first)
        if not any(workspace.is_multilingual for workspace in workspaces):
            return first, None
        language = search.language_of(query)
        second = self._for_one_text(self._models.second) if _needs_second(workspaces, language) else None
        covers_all = all(not each.search.unembedded.get(True, each.search.digests) for each in workspaces)
        return None if second and language == "other" and covers_all else first, second

    def _for_one_text(self, model: Model | None) -> Embedder | None:
        """The two-core embedder if no other job is running, or else the usual one."""
        return None if model is None else model.embedder if self._jobs_running else model.hurried

    async def _on(self, pool: ThreadPoolExecutor, work: Callable[[], T]) -> T:
        self._jobs_running += 1
        try:
            return await asyncio.get_running_loop().run_in_executor(pool, work)
        finally:
            self._jobs_running -= 1


async def _caught_up(workspaces: Sequence[Workspace]) -> list[SearchIndex]:
    """A workspace that was just loaded must not keep the threads on which all others are searched."""
    searches = [workspace.search for workspace in workspaces]
    for each in searches:
        await each.take_in_backlog()
    return [each.index for each in searches]


def _needs_second(workspaces: Sequence[Workspace], language: search.Verdict) -> bool:
    return any(
        each.is_multilingual
        and (language != "english" or each.search.index.mixture.not_english or each.search.index.pending)
        for each in workspaces
    )


def _query_vector(embedder: Embedder | None, query: str) -> Floats | None:
    try:
        return search.embed_query(embedder, query) if embedder else None
    except Exception as error:  # The words alone still give an answer.
        log.error("embedding_failed", error=type(error).__name__)
        return None
