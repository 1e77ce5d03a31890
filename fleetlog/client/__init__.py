"""The Python client: one typed method for each tool."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from fleetlog.client.coordination import CoordinationTools
from fleetlog.client.knowledge import KnowledgeTools
from fleetlog.client.memory import MemoryTools
from fleetlog.client.results import Claimed
from fleetlog.client.work import WorkTools
from fleetlog.errors import Refused
from fleetlog.host.repository import find_repository


class Client(MemoryTools, CoordinationTools, WorkTools, KnowledgeTools):
    """A connection to a gateway, for one thread. Methods raise `Refused` or `Unreachable`.

    What is not given comes from `FLEETLOG_URL`, `FLEETLOG_WORKSPACE`, `FLEETLOG_AGENT` and `FLEETLOG_TOKEN`,
    and the workspace then from the current repository. A call that meets an outage keeps trying for
    `patience_seconds`, and writes nothing twice.
    """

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
        if not self.workspace and (repository := find_repository(Path.cwd())):
            self.workspace = repository.pinned_workspace()

    @contextmanager
    def holding(
        self, topic_name: str, *, ttl_seconds: int | None = None, wait_seconds: float | None = None
    ) -> Iterator[Claimed]:
        """Hold a topic for a block, and release it however the block ends. The lease is not renewed."""
        claim = self.claim_topic(topic_name, ttl_seconds=ttl_seconds, wait_seconds=wait_seconds)
        try:
            yield claim
        except BaseException:
            with suppress(Refused):  # The block's own error says more than a lease that ran out.
                self._release(claim)
            raise
        self._release(claim)

    def _release(self, claim: Claimed) -> None:
        token, workspace = claim["fencing_token"], claim["workspace"]
        self.release_topic(claim["topic_name"], fencing_token=token, workspace=workspace)
