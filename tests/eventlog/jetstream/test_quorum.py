"""The answers that a cluster gives to STREAM.INFO. tests/faults has a real one."""

import pytest

from eventlog.jetstream.quorum import has_quorum


def peer(name, seconds_ago, *, current=True):
    return {"name": name, "current": current, "active": int(seconds_ago * 1e9)}


NEVER_HEARD = {"seconds_ago": 0, "current": False}
ANSWERS = {
    "a whole cluster": (True, 3, "a", [peer("b", 0.001), peer("c", 0.001)]),
    "an idle one": (True, 3, "a", [peer("b", 2), peer("c", 2)]),
    "one follower is down": (True, 3, "a", [peer("b", 1), peer("c", 600, current=False)]),
    "the leader is cut off": (False, 3, "a", [peer("b", 4), peer("c", 4)]),
    "it has heard from nobody": (False, 3, "a", [peer("b", **NEVER_HEARD), peer("c", **NEVER_HEARD)]),
    "a follower answers": (False, 3, "a", [peer("a", 0.5), peer("c", 0.5)]),
    "three of five": (True, 5, "a", [peer("b", 1), peer("c", 1), peer("d", 9), peer("e", 9)]),
    "two of five": (False, 5, "a", [peer("b", 1), peer("c", 9), peer("d", 9), peer("e", 9)]),
    "two of four": (False, 4, "a", [peer("b", 1), peer("c", 9), peer("d", 9)]),
}


@pytest.mark.parametrize("name", ANSWERS)
def test_only_a_leader_that_has_just_heard_from_a_majority_has_a_quorum(name):
    expected, servers, leader, peers = ANSWERS[name]
    info = {"config": {"num_replicas": servers}, "cluster": {"leader": leader, "replicas": peers}}
    assert has_quorum(info) is expected


def test_an_election_has_no_quorum_and_a_single_server_needs_none():
    electing = {"replicas": [peer("a", 0.1), peer("b", 0.1), peer("c", 0.1)]}
    assert not has_quorum({"config": {"num_replicas": 3}, "cluster": electing})
    assert has_quorum({"config": {"num_replicas": 1}})
