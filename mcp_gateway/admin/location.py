"""Reaching a log without a gateway: in a data folder, whether or not one is serving it, or on NATS."""

import asyncio
import contextlib
import logging
import re
import shutil
from collections.abc import AsyncIterator, Callable, Coroutine
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import filelock
import structlog

from eventlog.embedded import EmbeddedServer, ServerError
from eventlog.errors import LogError
from eventlog.format.names import NAME_PREFIX
from eventlog.jetstream.connection import NatsAddress
from eventlog.jetstream.stream import Stream
from eventlog.maintenance.store import Store
from mcp_gateway.core.refusals import Refusal
from mcp_gateway.runtime.data_folder import DataFolder, StartError
from projections.checkpoint.errors import CheckpointError

T = TypeVar("T")
Say = Callable[[str], None]


class AdminError(Exception):
    """The work cannot be done. The message names the cause and the way out."""


@dataclass(frozen=True)
class LogLocation:
    """Without `nats`, the log is the one that the embedded server keeps in `data`."""

    data: Path | None = None
    nats: str | None = None
    nats_creds: Path | None = None
    nats_ca: Path | None = None
    nats_cert: Path | None = None
    nats_key: Path | None = None
    replicas: int | None = None

    @property
    def folder(self) -> DataFolder | None:
        return DataFolder(self.data) if self.data else None

    @property
    def replicas_of_new_log(self) -> int:
        return self.replicas or (3 if (self.nats or "").count(",") >= 2 else 1)


def carry_out(work: Coroutine[Any, Any, T]) -> T:
    """Run a command's work. Whatever the user can mend is raised as an `AdminError`."""
    structlog.configure(logger_factory=structlog.ReturnLoggerFactory())  # The errors below say it all.
    logging.getLogger("asyncio").setLevel(logging.ERROR)  # It warns of the way that nats-py closes TLS.
    try:
        return asyncio.run(work)
    except (LogError, ServerError, StartError, Refusal, CheckpointError) as error:
        raise AdminError(str(error)) from None


@contextlib.asynccontextmanager
async def reach(
    location: LogLocation,
    progress: Say,
    *,
    alone: bool = False,
    may_be_new: bool = False,
    mending: bool = False,
) -> AsyncIterator[Store]:
    """The NATS server that holds the log. `alone` refuses while a gateway serves it, on any host."""
    async with contextlib.AsyncExitStack() as stack:
        folder = location.folder
        if location.nats:
            address = NatsAddress(
                location.nats, location.nats_creds, location.nats_ca, location.nats_cert, location.nats_key
            )
            if alone and folder and folder.root.exists():
                _lock(folder, stack)
        else:
            assert folder
            _require_embedded_log(location, folder, may_be_new=may_be_new)
            if not alone and is_in_use(folder):
                address = _running_server(folder)
            else:
                _lock(folder, stack)
                server = await stack.enter_async_context(EmbeddedServer(folder.nats, progress=progress))
                address = NatsAddress(server.url)
        store = await stack.enter_async_context(
            Store.at(address, None if location.nats or not folder else folder.nats)
        )
        if alone and await store.has_gateways():
            raise AdminError(
                f"A gateway is connected to {address}. Stop every gateway, on every host, first."
            )
        if not mending:
            await store.require_description()
        yield store


def is_in_use(folder: DataFolder) -> bool:
    if not (folder.root / "lock").exists():
        return False
    try:
        with filelock.FileLock(folder.root / "lock", timeout=0):
            return False
    except filelock.Timeout:
        return True


def holds_log(folder: DataFolder) -> bool:
    return (folder.nats / "store").is_dir()


def remove_projections(location: LogLocation) -> None:
    if location.folder and location.folder.projections.exists():
        # The folder itself stays, as it may be a mount or a link to another disk.
        for path in location.folder.projections.iterdir():
            shutil.rmtree(path) if path.is_dir() else path.unlink()


def remove_old_generations(location: LogLocation, log: Stream) -> None:
    """NATS removes a deleted stream's files in the background, and leaves them if it is stopped first."""
    if location.nats or not location.folder:
        return
    for path in location.folder.nats.glob("store/jetstream/*/streams/*"):
        found = re.fullmatch(rf"\.?{NAME_PREFIX}(\d+)", path.name)
        if found and (int(found[1]) < log.generation or path.name.startswith(".")):
            shutil.rmtree(path, ignore_errors=True)


def _lock(folder: DataFolder, stack: contextlib.AsyncExitStack) -> None:
    try:
        stack.enter_context(folder.locked())
    except StartError:
        if is_in_use(folder):
            raise AdminError(f"A gateway is running on {folder.root}. Stop it first.") from None
        raise


def _require_embedded_log(location: LogLocation, folder: DataFolder, *, may_be_new: bool) -> None:
    if location.replicas_of_new_log > 1:
        raise AdminError("The embedded server holds one copy of the log. For --replicas, give --nats.")
    if not (may_be_new or holds_log(folder)):
        raise AdminError(f"{folder.root} holds no log. Give the --data or --nats that `serve` was given.")


def _running_server(folder: DataFolder) -> NatsAddress:
    try:
        return NatsAddress((folder.nats / "url").read_text().strip())
    except FileNotFoundError:
        raise AdminError(
            f"A fleetlog is using {folder.root}, but has no NATS server of its own up. "
            "If it is starting, try again; if it was given --nats, give the same here."
        ) from None
