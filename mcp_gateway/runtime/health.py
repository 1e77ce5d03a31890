"""What is wrong with a running gateway. `/healthz`, the metrics and `doctor` all report this one list."""

import time
from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import TYPE_CHECKING, Literal, NamedTuple, get_args

import structlog

from eventlog.errors import NoRoom
from eventlog.shortages import OUT_OF_FILES, shortage_behind
from mcp_gateway.core.times import rfc3339
from mcp_gateway.runtime import open_files

if TYPE_CHECKING:
    from mcp_gateway.runtime.gateway import Gateway

Part = Literal["reads", "writes", "history", "backups", "clock", "files", "chores"]
PARTS: tuple[Part, ...] = get_args(Part)

LASTING_SECONDS = 5
STAMP_AHEAD_MAX = timedelta(minutes=1)
FILES_REMEMBERED_SECONDS = 30  # A check can only connect once the shortage is over.
IF_NATS_IS_STUCK = "If the disk of NATS has been full, make room and restart nats-server."

log = structlog.get_logger()


class Trouble(NamedTuple):
    part: Part
    message: str


class Health:
    def __init__(self, gateway: "Gateway") -> None:
        self._gateway = gateway
        self._out_of_files_until = 0.0
        self._logged: set[Part] = set()

    def reading_trouble(self) -> str | None:
        """Why `/readyz` fails, if it does."""
        gateway = self._gateway
        if gateway.is_draining:
            return "The gateway is stopping."
        if not gateway.is_open:
            return gateway.opening_failure or "The gateway is reading the log."
        if failure := gateway.replica.follower.failure:
            return str(failure)
        if not gateway.replica.stream.client.is_connected or gateway.lag_seconds > LASTING_SECONDS:
            return f"The log cannot be reached at {gateway.address}."
        return None

    def troubles(self) -> list[Trouble]:
        """Empty while `/healthz` passes."""
        reading = [Trouble("reads", message)] if (message := self.reading_trouble()) else []
        return [*self._other_troubles(), *reading] if self._gateway.is_open else reading

    async def watch_files(self) -> None:
        if open_files.are_used_up():
            self._out_of_files_until = time.monotonic() + FILES_REMEMBERED_SECONDS

    async def log_changes(self) -> None:
        if self._gateway.is_draining:
            return
        troubles = dict(self.troubles())
        for part in troubles.keys() - self._logged:
            log.error("trouble", part=part, cause=troubles[part])
        for part in self._logged - troubles.keys():
            log.warning("trouble_over", part=part)
        self._logged = set(troubles)

    def _other_troubles(self) -> Iterator[Trouble]:
        gateway = self._gateway
        try:
            gateway.require_room(0)
        except NoRoom as error:
            yield Trouble("writes", str(error))
        else:
            if (failure := gateway.writer.failure) and failure.is_lasting(LASTING_SECONDS):
                advice = "" if isinstance(failure.cause, NoRoom) else f" {IF_NATS_IS_STUCK}"
                yield Trouble("writes", f"Writes are failing. {failure.cause}{advice}")
        if unwritten := gateway.replica.checkpoint.write_failure:
            yield Trouble("history", f"History and SQL are down. {shortage_behind(unwritten) or unwritten}")
        for problem in gateway.losses.problems():
            yield Trouble("backups", problem)
        if ahead := describe_stamp_ahead(gateway.replica.latest_stamp, gateway.clock.now()):
            yield Trouble("clock", ahead)
        if time.monotonic() < self._out_of_files_until:
            yield Trouble("files", OUT_OF_FILES)
        for name, fault in gateway.failing_chores.items():
            yield Trouble("chores", f"The background task {name!r} fails ({fault}): see the gateway's log.")


def describe_stamp_ahead(latest: datetime, now: datetime) -> str | None:
    """Time never runs backward in a workspace, so after such a stamp it stands still there."""
    if latest - now <= STAMP_AHEAD_MAX:
        return None
    return (
        f"An event is stamped {rfc3339(latest)}, {(latest - now).total_seconds():,.0f} s ahead of "
        "NATS's clock. Until then, new leases in its workspace do not lapse: release them by force. "
        "Check the clock of every NATS server."
    )
