"""Which passages count as already known. A dry run must foresee it, and the order must not matter."""

import json

import pytest

from tests.fleetlog.transfer.importers.reading import write


def note(*properties):
    return "\n".join(["---", "title: Check", *properties, "---", "All green."])


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize(
    ("one", "other", "are_twins"),
    [
        (("n.md", note("date: 2026-03-02")), ("n.md", note("date: 2026-03-09")), False),
        (("n.md", note("date: 2026-03-02")), ("n.md", note("date: 2026-03-02T01:00+01:00")), True),
        (("n.md", note("date: 2026-03-02")), ("n.md", note()), True),
        (("log.md", "[2026-03-02] Scan failed"), ("log.md", "[2026-03-09] Scan failed"), False),
        (("n.mdc", note("globs: '*.py'")), ("n.mdc", note("globs: '*.ts'")), False),
        (("n.mdc", note("globs: '*.py'")), ("n.mdc", note()), False),
        (("n.mdc", note("globs: a.py, b.py")), ("n.mdc", note("globs: b.py, a.py")), True),
        (("n.md", note("of: '[[East]]'")), ("n.md", note("of: '[[West]]'")), False),
        (("n.md", note("of: [[East]]")), ("n.md", note()), False),
        (("n.md", note("of: [[East]]", "x: 1")), ("n.md", note("of: [[East]]")), True),
    ],
)
def test_the_same_text_twice(tmp_path, imported, one, other, are_twins, order):
    for folder, (name, text) in zip("ab", (one, other)[::order], strict=True):
        write(tmp_path / folder / name, text)
    expected = {"memories": {"created": 1, "twin": 1} if are_twins else {"created": 2}}
    assert imported(tmp_path, "--dry-run") == imported(tmp_path) == expected


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize(
    ("text", "are_twins"),
    [
        ("# Other\nYes.\n# Backend\n## Testing\nRun it.", False),
        ("# Backend\nYes.\n## Testing\nRun it.", False),
        ("# Other\nYes.\n# Testing\nRun it.", True),
        ("# Testing\nRun it.\n## Other\nYes.", True),
    ],
)
def test_only_a_clients_file_name_is_left_out_of_a_title(tmp_path, imported, text, are_twins, order):
    files = [
        write(tmp_path / "AGENTS.md", "# Build\nMake.\n# Testing\nRun it."),
        write(tmp_path / "CLAUDE.md", text),
    ]
    first, second = files[::order]
    imported(first)
    assert imported(second) == {"memories": {"created": 1, "twin": 1} if are_twins else {"created": 2}}


def test_a_file_that_an_agent_ties_to_a_memory_does_not_double_it(tmp_path, imported, held, call):
    for folder in "ab":
        write(tmp_path / folder / "n.md", note())
    imported(tmp_path)
    call("update_memory", id=held()["Check"]["id"], files=["src/a.py"])
    assert imported(tmp_path) == {"memories": {"unchanged": 1, "twin": 1}}


def test_rows_without_titles_are_twins_on_any_day_but_not_for_another_user(tmp_path, imported):
    rows = [
        {"id": str(day), "memory": "Likes tea", "user_id": user, "created_at": f"2026-03-0{day}"}
        for day, user in enumerate(("ana", "ana", "bo"), 1)
    ]
    file = write(tmp_path / "mem0.json", json.dumps(rows))
    assert imported(file, "--dry-run") == imported(file) == {"memories": {"created": 2, "twin": 1}}
