"""`fleetlog why PATH`. It is tested here for the scratch repository."""

from tests.fleetlog.brain.scratch import JWT, POSTGRES


def links(story):
    return {memory["title"]: memory["link"] for memory in story["memories"]}


def test_a_file_has_its_decisions_notes_and_commits_under_every_name(shop, cli, call):
    cli("brain", "build")
    call("leave_handoff", agent_id="ana", summary="Tokens expired early.", files=["src/auth.py"])
    call("remember", content="Keep it short", files=["src/"])
    call("remember", content="Elsewhere", files=["web/"])
    shop.git("mv", "src/auth.py", "src/log in.py")
    shop.commit("Rename\n\nIt does more now.\n\nSigned-off-by: Ines")
    story = cli("why", "src/log in.py")
    assert links(story) == {JWT: "tied to it", "Keep it short": "tied to it"}
    assert story["former_paths"] == ["src/auth.py"]
    assert [(note["agent"], note["summary"]) for note in story["notes"]] == [("ana", "Tokens expired early.")]
    assert [commit["reason"] for commit in story["commits"]] == [
        "It does more now.",
        "We do so because the workers share no state.",
    ]
    text = cli("why", "src/log in.py", text=True)
    assert text.index("Decisions") < text.index("Notes") < text.index("> It does more now.")


def test_terms_and_sources_point_at_a_file_too(shop, cli, call, monkeypatch):
    cli("brain", "build")
    call("remember", content="Pool of ten", sources=[{"ref": "src/db.py#L1"}])
    monkeypatch.chdir(shop.root / "src")
    story = cli("why", "db.py")
    assert story["id"] == "src/db.py"
    assert links(story) == {POSTGRES: "it mentions `PostgreSQL`, `orders_db`", "Pool of ten": "drawn from it"}


def test_a_deleted_file_a_folder_and_a_pattern_have_stories(shop, cli):
    shop.commit("Drop it", {"src/auth.py": None})
    assert "It is not in this work tree." in cli("why", "src/auth.py", text=True)
    assert [len(cli("why", name)["commits"]) for name in ("src/auth.py", "src", "*.md", ".")] == [2, 3, 1, 3]


def test_ids_mean_what_they_did_and_a_claimed_file_has_both_stories(shop, cli, call):
    call("remember", content="A namesake", id="docs")
    call("remember", content="About everything", files=["**"])
    call("claim_topic", agent_id="ana", topic_name="src/db.py")
    assert cli("why", "docs")["kind"] == "memory"
    story = cli("why", "src/db.py")
    assert (story["kind"], len(story["events"]), len(story["file"]["commits"])) == ("topic", 1, 1)
    assert "ana claimed" in (text := cli("why", "src/db.py", text=True)) and "Ines: Start" in text
    for name in ("mem_mistyped", "../nowhere.py", ":(bad", "x" * 280):
        assert "Nothing in workspace" in cli("why", name, fails=True)


def test_outside_a_repository_there_are_no_commits_and_asking_leaves_no_trace(
    cli, call, tmp_path, monkeypatch
):
    (tmp_path / "plan.txt").write_text("Bake")
    monkeypatch.chdir(tmp_path)
    call("remember", content="Bake early", files=["plan.txt"])
    before = call("get_history")["events"]
    story = cli("why", "plan.txt", "--agent", "ana")
    assert (links(story), story["commits"]) == ({"Bake early": "tied to it"}, [])
    assert call("get_history")["events"] == before and call("get_showings", agent="ana")["showings"] == []
