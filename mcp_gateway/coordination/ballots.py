"""The tool that casts a vote."""

from mcp_gateway.coordination.rules.ballots import CastVote, Tally, vote
from mcp_gateway.pipeline.identity import Home
from mcp_gateway.pipeline.operation import Operation, write

_HOME = Home(
    lambda state, command, _: command.memory_id in state.memories,
    id_argument="memory_id",
    reaches_global=True,
)
OPERATIONS = [
    Operation(
        "vote", CastVote, Tally, write(vote, embed=True), scope="write", group="coordination", home=_HOME
    )
]
