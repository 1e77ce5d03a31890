"""Statuses that are in French, or that no language has."""

import pytest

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


@pytest.mark.parametrize(
    ("written", "status"),
    [
        *(
            (each, None)
            for each in ("N'est plus active", "Jamais adoptée", "Doit être validée", "Sera acceptée")
        ),
        *((each, None) for each in ("no longer active", "not adopted", "never implemented", "To be decided")),
        *(
            (each, None)
            for each in (
                "Validée : non",
                "**Approved?** No.",
                "Acceptée mais plus appliquée",
                "Adoptée, n’est plus en vigueur",
                "Accepted, but no longer followed",
                "Approved: No (pending review)",
                "Approved - not yet",
            )
        ),
        *(
            (each, "current")
            for each in (
                "Validée : oui",
                "Accepted: no objections",
                "Acceptée : non contestée",
                "Accepted - not yet implemented",
                "Accepted, so Redis is no longer used",
            )
        ),
        ("Acceptée puis annulée", "rejected"),
        ("Accepted, later reverted", "rejected"),
        ("Accepted, though not all of it is built", "current"),
        ("It was accepted, and then implemented", "current"),
    ],
)
def test_an_acceptance_that_is_denied_put_off_or_undone_is_not_current(written, status):
    assert records.read_status(written) == status


@pytest.mark.parametrize(
    ("opening", "status"),
    [
        ("# [Rejetée] Utiliser Redis", "rejected"),
        ("# Use Redis (superseded)", "superseded"),
        ("# Utiliser Redis\n\nÉtat actuel : Rejetée", "rejected"),
        ("# Use Redis\n\nCurrent status: Rejected", "rejected"),
        ("# Use Redis (open source)", "current"),
        ("# Use Redis\n\nDate: 2024-03-03 | Status: Rejected", "rejected"),
        ("# Use Redis\n\nAuthor: Ana · Status: Accepted · Date: 2024-03-03", "current"),
        ("# Utiliser Redis\n\n**Date :** 3 mars 2024 | **Statut :** Rejetée", "rejected"),
        ("# Utiliser Redis\n\nDate : 3 mars 2024 — Statut : Rejetée", "rejected"),
        ("# Utiliser Redis\n\n## Statut\n\n- [ ] Proposée\n- [ ] Acceptée\n- [x] Rejetée", "rejected"),
        ("# Use Redis\n\n## Status\n\n- [X] Accepted\n- [ ] Superseded by [ADR-9](0009-x.md)", "current"),
        ("# Use Redis\n\nStatus: [ ] Accepted [x] Rejected [ ] Proposed", "rejected"),
        ("# Use Redis\n\n## Status\n\n- [ ] Proposed\n- [ ] Accepted", "proposed"),
    ],
)
def test_a_status_is_found_in_each_usual_layout(opening, status):
    [found] = records.read_records(
        "docs/adr/0001-redis.md", f"{opening}\n\n## Decision\n\nWe use Redis."
    ).values()
    assert found.status == status


def test_a_rejected_records_passages_say_so(repo, cli, call):
    repo.commit("Start", {"docs/adr/0002-mongo.md": MONGO})
    cli("brain", "build")
    titles = [
        source["title"]
        for source in call("list_records", kind="sources")["records"]
        if source["kind"] == "doc"
    ]
    assert titles and all(title.endswith("(rejected)") for title in titles)
