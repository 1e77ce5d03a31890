"""Memories and notes that are tied to files, and notes that are kept up to date."""

from functools import partial

import pytest

from mcp_gateway.memory.rules.handoffs import leave_handoff
from mcp_gateway.memory.rules.memories import forget

TIES = {
    "file": "src/pay/card.py",
    "folder": "src/pay/",
    "bare": "src",
    "pattern": "**/*.py",
    "other": "docs/a.md",
}


@pytest.fixture
def tied(call):
    for name, file in TIES.items():
        call("remember", id=name, content=f"A trap in the {name}", files=[file])
    call("remember", id="untied", content="A trap somewhere")


def ids(entries):
    return [entry["id"] for entry in entries]


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("./src//pay/card.py", ["file", "folder", "bare", "pattern"]),
        ("src/pay", ["folder", "bare", "file", "pattern"]),
        ("docs/*.md", ["other"]),
        ("srcs/a.txt", []),
    ],
)
def test_a_path_brings_its_memories_the_closest_first(tied, call, path, expected):
    assert ids(call("brain_recall", files=[path])["results"]) == expected
    assert sorted(ids(call("brain_recall", query="trap", files=[path])["results"])) == sorted(expected)
    assert ids(call("get_context", query="lunch menu", files=[path])["memories"]) == expected


def test_files_are_changed_cleared_and_kept_through_an_import(tied, call):
    call("update_memory", id="other", files=["src/pay/card.py"])
    call("update_memory", id="file", files=[])
    call("forget", id="folder")
    assert ids(call("brain_recall", files="src/pay/card.py")["results"]) == ["other", "bare", "pattern"]
    row = {"origin": "notes.md", "content": "Imported"}
    [stored] = call("ingest", memories=[row])["memories"]
    call("update_memory", id=stored["id"], files=["a.py"])
    call("ingest", memories=[row | {"content": "Imported again"}])
    assert call("get_memory", id=stored["id"])["memory"]["files"] == ["a.py"]
    call("ingest", memories=[row | {"content": "Imported again", "files": ["b.py"]}])
    assert call("get_memory", id=stored["id"])["memory"]["files"] == ["a.py", "b.py"]


def test_context_picks_notes_by_the_work_and_says_who_holds_a_named_file(call):
    old = call(
        "leave_handoff", agent_id="ana", summary="Fixed the rounding of refunds.", files=["src/pay.py"]
    )["id"]
    call("leave_handoff", agent_id="ana", summary="Moved the logo to the left of the header.")
    assert ids(call("get_context", query="refunds are rounded wrongly")["handoffs"]) == [old]
    assert ids(call("get_context", files=["src/"])["handoffs"]) == [old]
    assert old not in ids(call("get_context")["handoffs"])

    call("claim_topic", topic_name="src/pay.py", agent_id="ana")
    call("claim_topic", topic_name="docs/", agent_id="ana")
    warnings = call("get_context", query="Change `pay.py`, then docs/api.md. Not repay.py.", agent_id="bo")[
        "warnings"
    ]
    assert [warning.split(" until")[0] for warning in warnings] == [
        "ana holds src/pay.py, which covers pay.py,",
        "ana holds docs/, which covers docs/api.md,",
    ]
    assert "warnings" not in call("get_context", query="Change pay.py", agent_id="ana")
    assert (
        len(call("get_context", query="Change pay.py", files=["src/pay.py"], agent_id="bo")["warnings"]) == 1
    )


def test_a_piece_of_work_has_one_note_and_a_closed_thread_stays_closed(story):
    threads = ["Add a test for refunds", "Add a test for cards"]
    note = story.do(leave_handoff, "ana", summary="Begun", work="1", open_threads=threads).id
    assert story.refused(leave_handoff, "bo", closes=["add a test"]).code == "conflict"
    assert story.refused(leave_handoff, "bo", closes=["paint it"]).code == "not_found"
    story.do(leave_handoff, "bo", closes=["test for REFUNDS"])
    for _ in range(2):
        assert (
            story.do(leave_handoff, "ana", summary="Nearly done", work="1", open_threads=threads).id == note
        )
    [kept] = story.state.handoffs.values()
    assert (kept.summary, kept.version, kept.open_threads) == ("Nearly done", 2, ("Add a test for cards",))

    story.do(leave_handoff, "bo", summary="Finished it", closes=[f"[{note}]"])
    assert story.state.handoffs[note].open_threads == ()
    story.do(forget, id=note)
    story.do(leave_handoff, "ana", summary="Later still", work="1")
    assert story.events == [] and story.refused(leave_handoff, "ana").code == "invalid"


def test_threads_that_a_later_note_replaced_are_not_open(call):
    ana = partial(call, "leave_handoff", agent_id="ana")
    old = ana(summary="Refunds are rounded wrongly.", open_threads=["Test the refunds", "Ask Bo"])["id"]
    new = ana(summary="Moved the logo.", open_threads=["Test the refunds"])["id"]
    hints = call("get_hints", prompt="Why are refunds rounded wrongly?", agent_id="bo")
    assert old in hints["ids"] and "Ask Bo" not in hints["text"]
    notes = call("get_context", query="refunds are rounded wrongly")["handoffs"]
    assert [note["open_threads"] for note in notes if note["id"] == old] == [[]]
    assert call("leave_handoff", closes=["the refunds"], agent_id="bo")["id"] == new


def test_what_is_about_a_file_is_not_crowded_out(call):
    call("leave_handoff", agent_id="ana", summary="Begun", open_threads=["Finish"], files=["pay.py"])
    for number in range(12):
        call("leave_handoff", agent_id=f"other-{number}", summary="Something else")
    assert [each["thread"] for each in call("brain_recall", files=["pay.py"])["open_threads"]] == ["Finish"]

    for number in range(6):
        links = [{"to": f"rate-{number - 1}", "kind": "supersedes"}] if number else []
        call("remember", id=f"rate-{number}", content=f"VAT is {number}%", files=["tax.py"], links=links)
    call("remember", id="wide", content="Lunch is at noon", files=["*.py"])
    call("create_task", title="Tidy tax.py")
    assert {"rate-5", "wide"} <= set(ids(call("claim_task", agent_id="bo")["memories"]))
