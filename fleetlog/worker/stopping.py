"""Stopping a command with all that it started."""

import contextlib
import os
import signal
import time

from fleetlog.host.processes import Process, all_processes

GRACE_SECONDS = 5
KILL_SECONDS = 2
LOOK_SECONDS = 0.05


def stop_all(leader: int) -> None:
    """`leader` began a session of its own. Clients run their tools in others, so descendants count too."""
    known = set[str]()
    _signal(leader, _members(leader, known), signal.SIGTERM, signal.SIGCONT)
    kill_at = time.monotonic() + GRACE_SECONDS
    while (members := _members(leader, known)) and time.monotonic() < kill_at + KILL_SECONDS:
        if time.monotonic() >= kill_at:
            _signal(leader, members, signal.SIGKILL)
        time.sleep(LOOK_SECONDS)


def _members(leader: int, known: set[str]) -> list[Process]:
    """`known` keeps those that were found before, whose parents may have died since."""
    processes = all_processes()
    members = [each for each in processes if each.identity in known or _ids(each)[0] == leader]
    for member in members:
        members += [each for each in processes if each.parent == member.pid and each not in members]
    known.update(member.identity for member in members)
    return members


def _signal(leader: int, members: list[Process], *signals: int) -> None:
    """Each gets a signal once, since many programs take a second for an order to skip their tidying."""
    outside_group = [member.pid for member in members if _ids(member)[1] != leader]
    for target in [-leader, *outside_group] if members else ():
        for number in signals:
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.kill(target, number)


def _ids(process: Process) -> tuple[int | None, int | None]:
    """Of its session and its group."""
    try:
        return os.getsid(process.pid), os.getpgid(process.pid)
    except OSError:
        return None, None
