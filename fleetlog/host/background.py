"""Starting work that outlives a hook or a bridge, and logging its failures."""

import contextlib
import os
import sys
import time
from typing import TYPE_CHECKING

from fleetlog.host.state import (
    state_path,
)

if TYPE_CHECKING:
    import subprocess

LOG_BYTES_MAX = 1024 * 1024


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
