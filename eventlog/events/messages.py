"""Events of the inbox."""

from datetime import datetime
from typing import Literal

from eventlog.events.event import Event

MessageKind = Literal["notify", "conflict", "claim", "rule"]
EVERYONE = "*"
OWNER = "owner"  # The recipient that stands for the person who runs the fleet.
ROLE_MARK = "@"


def address(name: str) -> str:
    """A recipient or an assignee as it is looked up: a role in any letter case, an agent in its own."""
    return name.casefold() if name.startswith(ROLE_MARK) else name


class MessageSent(Event, frozen=True):
    tag = "message_sent"
    phrase = "told {recipient}"
    texts = ("message",)

    id: str
    kind: MessageKind
    recipient: str
    message: str = ""
    about: str | None = None  # The memory, topic, task or post that it concerns.
    expires: datetime | None = None
    task_id: str | None = None  # On a question to the owner: the task that its sender had in hand.

    @property
    def special_phrase(self) -> str | None:
        return "told everyone" if self.recipient == EVERYONE else None

    @property
    def private_to(self) -> str | None:
        return None if self.recipient == EVERYONE else self.recipient


class InboxRead(Event, frozen=True):
    """The agent has seen every item up to the event numbered `through`."""

    tag = "inbox_read"
    bookkeeping = True

    through: int
    token_id: str | None = None  # Of a token that only borrows the agent's name, and keeps its own position.
