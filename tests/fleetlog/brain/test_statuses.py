"""Statuses that are in French, or that no language has."""

from fleetlog.brain import docs, records
from tests.fleetlog.brain.scratch import record

MONGO = "# 2. Utiliser MongoDB\n\nDate : 2024-02-01\n\n## Statut\n\nRejetée\n\n## Décision\n\nTout y va.\n"


def test_an_unknown_status_is_reported_and_not_current_until_it_is_mended(repo, cli, call, decisions):
    path = "docs/adr/0001-queue.md"
    repo.commit(
        "Start", {path: record("1. Use Kafka", "Parked"), "docs/adr/0002-x.md": "# Keep logs\n\nAll."}
    )
    for command in ("build", "refresh"):
        [warning] = [each for each in cli("brain", command)["warnings"] if "status" in each]
        assert warning.startswith(f"{path}: The status “Parked”")
    assert (decisions()["Use Kafka"]["status"], decisions()["Keep logs"]["status"]) == ("proposed", "current")
    assert "Kafka" not in str(call("get_context"))

    repo.commit("Accept", {path: record("1. Use Kafka")})
    assert not [each for each in cli("brain", "refresh")["warnings"] if "status" in each]
    assert decisions()["Use Kafka"]["status"] == "current"


def test_a_refresh_corrects_what_was_read_with_fewer_phrases(repo, cli, decisions, monkeypatch):
    repo.commit("Start", {"docs/adr/0002-mongo.md": MONGO})
    with monkeypatch.context() as earlier:
        earlier.setattr(docs, "languages", tuple)
        earlier.setattr(records, "read_status", lambda written: "current")
        cli("brain", "build")
    assert decisions()["Utiliser MongoDB"]["status"] == "current"
    cli("brain", "refresh")
    assert decisions()["Utiliser MongoDB"]["status"] == "rejected"
    assert cli("brain", "refresh")["read"]["doc"] == 0
