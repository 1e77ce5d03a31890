"""What hooks saw of one conversation, kept for the background process that writes its notes."""

import json
import time
from pathlib import Path

from fleetlog.connection import Connection, Json
from fleetlog.host.background import python_module, start_detached
from fleetlog.host.state import note_path

TEXT_CHARACTERS_MAX = 20_000


def journal_path(client: str, session: str) -> Path:
    return note_path("journal", client, session, suffix=".jsonl")


def written_key(client: str, session: str) -> tuple[str, str, str]:
    """Of the host's note of what has been stored from the conversation."""
    return "written", client, session


def record(client: str, session: str, **entry: str | list[str] | bool) -> None:
    """An entry has any of `user`, `assistant`, `files`, `transcript` and `continued`.

    The watcher adds `gone` and `working` when the client's process ends without a word.
    """
    kept = {
        name: value[:TEXT_CHARACTERS_MAX] if isinstance(value, str) else value
        for name, value in entry.items()
        if value
    }
    if kept:
        with journal_path(client, session).open("ab", buffering=0) as journal:
            journal.write(json.dumps(kept | {"at": time.time()}).encode() + b"\n")


def start_notes(gateway: Connection, client: str, session: str, root: str, *, at_once: bool) -> None:
    command = python_module("fleetlog.hooks.notes", client, session, "at once" if at_once else "", root)
    start_detached(command, log="hooks.log", variables=gateway.environment())


def entries(client: str, session: str) -> list[Json]:
    path = journal_path(client, session)
    found = []
    for line in path.read_bytes().splitlines() if path.exists() else ():
        try:
            found.append(json.loads(line))
        except ValueError:
            continue  # A hook is writing this line just now.
    return found
