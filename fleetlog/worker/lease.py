"""Keeping an attempt's lease, and noticing when it is lost."""

import threading
import time
from collections.abc import Callable

from fleetlog.connection import Connection, Json
from fleetlog.connection.call import is_passing
from fleetlog.errors import FleetlogError

ASK_SECONDS = 2  # This is how soon a cancelled task's command stops. Few of these calls write anything.
ASKS_PER_TERM_MIN = 10


class Lease:
    """`on_kept` is told how many seconds the lease has left."""

    def __init__(
        self, gateway: Connection, ids: Json, seconds: int, on_kept: Callable[[float], None]
    ) -> None:
        self._gateway, self._ids, self._seconds, self._on_kept = gateway, ids, seconds, on_kept
        self._ends_at = time.monotonic() + seconds
        self._lost: str | None = None
        self._is_over = threading.Event()
        threading.Thread(target=self._keep_on, daemon=True).start()

    @property
    def lost(self) -> str | None:
        """Why, if it is. From its end on, another host may have the task, whatever keeps us from hearing."""
        if not self._lost and time.monotonic() >= self._ends_at:
            self._lost = "its lease ran out before it could be renewed"
        return self._lost

    def keep(self, **whereabouts: object) -> bool:
        """False if the gateway did not answer."""
        asked_at = time.monotonic()
        try:
            kept = self._gateway.call("keep_attempt", **self._ids, ttl_seconds=self._seconds, **whereabouts)
        except FleetlogError as error:
            if is_passing(error):
                return False
            kept = {"lost": f"the gateway refused to keep its lease ({error})"}
        self._lost = self.lost or kept.get("lost")
        if not self._lost:
            self._ends_at = asked_at + kept["seconds_left"]
            self._on_kept(kept["seconds_left"])
        return True

    def let_go(self) -> None:
        self._is_over.set()

    def _keep_on(self) -> None:
        while not (self._is_over.wait(min(ASK_SECONDS, self._seconds / ASKS_PER_TERM_MIN)) or self.lost):
            self.keep()
