"""What the threads or tasks of one client are doing with the claims and leases that they were granted.

A claim belongs to an agent, so two tasks that claim one topic get the same fencing token: the second renews.
The ledger keeps one of them from releasing the claim while the other relies on it. A renewal replaces the
lease, so the ledger also keeps a short `holding` block from cutting the lease of a long one.
"""

import math
import threading
import time
from collections import OrderedDict
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

GRANTS_KEPT_MAX = 4096
TTL_SECONDS_DEFAULT = 3600  # The gateway's.
LEASE_SLACK_SECONDS = 2  # Leases that end this close together differ only by rounding and the network.


@dataclass
class Grant:
    """One claim or lease, through all its renewals."""

    is_known: bool = False  # A caller has been told of it.
    blocks: int = 0  # The `holding` blocks that are inside it.
    cancelled_requests: set[str] = field(default_factory=set)  # Those that took it or renewed it.
    release: threading.Event | None = None  # There once a release starts, and set when that is over.
    spellings: set[str] = field(default_factory=set)  # Of its topic, as callers wrote it.
    lease_ends: float = 0  # Monotonic. While blocks are inside it, the latest end that anyone asked for.
    may_be_cut: bool = False  # Whether a shorter lease may have replaced that one.

    @property
    def seconds_left(self) -> int:
        return math.ceil(self.lease_ends - time.monotonic())


class Ledger:
    """A `reply` is the gateway's answer to a claim, and `arguments` are what it was asked."""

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

    def with_longest_lease(self, arguments: dict[str, Any]) -> dict[str, Any]:
        """A block's arguments, with a lease no shorter than what other blocks on its topic have left."""
        topic = str(arguments["topic_name"])
        with self._lock:
            held = [grant for grant in self._grants.values() if grant.blocks and topic in grant.spellings]
        longest, asked = max((grant.seconds_left for grant in held), default=0), _ttl_seconds(arguments)
        return arguments | {"ttl_seconds": longest} if 0 < asked < longest else arguments

    def note_lease(self, reply: Mapping[str, Any], arguments: Mapping[str, Any]) -> None:
        ends = time.monotonic() + _ttl_seconds(arguments)
        with self._lock:
            grant = self._grant(reply)
            if not grant.blocks:
                return
            if grant.spellings and not grant.lease_ends <= ends <= grant.lease_ends + LEASE_SLACK_SECONDS:
                grant.may_be_cut = True  # Even if this one is the longer: replies may come out of order.
            grant.spellings.add(str(arguments.get("topic_name")))
            grant.lease_ends = max(grant.lease_ends, ends)

    def renewal_due(self, reply: Mapping[str, Any]) -> dict[str, Any] | None:
        """The arguments of a claim that restores the longest lease, if that may have been cut.

        That happens when blocks start at the same moment, or spell their topic differently.
        """
        with self._lock:
            grant = self._grant(reply)
            is_due, grant.may_be_cut = grant.may_be_cut, False
            topic = {"workspace": reply["workspace"], "topic_name": reply["topic_name"]}
            return topic | {"ttl_seconds": max(1, grant.seconds_left)} if is_due else None

    def leave_block(self, reply: Mapping[str, Any]) -> threading.Event | None:
        """For the last block to leave, the release that it must carry out and then set."""
        with self._lock:
            grant = self._grant(reply)
            if not grant.blocks:  # This is a forked child, and the block is its parent's.
                return None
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


def _ttl_seconds(arguments: Mapping[str, Any]) -> float:
    """0 for what is no number. It is sent as it is, for the gateway to refuse."""
    seconds = arguments.get("ttl_seconds")
    try:
        return TTL_SECONDS_DEFAULT if seconds is None else float(seconds)
    except (TypeError, ValueError, OverflowError):
        return 0
