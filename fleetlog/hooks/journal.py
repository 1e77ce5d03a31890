"""What hooks saw of one conversation, kept for the background process that writes its notes."""

import json
from pathlib import Path

from fleetlog.connection import Json
from fleetlog.host.state import note_path

TEXT_CHARACTERS_MAX = 20_000


def journal_path(client: str, session: str) -> Path:
    return note_path("journal", client, session, suffix=".jsonl")


def record(client: str, session: str, **entry: str | list[str]) -> None:
    """An entry has `user`, `assistant` or `files`."""
    if kept := {name: value[:TEXT_CHARACTERS_MAX] for name, value in entry.items() if value}:
        with journal_path(client, session).open("ab", buffering=0) as journal:
            journal.write(json.dumps(kept).encode() + b"\n")


def entries(client: str, session: str) -> list[Json]:
    path = journal_path(client, session)
    found = []
    for line in path.read_bytes().splitlines() if path.exists() else ():
        try:
            found.append(json.loads(line))
        except ValueError:
            continue  # A hook is writing this line just now.
    return found
