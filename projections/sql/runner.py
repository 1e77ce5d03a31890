"""Running callers' queries: a few at a time, each in a process of its own."""

import asyncio
import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import msgspec

from projections.checkpoint.file import Checkpoint
from projections.folds.state import State
from projections.sql.messages import OUT_OF_MEMORY, Answer, Failure, QueryFailed, Question
from projections.sql.snapshots import Snapshots

QUERIES_AT_ONCE = 3
QUEUE_SECONDS = 20
# A sandbox limits its own processor time. This wall-clock grace ends one that sleeps or is starved.
GRACE_SECONDS = 10
KEPT_VARIABLES = ("PYTHON", "LD_LIBRARY_PATH", "SYSTEMROOT", "HOME")

Sandbox = subprocess.Popen[bytes]
_decode = msgspec.json.Decoder(Answer | Failure).decode


class Runner:
    def __init__(self, folder: Path) -> None:
        self.snapshots = Snapshots(folder)
        self._turns = asyncio.Semaphore(QUERIES_AT_ONCE)
        self._threads = ThreadPoolExecutor(QUERIES_AT_ONCE + 1, thread_name_prefix="sql")
        self._spare: Sandbox | None = None  # Started ahead, as loading DuckDB outlasts most queries.
        self._spare_lock = threading.Lock()

    async def query(
        self,
        checkpoint: Checkpoint,
        state: State,
        sql: str,
        *,
        rows_max: int,
        bytes_max: int,
        seconds_max: float,
    ) -> Answer:
        """Raises `QueryFailed` or `CheckpointError`."""
        try:
            await asyncio.wait_for(self._turns.acquire(), QUEUE_SECONDS)
        except TimeoutError:
            raise QueryFailed(
                Failure("unavailable", "Other queries are running. Try again shortly.")
            ) from None
        try:
            snapshot = await self.snapshots.current(checkpoint, state)
            reply = await self._ask(Question(snapshot.views(), sql, rows_max, bytes_max, seconds_max))
        finally:
            self._turns.release()
        if isinstance(reply, Answer):
            return reply
        if reply.code == "unavailable":
            self.snapshots.forget(state.name)
        raise QueryFailed(reply)

    async def _ask(self, question: Question) -> Answer | Failure:
        loop = asyncio.get_running_loop()
        sandbox = await loop.run_in_executor(self._threads, self._take_spare)
        try:
            return await loop.run_in_executor(self._threads, _converse, sandbox, question)
        finally:
            sandbox.kill()
            self._threads.submit(self._start_spare)

    def _take_spare(self) -> Sandbox:
        with self._spare_lock:
            spare, self._spare = self._spare, None
        return spare if spare and spare.poll() is None else _start()

    def _start_spare(self) -> None:
        with self._spare_lock:
            self._spare = self._spare or _start()


def _start() -> Sandbox:
    return subprocess.Popen(
        [sys.executable, "-P", "-m", "projections.sql.sandbox"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,  # DuckDB's complaints may quote people's text, which no log may hold.
        env={name: value for name, value in os.environ.items() if name.startswith(KEPT_VARIABLES)},
    )


def _converse(sandbox: Sandbox, question: Question) -> Answer | Failure:
    too_slow = Failure(
        "too_large", f"The query took more than {question.seconds_max:g} s. Filter earlier, or join less."
    )
    with sandbox:
        try:
            reply, _ = sandbox.communicate(
                msgspec.json.encode(question), question.seconds_max + GRACE_SECONDS
            )
        except subprocess.TimeoutExpired:
            sandbox.kill()
            return too_slow
    if sandbox.returncode == 0:
        answer: Answer | Failure = _decode(reply)
        return answer
    if sys.platform != "win32" and sandbox.returncode == -signal.SIGPROF:
        return too_slow
    if sys.platform != "win32" and sandbox.returncode in (-signal.SIGKILL, -signal.SIGABRT):
        return OUT_OF_MEMORY
    return Failure("invalid", f"DuckDB stopped with status {sandbox.returncode}. Try a simpler query.")
