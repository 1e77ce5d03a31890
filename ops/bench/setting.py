"""What every part of the benchmark works with, and the stores that are loaded once and kept."""

import shutil
import sys
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from ops.bench.client import operate
from ops.bench.corpus import BenchError, Conversation, Corpus, read_conversations
from ops.bench.peers import Peer
from ops.bench.processes import WORKSPACE, Server, gateway

RECORDS_PER_REQUEST = 500


@dataclass
class Setting:
    work: Path
    text: Path | None
    conversations_folder: Path | None
    peers: list[Peer]
    scale: float
    load_seconds: float
    issues: Path | None = None
    languages: Path | None = None

    @cached_property
    def corpus(self) -> Corpus:
        if self.text is None:
            raise BenchError("This part needs --text, a folder of real prose.")
        return Corpus(self.text)

    @cached_property
    def conversations(self) -> list[Conversation]:
        if self.conversations_folder is None:
            raise BenchError("This part needs --conversations.")
        return read_conversations(self.conversations_folder)

    def scaled(self, count: int) -> int:
        return max(3, round(count * self.scale))

    def tenth_and_full(self, count: int) -> tuple[int, int]:
        return self.scaled(count // 10), max(self.scaled(count), 4)

    def shortened(self, seconds: float) -> float:
        return max(0.5, seconds * min(1, self.scale))

    def scratch(self, name: str, *, copy_of: Path | None = None) -> Path:
        """A folder for one measurement, so that what is kept never changes."""
        folder = self.work / "scratch" / name
        shutil.rmtree(folder, ignore_errors=True)
        if copy_of:
            shutil.copytree(copy_of, folder, symlinks=True)
        folder.mkdir(parents=True, exist_ok=True)
        return folder

    async def kept(self, name: str, fill: Callable[[Path], Awaitable[None]], on: Path | None = None) -> Path:
        """A gateway's data folder, filled the first time that it is asked for."""
        folder = self.work / "kept" / name
        if not folder.exists():
            say(f"Loading {name}, once")
            await fill(loading := self.scratch("loading", copy_of=on))
            folder.parent.mkdir(exist_ok=True)
            loading.rename(folder)
        return folder

    async def memories(self, count: int) -> Path:
        """A gateway's data with the corpus's first `count` passages."""

        async def fill(data: Path) -> None:
            async with gateway(data) as server:
                await ingest(server, self.corpus.memories(count))

        return await self.kept(f"fleetlog-{count}", fill)

    async def peer_memories(self, peer: Peer, count: int) -> tuple[Path, int]:
        """A scratch copy of a peer's data, and how many passages it has taken in the time allowed so far."""
        # It is always opened at one path, as a peer may keep that path in its data.
        name = f"{peer.environment.name}-{count}"
        folder = self.work / "kept" / name
        data = self.scratch(name, copy_of=folder if folder.exists() else None)
        held = int((data / "held").read_text()) if folder.exists() else 0
        if held < count and (self.load_seconds or not held):
            say(f"Loading {peer.name}, which holds {held:,} of {count:,}")
            held += await peer.load(data, self.corpus.memories(count)[held:], self.load_seconds)
            (data / "held").write_text(str(held))
            shutil.rmtree(folder, ignore_errors=True)
            shutil.copytree(data, folder, symlinks=True)
        return data, held


async def ingest(
    server: Server,
    texts: list[str],
    *,
    origin: str = "corpus",
    workspace: str = WORKSPACE,
    with_ids: bool = False,
) -> None:
    """Store texts in bulk, embedded, as `fleetlog import` does. `with_ids` names each by its place."""
    records = [
        {"origin": origin, "part": str(part), "content": text} | ({"id": str(part)} if with_ids else {})
        for part, text in enumerate(texts)
    ]
    for start in range(0, len(records), RECORDS_PER_REQUEST):
        some = records[start : start + RECORDS_PER_REQUEST]
        reply = await operate(server.port, "ingest", workspace=workspace, agent_id="loader", memories=some)
        if others := [each for each in reply["memories"] if each["outcome"] != "created"]:
            raise BenchError(f"A passage was not stored: {others[0]}")


def say(text: str) -> None:
    print(time.strftime("%H:%M:%S"), text, file=sys.stderr, flush=True)
