"""HTTP/1.1 POSTs on asyncio's streams. Each request has a socket to itself, so none waits for another."""

import asyncio
import socket
import ssl
from collections.abc import AsyncGenerator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

from fleetlog.connection.pool import IDLE_CONNECTIONS_MAX

Stream = tuple[asyncio.StreamReader, asyncio.StreamWriter]


@dataclass
class IdleStreams:
    streams: list[Stream]
    closer: AsyncGenerator[None, None]
    is_closed: bool = False

    def take(self) -> Stream | None:
        while self.streams:
            reader, writer = self.streams.pop()
            if not reader.at_eof():
                return reader, writer
            writer.transport.abort()
        return None


class Http:
    def __init__(self, host: str, port: int, *, uses_tls: bool) -> None:
        self._host, self._port, self._uses_tls = host, port, uses_tls
        name = host.encode("idna").decode()
        name = f"[{name.partition('%')[0]}]" if ":" in name else name
        self._authority = name if port == (443 if uses_tls else 80) else f"{name}:{port}"
        # A stream works only on the event loop that opened it.
        self._idle: dict[asyncio.AbstractEventLoop, IdleStreams] = {}

    async def post(
        self, path: str, headers: dict[str, str], body: bytes, *, sent: asyncio.Event
    ) -> tuple[int, bytes]:
        """The status and the body. Raises `OSError`. Cancelling it closes its socket.

        `sent` is set once the request may have reached the gateway.
        """
        fields = {"Host": self._authority, "Content-Type": "application/json", "Content-Length": len(body)}
        lines = [f"{name}: {value}" for name, value in (fields | headers).items()]
        request = "\r\n".join([f"POST {path} HTTP/1.1", *lines, "", ""]).encode() + body
        idle = await self._idle_here()
        if stream := idle.take():
            sent.set()
            with suppress(OSError):  # The gateway may be closing the idle socket just now.
                return await _exchange(stream, request, idle)
        tls = self._tls if self._uses_tls else None
        stream = await asyncio.open_connection(self._host, self._port, ssl=tls)
        sent.set()
        return await _exchange(stream, request, idle)

    async def close(self) -> None:
        """Close this loop's idle sockets now, and its others as their requests end."""
        if idle := self._idle.get(asyncio.get_running_loop()):
            await idle.closer.aclose()
            await asyncio.sleep(0)  # asyncio closes a socket on the loop's next turn.

    @cached_property
    def _tls(self) -> ssl.SSLContext:
        return ssl.create_default_context()

    async def _idle_here(self) -> IdleStreams:
        loop = asyncio.get_running_loop()
        if loop not in self._idle:
            self._idle[loop] = IdleStreams([], self._closer(loop))
            await anext(self._idle[loop].closer)
        return self._idle[loop]

    async def _closer(self, loop: asyncio.AbstractEventLoop) -> AsyncGenerator[None, None]:
        """`asyncio.run` closes unfinished generators as it ends, so no socket outlives its loop."""
        try:
            yield
        finally:
            idle = self._idle.pop(loop)
            idle.is_closed = True
            for _, writer in idle.streams:
                writer.transport.abort()


async def _exchange(stream: Stream, request: bytes, idle: IdleStreams) -> tuple[int, bytes]:
    reader, writer = stream
    is_reusable = False
    try:
        writer.write(request)
        await writer.drain()
        status, body, is_reusable = await _read_response(reader)
    except asyncio.IncompleteReadError as error:
        raise ConnectionResetError("the connection closed before the reply was whole") from error
    except (ValueError, asyncio.LimitOverrunError) as error:
        raise ConnectionError("the reply is not HTTP") from error
    finally:
        if is_reusable and not idle.is_closed and len(idle.streams) < IDLE_CONNECTIONS_MAX:
            idle.streams.append(stream)
        else:
            _hang_up(writer)
    return status, body


def _hang_up(writer: asyncio.StreamWriter) -> None:
    """Closing alone would not tell the gateway while a forked child has a copy of the socket."""
    if not writer.is_closing():
        with suppress(OSError):
            writer.get_extra_info("socket").shutdown(socket.SHUT_RDWR)
    writer.transport.abort()


async def _read_response(reader: asyncio.StreamReader) -> tuple[int, bytes, bool]:
    """The status, the body, and whether the connection stays open."""
    status = 100
    while status < 200:  # A proxy may send interim responses first.
        version, code, *_ = (await reader.readuntil(b"\n")).split()
        status, headers = int(code), await _read_headers(reader)
    stays_open = version == b"HTTP/1.1" and b"close" not in headers.get(b"connection", b"")
    if status in (204, 304):
        return status, b"", stays_open
    if b"chunked" in headers.get(b"transfer-encoding", b""):
        return status, await _read_chunks(reader), stays_open
    if b"content-length" in headers:
        return status, await reader.readexactly(int(headers[b"content-length"])), stays_open
    return status, await reader.read(), False


async def _read_headers(reader: asyncio.StreamReader) -> dict[bytes, bytes]:
    headers = {}
    while line := (await reader.readuntil(b"\n")).strip().lower():
        name, _, value = line.partition(b":")
        headers[name] = value.strip()
    return headers


async def _read_chunks(reader: asyncio.StreamReader) -> bytes:
    chunks = []
    while size := int((await reader.readuntil(b"\n")).partition(b";")[0], 16):
        chunks.append(await reader.readexactly(size))
        await reader.readuntil(b"\n")
    await _read_headers(reader)  # The trailers.
    return b"".join(chunks)
