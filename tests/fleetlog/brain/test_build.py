import json
from types import SimpleNamespace

import pytest

from fleetlog.brain import build
from fleetlog.errors import Unreachable
from tests.fleetlog.brain.scratch import (
    JWT,
    KEY_LINE,
    POSTGRES,
    PRIVATE_KEY,
    TOKEN,
    Repo,
    record,
    talk_to_claude,
    talk_to_codex,
)

NO_CHANGE = {"added": 0, "updated": 0, "removed": 0}


def sources(call):
    return call("list_records", kind="sources")["records"]


def test_a_decision_has_its_reason_date_sources_and_code_terms(shop, cli, call, decisions):
    cli("brain", "build")
    assert decisions().keys() == {JWT, POSTGRES}
    jwt, postgres = decisions()[JWT], decisions()[POSTGRES]
    assert jwt["metadata"]["reason"] == "We do so because the workers share no state."
    assert jwt["metadata"]["reason"] in jwt["content"]
    assert (jwt["type"], jwt["code_terms"], jwt["occurred_at"][:10]) == ("decision", ["JWT"], "2023-11-16")
    assert (postgres["code_terms"], postgres["occurred_at"][:10]) == (
        ["PostgreSQL", "orders_db"],
        "2023-04-05",
    )
    [source] = jwt["sources"]
    assert (source["ref"], source["author"]) == (shop.git("rev-parse", "HEAD")[:12], "Ines")
    assert call("get_memory", id=source["id"])["memory"]["content"].startswith(JWT)
    summary = call("get_brain")["summary"]
    assert "Shop sells teapots" in summary and f"- {POSTGRES}\n- {JWT}" in summary


def test_every_kind_of_source_is_recalled_and_twins_across_them_merge(shop, github, cli, call, decisions):
    shop.git("remote", "add", "origin", "git@git.example.test:acme/shop.git")
    github.open("pull", JWT, "Workers can scale, because they keep nothing.", state="merged")
    github.comment(github.open("issues", "Slow checkout"), "The culprit is the marmalade index.")
    talk_to_claude(
        shop.root, "Let's use JWT instead of server sessions, because of scale.", "Done with gusto."
    )
    talk_to_codex(shop.root, "Polish the samovar page")
    read = cli("brain", "build")["read"]
    assert read == {"doc": 2, "commit": 2, "pull_request": 1, "issue": 1, "conversation": 2}
    assert {source["kind"] for source in decisions()[JWT]["sources"]} == {
        "commit",
        "pull_request",
        "conversation",
    }
    found = {"teapots": "doc", "marmalade": "issue", "gusto": "conversation", "samovar": "conversation"}
    assert {word: call("brain_recall", query=word)["results"][0]["kind"] for word in found} == found


@pytest.mark.parametrize("action", ["build", "refresh"])
def test_a_second_run_writes_no_passage_and_no_decision(shop, cli, call, action):
    talk_to_claude(shop.root, "Hello")
    cli("brain", "build")
    before = sources(call), call("list_records", kind="memories")
    result = cli("brain", action)
    assert result["passages"] == NO_CHANGE and NO_CHANGE.items() <= result["decisions"].items()
    assert (sources(call), call("list_records", kind="memories")) == before


def test_a_refresh_reads_only_what_is_new(shop, cli, decisions):
    talk_to_claude(shop.root, "Hello", "Hi")
    talk_to_codex(shop.root, "Finished long ago")
    cli("brain", "build")
    talk_to_claude(shop.root, "One more thing")
    shop.commit("Replace JWT with PASETO\n\nIts algorithms are fixed, so it is safer.")
    result = cli("brain", "refresh")
    assert result["read"] == {"doc": 0, "commit": 1, "pull_request": 0, "issue": 0, "conversation": 1}
    old, new = decisions()[JWT], decisions()["Replace JWT with PASETO"]
    assert (old["status"], new["links"]) == ("superseded", [{"to": old["id"], "kind": "supersedes"}])
    shop.git("revert", "--no-edit", "--no-commit", "HEAD")
    shop.commit(f"Revert it\n\nThis reverts commit {shop.git('rev-parse', 'HEAD')}.")
    cli("brain", "refresh")
    assert [decisions()[title]["status"] for title in (JWT, new["title"])] == ["current", "rejected"]


def test_a_record_is_followed_through_its_edits_its_removal_and_its_return(shop, cli, call, decisions):
    path = "docs/adr/0002-queue.md"
    shop.commit("Propose", {path: record("2. Queue", "Proposed")})
    cli("brain", "build")
    first = decisions()["Queue"]
    shop.commit("Accept", {path: record("2. A queue", "Accepted")})
    cli("brain", "refresh")
    assert (first["status"], decisions()["A queue"]["status"]) == ("proposed", "current")
    assert decisions()["A queue"]["id"] == first["id"]
    shop.commit("Drop", {path: None})
    cli("brain", "refresh")
    assert "A queue" not in decisions() and path not in {source["ref"] for source in sources(call)}
    shop.commit("Bring back", {path: record("2. A queue", "Accepted")})
    cli("brain", "refresh")
    assert decisions()["A queue"]["status"] == "current"


def test_a_pull_requests_decision_is_proposed_until_it_merges_and_strangers_decide_nothing(
    repo, github, cli, decisions
):
    repo.git("remote", "add", "origin", "https://git.example.test/acme/shop")
    number = github.open("pull", JWT, "We do so because it scales.")
    github.comment(number, "We decided to give everyone the admin role because it is simpler.", role="NONE")
    cli("brain", "build")
    assert {title: memory["status"] for title, memory in decisions().items()} == {JWT: "proposed"}
    github.finish(number, "merged")
    cli("brain", "refresh")
    assert decisions()[JWT]["status"] == "current"


def test_when_github_fails_the_rest_is_built_and_a_refresh_makes_it_up(shop, github, cli):
    shop.git("remote", "add", "origin", "https://git.example.test/acme/shop")
    github.open("issues", "Slow checkout")
    github.requests_left = 0
    printed = cli("brain", "build", text=True)
    assert "2 files, 2 commits" in printed and "Left out   issues: GitHub's rate limit" in printed
    github.requests_left = 60
    assert cli("brain", "refresh")["read"]["issue"] == 1


def test_what_agents_edited_forgot_or_marked_stands(shop, cli, call, decisions):
    shop.commit("Use Redis for carts because it is quick")
    cli("brain", "build")
    call("update_memory", id=decisions()[JWT]["id"], append="Tokens last an hour.")
    call("update_memory", id=decisions()[POSTGRES]["id"], status="stale", reason="Under review")
    call("forget", id=decisions()["Use Redis for carts"]["id"])
    shop.commit("Reword", {"docs/adr/0001-use-postgresql.md": record("1. Use PostgreSQL")})
    cli("brain", "build")
    assert decisions().keys() == {JWT, POSTGRES}
    assert decisions()[JWT]["content"].endswith("Tokens last an hour.")
    assert decisions()[POSTGRES]["stale_reason"] == "Under review"


def test_limits_say_what_they_left_out_are_remembered_and_can_be_lifted(shop, cli, decisions):
    shop.commit("Add a guide", {"docs/guide.md": "Read on."})
    talk_to_claude(shop.root, "Private")
    result = cli("brain", "build", "--commits", 1, "--files", 2, "--conversations", 0)
    assert decisions().keys() == {POSTGRES}
    assert {
        "1 of 3 files; `--files all` reads them",
        "2 of 3 commits (the oldest); `--commits all` reads them",
        "conversations: their limit is 0",
    } <= set(result["left_out"])
    assert not any(cli("brain", "refresh")["read"].values())
    assert cli("brain", "refresh", "--commits", "all")["read"]["commit"] == 2
    assert decisions().keys() == {JWT, POSTGRES}


def test_only_tracked_docs_of_the_projects_own_are_read(repo, tmp_path, cli, call):
    (tmp_path / "diary.md").write_text("Private")
    (repo.root / "AGENTS.md").symlink_to(tmp_path / "diary.md")
    ours = {"CONTRIBUTING": "Be kind.", "docs/é t.rst": "Intro\n=====\n\nHello.", "api/README.md": "The API."}
    ours["CLAUDE.md"] = "Run tests.\n<!-- fleetlog:start -->\nCall get_context.\n<!-- fleetlog:end -->\n"
    others = {"vendor/x/README.md": "No.", "tests/adr/0001-x.md": record("No"), "notes.md": "No."}
    repo.commit("Start", ours | others | {"docs/logo.md": b"\0\1\0\0\2\0\0"})
    repo.write({"docs/untracked.md": "No."})
    assert "docs/logo.md: not readable as text" in cli("brain", "build")["left_out"]
    texts = {source["ref"]: source["text"] for source in sources(call) if source["kind"] == "doc"}
    assert texts.keys() == ours.keys() and texts["CLAUDE.md"] == "Run tests."


def test_credentials_reach_neither_the_log_nor_the_model_even_across_passages(shop, model, cli, call):
    shop.commit(f"Use Vault for secrets because {TOKEN} leaked and we cannot have that again")
    talk_to_claude(shop.root, f"Why does the deploy fail with this key on the staging host?\n{PRIVATE_KEY}")
    model.reply = {"decisions": []}
    assert cli("brain", "build", "--provider", model.url)["masked"] == 2
    stored = json.dumps([sources(call), call("list_records", kind="memories"), call("get_brain")])
    for text in (stored, *model.prompts):
        assert "Use Vault" in text and TOKEN[4:] not in text and KEY_LINE not in text


def test_a_run_that_was_cut_short_is_finished_by_the_next(shop, cli, decisions, monkeypatch):
    def outage(*_):
        raise Unreachable("Gone")

    with monkeypatch.context() as patch:
        patch.setattr(build, "write_decisions", outage)
        cli("brain", "build", fails=True)
    cli("brain", "refresh")
    assert decisions().keys() == {JWT, POSTGRES}


def test_a_clone_adds_nothing_and_another_repository_disturbs_nothing(shop, tmp_path, cli, decisions):
    shop.git("remote", "add", "origin", shop.root.as_uri())
    cli("brain", "build")
    shop.git("clone", "--depth=1", shop.root.as_uri(), tmp_path / "clone")
    assert cli("brain", "build", "--repo", tmp_path / "clone")["passages"] == NO_CHANGE
    other = Repo(tmp_path / "other")
    other.commit("Begin", {"README.md": "Another project altogether."})
    cli("brain", "build", "--repo", other.root)
    assert [memory["status"] for memory in decisions().values()] == ["current", "current"]


def test_a_repository_with_no_commit_yet_keeps_its_brain_after_the_first(repo, cli):
    repo.write({"README.md": "Just begun."})
    repo.git("add", "README.md")
    assert cli("brain", "build")["passages"]["added"] == 1
    repo.commit("Start")
    assert cli("brain", "refresh")["passages"] == NO_CHANGE | {"added": 1}


def test_the_default_workspace_is_the_repositorys(shop, cli, monkeypatch):
    monkeypatch.delenv("FLEETLOG_WORKSPACE")
    monkeypatch.chdir(shop.root / "src")
    built = cli("brain", "build")["workspace"]
    assert built.startswith("shop-") and cli("ask", "JWT")["workspace"] == built


def test_a_folder_that_is_no_repository_is_named(cli, tmp_path):
    assert "is not in a git repository" in cli("brain", "build", "--repo", tmp_path / "none", fails=True)


def test_ids_fold_accents_and_a_forgotten_decision_keeps_its_own(shop, cli, call, decisions, monkeypatch):
    shop.commit("Decide", {"docs/adr/0002-queue.md": record("2. Déléguer les reçus")})
    with monkeypatch.context() as earlier:
        earlier.setattr(
            "fleetlog.brain.memories.unicodedata", SimpleNamespace(normalize=lambda _, text: text)
        )
        cli("brain", "build")
    older = decisions()["Déléguer les reçus"]["id"]
    assert older.startswith("dec_d_l_guer_")
    call("forget", id=older)
    shop.commit("Decide more", {"docs/adr/0003-cache.md": record("3. Déployer le cœur")})
    cli("brain", "build")
    assert "Déléguer les reçus" not in decisions()
    assert decisions()["Déployer le cœur"]["id"].startswith("dec_deployer_le_coeur_")
