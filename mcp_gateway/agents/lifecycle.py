"""The operations by which a host reports on its agents, and what every other call does for a started one."""

from dataclasses import replace as with_fields
from functools import partial
from typing import Literal

from msgspec.structs import replace

from mcp_gateway.agents.news import newest_unread_message, take_news
from mcp_gateway.agents.rules import lifecycle
from mcp_gateway.agents.rules.lifecycle import EndAgent, Ended, StartAgent, Started
from mcp_gateway.core.arguments import Arguments
from mcp_gateway.core.refusals import Refusal
from mcp_gateway.core.results import Result
from mcp_gateway.core.roster import Heard
from mcp_gateway.pipeline.call import Call
from mcp_gateway.pipeline.operation import Operation
from projections.folds.agents import ANONYMOUS, Agent


class CheckIn(Arguments, frozen=True, kw_only=True):
    """Say that the calling agent is still there, which is not logged. `working` renews its leases. `news`
    takes what is new for it, once. `stopping` takes nothing, and tells of an unread message.
    `rules_follow` keeps changed rules out of the news, for an agent that is about to be given them all."""

    incidental = ("rules_follow",)

    state: Literal["working", "idle"] = "working"
    news: bool = False
    stopping: bool = False
    rules_follow: bool = False


class CheckedIn(Result, frozen=True):
    agent: str
    started: bool
    message_waits: int | None = None
    misses_private_messages: bool = False  # The caller's token can start agents, but vouches for no name.


async def start_agent(call: Call, command: StartAgent) -> Started:
    parent = command.parent and call.grant.name_for(command.parent)
    for name in filter(None, (call.agent, parent)):
        require_right_to_report(call, name)
    # A token that is bound to one name gives a subagent that name too.
    if parent == call.agent:
        return Started(call.agent, resumed=False)
    lasting = command.lasting or call.grant.agent is not None
    started = await call.write(lifecycle.start_agent, replace(command, parent=parent, lasting=lasting))
    hear(call, is_working=True)
    return started


async def end_agent(call: Call, command: EndAgent) -> Ended:
    require_right_to_report(call, call.agent)
    return await call.write(lifecycle.end_agent, command)


async def check_in(call: Call, command: CheckIn) -> CheckedIn:
    misses_messages = call.grant.includes("write") and not call.grant.vouches_for_names
    reply = partial(CheckedIn, call.agent, misses_private_messages=misses_messages)
    agent = call.state.agents.living(call.agent)
    if agent is None:
        return reply(started=False)
    hear(call, is_working=command.state == "working")
    if command.state == "working":
        _renew(call)
    aliases = [part.name for part in call.state.agents.parts_of(agent.name) if part.part == "alias"]
    if command.stopping:
        return reply(started=True, message_waits=await newest_unread_message(call, [agent.name, *aliases]))
    if command.news:
        # Every token shares the mark of which rules were told, so an onlooker must not move it.
        is_own = _may_report(call, agent.name)
        call.news = await take_news(
            call, agent, aliases, with_rules=is_own, rules_follow=command.rules_follow
        )
    return reply(started=True)


def attended(operation: Operation) -> Operation:
    """The operation, which now also counts as a sign of work from a started agent, and brings it news."""

    async def handler(call: Call, command: Arguments) -> Result:
        if not call.peek:
            await _before(call, writes=operation.scope != "read")
        result = await operation.handler(call, command)
        if call.origin.is_mcp and not call.peek and (agent := _conversation_of(call)):
            aliases = [call.agent] if call.agent != agent.name else []
            with_rules = agent.trusts_tools and _may_report(call, agent.name)
            call.news = await take_news(call, agent, aliases, with_rules=with_rules)
        return result

    return (
        operation
        if operation in OPERATIONS or operation.whole_gateway
        else with_fields(operation, handler=handler)
    )


async def _before(call: Call, *, writes: bool) -> None:
    connection = call.grant.name_for(call.origin.agent)
    is_new_alias = (
        writes and call.agent != ANONYMOUS and lifecycle.may_be_alias(call.state, call.agent, connection)
    )
    if is_new_alias and connection and _may_report(call, call.agent) and _may_report(call, connection):
        await call.write_each([call.job(partial(lifecycle.note_alias, connection))])
    if call.state.agents.living(call.agent):
        _renew(call)
        if call.origin.is_mcp:  # Hooks and background work also call, while the model is idle.
            hear(call, is_working=True)


def _conversation_of(call: Call) -> Agent | None:
    """The started agent whose model will read this reply, unless the call only borrows another's name."""
    agents, connection = call.state.agents, call.grant.name_for(call.origin.agent)
    name = connection if agents.living(connection) else call.agent
    return agents.living(name) if name in agents.above(call.agent) else None


def hear(call: Call, *, is_working: bool) -> None:
    if not call.peek and _may_report(call, call.agent):
        agent = call.state.agents.get(call.agent)
        names = [call.agent, *(agent.belongs_to if agent and is_working else ())]
        if is_working and agent and agent.conversations and call.roster.has_paused(agent, call.now):
            call.note(lifecycle.note_return)
        for name in names:
            call.gateway.presence.hear(call.workspace_name, name, Heard(call.now, is_working))


def _renew(call: Call) -> None:
    if call.grant.may_write(call.workspace_name) and any(
        lifecycle.leases_to_renew(call.state, call.agent, call.now)
    ):
        call.note(lifecycle.renew_leases)


def _may_report(call: Call, name: str) -> bool:
    """An end or an alias takes an agent off ballots, so others may not report on one with its own token."""
    known = call.state.agents.get(name)
    is_open_to_caller = call.grant.vouches_for_names or not (known and known.last_verified_at)
    return is_open_to_caller and call.grant.may_write(call.workspace_name)


def require_right_to_report(call: Call, name: str) -> None:
    if not _may_report(call, name):
        raise Refusal("forbidden", f"{name!r} has a token of its own. Use that one, or an admin's.")


OPERATIONS = [
    Operation("start_agent", StartAgent, Started, start_agent, scope="write"),
    Operation("end_agent", EndAgent, Ended, end_agent, scope="write"),
    Operation("check_in", CheckIn, CheckedIn, check_in, scope="read"),
]
