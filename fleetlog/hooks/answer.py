"""The part of a hook that the agent waits for."""

import json
import os
from pathlib import Path

from fleetlog.coding_clients import CLIENTS
from fleetlog.connection import Connection, Json
from fleetlog.errors import FleetlogError, Refused
from fleetlog.hooks import hints, journal, silence
from fleetlog.hooks.agent import HookedAgent
from fleetlog.hooks.introduction import opening_text, without_rules
from fleetlog.hooks.payload import HookCall, read_hook_call, reply_to, reply_to_go_on
from fleetlog.host import nightly
from fleetlog.host.attempt import unless_in_attempt
from fleetlog.host.background import log_failure
from fleetlog.host.paths import PathNames
from fleetlog.host.repository import find_repository
from fleetlog.host.seat import Seat

FILES_MAX = 50


def answer(
    client: str,
    payload: bytes,
    *,
    url: str | None,
    workspace: str | None,
    agent: str | None,
    role: str | None = None,
    seat: Seat | None = None,
    folder: Path = Path(),
) -> str:
    """The JSON to print, if any. Never raises."""
    hook, reply = None, None
    url, workspace, agent, role = map(unless_in_attempt, (url, workspace, agent, role))
    try:
        if hook := read_hook_call(client, payload, folder):
            repository = find_repository(hook.folder)
            root = repository.root if repository else hook.folder
            if not _is_answered_by_another(client, hook.runner, root):
                seconds = silence.wait_seconds() * 2  # `call_briefly` gives up first.
                with Connection(url, workspace=workspace, agent=agent, timeout_seconds=seconds) as gateway:
                    if repository and not gateway.workspace:
                        gateway.workspace = repository.pin(gateway=gateway)
                    role = role or os.environ.get("FLEETLOG_ROLE")
                    reply = _handle(hook, HookedAgent(hook, gateway, root, seat, role))
    except Exception as error:
        log_failure(f"{client} {hook.name if hook else 'hook'}", error)
    reply = reply or (reply_to(hook, "") if hook else None)
    return json.dumps(reply) if reply else ""


def _is_answered_by_another(client: str, runner: str, root: Path) -> bool:
    """Of the hook files that a client loads, only the one that suits it best is answered."""
    loaded = (runner, *CLIENTS[runner].runs_hooks_of)
    files = {other: root / CLIENTS[other].hooks_file for other in loaded[: loaded.index(client)]}
    return any(
        path.exists() and f" hook {other}".encode() in path.read_bytes() for other, path in files.items()
    )


def _handle(hook: HookCall, agent: HookedAgent) -> Json | None:
    files = _in_repository(hook, hook.files)
    _record(hook, agent, files)

    match hook.moment:
        case "end":
            agent.start_notes(at_once=True)
            agent.leave()
        case "compact":
            # Gemini CLI says so before every request to its model, and seldom means it.
            if not (hook.client == "gemini" and hook.cause == "auto" and agent.is_working):
                agent.start_notes(at_once=True)
        case "turn" | "reply" | "subagent_stop":
            return _finish_turn(hook, agent)
        case _:
            return reply_to(hook, _context(hook, agent, files))
    return None


def _in_repository(hook: HookCall, spellings: list[str]) -> list[str]:
    names = map(PathNames(hook.folder).of_file, spellings) if spellings else ()
    return list(dict.fromkeys(filter(None, names)))[:FILES_MAX]


def _record(hook: HookCall, agent: HookedAgent, files: list[str]) -> None:
    # A subagent's prompts are its parent's words, and its replies are not the conversation's.
    if hook.subagent or hook.moment in ("edit", "tool"):
        journal.record(hook.client, agent.session, files=files)
    else:
        said = {"user": hook.prompt, "assistant": hook.reply}
        journal.record(
            hook.client, agent.session, **said, transcript=hook.transcript, continued=hook.is_continued
        )


def _finish_turn(hook: HookCall, agent: HookedAgent) -> Json | None:
    may_go_on = hook.moment != "reply" and hook.cause not in ("aborted", "error")
    try:
        if agent.rest(may_go_on=may_go_on):
            return reply_to_go_on(hook)  # The note is left when the turn really ends.
    except FleetlogError as error:
        log_failure(f"{hook.client} {hook.name}", error)
    agent.start_notes(at_once=False)
    return None


def _context(hook: HookCall, agent: HookedAgent, files: list[str]) -> str:
    """The rules if the agent is yet to get them, then its news, warnings and hints."""
    is_start = hook.moment in ("start", "subagent")
    rules, remarks = "", []
    agent.work()
    if is_start:
        agent.owe_rules(True)
    elif silence.lasts(agent.gateway.url):
        return ""
    try:
        gives_rules = hook.reaches_model and (is_start or agent.is_owed_rules)
        remarks.append(agent.check_in(rules_follow=gives_rules))
        if files:
            remarks.append(_warning(agent, files))
        if gives_rules:
            room = CLIENTS[hook.client].context_bytes_max - sum(len(each.encode()) + 2 for each in remarks)
            rules = _introduction(hook, agent, room - (0 if is_start else hints.CHARACTERS_MAX))
            agent.owe_rules(False)
            hints.begin_context(hook, agent, rules)
        if hook.reaches_model:
            remarks.append(hints.fetch(hook, agent, files or _in_repository(hook, hook.files_read)))
    except FleetlogError as error:
        log_failure(f"{hook.client} {hook.name}", error)
        if is_start:
            rules = without_rules(error, has_token=bool(agent.gateway.token))
    return "\n\n".join(filter(None, [rules, *remarks]))


def _introduction(hook: HookCall, agent: HookedAgent, bytes_max: int) -> str:
    gateway = agent.gateway
    # An agent that just lost its context needs its own note too.
    own_note = hook.carries_on or CLIENTS[hook.client].is_editor
    try:
        given = silence.call_briefly(gateway, "get_introduction", own_note=own_note or None)
    except Refused as refusal:
        if not (own_note and refusal.code == "invalid"):
            raise
        given = silence.call_briefly(gateway, "get_introduction")  # An older gateway has no `own_note`.
    if hook.subagent or hook.moment == "subagent":
        given |= {"introduction": "", "pack": "", "own_work": ""}  # Its parent tells it what else it needs.
    else:
        nightly.start_if_due(gateway, agent.root, given["brain"])
    return opening_text(given, agent.name_in_force, bytes_max)


def _warning(agent: HookedAgent, files: list[str]) -> str:
    posted = silence.call_briefly(agent.gateway, "post_to_board", kind="editing", files=files)
    if not (warnings := posted.get("warnings")):
        return ""
    return "\n".join(
        [*warnings, "Check get_board, and agree with them through notify before you go further."]
    )
