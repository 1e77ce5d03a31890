import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fleetlog.errors import FleetlogError
from fleetlog.formats import skill_files
from fleetlog.formats.markdown import split_front_matter
from fleetlog.formats.textfile import decode
from fleetlog.transfer.exporters.folder import export_skills
from tests.fleetlog.awkward import texts

SCAN = {
    "slug": "scan",
    "title": "Run the scanner",
    "description": "Finds new tokens",
    "steps": [{"text": "Start it.", "command": "scan --all"}, {"text": "Read the report."}],
    "gotchas": ["It needs the VPN."],
}


def test_a_skill_is_written_as_plain_markdown():
    fields, body, _ = split_front_matter(skill_files.render(SCAN))
    assert (fields["name"], fields["description"]) == ("scan", "Finds new tokens")
    assert body == (
        "\n# Run the scanner\n\n1. Start it.\n\n   ```sh\n   scan --all\n   ```\n\n2. Read the report.\n\n"
        "## Gotchas\n\n- It needs the VPN.\n"
    )


def test_an_edit_to_the_file_comes_back_and_the_links_stay():
    skill = SCAN | {"links": [{"to": "mem_vpn", "kind": "relates"}]}
    edited = skill_files.parse(skill_files.render(skill).replace("--all", "--new"), "scan")
    assert edited == skill | {"steps": [{"text": "Start it.", "command": "scan --new"}, SCAN["steps"][1]]}


def test_somebody_elses_skill_keeps_its_text():
    text = "---\ndescription: PDFs: fill them in\n---\n# Forms\n\nUse it.\n\n1. One\n1. Two\n"
    assert skill_files.parse(text, "PDF Forms") == {
        "slug": "pdf-forms",
        "title": "Forms",
        "description": "PDFs: fill them in",
        "content": "Use it.\n\n1. One\n1. Two",
    }


def test_an_export_replaces_only_its_own_unedited_files_unless_forced(tmp_path):
    [path] = export_skills([SCAN], tmp_path)
    export_skills([SCAN | {"title": "Scan"}], tmp_path)
    edited = path.read_text().replace("# Scan\n", "# Mine\n").replace("name:", "allowed-tools: Bash\nname:")
    path.write_text(edited)
    with pytest.raises(FleetlogError, match="--force"):
        export_skills([SCAN | {"slug": "other"}, SCAN], tmp_path)
    assert (path.read_text(), (tmp_path / "other").exists()) == (edited, False)
    export_skills([SCAN], tmp_path, force=True)
    assert skill_files.parse(path.read_text(), "scan") == SCAN
    assert "allowed-tools: Bash" in path.read_text()


@settings(derandomize=True, deadline=None, max_examples=200)
@given(
    st.fixed_dictionaries(
        {"slug": st.from_regex(r"[a-z][a-z0-9_.-]{0,8}", fullmatch=True)},
        optional={
            "title": texts,
            "description": texts,
            "content": texts,
            "steps": st.lists(
                st.fixed_dictionaries({"text": texts}, optional={"command": texts}), min_size=1, max_size=3
            ),
            "gotchas": st.lists(texts, min_size=1, max_size=3),
        },
    )
)
def test_any_skill_comes_back_from_its_file_even_with_windows_line_endings(skill):
    saved = skill_files.render(skill).replace("\n", "\r\n").encode()
    assert skill_files.parse(decode(saved), "folder") == skill
