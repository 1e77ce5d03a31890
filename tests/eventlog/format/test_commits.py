import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from eventlog.errors import Unreadable
from eventlog.events.catalog import EVENT_TYPES
from eventlog.events.handoffs import HandoffLeft
from eventlog.format.commits import Head, Stamp, decode_commit, encode, encode_event, new_commit, read_after
from eventlog.format.names import is_user_workspace, subject_token
from projections.folds.state import FOLDS
from tests.story import NOON


def commit_of(head, *summaries):
    events = [
        encode_event(HandoffLeft("h", text), Stamp(head.n + n, NOON, "a"))
        for n, text in enumerate(summaries, 1)
    ]
    return encode(new_commit("log", "shop", head, events, []))


@given(st.lists(st.text(), min_size=1, max_size=5), st.data())
def test_the_head_does_not_depend_on_how_events_were_grouped_into_commits(summaries, data):
    whole = decode_commit(commit_of(Head(), *summaries))
    entries, head = read_after(Head(), whole)
    assert [entry.event.summary for entry in entries] == summaries
    cut = data.draw(st.integers(0, len(summaries)))
    _, middle = read_after(Head(), new_commit("log", "shop", Head(), whole.events[:cut], []))
    assert read_after(middle, new_commit("log", "shop", middle, whole.events[cut:], []))[1] == head


def test_a_changed_event_breaks_the_chain_at_the_next_commit():
    first = commit_of(Head(), "Approved")
    second = commit_of(read_after(Head(), decode_commit(first))[1], "Next")
    _, forged = read_after(Head(), decode_commit(first.replace(b"Approved", b"Rejected")))
    with pytest.raises(Unreadable, match="breaks after event 1"):
        read_after(forged, decode_commit(second))


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (b'"format":1', b'"format":2'),
        (b"handoff_left", b"from_the_future"),
        (b'"summary"', b'"newer":1,"summary"'),
        (b'"salt"', b'"newer":1,"salt"'),
    ],
)
def test_anything_newer_stops_the_reader_with_the_word_upgrade(old, new):
    with pytest.raises(Unreadable, match="upgrade"):
        read_after(Head(), decode_commit(commit_of(Head(), "x").replace(old, new)))


def test_every_event_type_has_a_fold_and_can_be_blanked():
    assert set(EVENT_TYPES.values()) == FOLDS.keys()
    for kind in EVENT_TYPES.values():
        assert set(kind.texts) <= {field.name for field in msgspec.structs.fields(kind) if not field.required}


@given(st.text(max_size=8), st.text(max_size=8))
def test_workspaces_get_distinct_plain_subject_tokens(one, other):
    if is_user_workspace(one) and is_user_workspace(other):
        assert subject_token(one).isascii()
        assert not set(subject_token(one)) & set(". *>")
        assert (subject_token(one) == subject_token(other)) == (one == other)
    elif not is_user_workspace(one) and one != "_system":
        with pytest.raises(ValueError, match="not a workspace"):
            subject_token(one)
