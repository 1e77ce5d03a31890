"""The agents of a workspace: which are living, which belong together, and how far each has read."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from datetime import datetime
from typing import TYPE_CHECKING, Literal

from msgspec.structs import replace

from eventlog.events.agents import (
    AgentAliased,
    AgentEnded,
    AgentSeen,
    AgentStarted,
    ConversationEnded,
    DeltaRead,
    RulesTold,
    SessionNamed,
)
from eventlog.events.messages import ROLE_MARK, address
from eventlog.format.commits import Stamp
from projections.folds.registry import folds
from projections.folds.table import Record, Table

if TYPE_CHECKING:
    from projections.folds.state import Replacement, State

ANONYMOUS = "anonymous"
FLEETLOG = "fleetlog"  # The author of what happens by the passing of time.
ATTEMPT = "attempt-"

Part = Literal["subagent", "alias"] | None


def conversation_of(fencing_token: int | None) -> str:
    """An attempt is a conversation of its agent, so the end of the client's own does not end that agent."""
    return f"{ATTEMPT}{fencing_token}"


class Agent(Record, frozen=True):
    table = "agents"

    name: str
    first_seen_at: datetime
    last_seen_at: datetime
    last_verified_at: datetime | None
    # The rest is known only of an agent that has announced a start.
    started_at: datetime | None = None
    ended_at: datetime | None = None
    client: str | None = None
    host: str | None = None
    worktree: str | None = None
    branch: str | None = None
    commit: str | None = None
    role: str | None = None
    conversations: tuple[
        str, ...
    ] = ()  # The open ones. For a subagent or an alias, the agents it belongs to.
    part: Part = None
    lasting: bool = False
    trusts_tools: bool = True
    worker: str | None = None
    workflow: str | None = None
    back_at: datetime | None = None  # When it last took up work after a long pause.

    @property
    def is_supervised(self) -> bool:
        """Whether `fleetlog work` runs it now."""
        return not self.part and any(each.startswith(ATTEMPT) for each in self.conversations)

    def is_in_attempt(self, fencing_token: int | None) -> bool:
        return conversation_of(fencing_token) in self.conversations

    @property
    def belongs_to(self) -> tuple[str, ...]:
        return self.conversations if self.part else ()

    @property
    def has_ended(self) -> bool:
        """A name that was only an alias is an ordinary name again once someone else uses it."""
        return self.ended_at is not None and not (self.part == "alias" and self.last_seen_at > self.ended_at)


class Agents(Table[Agent]):
    def __init__(self) -> None:
        super().__init__(rests=lambda agent: not agent.conversations)
        self.parts_of = self.lookup(lambda agent: agent.belongs_to)
        self.in_role = self.lookup(lambda a: (a.role,) if a.role and a.conversations and not a.part else ())
        self.all_living = self.ordered(lambda a: ((None, a.first_seen_at),) if a.conversations else ())
        self.in_attempts = self.ordered(lambda a: ((None, a.first_seen_at),) if a.is_supervised else ())
        self.by_last_sight = self.ordered(
            lambda a: (
                () if a.conversations else (("ended" if a.has_ended else "unannounced", a.last_seen_at),)
            ),
            shelved=True,
        )

    def living(self, name: str | None) -> Agent | None:
        """The agent, if it has announced a start and no end."""
        return agent if (agent := self.fill().held.get(name)) and agent.conversations else None

    def not_ended(self, *, seen_since: datetime | None = None) -> list[Agent]:
        """The living, and the names that have announced nothing, in the order of their first sight."""
        found = [*self.all_living.rising(), *self.by_last_sight.rising("unannounced", start=seen_since)]
        return sorted(found, key=lambda agent: (agent.first_seen_at, agent.name))

    def above(self, name: str) -> list[str]:
        """The name, then every agent that it is a subagent or an alias of, however indirectly."""
        return self._reach([name], lambda agent: agent.belongs_to)

    def family(self, name: str) -> list[str]:
        """Those, with all their subagents and aliases."""
        return self._reach(self.above(name), lambda agent: [part.name for part in self.parts_of(agent.name)])

    def are_one(self, name: str, other: str) -> bool:
        """Whether both names may be one model's. Two subagents are two, and so are two aliases."""
        mine, theirs = self.above(name), self.above(other)
        if other in mine or name in theirs:
            return True
        return not set(mine).isdisjoint(theirs) and self[name].part != self[other].part

    def addresses(self, name: str) -> list[str]:
        """The recipients and assignees that mean this agent: its name, and `@role`."""
        roles = (agent.role for each in self.above(name) if (agent := self.get(each)) and agent.role)
        return list(dict.fromkeys([address(name), *(ROLE_MARK + role for role in roles)]))

    def _reach(self, names: list[str], step: Callable[[Agent], Iterable[str]]) -> list[str]:
        found = list(names)
        for name in found:
            if agent := self.get(name):
                found += [other for other in step(agent) if other not in found]
        return found


def has_new_standing(record: Record, before: Record | None) -> bool:
    """Whether this is an agent that has started, ended or changed its role, and was not just seen."""
    if not isinstance(record, Agent):
        return False
    earlier = (before.conversations, before.role) if isinstance(before, Agent) else ((), None)
    return (record.conversations, record.role) != earlier


def standing_changes(_: State, changes: list[Replacement]) -> Iterable[str]:
    return (record.key for record, before in changes if has_new_standing(record, before))


class RuleMark(Record, frozen=True):
    table = "rule_marks"

    agent: str
    through: int
    through_global: int


class DeltaPosition(Record, frozen=True):
    table = "delta_positions"

    reader: str
    through: int
    through_global: int


class Session(Record, frozen=True):
    table = "sessions"

    id: str
    agent: str | None  # None once the session has given two different names.


def reader_key(agent: str, token_id: str | None) -> str:
    """Whose position in the deltas or the inbox this is."""
    return f"{agent}\n{token_id}" if token_id else agent


@folds(SessionNamed)
def fold_session(state: State, event: SessionNamed, stamp: Stamp) -> list[Record]:
    known = state.sessions.get(event.session)
    return [Session(event.session, stamp.by if known is None or known.agent == stamp.by else None)]


@folds(AgentSeen)
def fold_presence(state: State, event: AgentSeen, stamp: Stamp) -> list[Record]:
    return [replace(_seen_now(state, stamp), back_at=stamp.at)] if event.is_back else seen(state, stamp)


def seen(state: State, stamp: Stamp) -> list[Record]:
    return [] if stamp.by in (ANONYMOUS, FLEETLOG) else [_seen_now(state, stamp)]


def _seen_now(state: State, stamp: Stamp) -> Agent:
    known = state.agents.get(stamp.by) or Agent(stamp.by, stamp.at, stamp.at, None)
    return replace(
        known, last_seen_at=stamp.at, last_verified_at=stamp.at if stamp.verified else known.last_verified_at
    )


@folds(AgentStarted)
def fold_start(state: State, event: AgentStarted, stamp: Stamp) -> list[Record]:
    whereabouts = event.given(besides=("conversation", "replaces", "parent"))
    part: Part = "subagent" if event.parent else None
    agent = _opened(_seen_now(state, stamp), event.parent or event.conversation, part, closing=event.replaces)
    return [replace(agent, **whereabouts)]


@folds(AgentAliased)
def fold_alias(state: State, event: AgentAliased, stamp: Stamp) -> list[Record]:
    return [_opened(_seen_now(state, stamp), event.of, "alias")]


def _opened(agent: Agent, conversation: str, part: Part, *, closing: str | None = None) -> Agent:
    before = agent.conversations if agent.part == part else ()
    others = [other for other in before if other not in (conversation, closing)]
    if not before:
        agent = replace(agent, started_at=agent.last_seen_at, worker=None, workflow=None)
    return replace(agent, conversations=(*others, conversation), part=part, ended_at=None)


@folds(ConversationEnded)
def fold_conversation_end(state: State, event: ConversationEnded, stamp: Stamp) -> list[Record]:
    agent = state.agents[event.name]
    return [
        replace(
            agent, conversations=tuple(other for other in agent.conversations if other != event.conversation)
        )
    ]


@folds(AgentEnded)
def fold_end(state: State, event: AgentEnded, stamp: Stamp) -> list[Record]:
    posts = [replace(state.posts[post_id], closed_at=stamp.at) for post_id in event.closed_posts]
    return [replace(state.agents[event.name], conversations=(), ended_at=stamp.at), *posts]


@folds(RulesTold)
def fold_rule_mark(state: State, event: RulesTold, stamp: Stamp) -> list[Record]:
    return [RuleMark(stamp.by, event.through, event.through_global)]


@folds(DeltaRead)
def fold_position(state: State, event: DeltaRead, stamp: Stamp) -> list[Record]:
    return [DeltaPosition(reader_key(stamp.by, event.token_id), event.through, event.through_global)]
