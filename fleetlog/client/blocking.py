"""`fleetlog.Client`."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from fleetlog.client.ledger import Ledger
from fleetlog.client.results import Claimed
from fleetlog.client.tools import Tools
from fleetlog.client.workspace import workspace_here
from fleetlog.connection import Connection, Json
from fleetlog.errors import Refused


class Client(Connection, Tools):
    """A client of a gateway, which threads may share. Methods raise `Refused` or `Unreachable`.

    What is not given comes from `FLEETLOG_URL`, `FLEETLOG_WORKSPACE`, `FLEETLOG_AGENT` and `FLEETLOG_TOKEN`,
    and the workspace then from the current repository. A call that meets an outage keeps trying for
    `patience_seconds`, and writes nothing twice.
    """

    _NOT_COPIED = ("_pool", "_ledger")
    _RESUMES_WAITS = True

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
        super().__init__(url, workspace=workspace, agent=agent, token=token, timeout_seconds=timeout_seconds)
        self.patience_seconds = patience_seconds
        self.workspace = self.workspace or workspace_here()

    def _start(self) -> None:
        self._ledger = Ledger()
        super()._start()

    def call(self, operation: str, /, **arguments: Any) -> Json:
        """Run one operation and return its result. Raises `Refused` or `Unreachable`."""
        reply = super().call(operation, **arguments)
        if operation == "claim_topic":
            self._ledger.note_lease(reply, arguments)
        return reply

    @contextmanager
    def holding(
        self, topic_name: str, *, ttl_seconds: int | None = None, wait_seconds: float | None = None
    ) -> Iterator[Claimed]:
        """Hold a topic for a block, and release it however the block ends. The lease is not renewed."""
        arguments: Json = {"topic_name": topic_name, "ttl_seconds": ttl_seconds, "wait_seconds": wait_seconds}
        arguments, release = self._ledger.with_longest_lease(arguments), None
        while True:
            claim = self.claim_topic(**arguments)
            if not (release := self._ledger.accept(claim, for_block=True, waited_for=release)):
                break
            release.wait()  # Another thread is releasing the claim that this one has just renewed.
        self._ledger.note_lease(claim, arguments)
        try:
            while renewal := self._ledger.renewal_due(claim):
                claim["expires_at"] = super().call("claim_topic", **renewal)["expires_at"]
            yield claim
        except BaseException:
            with suppress(Refused):  # The block's own error says more than a lease that ran out.
                self._leave_block(claim)
            raise
        self._leave_block(claim)

    def _leave_block(self, claim: Claimed) -> None:
        if release := self._ledger.leave_block(claim):
            try:
                token, workspace = claim["fencing_token"], claim["workspace"]
                self.release_topic(claim["topic_name"], fencing_token=token, workspace=workspace)
            finally:
                release.set()
