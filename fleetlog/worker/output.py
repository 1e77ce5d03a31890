"""A command's output: shown as it comes, and its end kept for the task."""

import codecs
import contextlib
import os
import re
import threading
from typing import IO

from fleetlog.terminal.output import printable
from fleetlog.worker.environment import without_own_secrets

KEPT_BYTES = 16 * 1024  # Far more than a comment takes, so that a credential near its start is seen whole.
CHUNK_BYTES = 64 * 1024
LINE_CHARACTERS_MAX = 8192
TERMINAL_CODE = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\))")


class Tail:
    """The last bytes of a stream. A copy in `file` outlives the worker."""

    def __init__(self, file: int | None = None) -> None:
        self._file, self._kept, self._lock = file, b"", threading.Lock()

    def add(self, chunk: bytes) -> None:
        with self._lock:
            self._kept = (self._kept + chunk)[-KEPT_BYTES:]
            if self._file is not None:
                with contextlib.suppress(OSError):
                    os.pwrite(self._file, self._kept, 0)

    def close(self) -> None:
        with self._lock:
            self._file = None

    def text(self) -> str:
        return as_text(self._kept)


def as_text(kept: bytes) -> str:
    text = _plain(kept.decode(errors="replace"))
    if len(kept) == KEPT_BYTES:
        text = re.sub(r"\A\S{0,2000}", "", text)  # It may be the second half of a credential.
    return without_own_secrets(text)


def relay(pipe: IO[bytes], tails: list[Tail], *, shown_on: int, label: str) -> None:
    """Until the pipe closes. Whole lines are shown, so that those of two commands do not mix."""
    decoder, unfinished = codecs.getincrementaldecoder("utf-8")(errors="replace"), ""
    with pipe:
        while chunk := os.read(pipe.fileno(), CHUNK_BYTES):
            for tail in tails:
                tail.add(chunk)
            lines, newline, unfinished = (unfinished + decoder.decode(chunk)).rpartition("\n")
            if newline:
                show(shown_on, label, lines)
            if len(unfinished) > LINE_CHARACTERS_MAX:
                show(shown_on, label, unfinished)
                unfinished = ""
    if unfinished:
        show(shown_on, label, unfinished)


def say(message: str) -> None:
    show(2, "", message)


def show(file: int, label: str, lines: str) -> None:
    """Not through `print`: a terminal that has closed, or a reader that has left, must not end an attempt."""
    text = label + _plain(lines.removesuffix("\r")).replace("\n", f"\n{label}") + "\n"
    unwritten = text.encode(errors="replace")
    with contextlib.suppress(OSError):
        while unwritten:
            unwritten = unwritten[os.write(file, unwritten) :]


def _plain(text: str) -> str:
    return printable(re.sub(r"\r+\n?", "\n", TERMINAL_CODE.sub("", text)))
