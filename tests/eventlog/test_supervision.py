import asyncio
import contextlib

from eventlog import supervision


def test_a_stop_ends_a_chore_that_swallows_its_first_cancellation(monkeypatch):
    monkeypatch.setattr(supervision, "CANCEL_AGAIN_SECONDS", 0.01)
    ended = []

    async def run():
        chores, started = supervision.Chores(), asyncio.Event()

        async def follow():
            started.set()
            with contextlib.suppress(asyncio.CancelledError):
                await asyncio.Event().wait()
            try:
                await asyncio.Event().wait()
            finally:
                ended.append(True)

        chores.repeat("follower", follow, every=0)
        await started.wait()
        stopping = asyncio.create_task(chores.stop())
        await asyncio.wait([stopping], timeout=30)
        assert stopping.done() and ended

    asyncio.run(run())
