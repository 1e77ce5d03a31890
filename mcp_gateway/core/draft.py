"""What a rule works with. A rule is pure: it reads state, emits events, and returns a result or refuses."""

import re
import unicodedata
from base64 import b32encode
from dataclasses import dataclass, field
from datetime import datetime
from hashlib import sha256

from eventlog.events.event import Event
from eventlog.events.handoffs import HandoffLeft, ThreadsClosed
from eventlog.events.memories import MemoryForgotten, MemoryKept, MemoryStored, MemoryUpdated
from eventlog.events.messages import OWNER, MessageKind, MessageSent
from eventlog.events.records import RecordForgotten, RecordRestored
from eventlog.events.settings import BrainRefreshed
from eventlog.events.sources import SourceStored
from eventlog.format.commits import Stamp
from mcp_gateway.core.refusals import Refusal
from mcp_gateway.core.roster import Roster
from mcp_gateway.core.times import rfc3339
from projections.folds.agents import ANONYMOUS, FLEETLOG
from projections.folds.ballots import Ballot
from projections.folds.credit import author_of
from projections.folds.state import State
from projections.folds.table import Record

# What the setting `agents_write_memory` guards. Agents can always save skills and log observations.
MEMORY_EVENTS = (
    *(MemoryStored, MemoryUpdated, MemoryForgotten, MemoryKept, RecordForgotten, RecordRestored),
    *(HandoffLeft, ThreadsClosed, SourceStored, BrainRefreshed),
)
ID_WORDS = 3
_FILLER = frozenset(
    {"a", "an", "the", "of", "to", "in", "on", "is", "are", "and", "for", "we", "le", "la", "les", "de"}
)


@dataclass
class Draft:
    """One command's events so far. Each is folded at once, so the rule sees its own effects."""

    state: State
    shared: State  # The workspace `global`, which a rule may read and never writes.
    agent: str
    verified: bool
    now: datetime
    seed: str  # Random for each command, and the same each time that it is decided again.
    is_person: bool = False
    roster: Roster = field(default_factory=Roster)
    is_admin: bool = False
    has_token: bool = False  # Without tokens every caller is an admin, which then proves nothing.
    events: list[tuple[Event, Stamp]] = field(default_factory=list)
    records: list[Record] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    @property
    def is_owner(self) -> bool:
        return self.is_person and self.is_admin

    def emit(self, event: Event) -> None:
        if isinstance(event, MEMORY_EVENTS):
            self.require_right_to_write_memory()
        self._record(event, Stamp(self.state.n + 1, self.now, self.agent, self.verified))

    def emit_for_ballot(self, event: Event, ballot: Ballot, *, approved: bool) -> None:
        """The change is not the caller's, whose vote only happened to be the last."""
        by, verified = author_of(ballot, approved=approved)
        self._record(event, Stamp(self.state.n + 1, self.now, by, verified, ballot.n))

    def _record(self, event: Event, stamp: Stamp) -> None:
        self.records += [record for record, _ in self.state.apply(event, stamp)]
        self.events.append((event, stamp))

    def require_right_to_write_memory(self) -> None:
        if not (self.is_person or self.state.settings.is_on("agents_write_memory")):
            raise Refusal(
                "forbidden",
                "In this workspace only people write the memory, and this call comes as an agent's. "
                "Its owner can change that: `fleetlog config`.",
            )

    def holds(self, holder: str | None, fencing_token: int | None, given_token: int | None) -> bool:
        """Whether the caller has this lease. A fencing token outranks a name, unless a token vouches for it.

        So an earlier holder of the same name is kept out, and so is an agent that read the number in history.
        """
        is_holders_name = holder == self.agent != ANONYMOUS
        if given_token is None:
            return is_holders_name
        return given_token == fencing_token and (is_holders_name or not self.verified)

    def warn(self, warning: str) -> None:
        self.warnings.append(warning)

    def warn_if_ended(self, name: str | None, consequence: str) -> None:
        if (agent := self.state.agents.get(name)) and agent.has_ended and agent.ended_at:
            self.warn(f"{name} ended at {rfc3339(agent.ended_at)}, {consequence} unless it comes back.")

    def send_message(
        self,
        recipient: str,
        kind: MessageKind,
        message: str,
        *,
        about: str | None = None,
        expires: datetime | None = None,
        task_id: str | None = None,
    ) -> str:
        """Name other records by id: a quotation would outlive the erasing of its record."""
        message_id = self.new_id("msg")
        self.emit(MessageSent(message_id, kind, recipient, message, about, expires, task_id))
        return message_id

    def tell_owner(self, message: str, *, about: str | None = None) -> None:
        """Call this before the change that it tells of: a command's last event must be its caller's."""
        sent = MessageSent(self.new_id("msg"), "rule", OWNER, message, about)
        self._record(sent, Stamp(self.state.n + 1, self.now, FLEETLOG))

    def new_id(self, prefix: str, text: str = "") -> str:
        salt = f"{self.seed} {len(self.events)}"
        while self.state.find(record_id := readable_id(prefix, text, salt)) or record_id in self.state.tasks:
            salt += "+"
        return record_id

    def require_name(self, action: str) -> None:
        if self.agent == ANONYMOUS:
            raise Refusal(
                "invalid",
                f"{action} needs to know who you are. "
                "Pass `agent_id`, add `?agent=NAME` to the server's URL, "
                "or send the header Fleetlog-Agent.",
            )


def readable_id(prefix: str, text: str, salt: str, *, long: bool = False) -> str:
    """Such as `mem_mcap_threshold_k3f9x2`. The suffix is longer where it alone must tell ids apart."""
    plain = unicodedata.normalize("NFKD", text[:200]).encode("ascii", "ignore").decode().lower()
    words = [word[:12] for word in re.findall(r"[a-z0-9]+", plain) if word not in _FILLER][:ID_WORDS]
    suffix = b32encode(sha256(salt.encode()).digest()[:10]).decode().lower()
    return "_".join((prefix, *words, suffix[: 6 if words and not long else 12]))
