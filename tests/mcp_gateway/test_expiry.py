from datetime import UTC, datetime, timedelta

from eventlog.events.claims import TopicClaimed
from eventlog.format.commits import COMMIT_BYTES_MAX, Stamp, encode_event
from mcp_gateway import expiry
from mcp_gateway.core.draft import Draft
from projections.folds.state import State

NOON = datetime(2026, 3, 2, 12, tzinfo=UTC)


def test_leases_with_long_names_lapse_in_commits_that_fit():
    state = State("shop")
    for n in range(1, 401):
        # A message spells each of these characters out, in ten bytes.
        state.apply(TopicClaimed(f"{n}" + "\U000f0000" * 295, NOON), Stamp(n, NOON, "\U00020000" * 64))

    is_done = False
    while not is_done:
        draft = Draft(state, state, "fleetlog", False, NOON + timedelta(seconds=1), f"seed{state.n}")
        is_done = expiry.expire(draft)
        assert sum(len(encode_event(*pair)) for pair in draft.events) < COMMIT_BYTES_MAX
    assert {claim.status for claim in state.claims.values()} == {"lapsed"}
