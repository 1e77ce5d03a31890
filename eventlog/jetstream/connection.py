"""Connecting to NATS, with the settings that a long-lived writer needs."""

import asyncio
import os
import random
import re
import ssl
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec
import nats.errors
import structlog
from nats.aio.client import Client
from nats.aio.msg import Msg

from eventlog.errors import Unavailable
from eventlog.jetstream.quorum import has_quorum
from eventlog.jetstream.requests import NO_LEADER

FIRST_CONNECT_SECONDS = 10
LEAVE_AFTER_SECONDS = 3
STREAM_INFO = "$JS.API.STREAM.INFO."

log = structlog.get_logger()


@dataclass(frozen=True)
class NatsAddress:
    """Where the log is. `url` may list several servers, with commas, and may hold a user and password."""

    url: str
    creds: Path | None = None
    ca: Path | None = None
    cert: Path | None = None
    key: Path | None = None

    def __str__(self) -> str:
        return re.sub(r"[^/,]*@", "", self.url)

    def require_files(self) -> None:
        for option, file in (("creds", self.creds), ("ca", self.ca), ("cert", self.cert), ("key", self.key)):
            if file and not os.access(file, os.R_OK):
                raise Unavailable(
                    f"Cannot read {file.absolute()}. Check --nats-{option} or FLEETLOG_NATS_{option.upper()}."
                )

    def tls(self) -> ssl.SSLContext | None:
        if not (self.ca or self.cert):
            return None
        context = ssl.create_default_context(cafile=self.ca)
        if self.cert:
            context.load_cert_chain(self.cert, self.key)
        return context


class RestlessClient(Client):
    """Leaves a server that is frozen or cut off from its peers, where nats-py would stay on it."""

    def __init__(self) -> None:
        super().__init__()
        # By kind of request: a deposed leader still hands out messages while it drops writes.
        self._unanswered_since: dict[str, float] = {}

    async def request(self, subject: str, *arguments: Any, **options: Any) -> Msg:
        kind = STREAM_INFO if subject.startswith(STREAM_INFO) else subject.partition(".")[0]
        started, connection = time.monotonic(), self.stats["reconnects"]
        try:
            reply = await super().request(subject, *arguments, **options)
        except (nats.errors.TimeoutError, nats.errors.NoRespondersError):
            if connection == self.stats["reconnects"]:
                await self._note_unanswered(kind, started)
            raise
        if _shows_no_leader(kind, reply.data):
            await self._note_unanswered(kind, started)
        else:
            self._unanswered_since.pop(kind, None)
        return reply

    async def _note_unanswered(self, kind: str, started: float) -> None:
        since = self._unanswered_since.setdefault(kind, started)
        if time.monotonic() - since > LEAVE_AFTER_SECONDS and len(self.servers) > 1:
            await self.force_reconnect()

    async def _attempt_reconnect(self) -> None:
        # Closing TLS in good order waits 30 seconds for a server that is no longer there.
        if socket_writer := getattr(self._transport, "_bare_io_writer", None):
            socket_writer.transport.abort()
        # nats-py would send what it had not yet flushed, to a server that may now have another store.
        self._pending, self._pending_data_size = [], 0
        await super()._attempt_reconnect()
        self._unanswered_since.clear()


def _shows_no_leader(kind: str, reply: bytes) -> bool:
    if kind == STREAM_INFO and "config" in (info := msgspec.json.decode(reply)):
        return not has_quorum(info)
    return b'"err_code":%d' % NO_LEADER in reply[:200]


async def connect(address: NatsAddress) -> Client:
    address.require_files()
    client = RestlessClient()
    urls = [url.strip() for url in address.url.split(",")]
    last_error = "no answer"

    async def note(error: Exception) -> None:
        nonlocal last_error
        described = str(error) or type(error).__name__
        if described != last_error and client.stats["out_msgs"]:
            log.warning("nats_error", error=described)
        last_error = described

    try:
        connecting = client.connect(
            # Shuffled once and then taken in turn, so that the server just left is the last to be tried.
            random.sample(urls, len(urls)),
            dont_randomize=True,
            name="fleetlog",
            error_cb=note,
            tls=address.tls(),
            user_credentials=str(address.creds) if address.creds else None,
            max_reconnect_attempts=-1,
            reconnect_time_wait=0.2,  # type: ignore[arg-type]
            connect_timeout=1,
            # Without pings a client stays on a frozen server.
            ping_interval=1,
            max_outstanding_pings=3,
            # A buffer would send a commit long after its writer gave up on it.
            pending_size=-1,
        )
        await asyncio.wait_for(connecting, FIRST_CONNECT_SECONDS)
    except (OSError, ValueError, nats.errors.Error) as error:
        cause = last_error if isinstance(error, TimeoutError) else error
        advice = (
            "Use a name that its certificate holds, and give the authority that signed it with --nats-ca."
            if "CERTIFICATE_VERIFY_FAILED" in str(cause)
            else "Check that it runs, and the address and credentials."
        )
        raise Unavailable(f"Cannot connect to NATS at {address} ({cause}). {advice}") from None
    return client
