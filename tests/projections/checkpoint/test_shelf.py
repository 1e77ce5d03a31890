"""Tables over a real shelf answer as those that hold everything do, whenever they are written or shed."""

import tempfile
from contextlib import closing
from datetime import timedelta
from itertools import islice
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from eventlog.jetstream.follower import Position
from projections.checkpoint import shelf, shelving
from projections.checkpoint.rows import Batch
from projections.folds.messages import Message
from projections.folds.state import State
from projections.folds.tasks import Task, facet
from tests.story import NOON

IDS = [*"abcdef", "7", "é\U0001f600"]
STATUSES = ["pending", "completed", "failed"]

ids = st.sampled_from(IDS)
times = st.integers(0, 3).map(lambda minutes: NOON + timedelta(minutes=minutes))


@st.composite
def tasks(draw):
    task_id, status, at = draw(ids), draw(st.sampled_from(STATUSES)), draw(times)
    n, priority = IDS.index(task_id), draw(st.integers(0, 1))
    ties = {
        "deps": tuple(draw(st.sets(ids, max_size=2))),
        "tags": tuple(draw(st.sets(st.sampled_from("xX")))),
    }
    return Task(task_id, n, status, priority, "", "", "ana", NOON, "ana", at, n, **ties)


class Shelved:
    """Stands for a replica: it stages each change, and writes a batch some time after ending it."""

    def __init__(self, path):
        self.writer = shelf.connect(path)
        shelf.position_of(self.writer, "log")
        self.file = shelf.ShelfReader(path).open()
        self.state = State("shop", self)
        self.staged, self.ended, self.written = Batch(), [], 0

    def lay_under(self, table, kind):
        table.lay_over(shelf.ShelfOf(self.file, "shop", kind), is_new=False)

    def put(self, record):
        self.staged.put("shop", *self.state.put(record))
        self.staged.put("another", record, None)

    def end_batch(self):
        self.ended.append((self.staged, self.file.batch))
        self.staged = Batch()
        self.file.batch += 1

    def write(self):
        if self.ended:
            batch, self.written = self.ended.pop(0)
            shelving.write(self.writer, batch.changed, Position())

    def flush(self):
        self.end_batch()
        while self.ended:
            self.write()

    def shed(self):
        self.state.shed(self.written, wholly=False)

    def drop(self):
        self.state.shed(self.written, wholly=True)

    def fill_a_little(self):
        next(self.state.tasks.fill_in_steps(), None)

    def close(self):
        self.file.close()
        self.writer.close()


def answers(state):
    table = state.tasks
    return {
        "get": [table.get(each) for each in IDS],
        "all": sorted(table.values(), key=lambda task: task.id),
        "waiting": [table.waiting_on(each) for each in IDS],
        "counts": [table.by_urgency.count(status) for status in STATUSES],
        "urgent": [list(table.by_urgency.rising(status)) for status in STATUSES],
        "tagged": list(table.ended_with.rising(facet("tag", "x"))),
        "from": list(table.last_changed.rising("completed", start=NOON + timedelta(minutes=1))),
        "below": list(table.last_changed.falling("completed", below=NOON + timedelta(minutes=3))),
    }


CHORES = ["end_batch", "write", "flush", "flush", "shed", "shed", "drop", "fill_a_little", "ask", "try"]


@settings(max_examples=80)
@given(st.lists(tasks() | st.sampled_from(CHORES), min_size=30, max_size=80), tasks())
def test_any_mix_of_memory_and_disk_gives_the_same_answers(steps, undone):
    whole = State("shop")
    with (
        pytest.MonkeyPatch.context() as patch,
        tempfile.TemporaryDirectory() as folder,
        closing(Shelved(Path(folder, "shelf"))) as partial,
    ):
        patch.setattr(shelf, "ROWS_PER_PAGE", 2)
        for step in [*steps, "ask", "flush", "shed", "ask"]:
            if step == "ask":
                assert answers(partial.state) == answers(whole)
            elif step == "try":
                with partial.state.trial(), whole.trial():
                    assert partial.state.put(undone) == whole.put(undone)
                    assert answers(partial.state) == answers(whole)
            elif isinstance(step, Task):
                partial.put(step)
                whole.put(step)
            else:
                getattr(partial, step)()
        assert {task.status for task in partial.state.tasks.held.values()} <= {"pending"}


def test_old_broadcasts_are_passed_over_without_being_read(tmp_path, monkeypatch):
    with closing(Shelved(tmp_path / "shelf")) as partial:
        for n in range(1, 3000, 3):
            partial.put(Message(f"m{n}", n, "notify", "ana", "*", "Hello", None, NOON + timedelta(hours=n)))
        partial.flush()
        partial.drop()
        read, decoded = [], partial.file.decoded
        monkeypatch.setattr(partial.file, "decoded", lambda *row: read.extend(got := decoded(*row)) or got)

        def first(**bounds):
            return [message.n for message in islice(partial.state.messages.sent_to("*", **bounds), 2)]

        assert first(after=0, since=NOON + timedelta(hours=2000)) == [2002, 2005]
        assert len(read) < 50
        assert first(after=2002, since=NOON) == [2005, 2008]
        assert first(after=0, since=NOON + timedelta(days=999)) == []


def steps_of_sqlite(path, ended):
    """To reopen one task and list the first others, among so many that have ended."""
    steps = []
    with closing(Shelved(path)) as partial:
        for n in range(ended):
            partial.put(Task(f"t{n}", n, "completed", 2, "", "", "ana", NOON, "ana", NOON, n, tags=("x",)))
        partial.flush()
        partial.drop()
        for database in (partial.writer, partial.file._database):
            database.set_progress_handler(lambda: steps.append(1), 1)
        partial.put(replace(partial.state.tasks["t5"], status="pending"))
        partial.flush()
        partial.drop()
        assert [task.id for task in islice(partial.state.tasks.by_urgency.rising("completed"), 6)][-1] == "t6"
    return len(steps)


def test_the_work_of_a_change_and_a_read_does_not_grow_with_what_has_ended(tmp_path):
    assert steps_of_sqlite(tmp_path / "many", 2000) < 1.1 * steps_of_sqlite(tmp_path / "few", 50)
