"""Messages between agents, and the mark of how far each has read."""

from typing import Annotated

from eventlog.events.messages import EVERYONE, InboxRead
from eventlog.format.names import GLOBAL
from mcp_gateway.core.arguments import Command, Name, Note, described
from mcp_gateway.core.draft import Draft
from mcp_gateway.core.refusals import did_you_mean
from mcp_gateway.core.results import Result


class Notify(Command, frozen=True, kw_only=True):
    """Send a private message to one agent, or to all with *."""

    agent_id: Annotated[Name, described("The recipient")]
    message: Note
    sender: Name | None = None

    @property
    def caller(self) -> str | None:
        return self.sender


class MessageId(Result, frozen=True):
    id: str


def notify(draft: Draft, command: Notify) -> MessageId:
    recipient, agents = command.agent_id, draft.state.agents
    if recipient != EVERYONE and recipient not in agents and draft.state.name != GLOBAL:
        hint = did_you_mean(recipient, [agent.name for agent in agents.values()])
        draft.warn(
            f"No agent named {recipient!r} has been in {draft.state.name!r}. The message waits for one.{hint}"
        )
    return MessageId(draft.send_message(recipient, "notify", command.message))


def mark_seen(began: int, read: InboxRead, draft: Draft) -> int:
    """Returns where the read began, which is where a repeat of it begins too."""
    if read.through > draft.state.inbox_marks.seen_through(draft.agent, read.token_id):
        draft.emit(read)
    return began
