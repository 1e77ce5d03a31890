"""Search by meaning: which model a text needs, and running the models off the event loop.

Every record has a vector from the first model. Unless `--model` has fixed that one, a second, multilingual
model joins in for a workspace as soon as its records or a query turn out to be in another language.
"""

import asyncio
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from typing import TypeVar

import structlog

from eventlog.format.commits import Vector
from mcp_gateway.runtime.models import Model
from projections import search
from projections.replica.workspace import Workspace
from projections.search import Document, Embedder, Hit, ModelUnavailable, Reranker
from projections.search.documents import Accept
from projections.search.embedders import Floats

NO_MODEL = "none"
QUICK_CHARACTERS = 4096  # Longer work goes to the bulk thread, where it holds up no query.
SWITCHED = "{cause} is not in English, so search in {workspace!r} now also uses a multilingual model."

T = TypeVar("T")

log = structlog.get_logger()


class Semantics:
    def __init__(self, model: str | None, reranker: str | None, progress: Callable[[str], None]) -> None:
        self.first = None if model == NO_MODEL else Model(model)
        self.second = Model("multilingual") if model is None else None
        self._reranker_name, self._progress = reranker, progress
        self._reranker: Reranker | None = None
        self._loading: dict[bool, asyncio.Task[None]] = {}
        self._jobs_running = 0
        self._quick = ThreadPoolExecutor(min(8, os.cpu_count() or 2), thread_name_prefix="search")
        self._bulk = ThreadPoolExecutor(1, thread_name_prefix="embed")

    @property
    def tags(self) -> tuple[str, str | None]:
        return self.first.tag if self.first else NO_MODEL, self.second.tag if self.second else None

    @property
    def embedder(self) -> Embedder | None:
        return self.first.embedder if self.first else None

    async def load(self) -> None:
        """What is needed from the start."""
        if self.first:
            await self.first.load(self._progress)
            if self.first.failure:
                self._progress(f"{self.first.failure} Meanwhile, search goes by words alone.")
        if self._reranker_name:
            try:
                self._reranker = await asyncio.to_thread(
                    search.load_reranker, self._reranker_name, self._progress
                )
            except ModelUnavailable as error:
                self._progress(f"{error} Search goes without the reranker.")

    def require(self, is_second: bool) -> Embedder | None:
        """That model if it is at hand. If not, it is loaded in the background."""
        model, loading = self.second if is_second else self.first, self._loading.get(is_second)
        if model and model.is_due and (loading is None or loading.done()):
            self._loading[is_second] = asyncio.create_task(self._load_late(model))
        return model.embedder if model else None

    async def _load_late(self, model: Model) -> None:
        had_failed = model.failure
        try:
            await model.load(self._progress)
        except Exception as error:  # No one waits for this task, so no one else would hear of it.
            log.exception("model_not_loaded")
            model.failure = (
                f"The model {model.tag} failed to load ({type(error).__name__}): see the gateway's log."
            )
        if not (had_failed and model.failure):
            self._progress(model.failure or f"Search now uses {model.tag}.")

    def close(self) -> None:
        for loading in self._loading.values():
            loading.cancel()
        for pool in (self._quick, self._bulk):
            pool.shutdown(wait=False, cancel_futures=True)

    def notice_records(self, workspace: Workspace, arriving: Iterable[Document] = ()) -> str | None:
        """Bring in the multilingual model if the records call for it. Returns what to tell whoever did."""
        if (
            not self.second
            or workspace.is_multilingual
            or not workspace.index.mixture.needs_second_model(arriving)
        ):
            return None
        return self._switch(workspace, "Some of what is stored")

    def notice_query(self, workspaces: Sequence[Workspace], query: str) -> str | None:
        """The same for a query."""
        lacking = [each for each in workspaces if each.digests and not each.is_multilingual]
        if not (self.second and lacking and search.language_of(query) == "other"):
            return None
        said = [self._switch(workspace, "A query") for workspace in lacking]
        return said[0]

    def _switch(self, workspace: Workspace, cause: str) -> str:
        workspace.become_multilingual()
        said = SWITCHED.format(cause=cause, workspace=workspace.name)
        if not self.require(is_second=True):
            said += " It is fetched once (480 MB), and embeds in the background."
        self._progress(said)
        return said

    async def embed(self, texts: Sequence[tuple[str, str]], *, is_second: bool = False) -> list[bytes] | None:
        """A vector for each (title, text), or None if the model is missing or fails."""
        model, is_quick = (
            self.second if is_second else self.first,
            len(texts) == 1 and len(texts[0][1]) < QUICK_CHARACTERS,
        )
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
            pair for pair in digested if not workspace.has_vector(pair[0].id, pair[1], is_second=is_second)
        ]
        texts = [(document.title, document.text) for document, _ in lacking]
        blobs = await self.embed(texts, is_second=is_second) if texts else None
        return [
            Vector(document.id, digest, self.tags[is_second] or NO_MODEL, search.CHUNKER, blob)
            for (document, digest), blob in zip(lacking, blobs or (), strict=False)
        ]

    async def search(
        self, workspaces: Sequence[Workspace], query: str, *, limit: int, now: datetime, accept: Accept | None
    ) -> list[Hit]:
        indexes, embedders = (
            [workspace.index for workspace in workspaces],
            self._embedders_for(workspaces, query),
        )

        def find() -> list[Hit]:
            first, second = (_query_vector(embedder, query) for embedder in embedders)
            return search.search(
                indexes,
                query,
                first,
                limit=limit,
                now=now,
                accept=accept,
                reranker=self._reranker,
                second=second,
            )

        return await self._on(self._quick, find)

    async def bearing_on(
        self, workspaces: Sequence[Workspace], prompt: str, *, now: datetime, accept: Accept
    ) -> list[Hit]:
        indexes = [workspace.index for workspace in workspaces]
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
            blob = at_hand.get(self.tags[is_second] or NO_MODEL)
            if blob is None and (
                not is_second or _needs_second([workspace], search.language_of(text) or "english")
            ):
                blob = await self.embed_one("", text, is_second=is_second)
            blobs.append(blob)
        first, second = blobs
        if first is None:
            return []
        return await self._on(
            self._quick,
            lambda: search.similar(
                workspace.index,
                first,
                limit=limit,
                accept=accept,
                text=text,
                second=second,
                by_title=by_title,
            ),
        )

    def second_reads(self, workspace: Workspace, text: str) -> bool:
        """Whether the multilingual model is the one to compare this text with others."""
        is_at_hand = (
            workspace.is_multilingual and self.second is not None and self.second.embedder is not None
        )
        return is_at_hand and search.language_of(text) == "other"

    async def twins(
        self, workspace: Workspace, title: str, vector: bytes | None, *, accept: Accept, is_second: bool
    ) -> list[tuple[Document, float]]:
        return await self._on(
            self._quick,
            lambda: search.twins(workspace.index, title, vector, accept=accept, is_second=is_second),
        )

    def shortfall(self, workspaces: Iterable[Workspace]) -> str | None:
        """A warning for a search that could not go by meaning throughout."""
        if not self.embedder:
            off = "Semantic search is off, as no embedding model is loaded: these results go by words alone."
            return f"{off} {self.first.failure}" if self.first and self.first.failure else off
        spaces = list(workspaces)
        if waiting := sum(len(workspace.unembedded[False]) for workspace in spaces):
            return f"{waiting:,} records are not embedded yet, and are found by their words alone."
        if not (self.second and any(workspace.is_multilingual for workspace in spaces)):
            return None
        by_words = "Meanwhile, text that is not English is found by its words."
        if not self.second.embedder:
            return f"{self.second.failure or 'The multilingual model is loading.'} {by_words}"
        waiting = sum(len(workspace.unembedded.get(True, ())) for workspace in spaces)
        return f"Records that wait for the multilingual model: {waiting:,}. {by_words}" if waiting else None

    def language_hint(self, workspace: Workspace, arriving: Iterable[Document] = ()) -> str | None:
        """Why text in another language is searched poorly here, and will stay so until someone acts."""
        if self.second:
            return self.second.failure if workspace.is_multilingual else None
        if (
            self.embedder
            and not self.embedder.multilingual
            and workspace.index.mixture.needs_second_model(arriving)
        ):
            return (
                "Some of this text is not English, which the model that `--model` has fixed reads poorly. "
                "Serve without `--model`, or with `--model multilingual`."
            )
        return None

    def _embedders_for(
        self, workspaces: Sequence[Workspace], query: str
    ) -> tuple[Embedder | None, Embedder | None]:
        """Each model that will judge some record against this query."""
        first = self._for_one_text(self.first)
        if not any(workspace.is_multilingual for workspace in workspaces):
            return first, None
        language = search.language_of(query)
        second = self._for_one_text(self.second) if _needs_second(workspaces, language) else None
        covers_all = all(not each.unembedded.get(True, each.digests) for each in workspaces)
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


def _needs_second(workspaces: Sequence[Workspace], language: search.Verdict) -> bool:
    return any(
        each.is_multilingual
        and (language != "english" or each.index.mixture.not_english or each.index.pending)
        for each in workspaces
    )


def _query_vector(embedder: Embedder | None, query: str) -> Floats | None:
    try:
        return search.embed_query(embedder, query) if embedder else None
    except Exception as error:  # The words alone still give an answer.
        log.error("embedding_failed", error=type(error).__name__)
        return None
