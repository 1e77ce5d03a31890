"""Embedding what came without a vector, and logging the vectors so that no gateway need do so again."""

import asyncio
import random
import time
from weakref import WeakKeyDictionary

from eventlog.errors import LogError
from mcp_gateway.runtime.model_choice import ModelChoice
from mcp_gateway.runtime.semantics import Semantics
from mcp_gateway.runtime.writer import Job, Writer
from projections.replica.replica import QUIET_AFTER_SECONDS, Replica
from projections.replica.search import Search
from projections.replica.workspace import Workspace

AFTER_FAILURE_SECONDS = 5
RECORDS_PER_STEP = 32


class Backfill:
    def __init__(self, models: ModelChoice, semantics: Semantics, replica: Replica, writer: Writer) -> None:
        self._models, self._semantics, self._replica, self._writer = models, semantics, replica, writer
        self._looked_at = 0.0
        self._noticed = WeakKeyDictionary[Search, str]()  # Where each stood when its languages were counted.

    async def run(self) -> None:
        """Until nothing is left that can be done now. Workspaces that are in use come first."""
        if self._replica.is_quiet and time.monotonic() - self._looked_at < QUIET_AFTER_SECONDS:
            return
        self._looked_at = time.monotonic()
        while behind := self._behind() or await self._load_one_behind():
            for workspace, is_second in behind:
                if workspace.is_loaded:
                    with self._replica.residence.using(workspace.name):
                        went_well = await self._embed_some(workspace, is_second)
                    await asyncio.sleep(0 if went_well else AFTER_FAILURE_SECONDS)

    def _behind(self) -> list[tuple[Workspace, bool]]:
        models, behind = self._models, []
        for workspace in self._replica.residence.loaded:
            search = workspace.search
            if self._noticed.get(search) != workspace.search_mark and not search.index.pending:
                self._noticed[search] = workspace.search_mark
                models.notice_records(workspace)
            for is_second, waiting in search.unembedded.items():
                if models.require(is_second) and waiting:
                    behind.append((workspace, is_second))
        return behind

    async def _load_one_behind(self) -> list[tuple[Workspace, bool]]:
        replica, require = self._replica, self._models.require
        lacking = map(replica.workspace, replica.to_embed if require(False) else ())
        if not (workspace := next((each for each in lacking if require(each.is_multilingual)), None)):
            return []
        replica.to_embed.remove(workspace.name)
        with replica.residence.using(workspace.name):
            await replica.residence.load(workspace)
        return self._behind()

    async def _embed_some(self, workspace: Workspace, is_second: bool) -> bool:
        # Picked at random from the next few hundred, so that several gateways share the work.
        next_up = workspace.search.next_to_embed(RECORDS_PER_STEP * 16, is_second=is_second)
        keys = random.sample(next_up, min(len(next_up), RECORDS_PER_STEP))
        documents = filter(None, map(workspace.document, keys))
        vectors = await self._semantics.vectors_by(is_second, workspace, documents)
        try:
            await asyncio.gather(
                *(self._writer.submit(workspace.name, Job(vectors=[each])) for each in vectors)
            )
        except LogError:
            return False
        return bool(vectors) or not keys
