"""One workspace's state: the fold of its events. No clock or randomness reaches it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import Any, Generic, Protocol, TypeVar

from eventlog.events.event import Event
from eventlog.format.commits import Entry, Stamp
from projections.folds.agents import Agent, Agents, DeltaPosition, RuleMark, Session, seen
from projections.folds.ballots import Ballot, Ballots, Vote
from projections.folds.board import Post, Posts
from projections.folds.claims import Claim, Claims
from projections.folds.concerns import Dismissal
from projections.folds.handoffs import Handoff, Handoffs
from projections.folds.memories import Memories, Memory, MemoryChange, MemoryChanges, MemoryUse, MemoryVersion
from projections.folds.messages import InboxMark, InboxMarks, Message, Messages
from projections.folds.observations import Observation, Observations
from projections.folds.receipts import Receipt, Receipts, request_key
from projections.folds.records import Erasure
from projections.folds.registry import FOLDS
from projections.folds.settings import Brain, Setting, Settings
from projections.folds.showings import Showing
from projections.folds.skills import Skill, SkillVersion
from projections.folds.sources import Source, Sources
from projections.folds.table import R, Record, Table, always
from projections.folds.tasks import Task, TaskHistory, Tasks
from projections.folds.tokens import Token, Tokens
from projections.folds.workflows import Workflow, WorkflowName, WorkflowNode, Workflows

T = TypeVar("T", bound=Table[Any])

BEGINNING = datetime(1970, 1, 1, tzinfo=UTC)

# What `get_memory` can open and `forget` can hide. Their ids never clash within a workspace.
Openable = Memory | Handoff | Observation | Skill | Source
# A record, and the one that it replaced.
Replacement = tuple[Record, Record | None]

# Records that no rule needs, and that only DuckDB keeps.
ARCHIVED: tuple[type[Record], ...] = (MemoryVersion, SkillVersion, Vote, TaskHistory, WorkflowNode, Showing)


class Shelves(Protocol):
    """Where one workspace's records are kept."""

    def lay_under(self, table: Table[R], kind: type[R]) -> None: ...


class Held(Generic[T]):
    """A table of `State`, named as its records say. It is made at its first use: most are never needed."""

    def __init__(self, kind: type[Record], make: Callable[[], T]) -> None:
        self.kind, self.make = kind, make

    def __get__(self, state: "State", _: object) -> T:
        table = state.tables[self.kind] = vars(state)[self.kind.table] = self.make()
        if state.shelves:
            state.shelves.lay_under(table, self.kind)
        return table


def _plain(kind: type[R]) -> Held[Table[R]]:
    return Held(kind, Table)


def _looked_up(kind: type[R]) -> Held[Table[R]]:
    """For records that are only ever asked for one at a time."""
    return Held(kind, lambda: Table(rests=always))


class State:
    memories = Held(Memory, Memories)
    memory_changes = Held(MemoryChange, MemoryChanges)
    memory_uses = _plain(MemoryUse)
    handoffs = Held(Handoff, Handoffs)
    sources = Held(Source, Sources)
    skills = _plain(Skill)
    observations = Held(Observation, Observations)
    erasures = _plain(Erasure)
    agents = Held(Agent, Agents)
    rule_marks = _looked_up(RuleMark)
    delta_positions = _looked_up(DeltaPosition)
    messages = Held(Message, Messages)
    inbox_marks = Held(InboxMark, InboxMarks)
    claims = Held(Claim, Claims)
    ballots = Held(Ballot, Ballots)
    posts = Held(Post, Posts)
    tasks = Held(Task, Tasks)
    workflows = Held(Workflow, Workflows)
    workflow_names = _looked_up(WorkflowName)
    dismissals = _looked_up(Dismissal)
    settings = Held(Setting, Settings)
    brain = _plain(Brain)
    tokens = Held(Token, Tokens)
    sessions = _looked_up(Session)
    receipts = Held(Receipt, Receipts)

    def __init__(self, name: str, shelves: Shelves | None = None) -> None:
        self.name = name
        self.n = 0
        self.at = BEGINNING
        self.exists = False
        self.shelves = shelves
        self.tables: dict[type[Record], Table[Any]] = {}  # Those made so far.
        self._undo: list[Replacement] | None = None

    def table(self, kind: type[R]) -> Table[R]:
        table: Table[R] = getattr(self, kind.table)
        return table

    def shed(self, written: int, *, wholly: bool) -> None:
        """See `Table.shed`."""
        for kind, table in list(self.tables.items()):
            table.shed(written, wholly=wholly)
            if wholly and not table.has_changes:
                del self.tables[kind], vars(self)[kind.table]

    def soonest_due(self) -> list[Claim | Task | Ballot]:
        """Of each kind of record that the passing of time changes, the one that it changes first."""
        claims, tasks = self.claims, self.tasks
        firsts = (
            claims.by_expiry.first(),
            tasks.by_lease.first(),
            self.ballots.open.first(),
            tasks.put_off.first(),
        )
        return [first for first in firsts if first]

    def next_due(self) -> datetime | None:
        return min((record.due_at for record in self.soonest_due() if record.due_at), default=None)

    def find(self, record_id: str) -> Openable | None:
        return (
            self.memories.get(record_id)
            or self.sources.get(record_id)
            or self.handoffs.get(record_id)
            or self.observations.get(record_id)
            or self.skills.get(record_id)
        )

    def apply(self, event: Event, stamp: Stamp) -> list[Replacement]:
        changes = [self.put(record) for record in FOLDS[type(event)](self, event, stamp)]
        self.n, self.at = stamp.n, stamp.at
        if not event.bookkeeping:
            self.exists = True
            if not stamp.ballot_n:  # A proposer need not be there when the ballot ends.
                changes += map(self.put, seen(self, stamp))
        return changes

    def apply_entry(self, entry: Entry, *, receipts_from: datetime = BEGINNING) -> list[Replacement]:
        stamp = entry.stamp
        changes = self.apply(entry.event, stamp)
        if (request := entry.envelope.request) and stamp.at >= receipts_from:
            changes.append(self.note_request(request.id, stamp))
        return changes

    def note_request(self, request_id: str, stamp: Stamp) -> Replacement:
        return self.put(Receipt(request_key(stamp.by, request_id), stamp.n, stamp.at))

    def put(self, record: Record) -> Replacement:
        if type(record) not in HELD:
            return record, None
        change = record, getattr(self, record.table).set(record.key, record)
        if self._undo is not None:
            self._undo.append(change)
        return change

    @property
    def is_on_trial(self) -> bool:
        return self._undo is not None

    @contextmanager
    def trial(self) -> Iterator[None]:
        """Undo on the way out all that is applied inside. Nothing there may await, so no reader sees it."""
        self._undo = []
        undo = self.savepoint()
        try:
            yield
        finally:
            undo()
            self._undo = None

    def savepoint(self) -> Callable[[], None]:
        """Within a trial, a function that goes back to this moment."""
        changes = self._undo
        assert changes is not None
        kept, position = len(changes), (self.n, self.at, self.exists)

        def undo() -> None:
            while len(changes) > kept:
                record, replaced = changes.pop()
                self.tables[type(record)].set(record.key, replaced)
            self.n, self.at, self.exists = position

        return undo


# The records that rules and folds read, each with what makes its table.
HELD = {each.kind: each.make for each in vars(State).values() if isinstance(each, Held)}
