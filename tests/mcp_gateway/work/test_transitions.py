"""The rules choose each status by the table, and the folds record whatever was chosen."""

import pytest

from eventlog.events.tasks import LeaseLapsed, TaskLeased, TaskRetried, TaskTakenOver
from eventlog.events.workflows import NodesBlocked
from eventlog.format.commits import Stamp
from mcp_gateway.work.rules.leases import claim_task
from mcp_gateway.work.rules.tasks import create_task, update_task
from mcp_gateway.work.rules.transitions import TRANSITIONS


def test_a_changed_table_changes_new_events_alone(story, monkeypatch):
    for task_id in ("before", "after"):
        story.do(create_task, id=task_id, title="Ship")
        story.do(claim_task, task_id=task_id, ttl_seconds=60)
        story.later(minutes=2)
        monkeypatch.setitem(TRANSITIONS, "lapse", TRANSITIONS["lapse"]._replace(after="blocked"))
    assert [story.state.tasks[task_id].status for task_id in ("before", "after")] == ["pending", "blocked"]


@pytest.mark.parametrize(
    "event",
    [
        TaskLeased("ship", 60, status="cancelled"),
        LeaseLapsed("ship", "ana", status="cancelled"),
        TaskRetried("ship", status="cancelled"),
        NodesBlocked("other", ("ship",), status="cancelled"),
    ],
    ids=lambda event: event.tag,
)
def test_a_fold_takes_the_status_from_its_event(story, event):
    story.do(create_task, id="ship", title="Ship")
    story.state.apply(event, Stamp(2, story.now, "ana"))
    assert story.state.tasks["ship"].status == "cancelled"


@pytest.mark.parametrize(("assigned", "afterwards"), [("ana", "bo"), (None, None)])
def test_a_takeover_records_the_assignee_that_older_logs_left_to_the_fold(story, assigned, afterwards):
    for task_id in ("new", "old"):
        story.do(create_task, id=task_id, title="Ship", assignee=assigned)
        story.do(claim_task, "ana", task_id=task_id)
    story.do(update_task, "bo", task_id="new", takeover=True)
    assert story.events[0] == TaskTakenOver("new", "ana", assignee=afterwards)
    story.state.apply(TaskTakenOver("old", "ana"), Stamp(story.state.n + 1, story.now, "bo"))
    assert story.state.tasks["old"].assignee == story.state.tasks["new"].assignee == afterwards
