"""Work that must go on after its caller is cancelled, such as giving back a claim."""

import asyncio
import logging
import threading
from collections.abc import Awaitable

from fleetlog.errors import FleetlogError

# How long a cancelled caller waits for its cleanup. After that the cleanup goes on in the background.
GRACE_SECONDS = 5

log = logging.getLogger("fleetlog")


class Cleanups:
    def __init__(self, *, seconds_max: float) -> None:
        self._seconds_max = seconds_max + GRACE_SECONDS
        self._tasks: set[asyncio.Task[None]] = set()

    async def run(
        self, work: Awaitable[object], *, if_it_fails: str, done: threading.Event | None = None
    ) -> None:
        """Cancelling this again ends the wait, not the work. A failure is logged, since no caller is left."""
        task = asyncio.create_task(self._bounded(work, if_it_fails))
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        if done:
            task.add_done_callback(lambda _: done.set())
        await asyncio.wait([task], timeout=GRACE_SECONDS)

    async def finish(self) -> None:
        await asyncio.sleep(0)  # Lets the tasks that were just cancelled start their cleanups.
        loop = asyncio.get_running_loop()
        if tasks := [task for task in self._tasks.copy() if task.get_loop() is loop]:
            await asyncio.wait(tasks)

    async def _bounded(self, work: Awaitable[object], if_it_fails: str) -> None:
        try:
            async with asyncio.timeout(self._seconds_max):
                await work
        except (FleetlogError, TimeoutError) as error:
            log.warning("%s %s", if_it_fails, str(error) or "The gateway did not answer.")
        except asyncio.CancelledError:
            log.warning("%s The event loop ended first.", if_it_fails)
            raise
