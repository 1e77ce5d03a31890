"""Every check passes a sound history, and fails once that history is spoilt in its own way."""

import pytest

from tests.faults.checker import CHECKS, Call, History, broken_promises


def call(client, operation, started, arguments, result, outcome="ok"):
    return Call(client, operation, {"workspace": "shop"} | arguments, started, started + 0.1, outcome, result)


def claim(client, started, token):
    return call(
        client, "claim_topic", started, {"topic_name": "deploy", "ttl_seconds": 10}, {"fencing_token": token}
    )


def delta(started, change, at):
    return call("follower", "get_delta", started, {}, {"changes": [{"id": "m", "change": change, "at": at}]})


def empty_delta(started, **flags):
    return call("follower", "get_delta", started, {}, {"changes": [], **flags})


def ending():
    return {
        "memories": {"m": {"content": "note a b e", "version": 3, "updated_at": "t3", "workspace": "shop"}},
        "events": [1, 2, 3],
    }


@pytest.fixture
def calls():
    return {
        "create": call("w1", "remember", 0, {"content": "note a"}, {"id": "m", "version": 1}),
        "delta during it": empty_delta(0.05),
        "stale delta": empty_delta(0.2, stale=True),
        "delta cut short": empty_delta(0.3, more=True),
        "first delta": delta(0.5, "created", "t1"),
        "append": call("w2", "update_memory", 1, {"append": "b"}, {"id": "m", "version": 2}),
        "refused": call("w1", "update_memory", 2, {"append": "c"}, {}, "unavailable"),
        "unknown and absent": call("w1", "update_memory", 3, {"append": "d"}, {}, "unknown"),
        "unknown and stored": call("w2", "update_memory", 3, {"append": "e"}, {}, "unknown"),
        "last delta": delta(4, "updated", "t3"),
        "claim": claim("c1", 5, token=4),
        "release": call(
            "c1", "release_topic", 6, {"topic_name": "deploy", "fencing_token": 4}, {"released": True}
        ),
        "claim after the release": claim("c2", 7, token=6),
        "claim after the lease": claim("c1", 18, token=8),
    }


def rewritten(content):
    def spoil(calls, endings):
        for held in endings.values():
            held["memories"]["m"]["content"] = content

    return spoil


def without(name):
    return lambda calls, endings: calls.pop(name)


def with_also(extra):
    return lambda calls, endings: calls.update(extra=extra)


SPOILT = [
    ("no_acknowledged_write_is_lost", rewritten("note a e")),
    ("no_write_is_doubled", rewritten("note a b e e")),
    ("no_refused_write_is_stored", rewritten("note a b c e")),
    ("no_version_is_given_twice", lambda calls, _: calls["append"].result.update(version=1)),
    ("a_topic_never_has_two_holders", without("release")),
    ("a_topic_never_has_two_holders", with_also(claim("c3", 12, token=7))),
    ("fencing_tokens_only_rise", with_also(claim("c3", 30, token=7))),
    ("fencing_tokens_only_rise", with_also(claim("c3", 30, token=8))),
    ("no_delta_skips_a_change", without("first delta")),
    ("no_delta_skips_a_change", without("last delta")),
    ("no_delta_repeats_a_change", with_also(delta(9, "created", "t3"))),
    ("no_current_read_misses_a_write", lambda calls, _: calls["stale delta"].result.pop("stale")),
    ("all_gateways_end_equal", lambda _, endings: endings["g2"]["events"].pop()),
    ("faults_cause_no_other_error", with_also(call("w1", "get_delta", 9, {}, {}, "http_500"))),
]


def test_a_sound_history_passes(calls):
    assert broken_promises(History(list(calls.values()), {"g1": ending(), "g2": ending()})) == {}


@pytest.mark.parametrize(("check", "spoil"), SPOILT, ids=[check for check, _ in SPOILT])
def test_a_spoilt_history_fails_that_check_alone(calls, check, spoil):
    endings = {"g1": ending(), "g2": ending()}
    spoil(calls, endings)
    assert list(broken_promises(History(list(calls.values()), endings))) == [check]


def test_a_gateway_that_does_not_answer_at_the_end_fails(calls):
    assert "all_gateways_end_equal" in broken_promises(
        History(list(calls.values()), {"g1": ending(), "g2": None})
    )


def test_every_check_is_shown_to_fail():
    assert {check for check, _ in SPOILT} == {check.__name__ for check in CHECKS}
