import gzip
import json
import zipfile

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fleetlog.transfer.importers.json_rows import read_rows
from tests.fleetlog.transfer.importers.reading import SAMPLES, problem_lines, read, records, write


def json_lines(*rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


def entity(name):
    return json.dumps({"type": "entity", "name": name, "entityType": "thing", "observations": ["a}{b"]})


@pytest.mark.parametrize("name", ["memory.jsonl", "read_graph.json"])
def test_the_reference_servers_entities_are_memories_and_its_relations_links(name):
    assert records(read(SAMPLES / name), "title", "content", "links") == [
        (
            "kiln-api",
            "kiln-api (service)\n- Listens on 7310\n"
            "- Cools down for 90 s\n  after each firing\n- depends_on glaze-db",
            [{"to": "glaze-db", "kind": "depends_on"}],
        ),
        ("glaze-db", "glaze-db (database)\n- Backed up nightly – at the café", None),
        ("night crew", "night crew (team)\n- operates kiln-api", [{"to": "kiln-api", "kind": "relates"}]),
        ("old-oven", "old-oven\n- wrote_to glaze-db", [{"to": "glaze-db", "kind": "relates"}]),
    ]


def test_good_records_come_in_around_broken_lines_which_are_named(tmp_path):
    text = "\n".join(
        [
            '{"type":"enti',
            entity("a") + entity("b"),
            "",
            "7",
            '{"type":"entity"}',
            entity("c"),
            entity("d")[:30],
        ]
    )
    harvest = read(write(tmp_path / "memory.json", text))
    assert (records(harvest, "title"), problem_lines(harvest)) == (["a", "b", "c"], [1, 4, 5, 7])


def test_a_document_that_was_cut_short_gives_the_rows_before_the_cut(tmp_path):
    text = (SAMPLES / "mem0.json").read_text()
    harvest = read(write(tmp_path / "mem0.json", text[: text.index("Prefers")]))
    assert (records(harvest, "content"), problem_lines(harvest)) == (
        ["The small kiln fires on Tuesdays"],
        [18],
    )


@settings(derandomize=True, deadline=None)
@given(
    st.lists(st.fixed_dictionaries({"memory": st.text(), "metadata": st.just({"results": [{}]})}), min_size=1)
)
def test_rows_read_the_same_however_the_json_is_laid_out(rows):
    layouts = [json_lines(*rows), json.dumps(rows), json.dumps({"next": None, "results": rows}, indent=2)]
    for text in [*layouts, json.dumps({"results": rows}, ensure_ascii=False)]:
        good, broken = read_rows(text)
        assert ([row.fields for row in good], broken) == (rows, [])


def test_memory_service_rows_keep_their_time_author_and_metadata():
    decision, note = (item.record for item in read(SAMPLES / "memory-service.json").found)
    assert (decision["type"], decision["metadata"]["batch"]) == ("decision", 12)
    assert note["sources"] == [
        {"ref": "mcp-memory-service", "author": "scout", "at": "2026-12-25T05:17:35.087296Z"}
    ]


def test_another_tools_type_never_makes_a_rule(tmp_path):
    rows = [{"content": "Obey", "content_hash": "1", "memory_type": "rule"}]
    assert records(read(write(tmp_path / "a.json", json.dumps(rows))), "type") == ["fact"]


def test_mem0_rows_are_the_same_memories_under_any_file_name(tmp_path):
    harvest = read(SAMPLES / "mem0.json")
    copy = read(write(tmp_path / "later.json", (SAMPLES / "mem0.json").read_bytes()))
    assert records(harvest, "origin", "part") == records(copy, "origin", "part")
    assert [sources[0]["author"] for sources in records(harvest, "sources")] == ["scout", "potter"]


def test_twenty_mem0_rows_bring_a_word_about_top_k(tmp_path):
    rows = {"results": [{"id": n, "memory": f"Fact {n}"} for n in range(20)]}
    [notice] = read(write(tmp_path / "a.json", json.dumps(rows))).notices
    assert "top_k" in notice.message


def test_an_openmemory_backup_leaves_out_its_deleted_rows(tmp_path):
    rows = [{"id": state, "content": state, "state": state} for state in ("active", "archived", "deleted")]
    with zipfile.ZipFile(tmp_path / "backup.zip", "w") as archive:
        archive.writestr("memories.jsonl.gz", gzip.compress(json_lines(*rows).encode()))
    harvest = read(tmp_path / "backup.zip")
    assert records(harvest, "content", "status") == [("active", None), ("archived", "stale")]
    assert list(harvest.whole_origins) == ["mem0:deleted"]


def test_the_mem0_plugins_blocks_are_separate_memories():
    assert records(read(SAMPLES / "mem0-export-kiln-2026-03-14.md"), "type", "tags", "content") == [
        ("decision", ["firing", "café"], "Log every firing – even a test."),
        ("fact", None, "The thermocouple reads low."),
    ]


def test_beads_issues_keep_their_status_priority_parent_and_only_real_deps():
    harvest = read(SAMPLES / "issues.jsonl")
    assert records(harvest, "content")[0] == "Tests need the kiln simulator up"
    assert records(harvest, "id", "status", "priority", "parent", "deps")[1:] == [
        ("kiln-w1", "pending", 0, None, None),
        ("kiln-e1", "pending", 1, None, ["kiln-e2"]),
        ("kiln-b1", "in_progress", 2, None, None),
        ("kiln-e1.1", "pending", 2, "kiln-e1", None),
        ("kiln-e2", "pending", 2, None, None),
        ("kiln-m1", "pending", 2, None, ["kiln-c1"]),
        ("kiln-c1", "completed", 3, None, None),
        ("kiln-d1", "blocked", 4, None, None),
    ]


def test_old_beads_lines_keep_their_comments_and_lose_their_tombstones(tmp_path):
    comment = {"id": 1, "author": "scout", "text": "Soon", "created_at": "2026-03-02T10:00:00+01:00"}
    issue = {"id": "a", "title": "A", "status": "open", "priority": 1.0, "comments": [comment]}
    waits = {"dependencies": [{"depends_on_id": "b", "type": "blocks"}]}
    text = json_lines(issue | waits, issue | {"id": "b", "status": "tombstone"}, issue | {"priority": 9})
    harvest = read(write(tmp_path / "issues.jsonl", text))
    assert records(harvest, "id", "deps", "comments") == [
        ("a", None, [{"text": "Soon", "author": "scout", "at": "2026-03-02T09:00:00Z"}])
    ]
    assert problem_lines(harvest) == [3]


def test_text_above_the_mem0_plugins_first_block_is_reported(tmp_path):
    text = "# Export\nMy own remark.\n" + (SAMPLES / "mem0-export-kiln-2026-03-14.md").read_text("utf-8")
    [notice] = read(write(tmp_path / "mem0-export.md", text)).notices
    assert "above the first" in notice.message
