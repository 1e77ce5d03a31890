"""An import by a later release must not take an unchanged file for an edited one."""

import pytest

from mcp_gateway.transfer.rules.memories import MemoryItem, import_memory
from tests.story import Story


@pytest.fixture
def outcomes(call):
    def send(kind, *records):
        return [result["outcome"] for result in call("ingest", **{kind: records})[kind]]

    return send


def test_saying_more_exactly_where_a_passage_is_leaves_an_agents_edit_alone(call, outcomes):
    target = {"origin": "b.md", "part": "_top", "title": "B", "content": "Two."}
    note = {"origin": "a.md", "part": "_top", "title": "A", "content": "See [[B]].", "links": [{"to": "B"}]}
    id_ = call("ingest", memories=[target, note])["memories"][1]["id"]
    call("update_memory", id=id_, content="Better.")
    links = [{"to": "B", "origin": "b.md", "part": "_top"}]
    assert outcomes("memories", note | {"links": links, "mentions": [], "position": 1, "heading": ""}) == [
        "unchanged"
    ]
    assert call("get_memory", id=id_)["memory"]["content"] == "Better."


def test_deps_once_copied_from_a_parent_are_no_change_but_a_tasks_own_are(outcomes):
    tasks = [
        {"id": "a", "title": "A"},
        {"id": "b", "title": "B"},
        {"id": "epic", "title": "E", "deps": ["a"]},
    ]
    child = {"id": "child", "title": "C", "parent": "epic"}
    outcomes("tasks", *tasks, child | {"deps": ["b", "a"]})
    assert outcomes("tasks", child | {"deps": ["b"]}) == ["unchanged"]
    assert outcomes("tasks", child) == ["updated"]


def test_a_memorys_digest_is_the_one_that_existing_logs_hold():
    def rule(draft, command: MemoryItem):
        return import_memory(draft, command)

    story = Story()
    id_ = story.do(rule, origin="a.md", content="See [[B]].", links=[{"to": "B", "origin": "b.md"}]).id
    assert story.state.memories[id_].imported.digest.split()[0] == "2e1e61b05e92e864"
