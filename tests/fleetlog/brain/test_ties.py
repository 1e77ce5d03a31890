import pytest

from tests.fleetlog.brain.scratch import JWT, POSTGRES, Repo

OVEN = "def heat():\n    return 220\n"


@pytest.fixture
def tied(call):
    """Stores a memory about these files, and gives a way to read it again."""

    def remember(*files):
        memory_id = call("remember", content=f"Mind {' and '.join(files)}", files=files)["id"]
        return lambda: call("get_memory", id=memory_id)["memory"]

    return remember


def test_a_memory_is_stale_while_all_its_files_are_gone_from_main(repo, cli, tied):
    repo.commit("Start", {"oven/heat.py": OVEN, "till.js": "open()"})
    gone = [tied("oven/heat.py"), tied("oven/"), tied("oven"), tied("*.py"), tied("oven/**/*.py")]
    kept = [tied("oven/heat.py", "till.js"), tied("never.py"), tied("oven/heat.py", "never.py")]
    repo.write({"oven/heat.py": None})
    assert cli("brain", "check")["stale"] == []
    repo.commit("No oven")
    assert len(cli("brain", "check")["unchecked"]) == 2
    assert [memory()["status"] for memory in (*gone, *kept)] == ["stale"] * 5 + ["current"] * 3
    assert gone[0]()["stale_reason"] == "The main branch no longer has `oven/heat.py`."
    repo.write({"oven/heat.py": OVEN})
    assert cli("brain", "check")["restored"] == []
    repo.commit("An oven")
    cli("brain", "refresh")
    assert {memory()["status"] for memory in gone} == {"current"}


def test_branches_neither_remove_a_file_nor_keep_a_removed_one(repo, cli, tied):
    repo.commit("Start", {"old.py": OVEN, "again.py": "1", "kept.py": "2"})
    repo.git("switch", "--create", "forgotten")
    repo.commit("Dabble")
    repo.git("switch", "main")
    repo.commit("Clear", {"old.py": None, "again.py": None})
    repo.git("switch", "--create", "work")
    repo.commit("Work", {"again.py": "3", "new.py": "4", "kept.py": None})
    memories = [tied(name) for name in ("old.py", "again.py", "new.py", "kept.py")]
    for branch in ("work", "main"):
        repo.git("switch", branch)
        cli("brain", "check")
        assert [memory()["status"] for memory in memories] == ["stale", "current", "current", "current"]


def test_a_memory_follows_its_files_through_renames(repo, cli, tied):
    repo.commit("Start", {"oven/heat.py": OVEN})
    memories = [tied("oven/heat.py"), tied("oven/"), tied("oven/*.py")]
    for old, new in (("oven", "stove"), ("stove", "the kiln")):
        repo.git("mv", old, new)
        repo.commit("Rename")
    assert len(cli("brain", "check", "--dry-run")["moved"]) == 3 and memories[1]()["files"] == ["oven/"]
    assert "Its files are now the kiln/heat.py." in cli("brain", "check", text=True)
    assert [memory()["files"] for memory in memories] == [
        ["the kiln/heat.py"],
        ["the kiln/"],
        ["the kiln/*.py"],
    ]
    assert {memory()["status"] for memory in memories} == {"current"}


def test_a_shallow_clone_that_cannot_tell_changes_nothing(repo, tmp_path, cli, tied):
    repo.commit("Start", {"oven.py": OVEN})
    repo.commit("Clear", {"oven.py": None})
    memory = tied("oven.py")
    repo.git("clone", "--depth=1", repo.root.as_uri(), tmp_path / "shallow")
    assert len(cli("brain", "check", "--repo", tmp_path / "shallow")["unchecked"]) == 1
    cli("brain", "check")
    cli("brain", "check", "--repo", tmp_path / "shallow")
    assert memory()["status"] == "stale"


def test_what_another_repository_of_the_workspace_holds_is_not_gone(repo, tmp_path, cli, call, tied):
    other = Repo(tmp_path / "other")
    other.commit("Begin", {"setup.py": "bake_bread()", "theirs.py": "2"})
    repo.commit("Start", {"setup.py": "1"})
    repo.commit("Clear", {"setup.py": None})
    shared, theirs = tied("setup.py"), tied("theirs.py")
    cli("brain", "build", "--repo", other.root)
    call("remember", content="Bake", code_terms=["bake_bread"])
    assert cli("brain", "build")["check"]["stale"] == []
    other.commit("Clear", {"setup.py": None})
    cli("brain", "refresh", "--repo", other.root)
    assert (shared()["status"], theirs()["status"]) == ("stale", "current")


def test_a_drawn_decision_has_files_and_outlives_them(shop, cli, call, decisions):
    cli("brain", "build")
    assert decisions()[POSTGRES]["files"] == ["docs/adr/0001-use-postgresql.md"]
    assert [found["title"] for found in call("brain_recall", files=["src/auth.py"])["results"]] == [JWT]
    shop.commit("Rewrite", {"src/auth.py": None, "login.go": 'import "jwt"'})
    cli("brain", "refresh")
    assert decisions()[JWT]["status"] == "current"
