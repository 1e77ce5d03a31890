"""What the threads or tasks of one client are doing with the claims and leases that they were granted.

A claim belongs to an agent, so two tasks that claim one topic get the same fencing token: the second renews.
The ledger keeps one of them from releasing the claim while the other relies on it.
"""

import threading
from collections import OrderedDict
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

GRANTS_KEPT_MAX = 4096


@dataclass
class Grant:
    """One claim or lease, through all its renewals."""

    is_known: bool = False  # A caller has been told of it.
    blocks: int = 0  # The `holding` blocks that are inside it.
    cancelled_requests: set[str] = field(default_factory=set)  # Those that took it or renewed it.
    release: threading.Event | None = None  # There once a release starts, and set when that is over.


class Ledger:
    """Each method takes the gateway's reply to a claim."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._grants: OrderedDict[tuple[str, int], Grant] = OrderedDict()

    def accept(
        self, reply: Mapping[str, Any], *, for_block: bool, waited_for: threading.Event | None
    ) -> threading.Event | None:
        """Note that a caller relies on this grant, unless this client has started to release it.

        In that case the release is returned. Wait for it, claim again, and pass it as `waited_for`.
        """
        with self._lock:
            grant = self._grant(reply)
            if grant.release and grant.release is not waited_for:
                return grant.release
            grant.is_known, grant.release = True, None
            grant.blocks += for_block
            return None

    def leave_block(self, reply: Mapping[str, Any]) -> threading.Event | None:
        """For the last block to leave, the release that it must carry out and then set."""
        with self._lock:
            grant = self._grant(reply)
            grant.blocks -= 1
            if grant.blocks:
                return None
            grant.release = threading.Event()
            return grant.release

    def abandon(self, reply: Mapping[str, Any], request_id: str, *, calls: int) -> threading.Event | None:
        """Note a cancelled call, one of `calls` that took or renewed this grant.

        If they were all cancelled, returns the release that the caller must carry out and then set.
        """
        with self._lock:
            grant = self._grant(reply)
            grant.cancelled_requests.add(request_id)
            if grant.is_known or grant.release or len(grant.cancelled_requests) < calls:
                return None
            grant.release = threading.Event()
            return grant.release

    def _grant(self, reply: Mapping[str, Any]) -> Grant:
        key = (reply["workspace"], reply["fencing_token"])
        if key not in self._grants and len(self._grants) >= GRANTS_KEPT_MAX:
            oldest = next((key for key, grant in self._grants.items() if not grant.blocks), None)
            if oldest:
                del self._grants[oldest]
        return self._grants.setdefault(key, Grant())
