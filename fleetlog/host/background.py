"""Starting work that outlives a hook, a bridge and their client, and logging its failures."""

import contextlib
import os
import subprocess
import sys
import time
from typing import BinaryIO

from fleetlog.host.state import state_path

LOG_BYTES_MAX = 1024 * 1024


def python_module(module: str, *arguments: str) -> list[str]:
    # -P, so that a file in the user's repository is never imported in place of ours.
    return [sys.executable, "-P", "-m", module, *arguments]


def start_detached(command: list[str], *, log: str, variables: dict[str, str]) -> int:
    """Returns the process's id. It holds none of our pipes, since a client waits until they close."""
    path = state_path(log)
    with contextlib.suppress(OSError):
        if path.stat().st_size > LOG_BYTES_MAX:
            path.replace(path.with_suffix(".old.log"))
    with path.open("ab") as output:
        return _start_outside_our_tree(command, output, os.environ | variables)


if sys.platform == "win32":

    def _start_outside_our_tree(command: list[str], output: BinaryIO, environment: dict[str, str]) -> int:
        def start(flags: int) -> int:
            flags |= subprocess.CREATE_NO_WINDOW | subprocess.CREATE_NEW_PROCESS_GROUP
            return subprocess.Popen(
                command,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                env=environment,
                creationflags=flags,
            ).pid

        try:
            return start(subprocess.CREATE_BREAKAWAY_FROM_JOB)
        except PermissionError:  # The client's job lets nothing leave it.
            return start(0)

else:

    def _start_outside_our_tree(command: list[str], output: BinaryIO, environment: dict[str, str]) -> int:
        """Copilot CLI kills its descendants as it exits, in any session. A shell that leaves at once makes
        the command an orphan, and so no one's descendant."""
        shell = subprocess.run(
            ["/bin/sh", "-c", '"$@" >&2 & echo $!', "sh", *command],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=output,
            env=environment,
            start_new_session=True,
            check=True,
        )
        return int(shell.stdout)


def log_failure(work: str, cause: object) -> None:
    """Hooks and background work have nobody to tell."""
    with contextlib.suppress(OSError), state_path("hooks.log").open("a", encoding="utf-8") as log:
        print(time.strftime("%Y-%m-%d %H:%M:%S"), f"{work}: {cause!r}", file=log)
