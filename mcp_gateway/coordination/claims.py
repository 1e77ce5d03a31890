"""The tools that claim and release a topic, and the wait for one that is held."""

import time
from collections.abc import Iterable

from mcp_gateway.coordination.rules.claims import (
    WAIT_ADVICE,
    ClaimTopic,
    HeldTopic,
    Released,
    ReleaseTopic,
    claim_topic,
    held,
    release_topic,
    rival_claim,
)
from mcp_gateway.core.refusals import Refusal
from mcp_gateway.pipeline.call import Call
from mcp_gateway.pipeline.claimant import Claimant
from mcp_gateway.pipeline.identity import Home
from mcp_gateway.pipeline.operation import Operation, write
from mcp_gateway.runtime.waits import Cue
from projections.folds.claims import Claim
from projections.folds.state import Replacement, State


async def claim_when_free(call: Call, command: ClaimTopic) -> HeldTopic:
    if not command.wait_seconds:
        return await call.write(claim_topic, command)
    topic, deadline = command.topic_name, time.monotonic() + command.wait_seconds
    claimant = Claimant(call)
    # A repeat with no wait left must go through the writer, where its first try may be about to land.
    can_wait = time.monotonic() < call.origin.wait_ends
    is_behind_others = can_wait and call.has_line("topic", topic) and not _had_its_turn(call, topic)
    if not is_behind_others and (claimed := await _try(claimant, command)):
        return claimed
    with call.in_line("topic", topic) as place:

        def may_take() -> bool:
            """The first in line may be waiting for a path that this very agent holds."""
            return place.is_first or _had_its_turn(call, topic)

        def is_time() -> bool:
            return may_take() and not rival_claim(call.state, topic, call.agent)

        def cues() -> list[Cue]:
            rival = may_take() and rival_claim(call.state, topic, call.agent)
            awaited = call.cue(_claim_changes, rival.topic_name) if rival else place.turn
            return [awaited, call.cue(_new_holders, call.agent)]

        while await claimant.wait(is_time, deadline, cues):
            if claimed := await _try(claimant, command):
                place.is_served = True
                return claimed
    if rival := rival_claim(call.state, topic, call.agent):
        raise held(rival, advice=WAIT_ADVICE)
    # It is free for a moment, between the turns of two that came first. The details are the last holder's.
    refusal = Refusal("held", f"Your turn at {topic!r} has not come. {WAIT_ADVICE}")
    if last := call.state.claims.get(topic):
        refusal.details = held(last, advice="").details
    raise refusal


async def _try(claimant: Claimant, command: ClaimTopic) -> HeldTopic | None:
    try:
        return await claimant.write(claim_topic, command)
    except Refusal as refusal:
        if refusal.code != "held":
            raise
        return None


def _had_its_turn(call: Call, topic: str) -> bool:
    """Its holder renews a claim, or takes a path under it, without queueing."""
    return any(claim.holder == call.agent for claim in call.state.claims.overlapping(topic))


def _new_holders(_: State, changes: list[Replacement]) -> Iterable[str]:
    return (record.holder for record, _ in changes if isinstance(record, Claim) and record.status == "held")


def _claim_changes(_: State, changes: list[Replacement]) -> Iterable[str]:
    return (record.topic_name for record, _ in changes if isinstance(record, Claim))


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
