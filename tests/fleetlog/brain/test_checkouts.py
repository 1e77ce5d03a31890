"""What one clone or branch happens to lack is not lost to everyone."""

import pytest

from tests.fleetlog.brain.scratch import JWT, POSTGRES, record

KAFKA = "Use Kafka"
UNDATED = {"docs/adr/0002-ovens.md": "# Two ovens\n\n## Status\n\nAccepted\n\n## Decision\n\nWe keep two.\n"}


def statuses(decisions):
    return {title: memory["status"] for title, memory in decisions().items()}


def clone(repo, folder, *options):
    if not repo.git("remote"):
        repo.git("remote", "add", "origin", repo.root.as_uri())
    repo.git("clone", *options, repo.root.as_uri(), folder)
    return folder


@pytest.mark.parametrize("built_before", [True, False])
def test_a_sparse_checkout_reads_the_rest_from_git(shop, cli, decisions, built_before):
    if built_before:
        cli("brain", "build")
    shop.git("sparse-checkout", "set", "--cone", "elsewhere")
    assert not (shop.root / "docs").exists()
    assert cli("brain", "refresh")["passages"]["removed"] == 0
    assert statuses(decisions) == {JWT: "current", POSTGRES: "current"}
    assert decisions()[POSTGRES]["code_terms"] == ["PostgreSQL", "orders_db"]


def test_decisions_of_an_unmerged_branch_stand_on_main(shop, cli, call, decisions):
    shop.git("switch", "--create", "bus")
    shop.commit("Add a bus", {"docs/adr/0002-bus.md": record(KAFKA), "bus.py": "import kafka\nsend_crumbs()"})
    call("remember", content="Crumbs", type="decision", code_terms=["send_crumbs"])
    cli("brain", "build")
    shop.git("switch", "main")
    cli("brain", "refresh")
    assert statuses(decisions) == dict.fromkeys((JWT, POSTGRES, KAFKA, "Crumbs"), "current")
    shop.git("merge", "--squash", "bus")
    shop.commit("Take the bus in")
    shop.commit("And out", {"bus.py": None})
    assert {memory["title"] for memory in cli("brain", "check")["stale"]} == {KAFKA, "Crumbs"}


def test_a_branch_that_only_another_host_has_is_not_taken_for_a_removal(shop, tmp_path, cli, decisions):
    other = clone(shop, tmp_path / "other")
    shop.git("switch", "--create", "bus")
    shop.commit("Use Kafka instead of polling, because it is quicker", {"bus.py": "import kafka"})
    cli("brain", "build")
    cli("brain", "refresh", "--repo", other)
    assert decisions()["Use Kafka instead of polling"]["code_terms"] == ["Kafka"]
    assert set(statuses(decisions).values()) == {"current"}


def test_a_branch_that_lacks_what_main_has_changes_nothing(shop, cli, decisions):
    cli("brain", "build")
    shop.git("switch", "--create", "experiment")
    shop.commit("Try without", {"src/auth.py": None, "docs/adr/0001-use-postgresql.md": None})
    cli("brain", "refresh")
    assert statuses(decisions) == {JWT: "current", POSTGRES: "current"}


@pytest.mark.parametrize("is_partial", [False, True])
def test_an_old_branch_does_not_keep_what_main_removed(shop, cli, decisions, is_partial):
    cli("brain", "build")
    if is_partial:  # Such a clone's history is not searched.
        shop.git("config", "remote.origin.promisor", "true")
    shop.git("switch", "--create", "upgrade")
    shop.commit("Upgrade", {"src/more.py": "import jwt"})
    shop.git("switch", "main")
    shop.commit("Simplify", {"src/auth.py": None, "docs/adr/0001-use-postgresql.md": None})
    cli("brain", "refresh")
    assert statuses(decisions) == {JWT: "stale"}


def test_old_versions_that_a_clone_lacks_do_not_stop_it(shop, cli, decisions):
    lost = shop.git("rev-parse", "HEAD:src/auth.py")
    shop.commit("Rewrite", {"src/auth.py": None, "src/login.py": "import jwt"})
    (shop.root / ".git/objects" / lost[:2] / lost[2:]).unlink()
    cli("brain", "build")
    assert statuses(decisions) == {JWT: "current", POSTGRES: "current"}
    assert [commit["subject"] for commit in cli("why", "src/login.py")["commits"]] == ["Rewrite"]


def test_a_shallow_clone_neither_invents_a_date_nor_loses_one(shop, tmp_path, cli, call, decisions):
    shop.commit("Decide", UNDATED)
    shop.commit("Go on")
    shallow = clone(shop, tmp_path / "shallow", "--depth=1")
    cli("brain", "build", "--repo", shallow)
    assert "occurred_at" not in decisions()["Two ovens"]
    cli("brain", "refresh")
    before = decisions()
    assert before["Two ovens"]["occurred_at"][:10] == "2023-11-17"
    cli("brain", "build", "--repo", shallow)
    assert decisions() == before
