import tempfile
import uuid
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from fleetlog.errors import Refused
from fleetlog.transfer.bulk import list_records
from fleetlog.transfer.exporters.folder import export_markdown
from fleetlog.transfer.importers.delivery import import_paths
from fleetlog.transfer.importers.files import Options
from tests.fleetlog.awkward import metadata, texts
from tests.fleetlog.transfer.importers.reading import SAMPLES, write

KINDS = ("memories", "skills", "tasks", "observations")
BOOKKEEPING = {"workspace", "version", "created_by", "created_at", "updated_by", "updated_at"}
AWKWARD_IDS = ["kiln", "Kiln", "con", "a/b:c", "备份", "1"]
IDS = st.sampled_from(AWKWARD_IDS)
# These take the ids that are still free, so that the changes have something to act on.
FILLERS = [
    *(("remember", {"id": id_, "content": f"About {id_}."}) for id_ in AWKWARD_IDS),
    *(("create_task", {"id": id_, "title": id_}) for id_ in AWKWARD_IDS),
    ("create_task", {"id": "put-off", "title": "Check again", "not_before": "2999-01-01"}),
]
KINDS_OF_LINK = st.sampled_from(["relates", "supersedes", "depends_on"])
words = texts.map(lambda text: text if any(map(str.isalnum, text)) else text + "x")
tags = st.lists(words, max_size=2)
links = st.lists(st.fixed_dictionaries({"to": IDS, "kind": KINDS_OF_LINK}), max_size=2)
times = st.sampled_from(["2026-03-02", "2031-03-02T09:00:00.123456+01:00"])


def calls(operation, required, **optional):
    return st.tuples(st.just(operation), st.fixed_dictionaries(required, optional=optional))


creations = (
    calls(
        "remember",
        {"id": IDS, "content": words},
        type=st.sampled_from(["rule", "profile", "decision"]),
        title=words,
        tags=tags,
        metadata=metadata,
        occurred_at=times,
        expires=st.just("2099-01-01"),
        propose=st.booleans(),
    )
    | calls("create_task", {"id": IDS, "title": words}, description=texts, tags=tags, metadata=metadata)
    | calls(
        "save_skill", {"slug": st.sampled_from(["fire", "a_b"]), "content": words}, title=words, gotchas=tags
    )
    | calls("log_observation", {"content": words}, token=words, metadata=metadata, run_at=times)
)
changes = (
    calls("update_memory", {"id": IDS, "links": links}, content=st.sampled_from(["Same", "[[kiln]]"]))
    | calls(
        "update_memory",
        {"id": IDS, "status": st.sampled_from(["stale", "current", "rejected"])},
        reason=words,
    )
    | calls("update_task", {"task_id": IDS}, deps=st.lists(IDS, max_size=2), parent=IDS, comment=words)
    | calls(
        "update_task", {"task_id": IDS, "status": st.sampled_from(["completed", "failed", "in_progress"])}
    )
    | calls(
        "save_skill", {"slug": st.just("fire"), "links": links}, steps=st.lists(words, min_size=1, max_size=2)
    )
)


def contents(connection):
    return {kind: list(list_records(connection, kind)) for kind in KINDS}


def essence(records):
    """What moves to another workspace: who made a record, and when, is there its author and its date."""

    def of(kind, record):
        fields = {name: value for name, value in record.items() if name not in BOOKKEEPING}
        if kind in ("memories", "tasks"):
            fields.setdefault("occurred_at", record["created_at"])
        if kind == "tasks":
            fields.setdefault("author", record["created_by"])
        if kind == "memories":
            fields = {"origin": "fleetlog", "part": record["id"]} | fields
            if not any(source["ref"].startswith("fleetlog:") for source in fields.setdefault("sources", [])):
                ref = f"fleetlog:{record['workspace']}"
                first = {"ref": ref, "author": record["created_by"], "at": record["created_at"]}
                fields["sources"] = [*fields["sources"], first]
        return fields | {"id": None} if kind == "observations" else fields

    return {
        kind: sorted(
            (of(kind, record) for record in some),
            key=lambda r: (r.get("id") or "", r.get("run_at"), r.get("slug"), r.get("content")),
        )
        for kind, some in records.items()
    }


def assert_round_trip(gateway, home, folder):
    before = contents(home)
    export_markdown(home, folder)
    with gateway.connect(workspace=f"{home.workspace}-copy", agent="mover") as copy:
        assert import_paths(copy, [folder], Options())["problems"] == []
        copied = essence(contents(copy))
        for kind, originals in essence(before).items():
            for record, original in zip(copied[kind], originals, strict=True):
                assert record == original
        assert import_paths(copy, [folder], Options())["changes"] == []
    assert import_paths(home, [folder], Options())["changes"] == []
    assert contents(home) == before


@settings(max_examples=20, phases=[Phase.generate])  # Shrinking through a gateway takes minutes.
@given(st.lists(creations, min_size=6, max_size=12), st.lists(changes, min_size=8, max_size=16))
def test_whatever_a_workspace_holds_comes_back_in_a_fresh_one_and_in_itself(gateway, creations, changes):
    with gateway.connect(workspace=f"test-{uuid.uuid4().hex}", agent="scout") as home:
        for operation, arguments in creations + FILLERS + changes:
            with suppress(Refused):
                home.call(operation, **arguments)
        with tempfile.TemporaryDirectory() as folder:
            assert_round_trip(gateway, home, Path(folder))


def test_what_was_imported_from_other_tools_comes_back_too(gateway, workspace, imported, tmp_path):
    imported(SAMPLES)
    with gateway.connect(workspace=workspace) as home:
        assert_round_trip(gateway, home, tmp_path)


def test_a_successor_and_the_reason_for_staleness_come_back(gateway, workspace, call, tmp_path):
    call("remember", id="a", content="Fire on Mondays.")
    call("remember", id="b", content="Fire on Tuesdays.", links=[{"to": "a", "kind": "supersedes"}])
    call("update_memory", id="b", status="stale", reason="The kiln was sold")
    with gateway.connect(workspace=workspace) as home:
        assert_round_trip(gateway, home, tmp_path)


def test_an_edit_to_an_exported_file_is_applied_unless_the_workspace_moved_on(
    fleetlog, imported, call, held, tmp_path
):
    imported(write(tmp_path / "note.md", "Glaze twice."))
    call("remember", id="moved", title="moved", content="Fire on Mondays.")
    fleetlog("export", tmp_path / "out")
    call("update_memory", id="moved", content="Fire on Fridays.")
    for file in (tmp_path / "out/memories").iterdir():
        file.write_text(file.read_text().replace("twice.", "once.").replace("Mondays", "Sundays"))
    assert "Left alone" in fleetlog("import", tmp_path / "out")[2]
    imported(tmp_path / "note.md")
    assert {title: m["content"] for title, m in held().items()} == {
        "note": "Glaze once.",
        "moved": "Fire on Fridays.",
    }


def test_exporting_again_removes_its_own_old_files_and_no_others(fleetlog, call, tmp_path):
    for id_ in "ab":
        call("remember", id=id_, content=f"About {id_}.")
    fleetlog("export", tmp_path)
    write(tmp_path / "memories/mine.md", "My own.")
    call("forget", id="a")
    assert "memories: 1" in fleetlog("export", tmp_path)[1]
    assert sorted(file.name for file in (tmp_path / "memories").iterdir()) == ["b.md", "mine.md"]
    call("forget", id="b")
    assert fleetlog("export", tmp_path)[0] == 1
    assert (tmp_path / "memories/b.md").exists()


def test_a_folder_with_other_things_in_it_is_refused(fleetlog, call, tmp_path):
    call("remember", content="Something.")
    write(tmp_path / "thesis.md", "Mine.")
    status, _, errors = fleetlog("export", tmp_path)
    assert (status, "Name a new folder" in errors) == (1, True)
    assert [file.name for file in tmp_path.iterdir()] == ["thesis.md"]


@pytest.mark.parametrize(
    ("option", "file"),
    [("--duckdb", "out"), ("--parquet", "out/memories.parquet"), ("--csv", "out/memories.csv")],
)
def test_an_option_exports_tables_instead(fleetlog, call, tmp_path, option, file):
    call("remember", content="Something.")
    status, output, _ = fleetlog("export", option, tmp_path / "out")
    assert (status, str(tmp_path / file) in output, (tmp_path / file).is_file()) == (0, True, True)
