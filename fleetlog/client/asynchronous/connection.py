"""What `fleetlog.connection.Connection` does, on asyncio: one call, tried again through an outage."""

import asyncio
import time
from typing import Protocol

from fleetlog.client.asynchronous.http import Http
from fleetlog.connection.endpoint import RETRY_PAUSE_SECONDS, Endpoint, Json, encode_call, is_passing
from fleetlog.errors import Refused, Unreachable


class Send(Protocol):
    async def __call__(self, operation: str, arguments: Json, *, sent: asyncio.Event | None = None) -> Json:
        """Run one operation. `sent` is set once the request may have reached the gateway."""


class AsyncConnection(Endpoint):
    def __init__(
        self,
        url: str | None,
        *,
        workspace: str | None,
        agent: str | None,
        token: str | None,
        timeout_seconds: float,
        patience_seconds: float,
    ) -> None:
        super().__init__(url, workspace=workspace, agent=agent, token=token)
        self.patience_seconds = patience_seconds
        self._timeout_seconds = timeout_seconds
        self._http = Http(self._host, self._port, uses_tls=self._uses_tls)

    async def _send(self, operation: str, arguments: Json, *, sent: asyncio.Event | None = None) -> Json:
        path, body = encode_call(operation, arguments)
        deadline = time.monotonic() + self.patience_seconds
        while True:
            try:
                return await self._post(path, body, sent or asyncio.Event())
            except (Refused, Unreachable) as error:
                if not is_passing(error) or time.monotonic() >= deadline:
                    raise
            await asyncio.sleep(RETRY_PAUSE_SECONDS)

    async def _post(self, path: str, body: bytes, sent: asyncio.Event) -> Json:
        try:
            async with asyncio.timeout(self._timeout_seconds):
                status, reply = await self._http.post(self._prefix + path, self.headers(), body, sent=sent)
        except OSError as cause:
            raise self._unreachable(str(cause) or "timed out") from cause
        return self._result(status, reply)
