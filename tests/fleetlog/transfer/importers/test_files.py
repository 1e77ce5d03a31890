import subprocess
from pathlib import Path

import pytest

from fleetlog.errors import FleetlogError
from fleetlog.transfer.importers.origins import Origins
from tests.fleetlog.transfer.importers.reading import SAMPLES, read, records, write

SAMPLE_FILES = sorted(path for path in SAMPLES.rglob("*") if path.is_file() and path.name != "README.md")


def git(folder, *arguments):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"]
    subprocess.run(["git", "-C", folder, *identity, *arguments], check=True, capture_output=True)


def repository(folder):
    write(folder / "README.md", "Top.")
    write(folder / "docs/README.md", "Docs.")
    for command in (["init"], ["add", "."], ["commit", "-m", "Start"]):
        git(folder, *command)
    return folder


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("sample", SAMPLE_FILES, ids=lambda path: path.name)
def test_every_format_reads_the_same_as_windows_saves_it(tmp_path, sample, encoding):
    text = sample.read_text(encoding="utf-8")
    clean = read(write(tmp_path / sample.name, text))
    saved = read(write(tmp_path / sample.name, (text + "\n\n").replace("\n", "\r\n").encode(encoding)))
    assert clean.found
    assert (saved.found, saved.problems) == (clean.found, [])


def test_a_folder_gives_its_notes_once_and_passes_over_what_is_not_memory(tmp_path):
    folder = tmp_path / "shop"
    for name in ["AGENTS.md", ".cursor/rules/a.mdc", "node_modules/x/README.md", ".venv/a.md", "main.py"]:
        write(folder / name, name)
    write(folder / "package.json", '{"name": "shop"}')
    write(folder / "prices.csv", "item,price\nmug,9")
    (folder / "CLAUDE.md").symlink_to("AGENTS.md")
    (folder / "outside.md").symlink_to(write(tmp_path / "private.md", "Not for the fleet."))
    harvest = read(folder, folder / "AGENTS.md")
    assert (records(harvest, "content"), harvest.problems) == (["AGENTS.md", ".cursor/rules/a.mdc"], [])
    assert [notice.place.path.name for notice in harvest.notices] == ["outside.md"]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("package.json", '{"name": "shop"}', "not a format that fleetlog imports"),
        ("notes.txt", "Plain words.", "--as notes"),
        ("logo.md", b"\x89PNG\0\0\0", "not a text file"),
        ("empty.json", "", "empty"),
        ("deep.json", "[" * 100_000, "nested too deeply"),
        ("cut.db", b"SQLite format 3\0" + b"x" * 200, "cannot be read"),
        ("cut.zip", b"PK\x03\x04xx", "cannot be read"),
    ],
    ids=lambda value: value[:12],
)
def test_a_named_file_that_cannot_be_used_is_a_problem_that_says_why(tmp_path, name, content, cause):
    [problem] = read(write(tmp_path / name, content)).problems
    assert cause in problem.message


def test_a_missing_path_stops_the_import_before_it_starts(tmp_path):
    with pytest.raises(FleetlogError, match=r"There is no .*nowhere"):
        read(SAMPLES, tmp_path / "nowhere")


def test_clones_and_worktrees_share_origins_and_namesakes_do_not(tmp_path, monkeypatch):
    shop = repository(tmp_path / "shop")
    git(tmp_path, "clone", "shop", "clone")
    git(shop, "worktree", "add", "../tree")
    origins = records(read(shop), "origin")
    assert len(set(origins)) == 2
    assert (
        records(read(tmp_path / "clone"), "origin") == records(read(tmp_path / "tree"), "origin") == origins
    )
    assert not set(origins) & set(records(read(repository(tmp_path / "other/shop")), "origin"))
    monkeypatch.chdir(shop / "docs")
    assert records(read(Path("README.md")), "origin") == origins[1:]


def test_a_remote_names_the_file_unless_it_came_in_before_there_was_one(tmp_path):
    file = repository(tmp_path / "shop") / "docs/README.md"
    before = Origins().address(file)
    git(file.parent, "remote", "add", "origin", "git@example.com:acme/shop.git")
    assert Origins().address(file) == ("example.com/acme/shop:docs/README.md", "docs/README.md")
    assert Origins([before.origin]).address(file) == before
