from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from eventlog.events.handoffs import HandoffLeft
from eventlog.events.workflows import Node, WorkflowStarted
from eventlog.format.chain import Chain, Damaged
from eventlog.format.commits import Head, Stamp, decode_commit, encode, encode_event, new_commit
from eventlog.maintenance.erase import DIGESTS_PER_EVENT, Blanking, vouchers

NOON = datetime(2026, 3, 2, 12, tzinfo=UTC)


def checked(log, kept=None):
    chain = Chain("log", kept)
    for commit in log:
        chain.take(commit)
    chain.finish()
    return chain


def appended(log, *events, workspace="shop"):
    chain = Chain("log")
    for commit in log:
        chain.take(commit)
    head = chain.heads.get(workspace, Head())
    stored = [encode_event(event, Stamp(n, NOON, "ana")) for n, event in enumerate(events, head.n + 1)]
    return [*log, encode(new_commit("log", workspace, head, stored, []))]


def erased(log, record_id, *, vouch=True):
    blanking = Blanking("shop", frozenset([record_id]))
    pairs = [blanking.commit(decode_commit(commit)) for commit in log]
    log, digests = (
        [encode(commit) for commit, _ in pairs],
        {n: d for _, found in pairs for n, d in found.items()},
    )
    return appended(log, *vouchers(record_id, digests, None)) if vouch else log


@pytest.fixture
def log():
    first = appended([], HandoffLeft("one", "Tuesday"), HandoffLeft("two", "Wednesday"))
    return appended(first, HandoffLeft("three", "Thursday"))


def edited(log, old, new):
    assert any(old in commit for commit in log)
    return [commit.replace(old, new) for commit in log]


def test_a_changed_event_breaks_the_chain_at_the_next_commit(log):
    with pytest.raises(Damaged, match="'shop' breaks at commit 2: events 1 to 2 changed"):
        checked(edited(log, b"Tuesday", b"Sunday"))


def test_only_a_kept_head_shows_a_change_or_a_loss_at_the_very_end(log):
    head, forged = checked(log).head, edited(log, b"Thursday", b"Sunday")
    checked(forged)
    with pytest.raises(Damaged, match="rewritten"):
        checked(forged, head)
    with pytest.raises(Damaged, match="rewritten"):
        checked(edited(log, b'"shop"', b'"docs"'), head)
    with pytest.raises(Damaged, match="only 2 here"):
        checked(log[:1], head)


def test_a_missing_start_and_a_stranger_are_named(log):
    with pytest.raises(Damaged, match="first events are missing"):
        checked(log[1:])
    with pytest.raises(Damaged, match="Commit 1 belongs to another log"):
        checked(edited(log, b'"log"', b'"other"'))
    with pytest.raises(Damaged, match=r"Event 1 of workspace 'shop' .* upgrade\.$"):
        checked(edited(log, b"handoff_left", b"handoff_sung"))


def test_a_blanked_event_needs_an_erase_to_vouch_for_its_very_bytes(log):
    with pytest.raises(Damaged, match="Event 2 of workspace 'shop' is not as an erase left it"):
        checked(erased(log, "two", vouch=False))
    with pytest.raises(Damaged, match="Event 2 of workspace 'shop' is not as an erase left it"):
        checked(edited(erased(log, "two"), b'{"id":"two"}', b'{"id":"two","summary":"Sunday"}'))


@given(st.lists(st.sampled_from(["one", "two", "run", "run.a", "run.b"]), max_size=6))
def test_every_head_outlasts_any_run_of_erases(ids):
    run = WorkflowStarted("run", "close", 1, (Node("a", "text of run.a"), Node("b", "text of run.b")))
    log = appended(appended([], HandoffLeft("one", "text of one"), run), HandoffLeft("two", "text of two"))
    heads = []
    for record_id in ids:
        heads.append(checked(log).head)
        log = erased(log, record_id)
        assert f"text of {record_id}".encode() not in b"".join(log)
    for head in heads:
        checked(log, head)


def test_a_long_history_is_vouched_for_in_events_that_fit_a_commit():
    digests = dict.fromkeys(range(10**9, 10**9 + 2 * DIGESTS_PER_EVENT + 1), "0" * 64)
    events = list(vouchers("till", digests, None))
    assert {n for event in events for n in event.digests} == set(digests)
    assert max(len(encode(event)) for event in events) < 512 * 1024
