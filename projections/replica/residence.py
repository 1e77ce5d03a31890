"""Which workspaces are loaded: those in use, and as many others as the memory budget allows."""

import asyncio
import time
from collections import Counter, OrderedDict
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from eventlog.format.names import GLOBAL, SYSTEM
from projections.replica.index_files import IndexFiles
from projections.replica.workspace import Workspace

ALWAYS_LOADED = (GLOBAL, SYSTEM)
# Loading takes turns with other calls. A pause of 0 would give each of them only one turn of the loop.
STEP_SECONDS, PAUSE_SECONDS = 0.002, 0.001
# A workspace stays for so long after its last call, and longer the more it would cost to load again.
IDLE_SECONDS, IDLE_SECONDS_PER_MEGABYTE = 600, 60
# What a workspace takes in memory, as measured.
WORKSPACE_BYTES, RECORD_BYTES = 150_000, 800


class Residence:
    def __init__(self, budget: int, files: IndexFiles, on_drop: Callable[[Workspace], None]) -> None:
        self.budget = budget
        self.drops = 0
        self.last_used_at = 0.0  # Of any workspace.
        self._files = files
        self._on_drop = on_drop
        self._used_at: OrderedDict[Workspace, float] = OrderedDict()  # The least recently used first.
        self._users = Counter[str]()
        self._sizes: dict[Workspace, tuple[int, int]] = {}  # With the sequence that each was weighed at.
        self._loading: dict[Workspace, asyncio.Task[None]] = {}

    @property
    def loaded(self) -> list[Workspace]:
        return [workspace for workspace in self._used_at if workspace.is_loaded]

    @property
    def size(self) -> int:
        return sum(map(self._size_of, self.loaded))

    def keeps(self, workspace: Workspace) -> bool:
        return workspace in self._used_at or workspace.name in self._users

    @contextmanager
    def using(self, name: str) -> Iterator[None]:
        """Nothing of this workspace is dropped meanwhile, except what rests."""
        self._users[name] += 1
        try:
            yield
        finally:
            self._users[name] -= 1
            if not self._users[name]:
                del self._users[name]

    def note_use(self, workspace: Workspace) -> None:
        if _is_kept(workspace):
            self._used_at[workspace] = self.last_used_at = time.monotonic()
            self._used_at.move_to_end(workspace)

    async def load(self, workspace: Workspace) -> None:
        """While `using` it. Other calls go on meanwhile."""
        self.note_use(workspace)
        if workspace.is_loaded or not _is_kept(workspace):
            return
        if workspace not in self._loading:
            if _take_steps(workspace):
                return
            self._loading[workspace] = task = asyncio.create_task(self._go_on_loading(workspace))
            task.add_done_callback(lambda _: task.cancelled() or task.exception())
        await asyncio.shield(self._loading[workspace])

    async def _go_on_loading(self, workspace: Workspace) -> None:
        try:
            with self.using(workspace.name):
                while not _take_steps(workspace):
                    await asyncio.sleep(PAUSE_SECONDS)
        finally:
            del self._loading[workspace]

    async def drop_unwanted(self) -> bool:
        """The idle, and then the least recently used while there are too many. True if any went.

        The last one used stays whatever its size, unless the budget is nothing at all.
        """
        excess, before = self.size - self.budget, self.drops
        for workspace, used_at in list(self._used_at.items()):
            if excess <= 0 and time.monotonic() - used_at < IDLE_SECONDS:
                break
            if workspace.name in self._users or workspace.name in ALWAYS_LOADED:
                continue
            if used_at != self._used_at.get(workspace):  # It was called while another was being saved.
                continue
            size = self._size_of(workspace) if workspace.is_loaded else 0
            is_idle = time.monotonic() - used_at > IDLE_SECONDS + IDLE_SECONDS_PER_MEGABYTE * size / 2**20
            is_spared = self.budget and workspace is next(reversed(self._used_at))
            if is_idle or (excess > 0 and not is_spared):
                excess -= size
                await self.drop(workspace)
        return self.drops > before

    async def drop(self, workspace: Workspace) -> None:
        self._used_at.pop(workspace, None)
        self._sizes.pop(workspace, None)
        search = workspace.unload()
        self._on_drop(workspace)
        if search:
            self.drops += 1
            if self._files.is_worth_saving(search):
                await asyncio.to_thread(self._files.save, workspace.name, workspace.search_mark, search)

    def _size_of(self, workspace: Workspace) -> int:
        sequence, size = self._sizes.get(workspace, (-1, 0))
        if sequence != workspace.sequence:
            records = sum(len(table.held) for table in workspace.state.tables.values())
            size = WORKSPACE_BYTES + RECORD_BYTES * records + workspace.search.size
            self._sizes[workspace] = workspace.sequence, size
        return size


def _is_kept(workspace: Workspace) -> bool:
    """A name that holds nothing leaves no trace."""
    return bool(workspace.sequence) or workspace.name in ALWAYS_LOADED


def _take_steps(workspace: Workspace) -> bool:
    """Load for a moment, and say whether that was enough."""
    pause_at = time.monotonic() + STEP_SECONDS
    for _ in workspace.load_in_steps():
        if time.monotonic() > pause_at:
            break
    return workspace.is_loaded
