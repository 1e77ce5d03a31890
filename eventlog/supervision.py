"""Background tasks that cannot die unseen."""

import asyncio
from collections.abc import Awaitable, Callable
from math import inf

import structlog

from eventlog.errors import LogError

AFTER_FAULT_SECONDS = 1
CANCEL_AGAIN_SECONDS = 2
BEAT_SECONDS = 0.25

log = structlog.get_logger()


class Chores:
    """Runs each chore over and over. A fault is logged, and stays in `failing` until a round goes well."""

    def __init__(self) -> None:
        self.failing: dict[str, str] = {}  # The type of each chore's exception.
        self._tasks: list[asyncio.Task[None]] = []

    def repeat(
        self, name: str, chore: Callable[[], Awaitable[object]], *, every: float, at_once: bool = False
    ) -> None:
        """`every` is the pause between rounds, in seconds."""
        self._tasks.append(asyncio.create_task(self._repeat(name, chore, every, 0 if at_once else every)))

    def once(self, name: str, chore: Callable[[], Awaitable[object]]) -> None:
        """Until a round goes well."""
        self.repeat(name, chore, every=inf, at_once=True)

    async def stop(self) -> None:
        tasks, self._tasks = self._tasks, []
        # nats-py can swallow a cancellation, and a chore such as following the log has no next round.
        while running := [task for task in tasks if task.cancel()]:
            await asyncio.wait(running, timeout=CANCEL_AGAIN_SECONDS)

    async def _repeat(
        self, name: str, chore: Callable[[], Awaitable[object]], every: float, pause: float
    ) -> None:
        # nats-py can swallow a cancellation, so the task's own count of them is asked too.
        while (task := asyncio.current_task()) and not task.cancelling():
            await asyncio.sleep(_to_nearest_beat(pause))
            pause = every
            try:
                await chore()
                self.failing.pop(name, None)
                if every == inf:
                    return
            except LogError:  # The log is out of reach, which health reports by itself.
                pause = min(every, AFTER_FAULT_SECONDS * 10)
            except Exception as error:
                if name not in self.failing:
                    log.exception("chore_failed", chore=name)
                self.failing[name] = type(error).__name__
                pause = min(max(every, AFTER_FAULT_SECONDS), AFTER_FAULT_SECONDS * 10)


def _to_nearest_beat(seconds: float) -> float:
    """Waking costs more than most rounds do, so chores wake together."""
    if not BEAT_SECONDS <= seconds < inf:
        return seconds
    now = asyncio.get_running_loop().time()
    return round((now + seconds) / BEAT_SECONDS) * BEAT_SECONDS - now
