"""What runs beside a coding client: the `bridge`, the agent's name, a local gateway, the nightly refresh.

This module holds what they and the hooks keep on the host, and how they start work that outlives them.
"""

import contextlib
import json
import os
import sys
import time
from pathlib import Path
from typing import TYPE_CHECKING

from fleetlog.connection import Json, as_object
from fleetlog.formats.text import short_hash
from fleetlog.formats.textfile import write_whole

if TYPE_CHECKING:
    import subprocess

LOG_BYTES_MAX = 1024 * 1024
NOTES_KEPT_SECONDS = 30 * 24 * 3600


def state_path(*parts: str) -> Path:
    # Not XDG_STATE_HOME: clients hide it from the bridge but not from hooks, and the two must agree.
    path = Path.home().joinpath(".local", "state", "fleetlog", *parts)
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    return path


def digest(*parts: object, length: int = 16) -> str:
    return short_hash(json.dumps(parts, default=str), length)


def read_note(*key: object) -> Json:
    """A small record that is never the only copy of anything, so a missing or damaged one is empty."""
    try:
        note = json.loads(note_path(*key).read_bytes())
    except (OSError, ValueError):
        return {}
    return as_object(note)


def write_note(*key: object, **note: object) -> None:
    with contextlib.suppress(OSError):
        write_whole(note_path(*key), json.dumps(note).encode())


def note_path(*key: object, suffix: str = ".json") -> Path:
    return state_path("notes", f"{key[0]}-{digest(*key)}{suffix}")


def drop_old_notes() -> None:
    for path in state_path("notes").glob("*"):
        with contextlib.suppress(OSError):
            if time.time() - path.stat().st_mtime > NOTES_KEPT_SECONDS:
                path.unlink()


def python_module(module: str, *arguments: str) -> list[str]:
    # -P, so that a file in the user's repository is never imported in place of ours.
    return [sys.executable, "-P", "-m", module, *arguments]


def start_detached(command: list[str], *, log: str, variables: dict[str, str]) -> "subprocess.Popen[bytes]":
    """The process holds none of our pipes, since a client waits until they close."""
    import subprocess

    path = state_path(log)
    if path.exists() and path.stat().st_size > LOG_BYTES_MAX:
        path.replace(path.with_suffix(".old.log"))
    with path.open("ab") as output:
        return subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            env=os.environ | variables,
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )


def log_failure(work: str, cause: object) -> None:
    """Hooks and background work have nobody to tell."""
    with contextlib.suppress(OSError), state_path("hooks.log").open("a", encoding="utf-8") as log:
        print(time.strftime("%Y-%m-%d %H:%M:%S"), f"{work}: {cause!r}", file=log)
