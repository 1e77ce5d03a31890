"""The agent behind a bridge. Where hooks run they start and end it, and otherwise the bridge does."""

import contextlib
import os
import threading
import time
from pathlib import Path

from fleetlog.connection import Connection
from fleetlog.errors import FleetlogError
from fleetlog.host import conversations
from fleetlog.host.attempt import is_in_attempt
from fleetlog.host.conversations import Conversation
from fleetlog.host.naming import BridgeName
from fleetlog.host.processes import client_process, own_identity
from fleetlog.host.seat import Seat

WORKING_SECONDS = 600  # After a call. Without hooks, nothing says when a turn ends.
CALL_SECONDS = 2


class BridgeAgent:
    def __init__(self, gateway: Connection, client: str | None, root: Path, role: str | None) -> None:
        # Copilot CLI also starts the servers that were set up for Claude Code and VS Code.
        self._copilot_session = os.environ.get("COPILOT_AGENT_SESSION_ID")
        if self._copilot_session and client in ("claude", "vscode"):
            client = "copilot"
        process = client_process()
        if process:
            conversations.vouch_for(process.identity)
        self.name = BridgeName(client, root, process.identity if process else None, chosen=gateway.agent)
        self._seat = Seat(own_identity())  # No later bridge takes this conversation up.
        self._conversation = Conversation(
            self.name.conversation,
            self.name.own,
            gateway.url,
            gateway.workspace,
            str(root),
            client,
            role,
            is_lasting=bool(gateway.agent) and not is_in_attempt(),
        )
        self._is_open = False
        self._lock = threading.Lock()

    def calling(self, session: str | None) -> str:
        """The name for a tool call. The first one starts the agent, so listing the tools leaves no trace."""
        name = self.name(session or self._open_copilot_session())
        if name == self.name.own and not self.name.has_hooks():
            with self._lock:
                self._keep_open()
        return name

    def leave(self) -> None:
        if not self._is_open:
            return
        reason = "its client left"
        conversations.mark_ended(self._conversation.id, reason)
        with contextlib.suppress(FleetlogError), self._conversation.connect(CALL_SECONDS) as gateway:
            conversations.report_end(gateway.call, self._conversation.id, reason)  # Or else the watcher will.

    def _open_copilot_session(self) -> str | None:
        """The variable names the conversation that started the bridge, which may have ended since."""
        if not self._copilot_session:
            return None
        on_file = conversations.on_file(conversation_id=self._copilot_session).values()
        return self._copilot_session if any(not each.end_reason for each in on_file) else None

    def _keep_open(self) -> None:
        self._conversation = self._conversation._replace(working_until=time.time() + WORKING_SECONDS)
        if not self._is_open:
            self._is_open = True
            self.name.offer_to_hooks()
            conversations.vouch_for(self._seat.process)
            with contextlib.suppress(FleetlogError), self._conversation.connect(CALL_SECONDS) as gateway:
                conversations.announce(gateway.call, self._conversation)  # Or else the watcher will.
                self._conversation = self._conversation._replace(is_announced=True)
        conversations.save(self._seat, self._conversation)
