"""The agent that a hook is run for: its name, its conversation's life, and what it has been told."""

import os
import time
from functools import partial
from pathlib import Path
from typing import Any

from fleetlog.coding_clients import CLIENTS
from fleetlog.connection import Connection, Json
from fleetlog.errors import FleetlogError
from fleetlog.hooks import journal, silence
from fleetlog.hooks.payload import HookCall
from fleetlog.host import conversations
from fleetlog.host.attempt import is_in_attempt
from fleetlog.host.conversations import Conversation, call_if_known
from fleetlog.host.naming import name_for_hook, name_for_subagent
from fleetlog.host.seat import Seat
from fleetlog.host.state import read_note, write_note

STARTING_SECONDS = 60  # How long a start counts as work, since a prompt may never follow.
WORKING_SECONDS = 2 * 3600  # And any other hook: a build may take long, and an interrupted turn has no end.


class HookedAgent:
    def __init__(
        self, hook: HookCall, gateway: Connection, root: Path, seat: Seat | None, role: str | None
    ) -> None:
        self.gateway, self.root = gateway, root
        self.session = _top_session(hook)
        self.name_in_force: str | None = None
        self._hook, self._seat = hook, seat
        self._call = partial(silence.call_briefly, gateway)

        chosen = gateway.agent
        name, self._replaces = name_for_hook(
            hook.client,
            root,
            self.session,
            seat.process if seat else None,
            chosen=chosen,
            carries_on=hook.carries_on,
            is_leaving=hook.moment == "end",
        )
        own = Conversation(
            self.session or name,
            name,
            gateway.url,
            gateway.workspace,
            str(root),
            hook.client,
            role,
            None,
            bool(chosen) and not is_in_attempt(),
        )
        if hook.subagent and CLIENTS[hook.client].names_subagents:
            subagent = name_for_subagent(hook.client, hook.subagent, name)
            own = own._replace(id=hook.subagent, agent=subagent, role=None, parent=name, is_lasting=False)
        gateway.agent = own.agent
        self._conversation = self._as_on_file(own)
        self._told_key = ("told", hook.client, hook.subagent or self.session)
        self._told = read_note(*self._told_key)
        # A hook that comes after the end, as a background tool's may, must not bring the agent back.
        if hook.moment in ("start", "prompt"):
            self._note(has_ended=False)

    @property
    def is_working(self) -> bool:
        return self._conversation.is_working

    @property
    def is_owed_rules(self) -> bool:
        return bool(self._told.get("is_owed_rules"))

    @property
    def context(self) -> str:
        """Names the model's context that this hook speaks into. A subagent has its own."""
        is_delegate = self._told.get("delegates") or (
            self._hook.moment == "subagent" and not self._hook.subagent
        )
        return self._hook.subagent or self.session + "/subagent" * bool(is_delegate)

    def owe_rules(self, is_owed: bool) -> None:
        self._note(is_owed_rules=is_owed)

    def work(self) -> None:
        hook = self._hook
        seconds = STARTING_SECONDS if hook.moment == "start" else WORKING_SECONDS
        self._save(working_until=max(self._conversation.working_until, time.time() + seconds))
        # Gemini CLI's subagents look like their parent, so all between its call and its result is theirs.
        is_delegation = hook.tool == CLIENTS[hook.client].subagent_tool
        if is_delegation or hook.moment == "prompt":
            self._note(delegates=hook.moment == "subagent")

    def check_in(self, *, rules_follow: bool = False) -> str:
        """The news, if this hook is one that can give it."""
        if not self._hook.reaches_model or self._is_nameless_subagent():
            self._check_in(state="working")
            return ""
        # A reply that was lost may have held news, which the gateway gives again to the same request id.
        request_id = self._told.get("unanswered_request") or os.urandom(12).hex()
        try:
            reply = self._check_in(
                state="working", news=True, rules_follow=rules_follow or None, request_id=request_id
            )
        except FleetlogError:
            self._note(unanswered_request=request_id)
            raise
        self._note(unanswered_request=False)
        return str(reply.get("news") or "")

    def rest(self, *, may_go_on: bool) -> bool:
        """Whether the agent should go on instead, for a message that it has not been stopped for yet."""
        self._note(delegates=False)
        if self._is_nameless_subagent():
            return False
        self._save(working_until=0)
        if silence.lasts(self.gateway.url):
            return False
        state = conversations.state_of(self._conversation)
        message = self._check_in(state=state, stopping=True).get("message_waits")
        key = ("stopped", self.gateway.url, self.gateway.workspace, self._conversation.agent)
        if not (may_go_on and message) or message == read_note(*key).get("for_message"):
            return False
        write_note(*key, for_message=message)
        self._save(working_until=time.time() + WORKING_SECONDS)
        return True

    def leave(self) -> None:
        if self._hook.cause == "clear" or self._hook.subagent:
            return  # The agent carries on, in the conversation that starts next.
        reason = "its conversation ended"
        if self._seat:  # Its watcher reports the end if we cannot.
            conversations.mark_ended(self._conversation.id, reason, process=self._seat.process)
        if not conversations.is_open_elsewhere(self._conversation):
            self._note(has_ended=True)
            conversations.report_end(self._call, self._conversation.id, reason)

    def start_notes(self, *, at_once: bool) -> None:
        if not self._hook.subagent:
            journal.start_notes(
                self.gateway, self._hook.client, self.session, str(self.root), at_once=at_once
            )

    def _check_in(self, **arguments: object) -> Json:
        if not self._conversation.is_announced or self._hook.moment == "start":
            self._announce()
        reply = call_if_known(self._call, "check_in", **arguments)
        if reply.get("started") is False:
            self._announce()
        # A token may carry a name of its own, which only a gateway that knows `check_in` tells us.
        self.name_in_force = reply.get("agent") or (None if self.gateway.token else self.gateway.agent)
        return reply

    def _announce(self) -> None:
        if self._told.get("has_ended"):
            return
        try:
            conversations.announce(self._call, self._conversation, replaces=self._replaces)
            self._save(is_announced=True)
        finally:
            if self._replaces:
                conversations.mark_ended(self._replaces, "another conversation took its place")

    def _is_nameless_subagent(self) -> bool:
        """One that has its parent's name. News is given once, so it is kept for the parent."""
        return bool(self._hook.subagent and not self._conversation.parent) or bool(
            self._told.get("delegates")
        )

    def _as_on_file(self, conversation: Conversation) -> Conversation:
        if not self._seat:
            return conversation
        conversation = conversation._replace(process=self._seat.process)
        if known := conversations.read(conversation.path(self._seat)):
            conversations.vouch_for(self._seat.process)  # This is its second hook.
        else:
            is_start = self._hook.moment == "start" and not self._hook.carries_on
            conversations.note_opening(conversation, is_start=is_start)
        if known and not known.end_reason and known.agent == conversation.agent:
            return known._replace(role=conversation.role)
        return conversation

    def _save(self, **changes: Any) -> None:
        self._conversation = self._conversation._replace(**changes)
        if self._seat and not self._told.get("has_ended"):
            conversations.save(self._seat, self._conversation)

    def _note(self, **facts: bool | str) -> None:
        if any(self._told.get(name, False) != value for name, value in facts.items()):
            self._told |= facts
            write_note(*self._told_key, **self._told)


def _top_session(hook: HookCall) -> str:
    """Copilot CLI names only a subagent's parent, which may be a subagent too."""
    if not hook.subagent:
        return hook.session
    session = str(read_note("above", hook.client, hook.session).get("session", hook.session))
    if hook.moment == "subagent":
        write_note("above", hook.client, hook.subagent, session=session)
    return session
