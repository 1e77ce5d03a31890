"""One workspace's state: the fold of its events. No I/O, clock or randomness reaches it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import Any

from eventlog.events.event import Event
from eventlog.format.commits import Entry, Stamp
from projections.folds import (
    agents,
    ballots,
    board,
    claims,
    concerns,
    handoffs,
    memories,
    messages,
    observations,
    receipts,
    records,
    settings,
    showings,
    skills,
    sources,
    tasks,
    tokens,
    workflows,
)
from projections.folds.registry import FOLDS
from projections.folds.table import Record, Table

BEGINNING = datetime(1970, 1, 1, tzinfo=UTC)

# What `get_memory` can open and `forget` can hide. Their ids never clash within a workspace.
Openable = memories.Memory | handoffs.Handoff | observations.Observation | skills.Skill | sources.Source
# A record, and the one that it replaced.
Replacement = tuple[Record, Record | None]

# Records that are held in memory, each in the attribute of `State` that is named after its table.
HELD: tuple[type[Record], ...] = (
    *(memories.Memory, memories.MemoryChange, memories.MemoryUse, handoffs.Handoff, sources.Source),
    *(skills.Skill, observations.Observation, records.Erasure),
    *(agents.Agent, agents.RuleMark, agents.DeltaPosition, messages.Message, messages.InboxMark),
    *(claims.Claim, ballots.Ballot, board.Post, tasks.Task, workflows.Workflow, concerns.Dismissal),
    *(settings.Setting, settings.Brain, tokens.Token, agents.Session, receipts.Receipt),
)
# Records that no rule needs, and that only DuckDB keeps.
ARCHIVED: tuple[type[Record], ...] = (
    *(memories.MemoryVersion, skills.SkillVersion, ballots.Vote, tasks.TaskHistory, workflows.WorkflowNode),
    showings.Showing,
)


class State:
    def __init__(self, name: str) -> None:
        self.name = name
        self.n = 0
        self.at = BEGINNING
        self.exists = False

        self.memories = memories.Memories()
        self.memory_changes = memories.MemoryChanges()
        self.memory_uses = Table[memories.MemoryUse]()
        self.handoffs = handoffs.Handoffs()
        self.sources = sources.Sources()
        self.skills = Table[skills.Skill]()
        self.observations = observations.Observations()
        self.erasures = Table[records.Erasure]()
        self.agents = agents.Agents()
        self.rule_marks = Table[agents.RuleMark]()
        self.delta_positions = Table[agents.DeltaPosition]()
        self.messages = messages.Messages()
        self.inbox_marks = messages.InboxMarks()
        self.claims = claims.Claims()
        self.ballots = ballots.Ballots()
        self.posts = board.Posts()
        self.tasks = tasks.Tasks()
        self.workflows = workflows.Workflows()
        self.dismissals = Table[concerns.Dismissal]()
        self.settings = settings.Settings()
        self.brain = Table[settings.Brain]()
        self.tokens = tokens.Tokens()
        self.sessions = Table[agents.Session]()
        self.receipts = receipts.Receipts()

        self.tables: dict[type[Record], Table[Any]] = {kind: getattr(self, kind.table) for kind in HELD}
        self._undo: list[Replacement] | None = None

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
                changes += map(self.put, agents.seen(self, stamp))
        return changes

    def apply_entry(self, entry: Entry) -> list[Replacement]:
        stamp = entry.stamp
        changes = self.apply(entry.event, stamp)
        if request := entry.envelope.request:
            changes.append(self.note_request(request.id, stamp))
        return changes

    def note_request(self, request_id: str, stamp: Stamp) -> Replacement:
        return self.put(receipts.Receipt(receipts.request_key(stamp.by, request_id), stamp.n, stamp.at))

    def put(self, record: Record) -> Replacement:
        table = self.tables.get(type(record))
        if table is None:
            return record, None
        change = record, table.set(record.key, record)
        if self._undo is not None:
            self._undo.append(change)
        return change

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
