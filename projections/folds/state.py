"""One workspace's state: the fold of its events. No I/O, clock or randomness reaches it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import Any

import eventlog.events.agents
import eventlog.events.ballots
import eventlog.events.board
import eventlog.events.claims
import eventlog.events.handoffs
import eventlog.events.memories
import eventlog.events.messages
import eventlog.events.observations
import eventlog.events.records
import eventlog.events.settings
import eventlog.events.skills
import eventlog.events.sources
import eventlog.events.tasks
import eventlog.events.tokens
import eventlog.events.workflows
from eventlog.events.event import Event
from eventlog.format.commits import Entry, Stamp
from projections.folds import (
    agents,
    ballots,
    board,
    claims,
    handoffs,
    memories,
    messages,
    observations,
    receipts,
    records,
    settings,
    skills,
    sources,
    tasks,
    tokens,
    workflows,
)
from projections.folds.table import Record, Table

BEGINNING = datetime(1970, 1, 1, tzinfo=UTC)

# What `get_memory` can open and `forget` can hide. Their ids never clash within a workspace.
Openable = memories.Memory | handoffs.Handoff | observations.Observation | skills.Skill | sources.Source
# A record, and the one that it replaced.
Replacement = tuple[Record, Record | None]

FOLDS: dict[type[Event], Callable[["State", Any, Stamp], list[Record]]] = {
    eventlog.events.agents.AgentSeen: lambda state, _, stamp: agents.fold_presence(state, stamp),
    eventlog.events.agents.DeltaRead: agents.fold,
    eventlog.events.agents.SessionNamed: agents.fold_session,
    eventlog.events.ballots.BallotOpened: ballots.fold,
    eventlog.events.ballots.VotersNamed: ballots.fold,
    eventlog.events.ballots.VoteCast: ballots.fold,
    eventlog.events.ballots.BallotClosed: ballots.fold,
    eventlog.events.board.Posted: board.fold,
    eventlog.events.board.PostClosed: board.fold,
    eventlog.events.claims.TopicClaimed: claims.fold,
    eventlog.events.claims.ClaimRenewed: claims.fold,
    eventlog.events.claims.TopicReleased: claims.fold,
    eventlog.events.claims.ClaimLapsed: claims.fold,
    eventlog.events.handoffs.HandoffLeft: handoffs.fold,
    eventlog.events.memories.MemoryStored: memories.fold,
    eventlog.events.memories.MemoryUpdated: memories.fold,
    eventlog.events.memories.MemoryForgotten: memories.fold,
    eventlog.events.memories.MemoryKept: memories.fold_use,
    eventlog.events.memories.MemoriesUsed: memories.fold_use,
    eventlog.events.messages.MessageSent: messages.fold,
    eventlog.events.messages.InboxRead: messages.fold,
    eventlog.events.observations.ObservationLogged: observations.fold,
    eventlog.events.records.RecordForgotten: records.fold,
    eventlog.events.records.RecordRestored: records.fold,
    eventlog.events.records.Erased: records.fold_erasure,
    eventlog.events.settings.SettingsChanged: settings.fold,
    eventlog.events.settings.BrainRefreshed: settings.fold,
    eventlog.events.skills.SkillSaved: skills.fold,
    eventlog.events.sources.SourceStored: sources.fold,
    eventlog.events.tasks.TaskCreated: tasks.fold_creation,
    eventlog.events.tasks.TaskUpdated: tasks.fold,
    eventlog.events.tasks.CommentImported: tasks.fold,
    eventlog.events.tasks.TaskLeased: tasks.fold,
    eventlog.events.tasks.TaskTakenOver: tasks.fold,
    eventlog.events.tasks.LeaseLapsed: tasks.fold,
    eventlog.events.tasks.TaskRetried: tasks.fold,
    eventlog.events.tokens.TokenCreated: tokens.fold,
    eventlog.events.tokens.TokenRevoked: tokens.fold,
    eventlog.events.workflows.WorkflowStarted: workflows.fold_start,
    eventlog.events.workflows.NodesBlocked: workflows.fold,
    eventlog.events.workflows.NodesUnblocked: workflows.fold,
}

# Records that are held in memory, each in the attribute of `State` that is named after its table.
HELD: tuple[type[Record], ...] = (
    *(memories.Memory, memories.MemoryChange, memories.MemoryUse, handoffs.Handoff, sources.Source),
    *(skills.Skill, observations.Observation, records.Erasure),
    *(agents.Agent, agents.DeltaPosition, messages.Message, messages.InboxMark),
    *(claims.Claim, ballots.Ballot, board.Post, tasks.Task, workflows.Workflow),
    *(settings.Setting, settings.Brain, tokens.Token, agents.Session, receipts.Receipt),
)
# Records that no rule needs, and that only DuckDB keeps.
ARCHIVED: tuple[type[Record], ...] = (
    *(memories.MemoryVersion, skills.SkillVersion, ballots.Vote, tasks.TaskHistory, workflows.WorkflowNode),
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
        self.agents = Table[agents.Agent]()
        self.delta_positions = Table[agents.DeltaPosition]()
        self.messages = messages.Messages()
        self.inbox_marks = messages.InboxMarks()
        self.claims = claims.Claims()
        self.ballots = ballots.Ballots()
        self.posts = board.Posts()
        self.tasks = tasks.Tasks()
        self.workflows = workflows.Workflows()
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
        changed = FOLDS[type(event)](self, event, stamp)
        self.n, self.at = stamp.n, stamp.at
        if not event.bookkeeping:
            self.exists = True
            changed += agents.fold_presence(self, stamp)
        return [self.put(record) for record in changed]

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
