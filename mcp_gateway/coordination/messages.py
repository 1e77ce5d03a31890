"""Messages between agents."""

from typing import Annotated

from eventlog.events.messages import EVERYONE
from eventlog.format.names import GLOBAL
from mcp_gateway.core.arguments import Command, Name, Note, described
from mcp_gateway.core.draft import Draft
from mcp_gateway.core.refusals import did_you_mean
from mcp_gateway.core.results import Result
from mcp_gateway.pipeline.identity import Home
from mcp_gateway.pipeline.operation import Operation, write
from mcp_gateway.telling import tell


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
    return MessageId(tell(draft, recipient, "notify", command.message))


_RECIPIENTS_HOME = Home(lambda state, command, _: (command.agent_id in state.agents) * (1 + state.exists))
OPERATIONS = [
    Operation(
        "notify", Notify, MessageId, write(notify), scope="write", group="coordination", home=_RECIPIENTS_HOME
    ),
]
