"""`fleetlog.AsyncClient`. `claims` and `inbox` handle the calls that are unsafe to simply cancel."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import Any, Self, cast

from fleetlog.client.async_tools import AsyncTools
from fleetlog.client.asynchronous.claims import CLAIMING_OPERATIONS, Claims
from fleetlog.client.asynchronous.cleanups import Cleanups
from fleetlog.client.asynchronous.connection import AsyncConnection
from fleetlog.client.asynchronous.inbox import Inboxes
from fleetlog.client.results import Claimed
from fleetlog.client.workspace import workspace_here
from fleetlog.connection import Json
from fleetlog.errors import Refused


class AsyncClient(AsyncConnection, AsyncTools):
    """`Client` for asyncio, with the same arguments, retries and errors. Tasks may share it.

    A cancelled `claim_topic`, `claim_task` or `holding` leaves no claim, if the gateway can be reached.
    """

    _NOT_COPIED = ("_http", "_cleanups", "_claims", "_inboxes")

    def __init__(
        self,
        url: str | None = None,
        *,
        workspace: str | None = None,
        agent: str | None = None,
        token: str | None = None,
        timeout_seconds: float = 120,
        patience_seconds: float = 15,
    ) -> None:
        super().__init__(
            url,
            workspace=workspace,
            agent=agent,
            token=token,
            timeout_seconds=timeout_seconds,
            patience_seconds=patience_seconds,
        )
        self.workspace = self.workspace or workspace_here()

    def _start(self) -> None:
        self._cleanups = Cleanups(seconds_max=self.patience_seconds)
        self._claims = Claims(self._send, self._cleanups)
        self._inboxes = Inboxes(self._send)
        super()._start()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def close(self) -> None:
        """Finish giving back what cancelled calls took, and close this event loop's sockets."""
        try:
            await self._cleanups.finish()
        finally:
            await self._http.close()

    async def call(self, operation: str, /, **arguments: Any) -> Json:
        """Run one operation and return its result. Raises `Refused` or `Unreachable`."""
        if operation in CLAIMING_OPERATIONS:
            return await self._claims.take(operation, arguments)
        if operation == "get_inbox":
            owner = (arguments.get("workspace") or self.workspace, arguments.get("agent_id") or self.agent)
            return await self._inboxes.read(owner, arguments)
        return await self._send(operation, arguments)

    @asynccontextmanager
    async def holding(
        self, topic_name: str, *, ttl_seconds: int | None = None, wait_seconds: float | None = None
    ) -> AsyncIterator[Claimed]:
        """Hold a topic for a block, and release it however the block ends. The lease is not renewed."""
        arguments = {"topic_name": topic_name, "ttl_seconds": ttl_seconds, "wait_seconds": wait_seconds}
        claim = await self._claims.take("claim_topic", arguments, for_block=True)
        try:
            await self._claims.keep_longest_lease(claim)
            yield cast(Claimed, claim)
        except Exception:
            with suppress(Refused):  # The block's own error says more than a lease that ran out.
                await self._claims.leave_block(claim)
            raise
        except BaseException:
            await self._claims.leave_cancelled_block(claim)
            raise
        await self._claims.leave_block(claim)
