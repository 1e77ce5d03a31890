"""The conversations that are open on this host, a file for each, and how the gateway is told of them.

Hooks and bridges write the files, and only a watcher removes one, once the gateway knows of its end. So an
end is not lost with a killed process or a gateway that is away. A file never holds a token.
"""

import contextlib
import json
import socket
import subprocess
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from fleetlog.coding_clients import CLIENTS
from fleetlog.connection import Connection, Json
from fleetlog.connection.call import is_passing
from fleetlog.errors import Refused
from fleetlog.formats.textfile import write_whole
from fleetlog.host.background import log_failure, python_module, start_detached
from fleetlog.host.processes import find_process, is_gone, own_identity
from fleetlog.host.seat import Seat
from fleetlog.host.state import digest, read_note, state_folder, state_path, write_note

FOLDER = "conversations"
ID_CHARACTERS_MAX = 128
GIT_SECONDS = 1

Caller = Callable[..., Json]  # As `Connection.call`.


class Conversation(NamedTuple):
    id: str
    agent: str
    url: str
    workspace: str | None
    root: str
    client: str | None
    role: str | None = None
    parent: str | None = None  # The agent whose subagent this is.
    is_lasting: bool = False  # The user chose the name.
    process: str = ""  # The identity of the process that it cannot outlive.
    is_announced: bool = False
    working_until: float = 0
    end_reason: str | None = None

    @property
    def is_working(self) -> bool:
        return time.time() < self.working_until

    def connect(self, timeout_seconds: float) -> Connection:
        return Connection(
            self.url, workspace=self.workspace, agent=self.agent, timeout_seconds=timeout_seconds
        )

    def path(self, seat: Seat) -> Path:
        return state_path(FOLDER, f"{seat.key}-{digest(self.id)}-{digest(self.url, self.workspace)}.json")


def save(seat: Seat, conversation: Conversation) -> None:
    """Put the conversation on file, and see that the seat has a watcher."""
    try:
        _write(conversation.path(seat), conversation._replace(process=seat.process))
        if not has_watcher(seat):
            command = python_module("fleetlog.host.watcher", seat.process, seat.settings, own_identity())
            if watcher := find_process(start_detached(command, log="hooks.log", variables={})):
                write_note("watcher", seat.key, process=watcher.identity)
    except (OSError, subprocess.SubprocessError) as error:
        log_failure("watching a conversation", error)


def mark_ended(conversation_id: str, reason: str, *, process: str | None = None) -> None:
    """In every workspace that it has worked in, and in one process or all."""
    for path, conversation in on_file(conversation_id=conversation_id).items():
        if process in (None, conversation.process):
            _write(path, conversation._replace(end_reason=reason))


def on_file(prefix: str = "", *, conversation_id: str | None = None) -> dict[Path, Conversation]:
    """`prefix` is a seat's key or its settings."""
    pattern = f"{prefix}*-{digest(conversation_id)}-*.json" if conversation_id else f"{prefix}*.json"
    return {path: found for path in (state_folder() / FOLDER).glob(pattern) if (found := read(path))}


def read(path: Path) -> Conversation | None:
    try:
        return Conversation(**json.loads(path.read_bytes()))
    except (OSError, ValueError, TypeError):
        return None


def is_open_elsewhere(conversation: Conversation) -> bool:
    """Whether another process, which lives, has resumed the conversation."""
    return any(
        (other.agent, other.url, other.workspace)
        == (conversation.agent, conversation.url, conversation.workspace)
        and other.process != conversation.process
        and not (other.end_reason or is_gone(other.process))
        for other in on_file(conversation_id=conversation.id).values()
    )


def has_watcher(seat: Seat) -> bool:
    watcher = read_note("watcher", seat.key).get("process")
    return watcher is not None and not is_gone(watcher)


def vouch_for(process: str) -> None:
    """Note that the process is a client, and no wrapper that lives for one hook. Its death ends agents."""
    if not is_vouched_for(process):
        write_note("client", process, is_client=True)


def is_vouched_for(process: str) -> bool:
    return bool(read_note("client", process))


def note_opening(conversation: Conversation, *, is_start: bool) -> None:
    """A hook has come from a process that had run none for this conversation."""
    write_note("opening", conversation.id, process=conversation.process, is_start=is_start)


def has_only_started(conversation: Conversation) -> bool:
    """Whether no hook has come from another process since this one's start."""
    return read_note("opening", conversation.id) == {"process": conversation.process, "is_start": True}


def state_of(conversation: Conversation) -> str:
    """An agent works while any of its conversations does, in whichever process on this host."""
    works = any(
        (each.agent, each.url, each.workspace)
        == (conversation.agent, conversation.url, conversation.workspace)
        and each.is_working
        and not (each.end_reason or is_gone(each.process))
        for each in on_file().values()
    )
    return "working" if works else "idle"


def announce(call: Caller, conversation: Conversation, *, replaces: str | None = None) -> Json:
    client = CLIENTS.get(conversation.client or "")
    return call_if_known(
        call,
        "start_agent",
        conversation=conversation.id[:ID_CHARACTERS_MAX],
        client=conversation.client,
        host=socket.gethostname(),
        worktree=conversation.root,
        branch=branch_in(conversation.root),
        commit=commit_in(conversation.root),
        role=conversation.role,
        replaces=replaces and replaces[:ID_CHARACTERS_MAX],
        parent=conversation.parent,
        lasting=conversation.is_lasting,
        trusts_tools=client is None or client.trusts_tools,
    )


def report_end(call: Caller, conversation_id: str, reason: str) -> None:
    call_if_known(call, "end_agent", conversation=conversation_id[:ID_CHARACTERS_MAX], reason=reason)


def call_if_known(call: Caller, operation: str, **arguments: object) -> Json:
    """An empty result from a gateway that is too old for the operation, or that will never allow it, as to a
    token that only reads. The agent then works as one that never announced itself."""
    try:
        return call(operation, **arguments)
    except Refused as refusal:
        if is_passing(refusal):
            raise
        if refusal.code != "not_found" and operation == "start_agent":
            log_failure("announcing an agent", refusal)
        return {}


def branch_in(root: str) -> str | None:
    return git_output(root, "branch", "--show-current")


def commit_in(root: str) -> str | None:
    return git_output(root, "rev-parse", "--quiet", "--verify", "HEAD")


def git_output(root: str, *arguments: str) -> str | None:
    with contextlib.suppress(OSError, subprocess.SubprocessError):
        command = ["git", "-C", root, *arguments]
        ran = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, timeout=GIT_SECONDS)
        return ran.stdout.decode(errors="replace").strip() or None
    return None


def _write(path: Path, conversation: Conversation) -> None:
    write_whole(path, json.dumps(conversation._asdict()).encode())
