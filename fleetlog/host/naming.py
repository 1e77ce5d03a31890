"""A name for each running agent, such as `claude-3fa9c2`, on which its hooks and its bridge agree.

Hooks know the conversation, and name the agent after it. The bridge may not, but the same client process
started both: hooks leave the name in a note about that process, and the bridge looks there.
An editor runs one bridge for all the chats of a window, so there the work tree is the agent.
"""

import os
import socket
from pathlib import Path
from typing import NamedTuple

from fleetlog.coding_clients import CLIENTS
from fleetlog.host.state import digest, read_note, write_note

PARENT_CHARACTERS_MAX = 56  # Leaves room in a name for a subagent's suffix.


class Naming(NamedTuple):
    name: str
    replaces: str | None = None  # The conversation that had the name until now.


def name_for_hook(
    client: str,
    root: Path,
    session: str,
    process: str | None,
    *,
    chosen: str | None,
    carries_on: bool,
    is_leaving: bool,
) -> Naming:
    """`carries_on` marks a conversation that takes the place of the process's last one, as after /clear."""
    last = read_note("seat", process) if process else {}
    known = read_note("name", client, session).get("name")
    takes_over = (carries_on and not known) or "bridge" in last
    if CLIENTS[client].is_editor:
        name = chosen or _name(client, root)
    else:
        name = chosen or known or (takes_over and last.get("name")) or _name(client, session)
    if not known:
        write_note("name", client, session, name=_name(client, session) if chosen else name)
    if process and not is_leaving and last != {"name": name, "session": session}:
        write_note("seat", process, name=name, session=session)
    replaced = last.get("session") or last.get("bridge")
    return Naming(name, replaced if takes_over and last.get("name") == name and replaced != session else None)


def name_for_subagent(client: str, subagent: str, parent: str) -> str:
    name = f"{parent[:PARENT_CHARACTERS_MAX]}-{digest(subagent, length=4)}"
    if read_note("subagent", client, subagent).get("name") != name:
        write_note("subagent", client, subagent, name=name)
    return name


class BridgeName:
    """Asked at each call, since a bridge starts before the first hook and outlives a conversation."""

    def __init__(self, client: str | None, root: Path, process: str | None, *, chosen: str | None) -> None:
        self.conversation = f"bridge-{os.urandom(8).hex()}"  # For as long as no hook names a real one.
        self._client, self._process, self._chosen = client, process, chosen
        self._is_editor = client is not None and CLIENTS[client].is_editor
        self.own = chosen or _name(client or "agent", root if self._is_editor else self.conversation)

    def has_hooks(self) -> bool:
        return self._hooks_name() is not None

    def __call__(self, session: str | None = None) -> str:
        """`session` is the conversation or subagent that calls, if the client says."""
        client = self._client or "codex"
        if session and (name := read_note("subagent", client, session).get("name")):
            return str(name)
        if self._chosen or self._is_editor:
            return self.own
        if session and (name := read_note("name", client, session).get("name")):
            return str(name)
        return self._hooks_name() or self.own

    def offer_to_hooks(self) -> None:
        """A hook that comes after the first call takes up the bridge's name."""
        if self._process and not read_note("seat", self._process):
            write_note("seat", self._process, name=self.own, bridge=self.conversation)

    def _hooks_name(self) -> str | None:
        last = read_note("seat", self._process)
        return str(last["name"]) if "session" in last else None


def _name(client: str, what: object) -> str:
    return f"{client}-{digest(socket.gethostname(), what, length=6)}"
