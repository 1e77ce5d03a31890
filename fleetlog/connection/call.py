"""One call through all its tries: what each sends, how long it may take, and whether another follows.

Every try has the same body, since the gateway knows a repeat by its request id and arguments. So a header,
and not `wait_seconds`, says how much of a wait is left.
"""

import json
import os
import re
import time
from collections.abc import Callable
from typing import Any
from urllib.parse import quote

from fleetlog.errors import FleetlogError, Refused

RETRY_PAUSE_SECONDS = 0.25
PASSING_CODES = ("unavailable", "outcome_unknown")  # Refusals that are worth another try.
WAIT_SECONDS_MAX = 86_400  # Far past a gateway's limit, and within what a socket's time-out can hold.
PLAIN_WORKSPACE = r"[^\W_][\w.-]{0,63}"

Json = dict[str, Any]


def new_items(inbox: Json) -> list[Json]:
    return [item for item in inbox["items"] if not item.get("seen")]


# What each operation waits for, from its reply. `claim_topic` is refused instead, with `held`.
AWAITED: dict[str, Callable[[Json], object]] = {
    "claim_task": lambda reply: reply["task"],
    "get_history": lambda reply: reply["events"],
    "get_inbox": new_items,
}


class Call:
    """`wait_ends` is a monotonic time that stands in for the end of `wait_seconds`."""

    def __init__(
        self,
        operation: str,
        arguments: Json,
        *,
        patience_seconds: float,
        resumes_wait: bool = True,
        wait_ends: float | None = None,
    ) -> None:
        self.path = f"/api/{quote(operation, safe='')}"
        sent = with_request_id(arguments)
        self.request_id = sent["request_id"]
        self.body = json.dumps(sent, default=_as_json).encode()
        self._headers = _routing_headers(arguments.get("workspace"))
        self._operation, self._resumes_wait = operation, resumes_wait
        self._patience_seconds = patience_seconds
        self._waits = wait_seconds_in(arguments) > 0
        self._try_began = now = time.monotonic()
        self._wait_ends = now + wait_seconds_in(arguments) if wait_ends is None else wait_ends
        self._patience_ends = now + patience_seconds

    def begin_try(self, timeout_seconds: float) -> tuple[dict[str, str], float]:
        """This try's own headers, and its time-out."""
        self._try_began = time.monotonic()
        if not self._waits:
            return self._headers, timeout_seconds
        seconds_left = max(0, self._wait_ends - self._try_began)
        headers = {**self._headers, "Fleetlog-Wait-Left": repr(seconds_left)}
        return headers, timeout_seconds and timeout_seconds + seconds_left

    def goes_on_after(self, outcome: Json | FleetlogError) -> bool:
        now = time.monotonic()
        if isinstance(outcome, FleetlogError) and is_passing(outcome):
            if self._waits and now - self._try_began > RETRY_PAUSE_SECONDS:  # It broke off while it waited.
                self._outlast_outage(now)
            return now < self._patience_ends
        if self._resumes_wait and now < self._wait_ends and self._found_nothing(outcome):
            self._outlast_outage(now)  # A gateway ends a wait early only as it stops.
            return True
        return False

    def _outlast_outage(self, now: float) -> None:
        """Time spent waiting uses up no patience, and a gateway may come back at any time in the wait."""
        ends = min(now, self._wait_ends) + self._patience_seconds
        self._patience_ends = max(self._patience_ends, ends, self._wait_ends if self._resumes_wait else 0)

    def _found_nothing(self, outcome: Json | FleetlogError) -> bool:
        if isinstance(outcome, FleetlogError):
            return isinstance(outcome, Refused) and (self._operation, outcome.code) == ("claim_topic", "held")
        return self._operation in AWAITED and not AWAITED[self._operation](outcome)


def _routing_headers(workspace: object) -> dict[str, str]:
    """A load balancer does not read the body. A gateway lets the body outrank this header.

    Every gateway holds `global`, and on a call to it the header says where the caller works.
    """
    if not isinstance(workspace, str) or not re.fullmatch(PLAIN_WORKSPACE, workspace):
        return {}
    return {} if workspace.lower() == "global" else {"Fleetlog-Workspace": quote(workspace)}


def wait_seconds_in(arguments: Json) -> float:
    """0 for what is no length of time. It is sent as it is, for the gateway to refuse."""
    try:
        seconds = float(arguments.get("wait_seconds") or 0)
    except (TypeError, ValueError, OverflowError):
        return 0
    return seconds if 0 < seconds <= WAIT_SECONDS_MAX else 0


def with_request_id(arguments: Json) -> Json:
    """The arguments that have a value, and a request id, so that sending them again writes nothing twice."""
    given = {name: value for name, value in arguments.items() if value is not None}
    return {"request_id": os.urandom(12).hex(), **given}


def is_passing(error: FleetlogError) -> bool:
    return not isinstance(error, Refused) or error.code in PASSING_CODES


def _as_json(value: object) -> str:
    from datetime import date

    if isinstance(value, date):
        return value.isoformat()
    raise TypeError(f"A {type(value).__name__} cannot be sent to the gateway as JSON.")
