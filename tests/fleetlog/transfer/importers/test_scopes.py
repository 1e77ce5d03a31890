import pytest

from fleetlog.cli import main
from fleetlog.transfer.importers import scopes


def write(folder, header, name="ovens.mdc"):
    (folder / name).write_text(f"---\n{header}\n---\n# Ovens\n\nHeat them first.\n")
    return folder / name


@pytest.mark.parametrize(
    ("header", "files"),
    [
        ("globs: *.{ts,tsx}, oven/**", ["*.ts", "*.tsx", "oven/**"]),
        ('description: Ovens: all\nglobs: ["./a/*.py", "b/"]', ["a/*.py", "b/"]),
        ("applyTo: '{a,b/{c,d}}/**.[jt]s'", [f"{at}/**/*.{x}s" for at in ("a", "b/c", "b/d") for x in "jt"]),
        ('paths:\n  - "app/[id]/*.tsx"\n  - Dockerfile*', ["app/[id]/*.tsx", "**/Dockerfile*"]),
        ("paths:\n  - **/*.go\n  - cmd/", ["**/*.go", "cmd/"]),
        ("globs: '!old/**, new/**'", ["new/**"]),
        ("applyTo: '**'", None),
        ("globs:\nalwaysApply: false", None),
    ],
)
def test_patterns_become_files(tmp_path, imported, held, header, files):
    imported(write(tmp_path, header))
    assert held()["Ovens"].get("files") == files


def test_braces_without_end_are_cut_short_with_a_note(tmp_path, fleetlog, held):
    _, *printed = fleetlog("import", write(tmp_path, f"globs: x{'{a,b}' * 50}.py"))
    assert len(held()["Ovens"]["files"]) == 200 and "first 200" in "".join(printed)


def test_a_memory_imported_without_files_gains_them_and_keeps_its_edits(
    tmp_path, imported, held, call, monkeypatch
):
    path = write(tmp_path, "globs: *.py")
    with monkeypatch.context() as as_released:
        as_released.setattr(scopes, "KEYS", ())
        imported(path)
    call("update_memory", id=held()["Ovens"]["id"], append="Not the small one.", files=["mine.c"])
    assert imported(path) == {"memories": {"updated": 1}}
    assert held()["Ovens"]["files"] == ["mine.c", "*.py"] and "small one" in held()["Ovens"]["content"]
    assert imported(path) == {"memories": {"unchanged": 1}}
    imported(write(tmp_path, "author: Ines"))
    assert held()["Ovens"]["files"] == ["mine.c"]


def test_an_export_keeps_files(tmp_path, fleetlog, imported, held, call, gateway, workspace):
    call("remember", content="Heat first", files=["*.py", "oven/"])
    fleetlog("export", tmp_path / "out")
    assert imported(tmp_path / "out") == {"memories": {"unchanged": 1}}
    assert main(["import", str(tmp_path / "out"), "--url", gateway.url, "--workspace", f"{workspace}-2"]) == 0
    [copy] = call("list_records", kind="memories", workspace=f"{workspace}-2")["records"]
    assert copy["files"] == ["*.py", "oven/"]
