"""Running out of disk or of open files: seeing it coming, and naming it in whichever library it shows."""

import errno
import os
import shutil
from pathlib import Path

from eventlog.errors import NoRoom

MIB = 1024 * 1024
RESERVE_BYTES_MAX = 128 * MIB
RESERVE_SHARE = 8  # A small disk keeps an eighth of itself.

DISK_FULL = "The gateway cannot write its files: disk full. Free some space, and it resumes by itself."
OUT_OF_FILES = "The gateway has run out of open files. Raise its hard limit: `ulimit -Hn`, or LimitNOFILE."
_NAMES = {
    errno.ENOSPC: DISK_FULL,
    errno.EDQUOT: DISK_FULL,
    errno.EMFILE: OUT_OF_FILES,
    errno.ENFILE: OUT_OF_FILES,
}


def shortage_behind(error: BaseException) -> str | None:
    """Goes by words, since neither DuckDB nor SQLite passes on the system's error number."""
    if "database or disk is full" in str(error):
        return DISK_FULL
    return next((name for number, name in _NAMES.items() if os.strerror(number) in str(error)), None)


def room_on(folder: Path) -> int:
    """The free bytes beyond a reserve, which lets the projections finish writing what the log has taken."""
    usage = shutil.disk_usage(folder)
    return usage.free - min(usage.total // RESERVE_SHARE, RESERVE_BYTES_MAX)


def require_room(folder: Path, size: int = 0) -> None:
    """Ask before writing: a nats-server that meets a full disk takes no more writes until it is restarted."""
    if (room := room_on(folder)) < size:
        raise NoRoom(
            f"The log has no room: disk full. Free at least {(size - room) // MIB + 1} MiB on its disk, "
            "and writes resume by themselves."
        )
