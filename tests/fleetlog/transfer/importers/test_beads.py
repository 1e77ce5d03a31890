import json

import pytest

from fleetlog.cli import main
from tests.fleetlog.transfer.importers.reading import read, records, write

LATER = "2999-01-01T00:00:00Z"


def issue(id_, *edges, **fields):
    """An edge is written "type target"."""
    dependencies = [
        dict(zip(("type", "depends_on_id", "metadata"), edge.split(), strict=False)) for edge in edges
    ]
    return {
        "id": id_,
        "title": id_,
        "status": "open",
        "issue_type": "task",
        "dependencies": dependencies,
    } | fields


@pytest.fixture
def save(tmp_path):
    return lambda *issues: write(tmp_path / "issues.jsonl", "\n".join(map(json.dumps, issues)))


@pytest.fixture
def ready(call):
    return lambda: "".join(sorted(task["id"] for task in call("get_tasks", ready=True)["tasks"]))


@pytest.mark.parametrize(
    ("issues", "expected"),
    [
        ([issue("a", defer_until=LATER), issue("b", defer_until="2001-01-01T00:00:00Z")], "b"),
        ([issue("a", status="deferred"), issue("b", "parent-child a"), issue("c", "parent-child b")], ""),
        ([issue("a", defer_until=LATER), issue("b"), issue("c", "parent-child b", "parent-child a")], "b"),
        (
            [issue("a", status="deferred", defer_until="2001-01-01"), issue("b", status="deferred")],
            "a",
        ),
        ([issue("a", ephemeral=True), issue("b", pinned=True), issue("c", is_template=True)], ""),
        (
            [issue("a", issue_type="gate"), issue("b", issue_type="molecule"), issue("c", "parent-child b")],
            "c",
        ),
        ([issue("a", status="pinned"), issue("b", "blocks a"), issue("c", "blocks external:shop:x")], "bc"),
        ([issue("a"), issue("b", "blocks a"), issue("c", "parent-child b"), issue("d", parent="c")], "a"),
        ([issue("a"), issue("b", "blocks a", status="closed"), issue("c", "parent-child b")], "ac"),
        (
            [issue("a"), issue("b", "blocks a"), issue("c"), issue("d", "parent-child c", "parent-child b")],
            "ac",
        ),
        ([issue("a", status="closed"), issue("b", "parent-child a"), issue("c", "waits-for a")], "b"),
        ([issue("a"), issue("b", "parent-child a", status="closed"), issue("c", "waits-for a")], "ac"),
        (
            [
                issue("a"),
                issue("b", "parent-child a", status="closed"),
                issue("c", "parent-child a"),
                issue("d", 'waits-for a {"gate":"any-children"}'),
            ],
            "acd",
        ),
        ([issue("a"), issue("b", dependencies=[{"id": "a", "dependency_type": "blocks"}])], "a"),
    ],
)
def test_what_is_ready_after_one_import_and_after_two(save, imported, ready, issues, expected):
    imported(save(*issues))
    assert ready() == expected
    assert imported(save(*reversed(issues))) == {"tasks": {"unchanged": len(issues)}}


def test_readiness_follows_the_file_through_later_imports(save, imported, ready, held):
    child = issue("b", "parent-child a")
    imported(save(issue("a"), child, issue("c")))
    imported(save(issue("a", defer_until=LATER), child, issue("c", status="tombstone")))
    assert (ready(), held("tasks")["c"]["status"]) == ("", "cancelled")
    assert held("tasks")["a"]["metadata"]["defer_until"] == LATER
    imported(save(issue("a"), child))
    assert ready() == "ab"


def test_a_dated_deferral_is_a_hold_that_stands_until_either_side_moves_it(save, imported, ready, held, call):
    def import_deferred(**fields):
        imported(save(issue("a", status="deferred", **fields), issue("b", "parent-child a")))
        return held("tasks")["a"]["status"], held("tasks")["a"].get("not_before", "")[:4], ready()

    assert import_deferred(defer_until=LATER) == ("pending", "2999", "")
    call("update_task", task_id="a", not_before="now")
    assert import_deferred(defer_until=LATER, description="More.") == ("pending", "", "ab")
    assert import_deferred(defer_until="2998-06-01") == ("pending", "2998", "")
    assert import_deferred() == ("blocked", "", "")


def test_an_absent_priority_is_0_and_a_second_parent_is_kept(save):
    harvest = read(save(issue("a"), issue("b", priority=1), issue("c", "parent-child a", "parent-child b")))
    assert records(harvest, "priority", "parent") == [(0, None), (1, None), (0, "a")]
    assert records(harvest, "metadata")[2]["related"] == [{"type": "parent-child", "id": "b"}]


def test_of_two_lines_for_one_issue_the_later_version_counts(save):
    harvest = read(
        save(issue("a", status="closed", updated_at="2026-03-02"), issue("a", updated_at="2026-03-01"))
    )
    assert (records(harvest, "status"), [notice.place.line for notice in harvest.notices]) == (
        ["completed"],
        [2],
    )


def test_a_chain_of_5000_parents_comes_in_and_waits_as_one(save, start_gateway):
    gateway = start_gateway("--model", "none")
    chain = [issue(f"t{n}", f"parent-child t{n - 1}") for n in range(4999, 0, -1)]
    file = save(*chain, issue("t0", "blocks a"), issue("a"))
    assert main(["import", str(file), "--url", gateway.url, "--workspace", "deep"]) == 0
    assert [task["id"] for task in gateway.call("get_tasks", workspace="deep", ready=True)["tasks"]] == ["a"]


@pytest.mark.parametrize(
    ("there", "here"), [("open", "completed"), ("open", "cancelled"), ("closed", "pending")]
)
def test_a_status_set_here_stands_until_beads_changes_its_own(save, imported, held, call, there, here):
    imported(save(issue("a", status=there)))
    call("update_task", task_id="a", status=here)
    imported(save(issue("a", status=there, description="More.")))
    assert (held("tasks")["a"]["status"], held("tasks")["a"]["description"]) == (here, "More.")
    imported(save(issue("a", status="deferred")))
    assert held("tasks")["a"]["status"] == "blocked"


def test_an_issue_that_was_deleted_and_is_back_is_open(save, imported, ready):
    for status in ("open", "tombstone", "open"):
        imported(save(issue("a", status=status)))
    assert ready() == "a"


def test_a_status_edited_in_an_export_is_taken(tmp_path, save, fleetlog, imported, ready):
    imported(save(issue("a", status="closed")))
    fleetlog("export", tmp_path / "out")
    file = tmp_path / "out/tasks/a.md"
    imported(write(file, file.read_text(encoding="utf-8").replace("status: completed", "status: pending")))
    assert ready() == "a"
