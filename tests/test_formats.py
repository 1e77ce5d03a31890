"""Logs that earlier releases wrote still restore, verify and give the same answers."""

import json
from pathlib import Path

import pytest

from eventlog.events.catalog import EVENT_TYPES
from eventlog.format.commits import decode_commit, decode_event
from eventlog.maintenance.backup import Backup
from tests.harness import run_fleetlog

BACKUPS = sorted((Path(__file__).parent / "fixtures/formats").glob("*.backup"))


def commits_in(path):
    with path.open("rb") as file:
        return [decode_commit(commit) for commit in Backup(file)]


def as_far_as(expected, found):
    """What was found, without the fields that results have gained since."""
    if isinstance(expected, dict) and isinstance(found, dict):
        return {name: as_far_as(expected[name], found[name]) for name in expected if name in found}
    if isinstance(expected, list) and isinstance(found, list) and len(expected) == len(found):
        return [as_far_as(*pair) for pair in zip(expected, found, strict=True)]
    return found


def corrected(answer):
    """The release that wrote format 1 credited ana's proposal to bo, whose vote happened to approve it."""
    if isinstance(answer, list):
        return list(map(corrected, answer))
    if not isinstance(answer, dict):
        return answer
    if (answer.get("id"), answer.get("version")) == ("tuesday", 3):
        return answer | {"updated_by": "ana", "ballot_n": 20}
    if (answer.get("type"), answer.get("n")) == ("memory_updated", 24):
        return {name: answer[name] for name in ("n", "type", "at", "data")} | {"by": "ana", "ballot_n": 20}
    return {name: corrected(value) for name, value in answer.items()}


@pytest.mark.parametrize("backup", BACKUPS, ids=lambda path: path.stem)
def test_an_old_log_gives_the_answers_that_it_gave(backup, start_gateway, tmp_path):
    lines = backup.with_suffix(".answers.jsonl").read_text(encoding="utf-8").splitlines()
    kept, *questions = map(json.loads, lines)
    restored = run_fleetlog("restore", backup, "--data", tmp_path / "data")
    assert restored.returncode == 0, restored.stderr
    gateway = start_gateway(data=tmp_path / "data")

    for question in questions:
        expected = corrected(question["answer"]) if backup.stem.startswith("1") else question["answer"]
        found = gateway.call(question["operation"], workspace="shop", peek=True, **question["arguments"])
        assert as_far_as(expected, found) == expected, question["operation"]

    verdict = gateway.call("verify_log", head=kept["head"])
    assert (verdict["problems"], verdict["head"]) == ([], kept["head"])
    assert verdict["commits"] == len(commits_in(backup)), "The log's own vectors should have served."
    assert gateway.call("remember", workspace="shop", content="The log goes on.")["created"]


def test_every_event_type_is_in_some_fixture():
    commits = [commit for backup in BACKUPS for commit in commits_in(backup)]
    envelopes = [decode_event(stored).envelope for commit in commits for stored in commit.events]
    assert {envelope.type for envelope in envelopes} == set(EVENT_TYPES), (
        "See tests/fixtures/formats/write.py."
    )
    assert any(commit.vectors for commit in commits)
    for field in ("erased", "request", "private_to", "verified"):
        assert any(getattr(envelope, field) for envelope in envelopes), field
