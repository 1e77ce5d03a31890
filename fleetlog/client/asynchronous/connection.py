"""What `fleetlog.connection.Connection` does, on asyncio: one call, tried again through an outage."""

import asyncio
from typing import Protocol

from fleetlog.client.asynchronous.http import Http
from fleetlog.connection.call import RETRY_PAUSE_SECONDS, Call, Json
from fleetlog.connection.endpoint import Endpoint
from fleetlog.errors import Refused, Unreachable

NO_WAIT = 0  # As `wait_ends`: a time that has passed.


class Send(Protocol):
    async def __call__(
        self,
        operation: str,
        arguments: Json,
        *,
        sent: asyncio.Event | None = None,
        wait_ends: float | None = None,
    ) -> Json:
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
        self._start()

    def _start(self) -> None:
        self._http = Http(self._host, self._port, uses_tls=self._uses_tls)
        super()._start()

    async def _send(
        self,
        operation: str,
        arguments: Json,
        *,
        sent: asyncio.Event | None = None,
        wait_ends: float | None = None,
    ) -> Json:
        call = Call(operation, arguments, patience_seconds=self.patience_seconds, wait_ends=wait_ends)
        while True:
            try:
                reply = await self._post(call, sent or asyncio.Event())
                if not call.goes_on_after(reply):
                    return reply
            except (Refused, Unreachable) as error:
                if not call.goes_on_after(error):
                    raise
            await asyncio.sleep(RETRY_PAUSE_SECONDS)

    async def _post(self, call: Call, sent: asyncio.Event) -> Json:
        headers, timeout_seconds = call.begin_try(self._timeout_seconds)
        try:
            async with asyncio.timeout(timeout_seconds):
                status, reply = await self._http.post(
                    self._prefix + call.path, self.headers() | headers, call.body, sent=sent
                )
        except OSError as cause:
            raise self._unreachable(cause) from cause
        return self._result(call, status, reply)
