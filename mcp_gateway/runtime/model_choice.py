"""Which embedding models a gateway uses, and what it tells callers about them.

Every record has a vector from the first model. Unless `--model` has fixed that one, a second, multilingual
model joins in for a workspace as soon as its records or a query turn out to be in another language.
"""

import asyncio
from collections.abc import Callable, Iterable, Sequence

import structlog

from mcp_gateway.runtime.models import Model
from projections import search
from projections.replica.workspace import Workspace
from projections.search import Document, Embedder

NO_MODEL = "none"
SWITCHED = "{cause} is not in English, so search in {workspace!r} now also uses a multilingual model."

log = structlog.get_logger()


class ModelChoice:
    def __init__(self, name: str | None, progress: Callable[[str], None]) -> None:
        self.first = None if name == NO_MODEL else Model(name)
        self.second = Model("multilingual") if name is None else None
        self._progress = progress
        self._loading: dict[bool, asyncio.Task[None]] = {}

    @property
    def tags(self) -> tuple[str, str | None]:
        return self.first.tag if self.first else NO_MODEL, self.second.tag if self.second else None

    @property
    def embedder(self) -> Embedder | None:
        return self.first.embedder if self.first else None

    async def load_first(self) -> None:
        if self.first:
            await self.first.load(self._progress)
            if self.first.failure:
                self._progress(f"{self.first.failure} Meanwhile, search goes by words alone.")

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

    def notice_records(self, workspace: Workspace, arriving: Iterable[Document] = ()) -> str | None:
        """Bring in the multilingual model if the records call for it. Returns what to tell whoever did."""
        if (
            not self.second
            or workspace.is_multilingual
            or not workspace.search.index.mixture.needs_second_model(arriving)
        ):
            return None
        return self._switch(workspace, "Some of what is stored")

    def notice_query(self, workspaces: Sequence[Workspace], query: str) -> str | None:
        """The same for a query."""
        lacking = [each for each in workspaces if each.search.digests and not each.is_multilingual]
        if not (self.second and lacking and search.language_of(query) == "other"):
            return None
        said = [self._switch(workspace, "A query") for workspace in lacking]
        return said[0]

    def _switch(self, workspace: Workspace, cause: str) -> str:
        workspace.search.become_multilingual()
        said = SWITCHED.format(cause=cause, workspace=workspace.name)
        if not (self.require(is_second=True) or (self.second and self.second.failure)):
            said += " It is fetched once (480 MB), and embeds in the background."
        self._progress(said)
        return said

    def second_reads(self, workspace: Workspace, text: str) -> bool:
        """Whether the multilingual model is the one to compare this text with others."""
        is_at_hand = (
            workspace.is_multilingual and self.second is not None and self.second.embedder is not None
        )
        return is_at_hand and search.language_of(text) == "other"

    def shortfall(self, workspaces: Iterable[Workspace]) -> str | None:
        """A warning for a search that could not go by meaning throughout."""
        if not self.embedder:
            off = "Semantic search is off, as no embedding model is loaded: these results go by words alone."
            return f"{off} {self.first.failure}" if self.first and self.first.failure else off
        spaces = list(workspaces)
        if waiting := sum(len(workspace.search.unembedded[False]) for workspace in spaces):
            return f"{waiting:,} records are not embedded yet, and are found by their words alone."
        if not (self.second and any(workspace.is_multilingual for workspace in spaces)):
            return None
        by_words = "Meanwhile, text that is not English is found by its words."
        if not self.second.embedder:
            return f"{self.second.failure or 'The multilingual model is loading.'} {by_words}"
        waiting = sum(len(workspace.search.unembedded.get(True, ())) for workspace in spaces)
        return f"Records that wait for the multilingual model: {waiting:,}. {by_words}" if waiting else None

    def language_hint(self, workspace: Workspace, arriving: Iterable[Document] = ()) -> str | None:
        """Why text in another language is searched poorly here, and will stay so until someone acts."""
        if self.second:
            return self.second.failure if workspace.is_multilingual else None
        if (
            self.embedder
            and not self.embedder.multilingual
            and workspace.search.index.mixture.needs_second_model(arriving)
        ):
            return (
                "Some of this text is not English, which the model that `--model` has fixed reads poorly. "
                "Serve without `--model`, or with `--model multilingual`."
            )
        return None
