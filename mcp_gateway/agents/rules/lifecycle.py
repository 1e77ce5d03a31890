"""An agent starts, works and ends. Only its host's word ends it, because silence may be sleep."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from itertools import islice
from typing import Annotated

from msgspec import Meta
from msgspec.structs import asdict

from eventlog.events.agents import AgentAliased, AgentEnded, AgentSeen, AgentStarted, ConversationEnded
from eventlog.events.claims import ClaimRenewed, TopicReleased
from eventlog.events.messages import ROLE_MARK
from eventlog.events.tasks import TaskUpdated
from mcp_gateway.coordination.rules import ballots
from mcp_gateway.core.arguments import TTL_SECONDS, Command, Name, Title, plain_name
from mcp_gateway.core.draft import Draft
from mcp_gateway.core.refusals import Refusal, listed
from mcp_gateway.core.results import Result
from mcp_gateway.work.rules.leases import hand_back
from projections.folds.agents import Agent
from projections.folds.claims import Claim
from projections.folds.state import State
from projections.folds.tasks import Task

LEASE = timedelta(seconds=TTL_SECONDS)
CONVERSATIONS_MAX = 200
# So that an end or a renewal always fits in a commit. What is past these lapses by itself.
LEASES_MAX = 500
POSTS_MAX = 3000


def role_name(text: str) -> str:
    return plain_name(text).removeprefix(ROLE_MARK).casefold()


Conversation = Annotated[str, Meta(max_length=128, extra={"clean": plain_name})]
Role = Annotated[str, Meta(max_length=60, extra={"clean": role_name})]
Worktree = Annotated[str, Meta(max_length=4096, extra={"clean": plain_name})]


class StartAgent(Command, frozen=True, kw_only=True):
    """Announce a conversation of the calling agent, which then lives until `end_agent`. It revives an agent
    that had ended, and changes nothing if it says nothing new."""

    conversation: Conversation
    client: Name | None = None
    host: Title | None = None
    worktree: Worktree | None = None
    branch: Title | None = None
    commit: Name | None = None
    role: Role | None = None
    replaces: Conversation | None = None
    parent: Name | None = None
    lasting: bool = False
    trusts_tools: bool = True


class EndAgent(Command, frozen=True, kw_only=True):
    """Close a conversation of the calling agent, or all of them. With its last, the agent ends, and lets go
    of its claims, tasks, files and votes."""

    conversation: Conversation | None = None
    reason: Title | None = None


class Started(Result, frozen=True):
    agent: str
    resumed: bool


class Ended(Result, frozen=True):
    ended: bool


def start_agent(draft: Draft, command: StartAgent) -> Started:
    draft.require_name("Starting")
    agents = draft.state.agents
    known, parent = agents.get(draft.agent), command.parent
    if parent and (not agents.living(parent) or draft.agent in agents.above(parent)):
        raise Refusal("conflict", f"The parent {parent!r} is not another living agent. Start that one first.")
    given = {name: value for name, value in asdict(command).items() if name in AgentStarted.__struct_fields__}
    started = AgentStarted(**given)
    if known and _says_nothing_new(known, started):
        return Started(draft.agent, resumed=False)
    if known and len(known.conversations) >= CONVERSATIONS_MAX:  # Their hosts never reported an end.
        draft.emit(ConversationEnded(known.name, known.conversations[0]))
    draft.emit(started)
    return Started(draft.agent, resumed=bool(known and known.has_ended))


def end_agent(draft: Draft, command: EndAgent) -> Ended:
    if agent := draft.state.agents.living(draft.agent):
        end(draft, agent, command.conversation, command.reason)
    known = draft.state.agents.get(draft.agent)
    return Ended(bool(known and known.has_ended))


def end(draft: Draft, agent: Agent, conversation: str | None, reason: str | None) -> None:
    _close(draft, agent, conversation, reason)
    for ballot in list(draft.state.ballots.open.rising()):
        if still_open := draft.state.ballots.open_on(ballot.memory_id):
            ballots.settle(draft, still_open)


def may_be_alias(state: State, name: str, of: str | None) -> bool:
    """Whether `name`, passed over the connection of the agent `of`, is yet to be tied to that agent."""
    if not (of and state.agents.living(of)) or name in state.agents.above(of):
        return False
    if known := state.agents.living(name):
        return known.part == "alias" and of not in known.belongs_to
    # A name that holds work already is someone else's, such as a script's, and the agent only acts for it.
    return not (state.claims.held_by(name) or state.tasks.in_hand_of(name))


def note_alias(of: str, draft: Draft) -> None:
    if may_be_alias(draft.state, draft.agent, of):
        draft.emit(AgentAliased(of))


def leases_to_renew(state: State, name: str, now: datetime) -> Iterator[Claim | Task]:
    """Those past half their term, so that a working agent adds two events an hour for each."""
    soon = now + LEASE / 2
    for member in state.agents.family(name):
        for claim in state.claims.held_by(member):
            if not claim.fixed_term and claim.expires_at < soon:
                yield claim
        for task in state.tasks.in_hand_of(member):
            if not task.fixed_term and task.lease_expires_at and task.lease_expires_at < soon:
                yield task


def note_return(draft: Draft) -> None:
    """Signs of work stay out of the log, but this one tells one pause from the next on every gateway."""
    draft.emit(AgentSeen(is_back=True))


def renew_leases(draft: Draft) -> None:
    for lease in list(islice(leases_to_renew(draft.state, draft.agent, draft.now), LEASES_MAX)):
        if isinstance(lease, Claim):
            draft.emit(ClaimRenewed(lease.topic_name, draft.now + LEASE))
        else:
            draft.emit(TaskUpdated(lease.id, lease_expires_at=draft.now + LEASE))


def _says_nothing_new(agent: Agent, started: AgentStarted) -> bool:
    whereabouts = started.given(besides=("conversation", "replaces", "parent"))
    return (
        (started.parent or started.conversation) in agent.conversations
        and (started.replaces not in agent.conversations or started.replaces == started.conversation)
        and all(getattr(agent, name) == value for name, value in whereabouts.items())
    )


def _close(draft: Draft, agent: Agent, conversation: str | None, reason: str | None) -> None:
    if conversation and agent.conversations != (conversation,):
        if conversation in agent.conversations:
            draft.emit(ConversationEnded(agent.name, conversation))
        return
    for part in draft.state.agents.parts_of(agent.name):
        _close(draft, part, agent.name, reason)
    freed = _let_go(draft, agent)
    if freed:
        message = f"When you ended, you let go of {listed(freed, most=10)}. Claim again what you go on with."
        draft.send_message(agent.name, "claim", message)
    posts = list(islice(draft.state.posts.edits_by.falling(agent.name), POSTS_MAX))
    draft.emit(AgentEnded(agent.name, reason, tuple(post.id for post in posts)))


def _let_go(draft: Draft, agent: Agent) -> list[str]:
    """Returns what was freed. A lease whose length the agent chose runs its term."""
    state, freed = draft.state, []

    def has_room() -> bool:
        return len(draft.events) < LEASES_MAX

    for claim in state.claims.held_by(agent.name):
        if not claim.fixed_term and has_room():
            draft.emit(TopicReleased(claim.topic_name, claim.holder))
            freed.append(repr(claim.topic_name))
    for task in state.tasks.in_hand_of(agent.name):
        if not (task.fixed_term and task.lease_expires_at) and has_room():
            hand_back(draft, task)
            freed.append(f"[{task.id}]")
    # A name that someone chose will be back for the work that waits for it. A conversation's will hardly be.
    for task in () if agent.lasting or agent.part == "alias" else state.tasks.open_for(agent.name):
        if task.status != "in_progress" and has_room():
            draft.emit(TaskUpdated(task.id, assignee=None))
            freed.append(f"[{task.id}]")
    return freed
