import json

import pytest

from fleetlog.transfer.bulk import BATCH_RECORDS
from tests.fleetlog.transfer.importers.reading import SAMPLES, write


def issue(id_, *waits_for, parent=None):
    edges = [{"depends_on_id": other, "type": "blocks"} for other in waits_for]
    edges += [{"depends_on_id": parent, "type": "parent-child"}] if parent else []
    return json.dumps({"_type": "issue", "id": id_, "title": id_, "dependencies": edges}) + "\n"


def links(memories, title):
    titles = {memory["id"]: name for name, memory in memories.items()}
    return [(link["kind"], titles[link["to"]]) for link in memories[title]["links"]]


def test_every_sample_comes_in_and_importing_it_again_writes_nothing(imported, call):
    first = imported(SAMPLES)
    events = call("get_history", limit=1000, max_tokens=10**6)["events"]
    again = imported(SAMPLES)
    assert (first["tasks"], first["observations"]) == ({"created": 8}, {"created": 3})
    assert {outcome for counts in again.values() for outcome in counts} == {"unchanged", "twin"}
    assert call("get_history", limit=1000, max_tokens=10**6)["events"] == events


def test_an_instruction_file_gives_rules_to_every_context_and_passages_to_recall(imported, call):
    imported(SAMPLES / "instructions.md")
    assert [rule["content"] for rule in call("get_context", query="bananas")["rules"]] == [
        "Never release during a firing."
    ]
    assert (
        call("brain_recall", query="how do I run the tests")["results"][0]["title"] == "Pottery shop › Build"
    )


def test_a_dry_run_says_what_the_real_one_then_does(tmp_path, fleetlog, imported, held):
    imported(write(tmp_path / "a.md", "# Stays\nOne.\n# Changes\nTwo.\n# Goes\nThree."))
    before = held()
    file = write(tmp_path / "a.md", "# New\nFour.\n# Stays\nOne.\n# Changes\nTwo, really.")
    _, output, _ = fleetlog("import", "--dry-run", file)
    assert [line.split()[1:6:2] for line in output.splitlines()[:3]] == [
        ["create", "a", "New"],
        ["update", "a", "Changes"],
        ["forget", "a", "Goes"],
    ]
    assert held() == before
    assert imported(file) == {"memories": {"created": 1, "unchanged": 1, "updated": 1, "forgotten": 1}}
    assert held()["a › Changes"]["id"] == before["a › Changes"]["id"]


def test_a_renamed_heading_or_file_leaves_one_memory_and_a_file_that_returns_its_old_one(
    tmp_path, imported, held
):
    imported(write(tmp_path / "a.md", "# Old\nSame words.").parent)
    imported(write(tmp_path / "a.md", "# New\nSame words.").parent)
    before = held()
    assert list(before) == ["New"]
    (tmp_path / "a.md").rename(tmp_path / "b.md")
    assert imported(tmp_path) == {"memories": {"created": 1, "forgotten": 1}}
    (tmp_path / "b.md").rename(tmp_path / "a.md")
    imported(tmp_path)
    assert [memory["id"] for memory in held().values()] == [before["New"]["id"]]


def test_a_text_that_moves_to_a_new_heading_while_its_old_one_changes_is_kept(tmp_path, imported, held):
    imported(write(tmp_path / "a.md", "# T\n## B\nOne."))
    imported(write(tmp_path / "a.md", "# T\n## A\nOne.\n## B\nTwo."))
    assert {title: memory["content"] for title, memory in held().items()} == {
        "T › A": "One.",
        "T › B": "Two.",
    }


def test_what_agents_changed_or_forgot_stands_while_the_file_says_the_same(tmp_path, imported, held, call):
    file = write(tmp_path / "a.md", "# T\n## A\nOne.\n## B\nTwo.")
    imported(file)
    call("update_memory", id=held()["T › A"]["id"], content="Better.")
    call("forget", id=held()["T › B"]["id"])
    imported(file)
    assert [memory["content"] for memory in held().values()] == ["Better."]


def test_a_status_that_an_agent_set_outlasts_an_edit_of_the_file(tmp_path, imported, held, call):
    imported(write(tmp_path / "a.md", "One."))
    call("update_memory", id=held()["a"]["id"], status="stale")
    imported(write(tmp_path / "a.md", "Two."))
    assert (held()["a"]["content"], held()["a"]["status"]) == ("Two.", "stale")


def test_a_passage_that_returns_is_not_doubled_if_an_agent_has_said_it_since(tmp_path, imported, held, call):
    imported(write(tmp_path / "a.md", "# A\nOne."))
    imported(write(tmp_path / "a.md", "# B\nTwo."))
    call("remember", content="One.", type="reference")
    imported(write(tmp_path / "a.md", "# A\nOne."))
    assert [memory["content"] for memory in held().values()] == ["One."]


def test_a_files_links_follow_the_file_and_an_agents_links_stay(tmp_path, imported, held, call):
    for name in "BCD":
        write(tmp_path / f"{name}.md", f"About {name}.")
    write(tmp_path / "A.md", "- depends_on [[B]]\n- see [[C]] and [[Later]]")
    imported(tmp_path)
    call("update_memory", id=held()["A"]["id"], links=[held()["D"]["id"]], unlink=[held()["C"]["id"]])
    write(tmp_path / "Later.md", "Now written.")
    imported(tmp_path)
    assert links(held(), "A") == [("depends_on", "B"), ("relates", "Later"), ("relates", "D")]
    write(tmp_path / "A.md", "Nothing.")
    imported(tmp_path)
    assert links(held(), "A") == [("relates", "D")]


def test_basic_memorys_links_find_their_notes_by_title_or_permalink(fleetlog, held):
    status, _, errors = fleetlog("import", SAMPLES / "basic-memory")
    assert links(held(), "Kiln choice") == [("relates", "Firing test"), ("depends_on", "Wiring budget")]
    assert (status, errors.count("No link"), "Not written yet" in errors) == (0, 1, True)


def test_the_type_option_makes_rules_and_dropping_it_unmakes_them_aloud(tmp_path, fleetlog, imported, held):
    file = write(tmp_path / "CLAUDE.md", "Use tabs.")
    imported(file, "--type", "rule", "--tag", "style")
    assert (held()["CLAUDE"]["type"], held()["CLAUDE"]["tags"]) == ("rule", ["style"])
    assert "Rules that become ordinary memories: 1" in fleetlog("import", file)[2]
    assert held()["CLAUDE"]["type"] == "project"


def test_a_profile_stays_one_when_its_folder_is_imported_and_gains_versions(tmp_path, imported, call):
    imported("--as", "profile", write(tmp_path / "me.md", "# Me\nShort answers."))
    imported(write(tmp_path / "me.md", "# Me\nShort answers.\n# Tools\nFish.").parent)
    [profile] = call("get_context")["profile"]
    assert (profile["version"], profile["content"]) == (2, "# Me\nShort answers.\n# Tools\nFish.")


def test_a_dry_run_foresees_renamed_and_moved_passages_and_twins_in_other_batches(tmp_path, imported):
    imported(write(tmp_path / "a.md", "# Old\nOne.\n# B\nTwo."))
    filler = "".join(f"# {n}\nText {n}.\n" for n in range(BATCH_RECORDS))
    file = write(tmp_path / "a.md", f"# New\nOne.\n# A\nTwo.\n# B\nThree.\n{filler}# 0\nText 0.")
    expected = {"memories": {"created": BATCH_RECORDS + 2, "updated": 1, "twin": 1, "forgotten": 1}}
    assert imported(file, "--dry-run") == expected
    assert imported(file) == expected


def test_original_dates_and_authors_stand_beside_the_imports_own(imported, call):
    imported(SAMPLES / "observations.csv", SAMPLES / "mem0.json", "--agent", "mover")
    [seen] = call("get_observations", token="CELADON")["observations"]
    assert (seen["agent_name"], seen["run_at"]) == ("night crew", "2026-03-14T21:40:00Z")
    memory = call("get_memory", id=call("brain_recall", query="Tuesdays")["results"][0]["id"])["memory"]
    assert (memory["created_by"], memory["sources"][0]["author"]) == ("mover", "scout")
    assert memory["occurred_at"].startswith("2026-12-25T05:17:55")


def test_the_ready_tasks_are_those_that_beads_itself_lists(imported, call):
    imported(SAMPLES / "issues.jsonl")
    assert {task["id"] for task in call("get_tasks", ready=True)["tasks"]} == {
        "kiln-w1",
        "kiln-e2",
        "kiln-m1",
    }


def test_a_parent_may_wait_for_its_child(tmp_path, imported, held):
    file = write(tmp_path / "issues.jsonl", issue("epic", "child") + issue("child", parent="epic"))
    assert imported(file) == {"tasks": {"created": 2}}
    assert (held("tasks")["child"]["parent"], held("tasks")["epic"]["deps"]) == ("epic", ["child"])
    assert imported(file) == {"tasks": {"unchanged": 2}}


def test_tasks_with_a_cycle_or_a_missing_dep_come_in_and_are_named(tmp_path, fleetlog, held):
    file = write(tmp_path / "issues.jsonl", issue("a", "b") + issue("b", "a") + issue("c", "gone"))
    status, _, errors = fleetlog("import", file)
    assert (status, sorted(held("tasks"))) == (1, ["a", "b", "c"])
    assert "wait for each other" in errors
    assert f"{file}:3: c came in without its tie to gone" in errors


@pytest.mark.parametrize("options", [["--dry-run"], []])
def test_a_chain_of_tasks_longer_than_a_batch_comes_in_whatever_its_order(tmp_path, imported, options):
    count = BATCH_RECORDS + 5
    text = "".join(issue(f"t{n}", f"t{n + 1}") for n in range(count - 1)) + issue(f"t{count - 1}")
    assert imported(write(tmp_path / "issues.jsonl", text), *options) == {"tasks": {"created": count}}


def test_rows_that_the_gateway_refuses_are_named_and_the_rest_comes_in(tmp_path, fleetlog, held):
    deep = json.loads('{"a":' * 40 + "1" + "}" * 40)
    rows = [{"memory": "x" * 70_000}, {"memory": "Deep", "metadata": deep}, {"memory": "Half \ud83d"}]
    file = write(tmp_path / "a.jsonl", "\n".join(map(json.dumps, rows)))
    status, output, errors = fleetlog("import", file)
    assert (status, list(held())) == (1, ["Half \ufffd"])
    assert f"{file}:1: `content` has 70,000 bytes" in errors
    assert f"{file}:2: The JSON is nested" in errors
    assert "1 created, 2 refused" in output


def test_a_broken_line_does_not_forget_what_it_held(tmp_path, fleetlog, imported, held):
    text = (SAMPLES / "memory.jsonl").read_text(encoding="utf-8")
    imported(write(tmp_path / "memory.jsonl", text))
    status, _, _ = fleetlog("import", write(tmp_path / "memory.jsonl", text.replace('café"]}', "caf")))
    assert (status, "glaze-db" in held()) == (1, True)


def test_a_credential_is_blanked_out_and_counted(tmp_path, fleetlog, held):
    token = "ghp_" + "aB3dE5gH7j" * 3 + "kL9mN1"
    _, output, _ = fleetlog("import", write(tmp_path / "a.md", f"Log in with {token} first."))
    assert "credentials blanked out: 1" in output
    assert token[:12] not in json.dumps(held())


def test_notes_that_are_not_english_bring_in_a_model_for_them(tmp_path, fleetlog):
    line = "Il faut toujours sauvegarder la base de données avant de déployer une nouvelle version du service"
    text = "".join(f"# Note {n}\n{line} numéro {n}.\n" for n in range(30))
    status, _, errors = fleetlog("import", write(tmp_path / "notes.md", text))
    assert (status, errors.count("now also uses a multilingual model")) == (0, 1)


def test_a_folder_with_nothing_in_it_says_so_and_forgets_nothing(tmp_path, fleetlog, imported, held):
    imported(write(tmp_path / "a.md", "Kept.").parent)
    (tmp_path / "a.md").unlink()
    status, _, errors = fleetlog("import", tmp_path)
    assert (status, "nothing to import" in errors, list(held())) == (1, True, ["a"])


def test_skills_move_in_are_rendered_follow_their_file_and_move_out(tmp_path, fleetlog, imported, held):
    header = "---\nname: fire\ndescription: Fire the kiln\n---\n"
    write(tmp_path / "in/fire/SKILL.md", f"{header}1. Heat to {{{{cone}}}}.\n\n## Gotchas\n\n- Hot.\n")
    write(tmp_path / "in/fire/references/table.md", "Not a memory.")
    assert imported(tmp_path / "in") == {"skills": {"created": 1}}
    assert fleetlog("skills")[1].split() == ["fire", "v1", "Fire", "the", "kiln"]
    assert "1. Heat to 6=six." in fleetlog("skills", "show", "fire", "cone=6=six")[1]
    write(tmp_path / "in/fire/SKILL.md", f"{header}1. Just heat it.\n")
    assert "1 updated" in fleetlog("skills", "import", tmp_path / "in")[1]
    assert held("skills")["fire"]["gotchas"] == []
    assert "Hot." in fleetlog("skills", "render", "fire", "--version", "1")[1]
    assert fleetlog("skills", "export", tmp_path / "out")[0] == 0
    assert imported(tmp_path / "out") == {"skills": {"unchanged": 1}}
    assert "has no skill 'fry'" in fleetlog("skills", "export", tmp_path / "out", "fry")[2]
