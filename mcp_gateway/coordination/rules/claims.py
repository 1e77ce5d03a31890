"""Claims: one agent at a time on a topic, for as long as its lease runs."""

from datetime import datetime, timedelta
from typing import Annotated

from eventlog.events.claims import ClaimLapsed, ClaimRenewed, TopicClaimed, TopicReleased
from mcp_gateway.core.arguments import (
    HIDDEN,
    TTL_SECONDS,
    Command,
    Name,
    Note,
    Serial,
    Topic,
    TtlSeconds,
    WaitSeconds,
    described,
)
from mcp_gateway.core.draft import Draft
from mcp_gateway.core.refusals import Refusal
from mcp_gateway.core.results import Result
from mcp_gateway.core.times import rfc3339
from projections.folds.claims import Claim
from projections.folds.state import State

HINTS_MAX = 3
WAIT_ADVICE = "Pass wait_seconds, or take other work."


class ClaimTopic(Command, frozen=True, kw_only=True):
    """Hold a topic or path so that other agents keep off it. One ending in / covers all under it. Claim
    again to renew."""

    topic_name: Topic
    ttl_seconds: Annotated[TtlSeconds, described("Default 3600")] | None = None
    wait_seconds: Annotated[WaitSeconds, described("Up to 50")] = 0
    reason: Note | None = None


class ReleaseTopic(Command, frozen=True, kw_only=True):
    """Free a topic that you hold. `force` frees another's, and tells them."""

    topic_name: Topic
    fencing_token: Serial | None = None
    force: bool = False
    expected_holder: Annotated[Name, HIDDEN] | None = None  # Refuses the call if another holds it by now.


class HeldTopic(Result, frozen=True):
    topic_name: str
    holder: str
    since: datetime
    expires_at: datetime
    fencing_token: int


class Released(Result, frozen=True):
    released: bool


def claim_topic(draft: Draft, command: ClaimTopic) -> HeldTopic:
    draft.require_name("Claiming")
    topic = command.topic_name
    if rival := rival_claim(draft.state, topic, draft.agent):
        raise held(rival, advice=WAIT_ADVICE)
    is_renewal = (own := draft.state.claims.get(topic)) and own.status == "held"
    event = ClaimRenewed if is_renewal else TopicClaimed
    expires_at = draft.now + timedelta(seconds=command.ttl_seconds or TTL_SECONDS)
    draft.emit(event(topic, expires_at, command.reason or None, fixed_term=bool(command.ttl_seconds)))
    claim = draft.state.claims[topic]
    return HeldTopic(topic, claim.holder, claim.since, claim.expires_at, claim.fencing_token)


def release_topic(draft: Draft, command: ReleaseTopic) -> Released:
    claim = draft.state.claims.get(command.topic_name)
    if claim is None or claim.status != "held":
        for other in draft.state.claims.overlapping(command.topic_name.rstrip("/") + "/"):
            if other.holder == draft.agent and len(draft.warnings) < HINTS_MAX:
                draft.warn(f"No one holds {command.topic_name!r} itself, but you hold {other.topic_name!r}.")
        return Released(False)
    if command.expected_holder not in (None, claim.holder):
        raise held(claim, advice=f"{command.expected_holder} no longer holds it, so nothing was released.")
    by_holder = draft.holds(claim.holder, claim.fencing_token, command.fencing_token)
    if not (by_holder or command.force):
        if command.fencing_token not in (None, claim.fencing_token):
            advice = "Your token is out of date: give its `agent_id` or `fencing_token`, or pass `force`."
        elif draft.verified:
            advice = "Only the holder releases it, unless you pass `force`."
        else:
            advice = "Only the holder releases it: give its `agent_id` or `fencing_token`, or pass `force`."
        raise held(claim, advice=advice)
    draft.emit(TopicReleased(claim.topic_name, claim.holder, forced=not by_holder))
    if not by_holder:
        message = (
            f"{draft.agent} released your claim on {claim.topic_name!r} by force. "
            "Claim it again before you go on."
        )
        draft.send_message(claim.holder, "claim", message, about=claim.topic_name)
    return Released(True)


def lapse(draft: Draft, claim: Claim) -> None:
    draft.emit(ClaimLapsed(claim.topic_name, claim.holder))
    message = (
        f"Your claim on {claim.topic_name!r} ran out at {rfc3339(claim.expires_at)}. "
        "Claim it again before you go on."
    )
    draft.send_message(claim.holder, "claim", message, about=claim.topic_name)


def rival_claim(state: State, topic: str, agent: str) -> Claim | None:
    return next((claim for claim in state.claims.overlapping(topic) if claim.holder != agent), None)


def held(claim: Claim, *, advice: str) -> Refusal:
    why = f" ({claim.reason[:200]})" if claim.reason else ""
    return Refusal(
        "held",
        f"{claim.topic_name!r} is held by {claim.holder}{why} since {rfc3339(claim.since)}, until "
        f"{rfc3339(claim.expires_at)}. {advice}",
        topic_name=claim.topic_name,
        holder=claim.holder,
        since=claim.since,
        expires_at=claim.expires_at,
    )
