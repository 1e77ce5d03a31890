import pytest

from tests.fleetlog.transfer.importers.reading import SAMPLES, problem_lines, read, records, write


def test_an_instruction_file_is_split_by_heading_with_its_code_whole(tmp_path):
    file = write(tmp_path / "CLAUDE.md", (SAMPLES / "instructions.md").read_bytes())
    harvest = read(file)
    assert records(harvest, "type", "title", "content") == [
        ("project", "Pottery shop", "An order system for a small café pottery."),
        ("project", "Pottery shop › Build", "```sh\n# the whole suite\n\nmake test\n```"),
        ("rule", "Pottery shop › Releases", "Never release during a firing."),
    ]
    assert records(harvest, "tags", "sources")[1] == (
        ["ops", "pottery"],
        [{"ref": f"{file.as_posix()}#build", "at": "2026-03-14T00:00:00Z"}],
    )


@pytest.mark.parametrize(
    ("name", "text", "types"),
    [
        ("CLAUDE.md", "# Rules\nALWAYS lint. NEVER push.", ["project"]),
        ("a.mdc", "---\nglobs: *.ts\nalwaysApply: true\n---\nUse tabs.", ["rule"]),
        ("a.mdc", "---\nglobs: *.ts\nalwaysApply: false\n---\nUse tabs.", ["project"]),
        ("a.md", "---\nType: Rule\n---\n# A\nOne.\n# B\nTwo.", ["rule", "rule"]),
        ("a.md", "# A\n<!-- rule -->\n## B\nOne.\n# C\nTwo.", ["rule", "reference"]),
        ("a.md", "<!-- fleetlog: rules -->\n# A\nOne.\n# C\nTwo.", ["rule", "rule"]),
        ("a.md", "# Never push\n<!-- rule -->\n# C\nTwo.", ["rule", "reference"]),
        ("a.md", "# A\n```\n<!-- rule -->\n```", ["reference"]),
        ("memory.md", "## Rules\n[2026-03-02] Never push.", ["fact"]),
    ],
)
def test_only_a_mark_makes_a_rule(tmp_path, name, text, types):
    assert records(read(write(tmp_path / name, text)), "type") == types


def test_an_unmarked_rules_heading_gets_advice(tmp_path):
    [notice] = read(write(tmp_path / "AGENTS.md", "## Hard rules\nNever push.")).notices
    assert "<!-- rule -->" in notice.message


def test_the_block_that_connect_added_is_no_memory(tmp_path):
    text = "<!-- fleetlog:start -->\n## Memory\nCall get_context.\n<!-- fleetlog:end -->\n# Build\nUse make."
    [found] = read(write(tmp_path / "AGENTS.md", text)).found
    assert (found.record["content"], found.place.line) == ("Use make.", 6)


def test_an_edit_further_up_changes_no_other_record(tmp_path):
    before = read(write(tmp_path / "a.md", "# T\n## A\nOne.\n## B\nTwo.")).found[-1].record
    after = (
        read(write(tmp_path / "a.md", "# T\n## New\nMore.\n## A\nOne!\n\nAnd.\n## B\nTwo.")).found[-1].record
    )
    assert before == after


def test_claude_codes_memory_folder_is_read_in_both_layouts_and_from_its_index(tmp_path):
    write(
        tmp_path / "MEMORY.md", "- [Fridays](friday.md) — wait\n- [Me](me.md)\n- The kiln is on port 7310\n"
    )
    header = (
        "name: no-fridays\ndescription: Releases: Monday\nmetadata:\n  type: feedback\n  modified: 2026-03-02"
    )
    write(tmp_path / "friday.md", f"---\n{header}\n---\nHold them.\n## Why\nNobody is in.")
    write(tmp_path / "me.md", "---\nname: me\ntype: user\n---\nLikes short answers.")
    write(tmp_path / "old.md", "Plain early note.")
    assert records(read(tmp_path), "type", "title", "content", "occurred_at") == [
        ("project", "MEMORY", "- The kiln is on port 7310", None),
        (
            "feedback",
            "no-fridays: Releases: Monday",
            "Hold them.\n## Why\nNobody is in.",
            "2026-03-02T00:00:00Z",
        ),
        ("profile", "me", "Likes short answers.", None),
        ("reference", "old", "Plain early note.", None),
    ]


def test_each_dated_line_is_a_memory_with_its_date():
    assert records(read(SAMPLES / "memory.md"), "type", "occurred_at", "content") == [
        ("decision", "2026-03-02T00:00:00Z", "Fire to cone 6 – the café mugs need it"),
        ("decision", "2026-03-14T00:00:00Z", "Buy clay by the pallet\nfrom the quarry, not the shop"),
        ("project", None, "Things that went wrong once."),
        ("feedback", "2026-03-25T00:00:00Z", "Wet pots burst in the kiln"),
    ]


def test_the_same_line_on_another_day_is_kept_too(tmp_path):
    harvest = read(write(tmp_path / "2026-03.md", "[2026-03-02] Scan failed\n[2026-03-09] Scan failed"))
    assert records(harvest, "content") == ["Scan failed", "Scan failed (2026-03-09)"]


def test_links_versions_and_code_are_not_dated_lines(tmp_path):
    text = "[2026-03-02](a.md) is a link\n[1.2.3] is a version\n\n```\n[2026-03-02] is output\n```"
    assert records(read(write(tmp_path / "a.md", text)), "content") == [text]


def test_a_bad_or_ambiguous_date_is_named_by_line_and_forgets_nothing(tmp_path):
    file = write(tmp_path / "memory.md", "# Log\n\n[02/03/2026] One\n[2026-02-30] Two\n[2026-03-02] Three")
    harvest = read(file)
    assert (problem_lines(harvest), records(harvest, "content"), harvest.whole_origins) == (
        [3, 4],
        ["Three"],
        {},
    )
    assert records(read(file, date_order="mdy"), "occurred_at")[0] == "2026-02-03T00:00:00Z"


def test_a_profile_stays_whole(tmp_path):
    text = "# Me\nShort answers.\n\n## Tools\n[2026-03-02] Moved to fish."
    harvest = read(write(tmp_path / "me.txt", text), read_as="profile")
    assert records(harvest, "type", "content") == [("profile", text)]


def test_basic_memorys_own_notes_keep_their_type_tags_and_relations():
    choice = read(SAMPLES / "basic-memory").found[0].record
    assert (choice["title"], choice["type"], choice["tags"]) == (
        "Kiln choice",
        "decision",
        ["kiln", "money", "power"],
    )
    assert [(link["kind"], link["to"]) for link in choice["links"]] == [
        ("relates", "Firing test"),
        ("depends_on", "notes/wiring-budget"),
        ("relates", "Not written yet"),
    ]


def test_a_long_bullet_that_ends_in_a_link_relates_and_code_links_nothing(tmp_path):
    text = f"---\ntags: ['#ops']\n---\n- {'word ' * 60}[[Other]]\n\n`[[span]]`\n\n```\n[[bin]]\n```"
    harvest = read(write(tmp_path / "a.md", text))
    assert records(harvest, "tags", "links") == [(["ops"], [{"to": "Other", "kind": "relates"}])]
