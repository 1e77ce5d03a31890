import json

import pytest

from fleetlog.transfer.bulk import list_records
from tests.fleetlog.transfer.importers.reading import write

NOTES = {
    "east/Kiln.md": "east",
    "west/Kiln.md": "west",
    "Clay Pit.md": "---\nAliases: ['Pit, the']\n---\npit",
    "Shelf.md": "---\naliases: [Clay Pit]\n---\nshelf",
    "C.md": "c",
    "C++.md": "c++",
    "C# tips.md": "c#",
    "Long.md": "# Zebra\nfirst\n# Ant\nsecond",
}


@pytest.fixture
def reached(gateway, workspace):
    """The texts that the memory with this title links to."""

    def read(title):
        with gateway.connect(workspace=workspace) as connection:
            memories = {memory["id"]: memory for memory in list_records(connection, "memories")}
        [start] = (memory for memory in memories.values() if memory["title"] == title)
        return [memories[link["to"]]["content"] for link in start["links"]]

    return read


@pytest.mark.parametrize("together", [True, False])
def test_each_way_to_write_a_link_reaches_its_own_note(tmp_path, fleetlog, imported, reached, together):
    links = {
        "[[east/Kiln]] and [[WEST/kiln.md|that]]": ["east", "west"],
        "[[../west/Kiln#Door]]": ["west"],
        "| [[east/Kiln\\|it]] |": ["east"],
        "[it](../Clay%20Pit.md#top) and [that](https://example.com/C.md)": ["pit"],
        "See ![[east/Kiln]] and ![[photo.png]]": ["east"],
        "[[Clay Pit]]": ["pit"],
        "[[pit, THE]]": ["pit"],
        "[[c++]] [[C]] [[C# tips]]": ["c++", "c", "c#"],
        "[[Long]]": ["first"],
        "---\nat: '[[west/Kiln]]'\nuses:\n  - [[Shelf]]\n  - {from: '[[C]]'}\n---\nText.": [
            "west",
            "shelf",
            "c",
        ],
        "---\nat: [[east/Kiln]], [[Shelf]]\n---": ["east", "shelf"],
        "[[Kiln]] and [[north/Kiln]]": [],
    }
    for name, text in NOTES.items():
        write(tmp_path / name, text)
    if not together:
        imported(tmp_path)
    for number, text in enumerate(links):
        write(tmp_path / f"log/{number}.md", text)
    status, _, errors = fleetlog("import", tmp_path if together else tmp_path / "log")
    assert {text: reached(str(number)) for number, text in enumerate(links)} == links
    assert (status, errors.count("No link")) == (0, 2)
    assert "“Kiln”, which is ambiguous" in errors
    assert (
        list(imported(tmp_path)["memories"]) == list(imported(tmp_path / "log")["memories"]) == ["unchanged"]
    )


def test_a_bare_name_means_the_note_nearby_and_may_link_two_namesakes(tmp_path, imported, reached):
    write(tmp_path / "west/Kiln.md", "west")
    write(tmp_path / "east/Kiln.md", "east")
    write(tmp_path / "west/days/Monday.md", "[[kiln]]")
    imported(tmp_path)
    assert reached("Monday") == ["west"]


def test_a_link_to_a_note_that_was_already_known_reaches_the_known_one(tmp_path, imported, reached):
    for name, text in {
        "a/Kiln.md": "hot",
        "b/Kiln.md": "hot",
        "c/Kiln.md": "cold",
        "Day.md": "[[b/Kiln]]",
    }.items():
        write(tmp_path / name, text)
    imported(tmp_path)
    assert imported(tmp_path) == {"memories": {"unchanged": 3, "twin": 1}}
    assert reached("Day") == ["hot"]


def test_a_graphs_relations_stay_in_the_graph_and_tell_case_apart(tmp_path, imported, reached):
    rows = [{"name": name, "entityType": "x"} for name in ("Slip", "slip")]
    rows.append({"from": "Jug", "to": "Slip", "relationType": "wears"})
    write(tmp_path / "graph.jsonl", "\n".join(map(json.dumps, rows)))
    write(tmp_path / "Slip.md", "A note.")
    imported(tmp_path)
    assert reached("Jug") == ["Slip (x)"]


def test_links_past_the_limit_are_reported_and_the_note_comes_in(tmp_path, fleetlog, held):
    file = write(tmp_path / "a.md", " ".join(f"[[n{n}]]" for n in range(210)))
    status, _, errors = fleetlog("import", "--verbose", file)
    assert (status, list(held()), "first 200 of 210 links" in errors) == (0, ["a"], True)


@pytest.mark.parametrize(
    ("notes", "expected"),
    [
        ({"Budget.md": "above", "sub/old/Budget.md": "below"}, ["above"]),
        ({"other/Budget.md": "far", "sub/old/Budget.md": "near"}, ["near"]),
        ({"Budget.md": "path", "sub/Plan.md": "---\naliases: [Budget]\n---\nalias"}, ["path"]),
        ({"other/Budget.md": "far", "sub/old/budget.md": "near"}, []),
        ({"sub/Budget.md": "", "other/Budget.md": "far"}, []),
        ({"Budget.md": "# Budget", "sub/old/Budget.md": "below"}, []),
        ({"sub/days/Budget.md": "", "Budget.md": "above"}, []),
    ],
)
def test_a_link_is_the_same_whichever_folder_is_imported(tmp_path, fleetlog, reached, notes, expected):
    for name, text in (notes | {"sub/days/Day.md": "[[Budget]]"}).items():
        write(tmp_path / name, text)
    for folder in ("", "sub", "sub/days", ""):
        status, _, errors = fleetlog("import", tmp_path / folder)
        assert (status, reached("Day"), "No link was made" in errors) == (0, expected, not expected), folder
