"""The brain's nightly refresh. Any bridge or hook may find it due; a claim lets one of the fleet run it."""

import contextlib
import os
import sys
import time
from collections.abc import Callable
from datetime import datetime, timedelta
from pathlib import Path

from fleetlog.connection import Connection, Json
from fleetlog.errors import FleetlogError, Refused
from fleetlog.host.attempt import is_in_attempt
from fleetlog.host.background import log_failure, python_module, start_detached
from fleetlog.host.state import note_path, read_note, write_note

NIGHT_HOURS = range(3, 6)
REST = timedelta(hours=12)
TOPIC = "fleetlog:brain-refresh"
LEASE = timedelta(hours=len(NIGHT_HOURS))
WATCH_PAUSE_SECONDS = 600


def local_now() -> datetime:
    return datetime.now().astimezone()


def is_due(brain: Json, now: datetime) -> bool:
    if now.hour not in NIGHT_HOURS or not brain.get("built_at") or not brain.get("new_notes"):
        return False
    return now - datetime.fromisoformat(brain.get("refreshed_at") or brain["built_at"]) >= REST


def start_if_due(gateway: Connection, root: Path, brain: Json | None = None) -> None:
    """By day this asks the gateway nothing. A task's worktree is not the project, and may soon be gone."""
    now = local_now()
    if now.hour in NIGHT_HOURS and not is_in_attempt() and is_due(brain or gateway.call("get_brain"), now):
        command = python_module("fleetlog.host.nightly", str(root), now.isoformat())
        start_detached(command, log="brain-refresh.log", variables=gateway.environment())


def keep_watch(gateway: Connection, root: Path, name: Callable[[], str]) -> None:
    while True:
        time.sleep(WATCH_PAUSE_SECONDS)
        agent = gateway.agent or name()
        watcher = Connection(gateway.url, workspace=gateway.workspace, agent=agent, token=gateway.token)
        with watcher, contextlib.suppress(FleetlogError, OSError):
            start_if_due(watcher, root)


def refresh_once(gateway: Connection, root: Path, now: datetime) -> bool:
    """Whether this call ran the refresh. One that fails keeps its claim, so nobody repeats it tonight."""
    import subprocess

    from filelock import FileLock

    if not gateway.call("get_settings")["settings"]["agents_write_memory"]:
        return False
    # To the gateway, one agent's bridge and hook are the same holder, so they take turns here first.
    key = ("refresh", gateway.url, gateway.workspace)
    with FileLock(note_path(*key, suffix=".lock")):
        if read_note(*key).get("night") == str(now.date()):
            return False
        try:
            seconds = int(LEASE.total_seconds())
            gateway.call("claim_topic", topic_name=TOPIC, ttl_seconds=seconds, reason="The nightly refresh")
        except Refused as refusal:
            if refusal.code == "held":
                return False
            raise
        write_note(*key, night=str(now.date()))
    still_due = is_due(gateway.call("get_brain"), now)  # Another host may have finished just now.
    if still_due:
        command = python_module("fleetlog", "brain", "refresh", "--repo", str(root))
        subprocess.run(command, env=os.environ | gateway.environment(), timeout=seconds, check=True)
    gateway.call("release_topic", topic_name=TOPIC)
    return still_due


if __name__ == "__main__":
    try:
        refresh_once(Connection(patience_seconds=30), Path(sys.argv[1]), datetime.fromisoformat(sys.argv[2]))
    except Exception as error:
        log_failure("nightly refresh", error)
