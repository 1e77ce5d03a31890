"""The other memory systems: each from PyPI in its own environment and HOME, with fleetlog's model."""

import asyncio
import json
import shutil
import subprocess
import sys
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

from ops.bench.client import Client, Json, Refused, connected
from ops.bench.corpus import BenchError
from ops.bench.processes import environment, serving
from projections.search.embedders import DEFAULT_MODEL
from projections.search.hub import fetch_file

RESULTS = 10
_TWIN_REFUSAL = "uplicate"  # mcp-memory-service begins the word in either case.


class Answer(NamedTuple):
    milliseconds: float
    text: str


@dataclass(frozen=True)
class Memory:
    """A running memory system."""

    pid: int
    store: Callable[[str], Awaitable[Answer]]
    search: Callable[[str], Awaitable[Answer]]


async def timed_call(
    client: Client, tool: str, tolerated: str | None = None, /, **arguments: object
) -> Answer:
    """A refusal that holds the `tolerated` words counts as an answer, since the work was done."""
    started = time.perf_counter()
    try:
        result: Json = await client.call(tool, **arguments)
    except Refused as refusal:
        if not (tolerated and tolerated in str(refusal)):
            raise
        result = {"text": str(refusal)}
    milliseconds = (time.perf_counter() - started) * 1000
    return Answer(milliseconds, result.get("text") or json.dumps(result, ensure_ascii=False))


@dataclass(frozen=True)
class Peer:
    name: str
    requirements: tuple[str, ...]
    environment: Path

    is_server = True

    @property
    def home(self) -> Path:
        return self.environment.with_name(f"{self.environment.name}home")

    @property
    def python(self) -> Path:
        return self.environment / "bin" / "python"

    def install(self, python: str) -> str:
        """Make its environment unless it is there, and give its version."""
        if not self.environment.exists():
            try:
                subprocess.run([python, "-m", "venv", self.environment], check=True)
                install = [str(self.python), "-m", "pip", "install", "--quiet", *self.requirements]
                subprocess.run(install, check=True, stdout=sys.stderr)
            except (OSError, subprocess.CalledProcessError) as error:
                shutil.rmtree(self.environment, ignore_errors=True)
                raise BenchError(f"{self.name} could not be installed: {error}") from None
        package = self.requirements[0].partition("[")[0]
        asking = f"from importlib.metadata import version; print(version({package!r}))"
        return subprocess.check_output([self.python, "-c", asking], text=True).strip()

    def open(self, data: Path, *, purpose: str = "timing") -> AbstractAsyncContextManager[Memory]:
        """For `timing` the peer runs with its defaults. For `loading` and `recall`, as suits it best."""
        raise NotImplementedError

    async def load(self, data: Path, texts: list[str], seconds: float) -> int:
        """Store texts in order until the time is up, and say how many."""
        async with self.open(data, purpose="loading") as memory:
            deadline = time.monotonic() + seconds
            for stored, text in enumerate(texts, 1):
                await memory.store(text)
                if time.monotonic() > deadline:
                    return stored
        return len(texts)


class MemoryService(Peer):
    def _set_up(self, data: Path, purpose: str) -> dict[str, str]:
        _place_model(data / "home/.cache/mcp_memory/onnx_models/all-MiniLM-L6-v2/onnx")
        return {
            "HOME": str(data / "home"),
            "MCP_MDNS_ENABLED": "false",
            "MCP_MEMORY_USE_ONNX": "1",
            "MCP_MEMORY_ONNX_ALLOW_DOWNLOAD": "0",
            "MCP_QUALITY_AI_PROVIDER": "none",
            "MCP_MEMORY_STORAGE_BACKEND": "sqlite_vec",
            "MCP_MEMORY_SQLITE_PATH": str(data / "memories.db"),
            "MCP_SEMANTIC_DEDUP_ENABLED": str(purpose == "timing"),  # Or it would drop near twins.
        }

    async def load(self, data: Path, texts: list[str], seconds: float) -> int:
        loaded = subprocess.run(
            [self.python, "-P", Path(__file__).with_name("mms_loader.py"), str(seconds)],
            input=json.dumps(texts),
            env=environment(self._set_up(data, "loading")),
            capture_output=True,
            text=True,
        )
        if loaded.returncode:
            raise BenchError(f"{self.name} could not be loaded:\n{loaded.stderr[-1000:]}")
        return int(loaded.stdout.split()[-1])

    @asynccontextmanager
    async def open(self, data: Path, *, purpose: str = "timing") -> AsyncIterator[Memory]:
        variables = self._set_up(data, purpose)
        mode = "hybrid" if purpose == "recall" else "semantic"
        command = [str(self.environment / "bin/memory"), "server", "--streamable-http"]
        command += ["--sse-host", "127.0.0.1", "--sse-port"]
        async with serving(command, data / "output", variables) as server, connected(server.port) as client:

            async def call(tool: str, **arguments: object) -> Answer:
                answer = await timed_call(client, tool, _TWIN_REFUSAL, **arguments)
                if answer.text.startswith("Error") and _TWIN_REFUSAL not in answer.text:
                    raise Refused(answer.text)  # It does not flag all of its errors.
                return answer

            yield Memory(
                server.pid,
                lambda text: call("memory_store", content=text),
                lambda query: call("memory_search", query=query, limit=RESULTS, mode=mode),
            )


class BasicMemory(Peer):
    @asynccontextmanager
    async def open(self, data: Path, *, purpose: str = "timing") -> AsyncIterator[Memory]:
        cached, revision = data / "models/models--Qdrant--all-MiniLM-L6-v2-onnx", "0" * 40
        configs = ("config.json", "tokenizer_config.json", "special_tokens_map.json")
        _place_model(cached / "snapshots" / revision, *configs)
        (cached / "refs").mkdir(exist_ok=True)
        (cached / "refs/main").write_text(revision)
        variables = {
            "HOME": str(data),
            "HF_HUB_OFFLINE": "1",
            "FASTMCP_CHECK_FOR_UPDATES": "off",
            "BASIC_MEMORY_NO_PROMOS": "1",
            "BASIC_MEMORY_AUTO_UPDATE": "false",
            "BASIC_MEMORY_SEMANTIC_SEARCH_ENABLED": "true",
            "BASIC_MEMORY_SEMANTIC_MIN_SIMILARITY": "0",
            "BASIC_MEMORY_SEMANTIC_EMBEDDING_MODEL": "sentence-transformers/all-MiniLM-L6-v2",
            "BASIC_MEMORY_SEMANTIC_EMBEDDING_CACHE_DIR": str(data / "models"),
        }
        command = [str(self.environment / "bin/basic-memory"), "mcp", "--transport", "streamable-http"]
        command += ["--host", "127.0.0.1", "--port"]
        async with serving(command, data / "output", variables) as server, connected(server.port) as client:

            def store(text: str) -> Awaitable[Answer]:
                title = sha256(text.encode()).hexdigest()[:12]
                return timed_call(client, "write_note", title=title, content=text, directory="notes")

            def search(query: str) -> Awaitable[Answer]:
                return timed_call(
                    client, "search_notes", query=query, page_size=RESULTS, output_format="json"
                )

            yield Memory(server.pid, store, search)


class Mem0(Peer):
    is_server = False

    @asynccontextmanager
    async def open(self, data: Path, *, purpose: str = "timing") -> AsyncIterator[Memory]:
        data.mkdir(parents=True, exist_ok=True)
        variables = {"HOME": str(self.home), "MEM0_TELEMETRY": "False"}
        if purpose != "timing":
            variables["OMP_NUM_THREADS"] = "1"  # On a busy machine, PyTorch's threads wait for each other.
        with (data / "output").open("w") as output:
            worker = await asyncio.create_subprocess_exec(
                *(self.python, "-P", Path(__file__).with_name("mem0_worker.py"), data),
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=output,
                env=environment(variables),
            )
        assert worker.stdin and worker.stdout
        requests, replies = worker.stdin, worker.stdout

        async def ask(action: str, text: str) -> Answer:
            requests.write(json.dumps([action, text]).encode() + b"\n")
            if not (reply := await replies.readline()):
                raise BenchError(f"mem0 ended:\n{(data / 'output').read_text()[-1000:]}")
            return Answer(*json.loads(reply))

        try:
            yield Memory(worker.pid, lambda text: ask("store", text), lambda query: ask("search", query))
        finally:
            requests.close()
            await worker.wait()


def peers_in(folder: Path) -> list[Peer]:
    return [
        MemoryService("mcp-memory-service", ("mcp-memory-service[sqlite]", "tokenizers<1"), folder / "mms"),
        Mem0("mem0", ("mem0ai", "sentence-transformers"), folder / "mem0"),
        BasicMemory("Basic Memory", ("basic-memory",), folder / "bm"),
    ]


def _place_model(folder: Path, *other_files: str) -> None:
    """fleetlog's own int8 model, with the tokenizer's padding turned off, which would slow a peer."""
    folder.mkdir(parents=True, exist_ok=True)
    for name in other_files:
        shutil.copyfile(_fetched(name), folder / name)
    shutil.copyfile(_fetched("onnx/model_quantized.onnx"), folder / "model.onnx")
    tokenizer = json.loads(_fetched("tokenizer.json").read_bytes())
    (folder / "tokenizer.json").write_text(json.dumps(tokenizer | {"padding": None}))


def _fetched(name: str) -> Path:
    return Path(fetch_file(DEFAULT_MODEL, name, lambda text: print(text, file=sys.stderr)))
