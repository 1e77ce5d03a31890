"""An embedding model, which may be yet to load, or out of reach."""

import asyncio
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future

from projections import search
from projections.replica.heap import release_free_memory
from projections.search import Embedder, ModelUnavailable

RELOAD_SECONDS = 120


class Model:
    def __init__(self, name: str | None) -> None:
        self.tag = search.model_tag(name)
        self.embedder: Embedder | None = None
        self.hurried: Embedder | None = None  # The same, on two cores.
        self.failure: str | None = None
        self._name = name
        self._tried_at: float | None = None

    @property
    def is_due(self) -> bool:
        """Whether it is worth trying to load it, now that it is needed."""
        return not self.embedder and (
            self._tried_at is None or time.monotonic() - self._tried_at > RELOAD_SECONDS
        )

    async def load(self, progress: Callable[[str], None]) -> None:
        """One that cannot be fetched just now is done without. One that is misconfigured raises."""
        loaded = Future[tuple[Embedder, Embedder]]()
        loaded.set_running_or_notify_cancel()

        def work() -> None:
            try:
                embedder = search.load_embedder(self._name, progress)
                hurried = search.hurried(embedder)
                release_free_memory()
                loaded.set_result((embedder, hurried))
            except Exception as error:
                loaded.set_exception(error)

        self._tried_at = float("inf")
        # Not a pool's thread, which a stop would wait for through the whole of a download.
        threading.Thread(target=work, name="load", daemon=True).start()
        try:
            self.embedder, self.hurried = await asyncio.wrap_future(loaded)
            self.failure = None
        except ModelUnavailable as error:
            self.failure = str(error)
        finally:
            self._tried_at = time.monotonic()
