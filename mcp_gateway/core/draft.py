"""What a rule works with. A rule is pure: it reads state, emits events, and returns a result or refuses."""

import re
import unicodedata
from base64 import b32encode
from dataclasses import dataclass, field
from datetime import datetime
from hashlib import sha256

from eventlog.events.event import Event
from eventlog.events.messages import MessageKind, MessageSent
from eventlog.format.commits import Stamp
from mcp_gateway.core.refusals import Refusal
from projections.folds.agents import ANONYMOUS
from projections.folds.state import State
from projections.folds.table import Record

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
    events: list[tuple[Event, Stamp]] = field(default_factory=list)
    records: list[Record] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def emit(self, event: Event) -> None:
        stamp = Stamp(self.state.n + 1, self.now, self.agent, self.verified)
        self.records += [record for record, _ in self.state.apply(event, stamp)]
        self.events.append((event, stamp))

    def warn(self, warning: str) -> None:
        self.warnings.append(warning)

    def send_message(
        self, recipient: str, kind: MessageKind, message: str, *, about: str | None = None
    ) -> str:
        """Name other records by id: a quotation would outlive the erasing of its record."""
        message_id = self.new_id("msg")
        self.emit(MessageSent(message_id, kind, recipient, message, about))
        return message_id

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
