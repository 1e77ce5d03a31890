"""The tool that sends a message. Reading them is in `inbox`."""

from mcp_gateway.coordination.rules.messages import MessageId, Notify, notify
from mcp_gateway.pipeline.identity import Home
from mcp_gateway.pipeline.operation import Operation, write

_RECIPIENTS_HOME = Home(lambda state, command, _: (command.agent_id in state.agents) * (1 + state.exists))
OPERATIONS = [
    Operation(
        "notify", Notify, MessageId, write(notify), scope="write", group="coordination", home=_RECIPIENTS_HOME
    ),
]
