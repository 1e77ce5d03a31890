"""A heading or a log line that repeats keeps its memory when others come and go around it."""

import pytest

from fleetlog.cli import main
from fleetlog.transfer.bulk import list_records
from fleetlog.transfer.importers.delivery import import_paths
from fleetlog.transfer.importers.files import Options
from fleetlog.transfer.importers.harvest import fingerprint
from tests.fleetlog.transfer.importers.reading import write

KILN, GLAZE, CLAY = "The kiln is slow to cool.", "Stir each glaze well.", "Order more clay."


@pytest.fixture
def ids(gateway, workspace):
    """The ids of the workspace's memories, by text."""

    def read():
        with gateway.connect(workspace=workspace) as connection:
            memories = list(list_records(connection, "memories"))
        assert len({memory["content"] for memory in memories}) == len(memories)
        return {memory["content"]: memory["id"] for memory in memories}

    return read


@pytest.fixture
def notes(tmp_path):
    return lambda *texts: write(tmp_path / "a.md", "".join(f"## Notes\n{text}\n" for text in texts))


@pytest.fixture
def log(tmp_path):
    return lambda *times: write(tmp_path / "log.md", "".join(f"[2026-03-{at}] Failed\n" for at in times))


@pytest.mark.parametrize("kiln", [KILN, KILN.replace("slow", "very slow")])
def test_a_forgotten_passage_stays_so_under_a_new_one_with_its_heading(notes, imported, ids, call, kiln):
    imported(notes(KILN))
    call("forget", id=ids()[KILN])
    file = notes(GLAZE, kiln)
    assert imported(file, "--dry-run") == imported(file) == {"memories": {"created": 1, "unchanged": 1}}
    assert imported(file) == {"memories": {"unchanged": 2}}
    assert list(ids()) == [GLAZE]


def test_a_forgotten_passage_stays_so_when_the_one_above_goes(notes, imported, ids, call):
    imported(notes(KILN, GLAZE))
    call("forget", id=ids()[GLAZE])
    imported(notes(GLAZE))
    assert ids() == {}


def test_each_passage_keeps_its_memory_and_an_agents_edit(notes, imported, ids, call):
    imported(notes(KILN, GLAZE))
    before = ids()
    call("update_memory", id=before[KILN], content="Better.")
    edited = GLAZE.replace("well", "very well")
    assert imported(notes(CLAY, edited, KILN)) == {"memories": {"created": 1, "updated": 1, "unchanged": 1}}
    assert ids() == {"Better.": before[KILN], edited: before[GLAZE], CLAY: ids()[CLAY]}


def test_a_removed_passage_returns_as_itself(notes, imported, ids):
    imported(notes(KILN, GLAZE))
    before = ids()
    assert imported(notes(GLAZE)) == {"memories": {"unchanged": 1, "forgotten": 1}}
    imported(notes(GLAZE, KILN))
    assert ids() == before


def test_a_link_reaches_the_passage_that_is_now_first(tmp_path, notes, imported, ids, held):
    imported(notes(KILN))
    notes(GLAZE, KILN)
    imported(write(tmp_path / "Day.md", "See [[a]].").parent)
    assert [link["to"] for link in held()["Day"]["links"]] == [ids()[GLAZE]]


def test_new_text_for_a_forgotten_memory_is_reported(notes, fleetlog, imported, ids, call):
    imported(notes(KILN))
    call("forget", id=(id_ := ids()[KILN]))
    assert "Left out" not in fleetlog("import", notes(KILN))[2]
    assert f"a.md:2: Left out, as [{id_}] was forgotten" in fleetlog("import", notes(GLAZE))[2]


@pytest.mark.parametrize("times", [("05", "09", "02"), ("05 12:00", "05 14:00", "05 10:00")])
def test_a_log_grows_at_either_end_and_shrinks_without_touching_other_lines(log, imported, times):
    middle, late, early = times
    imported(log(middle))
    assert imported(log(late, middle)) == {"memories": {"created": 1, "unchanged": 1}}
    assert imported(log(late, middle, early)) == {"memories": {"created": 1, "unchanged": 2}}
    assert imported(log(late)) == {"memories": {"unchanged": 1, "forgotten": 2}}


@pytest.mark.parametrize("days", [("02", "09"), ("09", "02")])
def test_the_earliest_line_is_the_one_without_its_date(log, imported, ids, days):
    imported(log(*days))
    assert ids().keys() == {"Failed", "Failed (2026-03-09)"}


def test_a_log_that_came_in_with_its_first_line_undated_keeps_its_memories(log, imported, ids, call):
    file = log("09", "05", "02")
    texts = {"09": "Failed", "05": "Failed (2026-03-05)", "02": "Failed (2026-03-02)"}
    released = [
        {
            "origin": file.resolve().as_posix(),
            "part": f"2026-03-{day}/{fingerprint(text)}~1",
            "content": text,
            "occurred_at": f"2026-03-{day}T00:00:00Z",
        }
        for day, text in texts.items()
    ]
    call("ingest", memories=released)
    call("forget", id=ids()[texts["02"]])
    before = ids()
    imported(log("12", "09", "05", "02"))
    assert ids() == before | {"Failed (2026-03-12)": ids()["Failed (2026-03-12)"]}


def test_an_erased_passage_that_had_moved_does_not_return(notes, start_gateway):
    gateway = start_gateway("--model", "none")

    def imports(*texts):
        with gateway.connect(workspace="shop") as connection:
            result = import_paths(connection, [notes(*texts)], Options())
            return result["notices"], list(list_records(connection, "memories"))

    imports(KILN, GLAZE)
    _, [memory] = imports(GLAZE)
    gateway.stop()
    assert main(["erase", memory["id"], "--data", str(gateway.data), "--reason", "Asked to"]) == 0
    gateway.start()
    [notice], memories = imports(GLAZE)
    assert ("was erased" in notice["message"], memories) == (True, [])
