"""Trouble that would otherwise go unseen: a task that dies, and a stamp from the future."""

from datetime import UTC, datetime, timedelta

import pytest

from eventlog.events.claims import TopicClaimed
from mcp_gateway import expiry
from mcp_gateway.runtime.losses import Losses
from mcp_gateway.runtime.writer import Job
from projections.checkpoint import file, rows
from projections.history import queries
from projections.replica.workspace import Workspace
from tests.harness import run_fleetlog
from tests.logs import write_log
from tests.mcp_gateway.runtime.inside import until


def troubles(gateway):
    return " ".join(trouble.message for trouble in gateway.health.troubles())


def claim(gateway, topic, *, seconds=3600):
    event = TopicClaimed(topic, gateway.clock.now() + timedelta(seconds=seconds))
    return gateway.writer.submit("shop", Job(lambda draft: draft.emit(event), "ana"))


async def topics_in_history(gateway):
    events = await queries.events(gateway.replica.checkpoint, "shop", reader=None, limit=10)
    return [event.subject for event in events]


def raising(error):
    def fail(*_):
        raise error

    return fail


@pytest.mark.anyio
async def test_a_chore_that_raises_is_reported_and_goes_on(live, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(expiry, "is_due", raising(ZeroDivisionError))
        await claim(live, "till", seconds=0.1)
        await until(lambda: "'expiry' fails (ZeroDivisionError)" in troubles(live))
    await until(lambda: live.replica.workspace("shop").state.claims["till"].status == "lapsed")
    await until(lambda: not troubles(live))


@pytest.mark.anyio
async def test_a_commit_that_is_half_applied_is_reported_and_applied_anew(live, monkeypatch):
    await claim(live, "till")
    with monkeypatch.context() as patch:
        patch.setattr(Workspace, "follow", raising(MemoryError))
        claim(live, "door")
        await until(lambda: "a fault of its own at commit 2 (MemoryError)" in troubles(live))
    await until(lambda: not troubles(live))
    assert await topics_in_history(live) == ["till", "door"]


@pytest.mark.anyio
async def test_a_fault_while_opening_the_log_anew_is_not_reported_as_progress(live, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(Losses, "review_copies", raising(ZeroDivisionError))
        live.replica.checkpoint.abandon()
        await until(lambda: not live.is_open and live.failing_chores)
        assert "a fault of its own (ZeroDivisionError)" in troubles(live)
    await until(lambda: not troubles(live))


@pytest.mark.anyio
async def test_rows_that_cannot_be_written_are_not_hoarded_and_history_catches_up(live, monkeypatch):
    monkeypatch.setattr(file, "UNWRITTEN_BYTES_MAX", 1)
    checkpoint = live.replica.checkpoint
    with monkeypatch.context() as patch:
        patch.setattr(rows.Batch, "write", raising(MemoryError))
        await claim(live, "till")
        with pytest.raises(file.CheckpointError):
            await checkpoint.flush()
        assert checkpoint.is_abandoned and "History and SQL are down" in troubles(live)
    await until(lambda: not troubles(live))
    assert await topics_in_history(live) == ["till"]


def test_a_stamp_an_hour_ahead_is_reported(tmp_path, start_gateway):
    ahead = datetime.now(UTC) + timedelta(hours=1)
    data = write_log(tmp_path / "data", [[TopicClaimed("till", ahead + timedelta(seconds=1))]], at=ahead)
    doctor = run_fleetlog("doctor", "--data", data)
    assert doctor.returncode == 1 and "ahead of NATS's clock" in doctor.stdout

    gateway = start_gateway("--model", "none", data=data)
    assert "ahead of NATS's clock" in gateway.output
    assert b'fleetlog_trouble{part="clock"} 1.0' in gateway.request("/metrics")[1]
    assert (gateway.request("/healthz")[0], gateway.request("/readyz")[0]) == (503, 200)
