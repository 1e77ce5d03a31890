"""The tools that claim and release a topic, and the wait for one that is held."""

import time

from mcp_gateway.coordination.rules.claims import (
    ClaimTopic,
    HeldTopic,
    Released,
    ReleaseTopic,
    claim_topic,
    release_topic,
    rival_claim,
)
from mcp_gateway.core.refusals import Refusal
from mcp_gateway.pipeline.call import Call
from mcp_gateway.pipeline.identity import Home
from mcp_gateway.pipeline.operation import Operation, write
from projections.folds.state import State


async def claim_when_free(call: Call, command: ClaimTopic) -> HeldTopic:
    deadline = time.monotonic() + command.wait_seconds
    while True:
        try:
            return await call.write(claim_topic, command)
        except Refusal as refusal:
            if refusal.code != "held" or not await call.wait(
                lambda: not rival_claim(call.state, command.topic_name, call.agent), deadline
            ):
                raise


def _holds_topic(state: State, command: ReleaseTopic, agent: str) -> int:
    claim = state.claims.get(command.topic_name)
    if claim is None:
        return 0
    is_callers = claim.holder == agent or claim.fencing_token == command.fencing_token
    return 1 + (claim.status == "held") + 2 * is_callers


OPERATIONS = [
    Operation("claim_topic", ClaimTopic, HeldTopic, claim_when_free, scope="write", group="coordination"),
    Operation(
        "release_topic",
        ReleaseTopic,
        Released,
        write(release_topic),
        scope="write",
        group="coordination",
        home=Home(_holds_topic),
    ),
]
