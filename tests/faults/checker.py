"""Judges what the clients saw: one named check for each promise. Each yields the ways it was broken."""

from collections import Counter, defaultdict
from itertools import pairwise

from msgspec import Struct

# A gateway knows the server's time to within half of a round trip, and takes none over 0.5 s.
CLOCK_ERROR_SECONDS = 0.5
EXPECTED_OUTCOMES = {"ok", "held", "unavailable", "unknown"}


class Call(Struct):
    """One call and all its retries, timed on the one clock that all clients share.

    `outcome` is `ok`, a refusal's code, or `unknown` if the client never learnt whether it took effect.
    """

    client: str
    operation: str
    arguments: dict
    started: float
    finished: float
    outcome: str
    result: dict
    attempts: int = 1


class History(Struct):
    calls: list[Call]
    # What each gateway held after the last fault had healed, or None if it did not answer.
    endings: dict[str, dict | None]

    def done(self, *operations):
        return [call for call in self.calls if call.operation in operations and call.outcome == "ok"]

    def writes(self):
        return [call for call in self.calls if call.operation in ("remember", "update_memory")]

    def stored_marks(self):
        """For each gateway, how often each write's own word stands in its memories."""
        for gateway, ending in self.endings.items():
            if ending:
                memories = ending["memories"].values()
                yield gateway, Counter(word for memory in memories for word in memory["content"].split())


def mark(write):
    return write.arguments.get("append") or write.arguments["content"].split()[-1]


def no_acknowledged_write_is_lost(history):
    for gateway, marks in history.stored_marks():
        for write in history.writes():
            if write.outcome == "ok" and not marks[mark(write)]:
                yield f"{gateway} lacks {mark(write)}"


def no_write_is_doubled(history):
    for gateway, marks in history.stored_marks():
        for write in history.writes():
            if marks[mark(write)] > 1:
                yield f"{gateway} holds {mark(write)} {marks[mark(write)]} times"


def no_refused_write_is_stored(history):
    for gateway, marks in history.stored_marks():
        for write in history.writes():
            if write.outcome not in ("ok", "unknown") and marks[mark(write)]:
                yield f"{gateway} holds {mark(write)}, which was refused as {write.outcome}"


def no_version_is_given_twice(history):
    given = Counter(
        (call.result["id"], call.result["version"]) for call in history.done("remember", "update_memory")
    )
    for (memory, version), times in given.items():
        if times > 1:
            yield f"{times} writes were told that they made version {version} of {memory}"


def a_topic_never_has_two_holders(history):
    """A client surely holds a topic from the reply until it starts to release it or its lease can end."""
    releases = {
        (call.client, _topic(call), call.arguments["fencing_token"]): call.started
        for call in reversed(history.calls)
        if call.operation == "release_topic"
    }
    for topic, claims in _claims_by_topic(history):
        holder, held_until = None, float("-inf")
        for claim in sorted(claims, key=lambda claim: claim.finished):
            lease_end = claim.started + claim.arguments["ttl_seconds"] - CLOCK_ERROR_SECONDS
            until = min(lease_end, releases.get((claim.client, topic, _token(claim)), lease_end))
            if claim.finished < min(until, held_until) and claim.client != holder:
                yield f"{claim.client} and {holder} both held {topic} at {claim.finished:.3f} s"
            if until > held_until:
                holder, held_until = claim.client, until


def fencing_tokens_only_rise(history):
    """Clients release before they claim again, so no claim renews an acknowledged one."""
    for topic, claims in _claims_by_topic(history):
        by_token = sorted(claims, key=_token)
        for lower, higher in pairwise(by_token):
            if _token(lower) == _token(higher):
                yield f"token {_token(lower)} of {topic} went to {lower.client} and to {higher.client}"
        last_to_start = None
        for claim in by_token:
            if last_to_start and claim.finished < last_to_start.started:
                yield f"{topic} went from token {_token(claim)} down to {_token(last_to_start)}"
            if not last_to_start or claim.started > last_to_start.started:
                last_to_start = claim


def no_delta_skips_a_change(history):
    """Each follower starts before the first write and ends after the last, so it must end up to date."""
    final = next((ending["memories"] for ending in history.endings.values() if ending), {})
    followed = {call.client: call.arguments["workspace"] for call in history.done("get_delta")}
    for follower, changes in _changes_by_follower(history):
        for memory_id, memory in final.items():
            if memory["workspace"] not in (followed[follower], "global"):
                continue
            seen = changes.get(memory_id)
            if not seen or seen[0]["change"] != "created":
                yield f"{follower} never heard that {memory_id} was created"
            elif seen[-1]["at"] != memory["updated_at"]:
                yield f"{follower} missed the change to {memory_id} at {memory['updated_at']}"


def no_delta_repeats_a_change(history):
    final = next((ending["memories"] for ending in history.endings.values() if ending), {})
    for follower, changes in _changes_by_follower(history):
        for memory_id in changes.keys() & final.keys():
            kinds = [change["change"] for change in changes[memory_id]]
            if kinds.count("created") > 1 or len(kinds) > final[memory_id]["version"]:
                yield f"{follower} heard of {memory_id} too often: {kinds}"


def no_current_read_misses_a_write(history):
    """A delta that is neither stale nor cut short must bring every memory that was made before it began."""
    unheard = {}
    for delta in history.done("get_delta"):
        if delta.client not in unheard:
            in_view = (delta.arguments["workspace"], "global")
            made = [call for call in history.done("remember") if call.arguments["workspace"] in in_view]
            unheard[delta.client] = {call.result["id"]: call.finished for call in made}
        waiting = unheard[delta.client]
        for change in delta.result["changes"]:
            waiting.pop(change["id"], None)
        if not (delta.result.get("stale") or delta.result.get("more")):
            for memory_id in [memory_id for memory_id, at in waiting.items() if at < delta.started]:
                yield f"{delta.client} was not told of {memory_id} at {delta.started:.3f} s"


def all_gateways_end_equal(history):
    for gateway, ending in history.endings.items():
        if ending is None:
            yield f"{gateway} did not answer at the end"
    answered = [(gateway, ending) for gateway, ending in history.endings.items() if ending]
    for (one, ours), (other, theirs) in pairwise(answered):
        for part in ours:
            if ours[part] != theirs[part]:
                yield f"{one} and {other} differ in their {part}"


def faults_cause_no_other_error(history):
    for call in history.calls:
        if call.outcome not in EXPECTED_OUTCOMES:
            yield f"{call.operation} by {call.client} got {call.outcome}: {call.result.get('message')}"


CHECKS = [
    no_acknowledged_write_is_lost,
    no_write_is_doubled,
    no_refused_write_is_stored,
    no_version_is_given_twice,
    a_topic_never_has_two_holders,
    fencing_tokens_only_rise,
    no_delta_skips_a_change,
    no_delta_repeats_a_change,
    no_current_read_misses_a_write,
    all_gateways_end_equal,
    faults_cause_no_other_error,
]


def broken_promises(history):
    """The checks that failed, by name, with the first few things that each found."""
    return {check.__name__: found[:5] for check in CHECKS if (found := list(check(history)))}


def _token(claim):
    return claim.result["fencing_token"]


def _topic(call):
    return f"{call.arguments['topic_name']} in {call.arguments['workspace']}"


def _claims_by_topic(history):
    claims = defaultdict(list)
    for claim in history.done("claim_topic"):
        claims[_topic(claim)].append(claim)
    return claims.items()


def _changes_by_follower(history):
    followers = {}
    for call in history.done("get_delta"):
        changes = followers.setdefault(call.client, {})
        for change in call.result["changes"]:
            changes.setdefault(change["id"], []).append(change)
    return followers.items()
