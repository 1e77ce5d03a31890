"""The part of a hook that the agent waits for."""

import json
import os
import threading
import time
from pathlib import Path
from typing import Any

from fleetlog.coding_clients import CLIENTS
from fleetlog.connection import Connection, Json
from fleetlog.errors import Refused, Unreachable
from fleetlog.hooks import journal
from fleetlog.hooks.introduction import GATEWAY_DOWN, opening_text
from fleetlog.hooks.payload import HookCall, read_hook_call, reply_to
from fleetlog.host.background import log_failure, python_module, start_detached
from fleetlog.host.naming import name_for_hook
from fleetlog.host.repository import find_repository
from fleetlog.host.state import read_note, write_note

WAIT_SECONDS = 1.0
SILENCE_PAUSE_SECONDS = 30
FILES_MAX = 50


def answer(client: str, payload: bytes, *, url: str | None, workspace: str | None, agent: str | None) -> str:
    """The JSON to print, if any. Never raises."""
    hook, context = None, ""
    try:
        if hook := read_hook_call(client, payload):
            with Connection(url, workspace=workspace, agent=agent) as gateway:
                context = _handle(hook, gateway)
    except Exception as error:
        log_failure(f"{client} {hook.name if hook else 'hook'}", error)
        if hook and hook.moment == "start" and isinstance(error, Unreachable | Refused):
            context = GATEWAY_DOWN
    reply = reply_to(hook, context) if hook else {}
    return json.dumps(reply) if reply else ""


def _handle(hook: HookCall, gateway: Connection) -> str:
    if hook.moment == "edit" and not hook.files:
        return ""
    repository = find_repository(hook.folder)
    root = repository.root if repository else hook.folder
    if hook.host_editor and _has_own_hooks(hook.host_editor, root):
        return ""
    if repository:
        gateway.workspace = gateway.workspace or repository.pin()
    carries_on = hook.source in ("clear", "compact")
    gateway.agent = gateway.agent or name_for_hook(hook.client, root, hook.session, carries_on=carries_on)

    match hook.moment:
        case "start":
            return _introduce(hook, gateway, root)
        case "edit":
            return _warn_of_other_editors(hook, gateway, root)
        case _:
            journal.record(hook.client, hook.session, user=hook.prompt, assistant=hook.reply)
            if hook.moment != "prompt":
                _start_notes(hook, gateway, root)
            return ""


def _has_own_hooks(editor: str, root: Path) -> bool:
    path = root / CLIENTS[editor].hooks_file
    return path.exists() and f" hook {editor}".encode() in path.read_bytes()


def _introduce(hook: HookCall, gateway: Connection, root: Path) -> str:
    from fleetlog.host import nightly

    agent = gateway.agent
    # The gateway leaves out the caller's own note. An agent that just lost its context needs that too.
    if hook.source in ("clear", "compact") or CLIENTS[hook.client].is_editor:
        gateway.agent = None
    given = _call_briefly(gateway, "get_introduction")
    gateway.agent = agent
    nightly.start_if_due(gateway, root, given["brain"])
    name = None if gateway.token else agent  # A token may carry a name of its own.
    return opening_text(given, name, CLIENTS[hook.client].context_bytes_max)


def _warn_of_other_editors(hook: HookCall, gateway: Connection, root: Path) -> str:
    files = [name for path in hook.files if (name := _in_repository(hook.folder / path, root))]
    files = list(dict.fromkeys(files))[:FILES_MAX]
    if not files:
        return ""
    journal.record(hook.client, hook.session, files=files)
    if time.time() - read_note("silence", gateway.url).get("at", 0) < SILENCE_PAUSE_SECONDS:
        return ""
    posted = _call_briefly(gateway, "post_to_board", kind="editing", files=files)
    if not (warnings := posted.get("warnings")):
        return ""
    return "\n".join(
        [*warnings, "Check get_board, and agree with them through notify before you go further."]
    )


def _in_repository(path: Path, root: Path) -> str | None:
    """The same name in every worktree and on every host."""
    path = path.resolve()
    if not path.is_relative_to(root):
        return None
    inner = find_repository(path.parent)
    outer = find_repository(root)
    is_worktree = inner and outer and inner.git_folder == outer.git_folder
    return path.relative_to(inner.root if inner and is_worktree else root).as_posix()


def _start_notes(hook: HookCall, gateway: Connection, root: Path) -> None:
    arguments = [hook.client, hook.session, hook.moment, hook.transcript, str(root)]
    command = python_module("fleetlog.hooks.notes", *arguments)
    start_detached(command, log="hooks.log", variables=gateway.environment())


def _call_briefly(gateway: Connection, operation: str, **arguments: Any) -> Json:
    """A socket's timeout would bound neither a name look-up nor a reply that trickles in."""
    seconds = float(os.environ.get("FLEETLOG_HOOK_WAIT_SECONDS") or WAIT_SECONDS)
    outcome: list[Json | Exception] = []

    def call() -> None:
        try:
            outcome.append(gateway.call(operation, **arguments))
        except Exception as error:
            outcome.append(error)

    thread = threading.Thread(target=call, daemon=True)
    thread.start()
    thread.join(seconds)
    if not outcome:
        gateway.hang_up()
        write_note("silence", gateway.url, at=time.time())  # So that the next edits do not wait as well.
        raise Unreachable(f"{gateway.url} did not answer within {seconds:g} s.")
    if isinstance(outcome[0], Exception):
        raise outcome[0]
    return outcome[0]
