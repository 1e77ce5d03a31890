"""The process that stays beside a client: it tells the gateway that its agents live, and when they end.

A hook or a bridge starts one for each seat, outside the client's process tree, and it leaves once the seat
has no conversation. It has the token from their environment. While it runs it also answers the seat's hooks,
which then need not load fleetlog.
"""

import contextlib
import os
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from filelock import FileLock, Timeout

from fleetlog.connection import Connection
from fleetlog.errors import FleetlogError
from fleetlog.hooks import journal, silence
from fleetlog.hooks.service import answering_hooks
from fleetlog.host import conversations
from fleetlog.host.background import log_failure
from fleetlog.host.conversations import Conversation, announce, call_if_known, on_file, state_of
from fleetlog.host.processes import is_gone, own_identity
from fleetlog.host.seat import SOCKETS_FOLDER, Seat
from fleetlog.host.state import note_path, state_path, write_note

LOOK_SECONDS = 0.5
CHECK_IN_SECONDS = 30
RETRY_SECONDS = 2
CALL_SECONDS = 5
HANDOVER_SECONDS = 2  # For a watcher that is just leaving.
WRAPPER_SECONDS = 0.2  # A wrapper leaves as soon as the hook that it ran has.
SECOND_HOOK_SECONDS = 60  # An agent that is ended for want of one has done nothing, and its next revives it.
PATIENCE_SECONDS = 600  # With a gateway that is away. After that, a later watcher reports the ends.
PROCESS_GONE = "its process is gone"


class Watcher:
    def __init__(self, seat: Seat) -> None:
        self._seat = seat
        self._branches: dict[Path, str | None] = {}  # Of the conversations that this watcher announced.
        self._retry_at: dict[str, float] = {}  # For each gateway that did not answer.
        self._check_in_at = time.monotonic() + CHECK_IN_SECONDS
        self._sweep_at = 0.0
        self._needed_at = time.monotonic()

    @property
    def has_work(self) -> bool:
        return bool(on_file(self._seat.key)) and time.monotonic() - self._needed_at < PATIENCE_SECONDS

    def look(self) -> None:
        now = time.monotonic()
        ours = on_file(self._seat.key)
        living = {} if is_gone(self._seat.process) else _still_open(ours)
        checks_in = now >= self._check_in_at
        if checks_in:
            self._check_in_at = now + CHECK_IN_SECONDS
        if living:
            self._needed_at = now

        # Starts go first: after /clear, the old conversation must not be the agent's last.
        for path, conversation in sorted(living.items(), key=lambda pair: bool(pair[1].parent)):
            is_unknown = not (conversation.is_announced or path in self._branches)
            if (checks_in or is_unknown) and self._may_call(conversation):
                with self._calling(conversation) as gateway:
                    self._keep_alive(gateway, path, conversation, state_of(conversation))
        over = {path: conversation for path, conversation in ours.items() if path not in living}
        if now >= self._sweep_at:
            self._sweep_at = now + CHECK_IN_SECONDS
            over |= self._abandoned()
        for path, conversation in over.items():
            if self._may_call(conversation):
                with self._calling(conversation) as gateway:
                    self._end(gateway, path, conversation)

    def _keep_alive(self, gateway: Connection, path: Path, conversation: Conversation, state: str) -> None:
        branch = conversations.branch_in(conversation.root)
        is_current = path in self._branches and self._branches[path] == branch
        if not (is_current and call_if_known(gateway.call, "check_in", state=state).get("started", True)):
            announce(gateway.call, conversation)
            call_if_known(gateway.call, "check_in", state=state)
        self._branches[path] = branch
        silence.end(conversation.url)

    def _end(self, gateway: Connection, path: Path, conversation: Conversation) -> None:
        if not (conversation.end_reason or conversations.is_vouched_for(conversation.process)):
            # The process ran one hook and was gone: a wrapper, or a client that was killed at once.
            if not conversations.has_only_started(conversation):
                path.unlink(missing_ok=True)
                return
            if time.time() - path.stat().st_mtime < SECOND_HOOK_SECONDS:
                return
        if not conversations.is_open_elsewhere(conversation):
            if not (conversation.is_announced or path in self._branches):
                announce(gateway.call, conversation)  # Or the end would free nothing that it took.
                self._branches[path] = None
            conversations.report_end(gateway.call, conversation.id, conversation.end_reason or PROCESS_GONE)
            if conversation.client and journal.journal_path(conversation.client, conversation.id).exists():
                if not conversation.end_reason:
                    journal.record(
                        conversation.client, conversation.id, gone=True, working=conversation.is_working
                    )
                journal.start_notes(
                    gateway, conversation.client, conversation.id, conversation.root, at_once=True
                )
        self._branches.pop(path, None)
        if conversations.read(path) == conversation:  # Unless a hook has opened it again just now.
            path.unlink(missing_ok=True)

    def _abandoned(self) -> dict[Path, Conversation]:
        """What watchers with our settings left behind, as when the machine was turned off."""
        return {
            path: conversation
            for path, conversation in on_file(self._seat.settings).items()
            if (conversation.end_reason or is_gone(conversation.process))
            and not conversations.has_watcher(Seat(conversation.process, self._seat.settings))
        }

    def _may_call(self, conversation: Conversation) -> bool:
        return time.monotonic() >= self._retry_at.get(conversation.url, 0)

    @contextlib.contextmanager
    def _calling(self, conversation: Conversation) -> Iterator[Connection]:
        """A failure leaves the conversation on file, to be tried again."""
        try:
            with conversation.connect(CALL_SECONDS) as gateway:
                yield gateway
        except (FleetlogError, OSError) as error:
            if conversation.url not in self._retry_at:
                log_failure("watching a conversation", error)
            self._retry_at[conversation.url] = time.monotonic() + RETRY_SECONDS


def _still_open(ours: dict[Path, Conversation]) -> dict[Path, Conversation]:
    """A subagent ends with its parent."""
    unended = {path: conversation for path, conversation in ours.items() if not conversation.end_reason}
    parents = {None, *(conversation.agent for conversation in unended.values())}
    return {path: conversation for path, conversation in unended.items() if conversation.parent in parents}


def _vouch_if_lasting(process: str, starter: str) -> None:
    """`starter` is the hook or bridge that started this watcher."""
    while not (is_gone(starter) or is_gone(process) or conversations.is_vouched_for(process)):
        time.sleep(WRAPPER_SECONDS / 10)
    time.sleep(WRAPPER_SECONDS)
    if not is_gone(process):
        conversations.vouch_for(process)


def watch(seat: Seat, starter: str) -> None:
    watcher, note = Watcher(seat), note_path("watcher", seat.key)
    while watcher.has_work:  # Asked again, since a hook that found this watcher as it left started no other.
        write_note("watcher", seat.key, process=own_identity())
        with answering_hooks(seat):
            _vouch_if_lasting(seat.process, starter)
            watcher.look()
            while watcher.has_work:
                time.sleep(LOOK_SECONDS)
                watcher.look()
        note.unlink(missing_ok=True)


def main(process: str, settings: str, starter: str) -> None:
    seat = Seat(process, settings)
    sockets = state_path(SOCKETS_FOLDER, seat.key).parent
    os.chdir(sockets)  # A socket's path must be short. And the work tree must stay free to be removed.
    with (
        contextlib.suppress(Timeout),
        FileLock(note_path("watcher", seat.key, suffix=".lock"), HANDOVER_SECONDS),
    ):
        watch(seat, starter)


if __name__ == "__main__":
    main(*sys.argv[1:])
