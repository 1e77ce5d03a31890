from pathlib import Path

import pytest

from eventlog.events.claims import TopicReleased
from eventlog.events.handoffs import HandoffLeft
from eventlog.events.tasks import TaskUpdated
from eventlog.format.commits import decode_commit, decode_event
from eventlog.maintenance.backup import Backup
from mcp_gateway.audit.narration import PHRASES, wording

BACKUPS = sorted((Path(__file__).parents[2] / "fixtures/formats").glob("*.backup"))


@pytest.mark.parametrize("path", BACKUPS, ids=lambda path: path.stem)
def test_every_stored_event_can_be_worded_even_once_erased(path):
    with path.open("rb") as file:
        events = [
            decode_event(stored).event for commit in Backup(file) for stored in decode_commit(commit).events
        ]
    for words in (wording(event) for event in events if event.tag in PHRASES):
        assert words.before and "{" not in words.before + words.after + words.deed_to_it


def test_braces_in_a_name_stay_text():
    words = wording(TopicReleased("{holder}", holder="{subject}", forced=True))
    assert (words.before, words.subject, words.after) == ("took ", "{holder}", " from {subject} by force")
    assert words.deed_to_it == "took it from {subject} by force"


def test_short_values_are_shown_and_long_ones_named():
    words = wording(
        TaskUpdated("ship", status="failed", assignee=None, description="Long", comment="No disk.")
    )
    assert (words.set_to, words.rewritten) == (("status: failed", "assignee: none"), ("description",))
    assert words.remark == "No disk."


def test_it_stands_for_the_subject_and_its_noun():
    assert wording(HandoffLeft("note_1")).deed_to_it == "left it"
