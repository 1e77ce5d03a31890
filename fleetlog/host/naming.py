"""A name for each running agent, such as `claude-3fa9c2`, on which its hooks and its bridge agree.

Hooks know the conversation, and name the agent after it. The bridge does not, but the same client process
started both: hooks leave the name in a note about that process, its *seat*, and the bridge looks there.
An editor runs one bridge for all the chats of a window, so there the work tree is the agent.
"""

import os
import socket
from pathlib import Path

from fleetlog.coding_clients import CLIENTS
from fleetlog.host.processes import client_process
from fleetlog.host.state import digest, read_note, write_note


def name_for_hook(client: str, root: Path, session: str, *, carries_on: bool = False) -> str:
    """`carries_on` marks a conversation that takes the place of the process's last one, as after /clear."""
    if CLIENTS[client].is_editor:
        return _name(client, root)
    process = client_process()
    seat = read_note("seat", process)
    name: str | None = read_note("name", client, session).get("name")
    if not name:
        inherited = seat.get("name") if carries_on or not seat.get("session") else None
        name = inherited or _name(client, session)
        write_note("name", client, session, name=name)
    if seat != {"name": name, "session": session}:
        write_note("seat", process, name=name, session=session)
    return name


class BridgeName:
    """Asked at each call, since a bridge starts before the first hook and outlives a conversation."""

    def __init__(self, client: str | None, root: Path) -> None:
        self._client = client
        self._process = client_process()
        self._is_editor = client is not None and CLIENTS[client].is_editor
        self._own = _name(client or "agent", root if self._is_editor else os.urandom(8).hex())

    def __call__(self, session: str | None = None) -> str:
        if self._is_editor:
            return self._own
        if session and (name := read_note("name", self._client or "codex", session).get("name")):
            return str(name)
        seat = read_note("seat", self._process)
        if seat.get("session"):
            return str(seat["name"])
        if not seat:
            write_note("seat", self._process, name=self._own)  # For a hook that comes later to take up.
        return self._own


def _name(client: str, what: object) -> str:
    return f"{client}-{digest(socket.gethostname(), what, length=6)}"
