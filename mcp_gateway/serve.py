"""Running a gateway: the one place where the real parts are wired together."""

import asyncio
import contextlib
import errno
import gc
import importlib
import signal
import socket
import ssl
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from eventlog.embedded import EmbeddedServer, ServerError
from eventlog.errors import LogError
from eventlog.jetstream.connection import NatsAddress
from eventlog.shortages import shortage_behind
from mcp_gateway import catalog, expiry
from mcp_gateway.runtime import open_files
from mcp_gateway.runtime.data_folder import DataFolder, StartError
from mcp_gateway.runtime.gateway import Gateway, GatewayOptions
from mcp_gateway.runtime.logs import configure_logs
from mcp_gateway.web.guard import is_loopback
from projections.checkpoint.errors import CheckpointError
from projections.replica.heap import machine_memory
from projections.search import ModelMisconfigured

DRAIN_SECONDS = 20
MEMORY_SHARE = 4  # Without --memory, loaded workspaces may take a quarter of the machine's.
KEEP_ALIVE_SECONDS = 120
# How long the event loop may wait for a busy thread. Python's own 5 ms would be paid several times a call.
THREAD_TURN_SECONDS = 0.001
ALLOCATIONS_PER_COLLECTION = 20_000  # At Python's own 700, calls in progress are walked over and over.

Say = Callable[[str], None]


@dataclass(frozen=True)
class ServeOptions:
    host: str
    port: int
    data: Path
    nats: str | None
    nats_creds: Path | None
    nats_ca: Path | None
    nats_cert: Path | None
    nats_key: Path | None
    replicas: int
    max_store_bytes: int | None
    model: str | None
    reranker: str | None
    tls_cert: Path | None
    tls_key: Path | None
    allow_host: list[str]
    rate_limit: float
    memory: int | None
    log_level: str
    repo: dict[str, Path]


def serve(options: ServeOptions, *, progress: Say, announce: Say) -> None:
    """Serve until SIGTERM or Ctrl-C. Raises `StartError`."""
    configure_logs(options.log_level)
    _check(options)
    open_files.raise_limit()
    sys.setswitchinterval(THREAD_TURN_SECONDS)
    gc.set_threshold(ALLOCATIONS_PER_COLLECTION)
    folder = DataFolder(options.data)
    # The port is taken first, so that a busy one is said before any download or replay.
    with (
        folder.locked(),
        _listen(options.host, options.port) as listener,
        asyncio.Runner(loop_factory=_new_loop) as runner,
    ):
        try:
            runner.run(_serve(options, folder, listener, _best_effort(progress), announce))
        except (LogError, ServerError, ModelMisconfigured, CheckpointError) as error:
            raise StartError(shortage_behind(error) or str(error)) from None
        except asyncio.CancelledError:
            return  # Stopped while starting.


async def _serve(
    options: ServeOptions, folder: DataFolder, listener: socket.socket, progress: Say, announce: Say
) -> None:
    starting = asyncio.current_task()
    assert starting
    _on_stop_signal(starting.cancel)
    # The MCP SDK takes most of a second to import, which can pass while NATS and the model start.
    importing = asyncio.create_task(asyncio.to_thread(importlib.import_module, "mcp_gateway.web.app"))
    async with contextlib.AsyncExitStack() as running:
        address = NatsAddress(
            options.nats or "", options.nats_creds, options.nats_ca, options.nats_cert, options.nats_key
        )
        embedded = None
        if not options.nats:
            embedded = EmbeddedServer(folder.nats, progress=progress, max_store_bytes=options.max_store_bytes)
            await running.enter_async_context(embedded)
            address = NatsAddress(embedded.url)
            if not embedded.syncs_every_write:
                progress(
                    "This nats-server is older than 2.10 and cannot sync each write: "
                    "a power cut may lose the last minute."
                )
        is_exposed = not is_loopback(options.host) or bool(options.allow_host)
        settings = GatewayOptions(
            projections=folder.projections,
            url=_own_url(options, listener),
            replicas=options.replicas,
            model=options.model,
            reranker=options.reranker,
            is_exposed=is_exposed,
            calls_per_second=options.rate_limit,
            memory=machine_memory() // MEMORY_SHARE if options.memory is None else options.memory,
            repositories=options.repo,
            embedded=embedded,
        )
        gateway = await running.enter_async_context(Gateway(address, settings, expiry, progress))
        has_tokens = gateway.system.tokens.valid.count() > 0
        if is_exposed and not has_tokens:
            where = "--nats URL" if options.nats else f"--data {options.data}"
            raise StartError(
                "Serving beyond this machine needs tokens. Make one first: "
                f"fleetlog token create owner --scope admin {where}"
            )
        for remark in _remarks(gateway):
            progress(remark)
        await importing
        gc.freeze()  # All that is loaded by now stays, and a collection that walked it would stall calls.
        await _listen_until_stopped(
            gateway, options, listener, lambda: announce(_how_to_connect(gateway.url, options, has_tokens))
        )


async def _listen_until_stopped(
    gateway: Gateway, options: ServeOptions, listener: socket.socket, on_ready: Callable[[], None]
) -> None:
    import uvicorn

    from mcp_gateway.web.app import build_app

    stopping = asyncio.Event()

    class Server(uvicorn.Server):
        @contextlib.contextmanager
        def capture_signals(self) -> Iterator[None]:
            yield  # uvicorn would raise the signal again, before the checkpoint is written.

        async def startup(self, sockets: list[socket.socket] | None = None) -> None:
            await super().startup(sockets)
            on_ready()

        async def main_loop(self) -> None:
            """uvicorn's own wakes ten times a second. A tick renews the Date header."""
            while not await self.on_tick(0):
                with contextlib.suppress(TimeoutError):
                    await asyncio.wait_for(stopping.wait(), 1)

    names = [
        options.host,
        *options.allow_host,
        *([] if is_loopback(options.host) else [socket.gethostname()]),
    ]
    config = uvicorn.Config(
        build_app(gateway, catalog.OPERATIONS, catalog.ROUTES, host_names=names, measures=catalog.MEASURES),
        log_config=None,
        access_log=False,
        server_header=False,
        proxy_headers=False,
        ws="none",
        timeout_keep_alive=KEEP_ALIVE_SECONDS,
        timeout_graceful_shutdown=DRAIN_SECONDS,
        ssl_certfile=options.tls_cert,
        ssl_keyfile=options.tls_key,
    )
    server = Server(config)

    def drain() -> None:
        server.force_exit = gateway.is_draining  # A second signal does not wait.
        server.should_exit = True
        stopping.set()
        gateway.drain()

    _on_stop_signal(drain)
    await server.serve([listener])


def _remarks(gateway: Gateway) -> Iterator[str]:
    for trouble in gateway.health.troubles():
        yield trouble.message
    if (replicas := gateway.replica.stream.replicas) < gateway.options.replicas:
        yield (
            f"The log was made with {replicas} replica(s), and --replicas only applies to a new one. "
            "Back it up and restore it."
        )


def _best_effort(say: Say) -> Say:
    """The output may go to a file on a disk that is full."""

    def try_to_say(text: str) -> None:
        with contextlib.suppress(OSError):
            say(text)

    return try_to_say


def _own_url(options: ServeOptions, listener: socket.socket) -> str:
    is_everywhere = options.host in ("0.0.0.0", "::")
    host = (options.allow_host or [socket.gethostname()])[0] if is_everywhere else options.host
    scheme = "https" if options.tls_cert else "http"
    return f"{scheme}://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}"


def _how_to_connect(base: str, options: ServeOptions, has_tokens: bool) -> str:
    header = ' --header "Authorization: Bearer $FLEETLOG_TOKEN"' if has_tokens else ""
    return (
        f"fleetlog is ready. Its console is at {base}/ and its data in {options.data}\n"
        "Connect an agent with `fleetlog connect CLIENT` in a repository, or give any MCP client this URL:\n"
        f'  claude mcp add --transport http fleetlog "{base}/mcp?workspace=default&agent=claude"{header}'
    )


def _check(options: ServeOptions) -> None:
    if options.replicas > 1 and not options.nats:
        raise StartError(
            "The embedded server holds one copy of the log. For --replicas, give a cluster with --nats."
        )
    if options.tls_key and not options.tls_cert:
        raise StartError("--tls-key needs --tls-cert.")
    if options.tls_cert:
        try:
            ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(options.tls_cert, options.tls_key)
        except OSError as error:
            raise StartError(
                f"Cannot read the TLS certificate and key ({error}). Give both as PEM files."
            ) from None


def _listen(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET, backlog=2048
        )
    except (OSError, OverflowError) as error:
        if getattr(error, "errno", None) == errno.EADDRINUSE:
            raise StartError(
                f"Port {port} is in use, perhaps by another fleetlog. Stop that, or give another with --port."
            ) from None
        raise StartError(f"Cannot listen on {host}:{port} ({error}). Check --host and --port.") from None


def _on_stop_signal(stop: Callable[[], object]) -> None:
    loop = asyncio.get_running_loop()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: loop.call_soon_threadsafe(stop))


def _new_loop() -> asyncio.AbstractEventLoop:
    if sys.platform == "win32":
        return asyncio.new_event_loop()
    import uvloop

    return uvloop.new_event_loop()
