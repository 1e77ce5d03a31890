"""Runs a private nats-server on loopback, and starts it again if it dies."""

import asyncio
import contextlib
import errno
import os
import random
import secrets
import shutil
import signal
import socket
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Self
from urllib.parse import urlsplit

from eventlog.embedded.errors import ServerError
from eventlog.embedded.finding import find_server, server_version
from eventlog.format.names import NAME_PREFIX
from eventlog.shortages import room_on
from eventlog.supervision import Chores

HOST = "127.0.0.1"
# Below the ports that systems give to outgoing connections, one of which could take ours during a restart.
PORTS = range(20_000, 32_000)
PORT_ATTEMPTS = 5
START_SECONDS_MAX = 600  # A large store is checked block by block after a crash.
RESTART_PAUSE_SECONDS_MAX = 5.0
# NATS's own default is fixed at its start. Writers ask the disk instead, each time: see `require_room`.
NO_LIMIT_BYTES = 2**50
FULL_BELOW_BYTES = 2**20
KEEPER = Path(__file__).with_name("keeper.py")


class EmbeddedServer:
    """`async with EmbeddedServer(folder, progress=print) as server:` and connect to `server.url`.

    While the server runs, the files `url` and `pid` in the folder let other processes find it. It keeps its
    password, and its port while that is free, from one run to the next.
    """

    url: str
    version: tuple[int, ...]
    pid: int

    def __init__(
        self, folder: Path, *, progress: Callable[[str], None], max_store_bytes: int | None = None
    ) -> None:
        self._folder = folder.absolute()
        self._progress = progress
        self._max_store_bytes = NO_LIMIT_BYTES if max_store_bytes is None else max_store_bytes
        self._is_up = self._disk_was_full = False

    @property
    def syncs_every_write(self) -> bool:
        return self.version >= (2, 10)

    async def __aenter__(self) -> Self:
        self._program = await asyncio.to_thread(find_server, self._progress)
        self.version = await asyncio.to_thread(server_version, self._program)
        try:
            self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            await self._start_on_a_free_port()
        except OSError as error:
            cause = "disk full. Free some space" if error.errno == errno.ENOSPC else error
            raise ServerError(f"nats-server cannot run in {self._folder}: {cause}") from None
        self._chores = Chores()
        self._chores.repeat("nats-server", self._start_again_when_it_ends, every=0)
        return self

    async def __aexit__(self, *_: object) -> None:
        try:
            await self._chores.stop()
        finally:
            await self._stop()

    @property
    def folder(self) -> Path:
        return self._folder

    def restart(self) -> None:
        """The only cure for a server that has met a full disk. It returns at once."""
        if self._keeper.stdin and self._is_up:
            self._is_up = False
            self._keeper.stdin.close()

    def restart_if_disk_was_full(self) -> None:
        """Call it often. Once there is room again, it restarts a server that may have met the full disk."""
        if shutil.disk_usage(self._folder).free < FULL_BELOW_BYTES:
            self._disk_was_full = True
        elif self._disk_was_full and room_on(self._folder) > 0:
            self._disk_was_full = False
            self.restart()

    async def _start_on_a_free_port(self) -> None:
        port, password = self._last_address()
        for attempts_left in reversed(range(PORT_ATTEMPTS)):
            self._port, self._password = port, password
            self.url = f"nats://fleetlog:{password}@{HOST}:{port}"
            try:
                await self._start()
                return
            except ServerError as error:
                if not attempts_left or "Error listening on port" not in str(error):
                    raise
            port = _free_port()

    def _last_address(self) -> tuple[int, str]:
        with contextlib.suppress(FileNotFoundError, ValueError):
            last = urlsplit((self._folder / "last-url").read_text().strip())
            if last.port and last.password and last.password.isalnum():
                return last.port, last.password
        return _free_port(), secrets.token_hex(24)

    async def _start_again_when_it_ends(self) -> None:
        await self._keeper.wait()
        if self._is_up:
            self._progress("nats-server stopped unexpectedly; starting it again")
        await self._stop()
        pause_seconds = 0.05
        while True:
            await asyncio.sleep(pause_seconds)
            try:
                return await self._start()
            except (ServerError, OSError) as error:
                self._progress(f"{error}; trying again")
                pause_seconds = min(pause_seconds * 4, RESTART_PAUSE_SECONDS_MAX)

    async def _start(self) -> None:
        with open(self._folder / "nats.log", "ab", opener=_open_privately) as log:
            log_start = log.tell()
            # The keeper gets its own session, so that on Ctrl-C the gateway drains before the server stops.
            self._keeper = await asyncio.create_subprocess_exec(
                *(sys.executable, "-I", "-S", str(KEEPER), str(self._program), "--config", "nats.conf"),
                cwd=self._folder,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                start_new_session=True,
                creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
            )
        started = False
        try:
            with contextlib.suppress(TimeoutError):
                started = await asyncio.wait_for(self._bring_up(), START_SECONDS_MAX)
        finally:
            if not started:
                await self._stop()
        if not started:
            raise ServerError(f"nats-server did not start in {self._folder}: {self._last_words(log_start)}")

    async def _bring_up(self) -> bool:
        assert self._keeper.stdin and self._keeper.stdout
        if not await self._keeper.stdout.readline():
            return False
        # The keeper has the store's lock, so the folder's files are ours to write.
        name = f"fleetlog-{secrets.token_hex(6)}"
        self._write("nats.conf", self._configuration(name))
        self._keeper.stdin.write(b"\n")
        if not (pid := await self._keeper.stdout.readline()):
            return False
        while not await _greets_as(name, self._port):
            if self._keeper.returncode is not None:
                return False
            await asyncio.sleep(0.01)
        self.pid = int(pid)
        self._write("last-url", self.url)
        self._write("url", self.url)
        self._write("pid", str(self.pid))
        self._is_up = True
        return True

    async def _stop(self) -> None:
        assert self._keeper.stdin
        self._is_up = False
        self._keeper.stdin.close()
        killed = await self._keeper.wait() < 0
        if killed and sys.platform == "darwin":
            # Linux ends the server with its keeper. On macOS the server stays, in the keeper's process group.
            with contextlib.suppress(OSError):
                os.killpg(self._keeper.pid, signal.SIGKILL)

    def _configuration(self, name: str) -> str:
        sync = ", sync_interval: always" if self.syncs_every_write else ""
        return (
            f"server_name: {name}\n"
            f"listen: {HOST}:{self._port}\n"
            f'authorization {{ user: fleetlog, password: "{self._password}" }}\n'
            f'jetstream {{ store_dir: "store", max_file_store: {self._max_store_bytes}{sync} }}\n'
        )

    def _write(self, name: str, text: str) -> None:
        draft = self._folder / f"{name}.new"
        with open(draft, "w", opener=_open_privately) as file:
            file.write(text)
        draft.replace(self._folder / name)

    def _last_words(self, log_start: int) -> str:
        lines = (self._folder / "nats.log").read_bytes()[log_start:].decode(errors="replace").splitlines()
        complaints = [line for line in lines if "[FTL]" in line] or lines or ["it gave no reason"]
        return complaints[-1].rpartition("[FTL] ")[2]


def stored_generations(folder: Path) -> list[int]:
    """The log's streams that have commits in this server's folder, whether or not NATS can open them."""
    blocks = folder.glob(f"store/jetstream/*/streams/{NAME_PREFIX}*/msgs/*.blk")
    numbers = {block.parts[-3].removeprefix(NAME_PREFIX) for block in blocks if block.stat().st_size}
    return sorted(int(number) for number in numbers if number.isdigit())


def _open_privately(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)


def _free_port() -> int:
    # Not the shared generator, which a caller may have seeded.
    for port in random.SystemRandom().sample(PORTS, 200):
        with socket.socket() as probe, contextlib.suppress(OSError):
            probe.bind((HOST, port))
            return port
    raise ServerError(f"No port on {HOST} is free for nats-server. Pass --nats URL to use another server.")


async def _greets_as(name: str, port: int) -> bool:
    """nats-server listens only once its store is open, and greets each connection with its name."""
    try:
        async with asyncio.timeout(1):
            reader, writer = await asyncio.open_connection(HOST, port)
            with contextlib.closing(writer):
                return name.encode() in await reader.readline()
    except (OSError, ValueError):
        return False
