"""Who is calling, and in which workspace, when a call does not say."""

from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass
from hashlib import sha256
from typing import Any

from eventlog.format.names import GLOBAL, SYSTEM
from mcp_gateway.core.access import Grant, refuse_reserved
from mcp_gateway.core.arguments import NAME_LENGTH_MAX, Arguments
from mcp_gateway.core.refusals import Refusal, listed
from projections.folds.agents import ANONYMOUS
from projections.folds.receipts import request_key
from projections.folds.state import State
from projections.replica.replica import Replica

DEFAULT_WORKSPACE = "default"


async def still_there() -> bool:
    return False


@dataclass(frozen=True)
class Origin:
    """What the connection says about a call."""

    token: str | None = None
    workspace: str | None = None
    agent: str | None = None
    session: str | None = None
    is_mcp: bool = False
    names_a_person: bool = False  # The console says so of its user's name.
    hung_up: Callable[[], Awaitable[bool]] = still_there
    wait_ends: float = float("inf")  # Monotonic. A repeated call may have only part of its wait left.


@dataclass(frozen=True)
class Home:
    """How a call's subject points to a workspace."""

    # How surely a workspace holds the subject, given the arguments and the caller. False or 0: not at all.
    holds: Callable[[State, Any, str], int]
    # The argument with the subject's id. If two workspaces hold that id, the call must name one of them.
    id_argument: str | None = None
    reaches_global: bool = False


def _holds_it_still(state: State, command: Any, _: str) -> int:
    """What a move has left behind gives way to the memory that moved, unless the call is about the past."""
    record = state.find(command.id)
    if record is None:
        return 0
    has_moved = getattr(record, "moved_to", None)
    if getattr(command, "restore", False):  # It undoes a `forget`, which reached the memory that moved.
        return 2 if has_moved or (state.name == GLOBAL and not record.forgotten) else 3
    is_about_the_past = any(getattr(command, name, None) for name in ("version", "as_of", "moved_to"))
    return 1 if has_moved and not is_about_the_past else 3


# For reading a record's past.
RECORD_HOME = Home(
    lambda state, command, _: state.find(command.id) is not None, id_argument="id", reaches_global=True
)
# For changing it.
CHANGE_HOME = Home(_holds_it_still, id_argument="id", reaches_global=True)
# For opening what a search gave, which may be a task. A record of the same id comes first.
HIT_HOME = Home(
    lambda state, command, agent: _holds_it_still(state, command, agent) or 2 * (command.id in state.tasks),
    id_argument="id",
    reaches_global=True,
)


def session_key(origin: Origin) -> str | None:
    return sha256(origin.session.encode(errors="replace")).hexdigest()[:24] if origin.session else None


def resolve_agent(grant: Grant, given: str | None, origin: Origin, system: State) -> str:
    if grant.agent:
        if given not in (None, grant.agent):
            raise Refusal(
                "forbidden", f"Your token is bound to the agent {grant.agent!r}. Leave your name out."
            )
        return grant.agent
    session = system.sessions.get(session_key(origin))
    agent = grant.name_for(given or (session and session.agent) or origin.agent) or ANONYMOUS
    if len(agent) > NAME_LENGTH_MAX:
        raise Refusal(
            "too_large",
            f"With your token's prefix, your name is over {NAME_LENGTH_MAX} characters. Shorten it.",
        )
    refuse_reserved(agent)
    return agent


def is_person(grant: Grant, given: str | None, origin: Origin) -> bool:
    """An agent is whoever comes over MCP, gives an agent's name, or has a token that is bound to one."""
    if origin.is_mcp or (grant.is_bound and not grant.includes("admin")):
        return False
    return origin.names_a_person or not (given or origin.agent)


def visible_states(replica: Replica, grant: Grant) -> list[State]:
    return [
        space.state
        for name, space in sorted(replica.workspaces.items())
        if name != SYSTEM and grant.sees(name)
    ]


def resolve_workspace(
    replica: Replica, grant: Grant, origin: Origin, agent: str, command: Arguments, home: Home | None
) -> str:
    own = command.workspace or origin.workspace or grant.only_workspace
    if own:
        grant.require_workspace(own, "read")
    name = own or _implied_workspace(replica, grant, agent, command, home)
    if home and home.reaches_global:
        here, shared = (
            home.holds(replica.workspace(place).state, command, agent) for place in (name, GLOBAL)
        )
        if shared > here:
            return GLOBAL
    return name


def own_workspace(replica: Replica, grant: Grant, origin: Origin, agent: str, command: Arguments) -> str:
    """Where the caller works, for a call that went to `global`."""
    if named := [name for name in (command.workspace, origin.workspace, grant.only_workspace) if name]:
        return next((name for name in named if name != GLOBAL and grant.sees(name)), GLOBAL)
    homes = [
        state.name
        for state in visible_states(replica, grant)
        if state.name != GLOBAL and agent in state.agents
    ]
    return homes[0] if len(homes) == 1 else GLOBAL


def _implied_workspace(
    replica: Replica, grant: Grant, agent: str, command: Arguments, home: Home | None
) -> str:
    states = visible_states(replica, grant)
    if command.request_id:  # A retry goes where the first try went, whatever that changed.
        for state in states:
            if request_key(agent, command.request_id) in state.receipts:
                return state.name
    ordinary = [state for state in states if state.name != GLOBAL]
    by_id = home and home.id_argument and getattr(command, home.id_argument)
    holders = _best(states if by_id else ordinary, lambda s: home.holds(s, command, agent)) if home else []
    if by_id and len(holders) > 1:
        raise _must_choose("That id is in several workspaces", holders)
    agents_homes = _best(holders or ordinary, lambda state: (agent in state.agents) * (1 + state.exists))
    existing = [state for state in ordinary if state.exists]
    for candidates in (holders, agents_homes):
        if len(candidates) == 1:
            return candidates[0].name
    if grant.sees(DEFAULT_WORKSPACE) and (not existing or replica.workspace(DEFAULT_WORKSPACE).state.exists):
        return DEFAULT_WORKSPACE
    if len(existing) == 1:
        return existing[0].name
    if (
        home
        and home.reaches_global
        and not holders
        and home.holds(replica.workspace(GLOBAL).state, command, agent)
    ):
        return GLOBAL
    if home in (RECORD_HOME, CHANGE_HOME, HIT_HOME):
        raise Refusal("not_found", "No workspace holds that id. Look for it with `brain_recall`.")
    raise _must_choose("There are several workspaces", existing or map(State, grant.workspaces))


def _best(states: list[State], score: Callable[[State], int]) -> list[State]:
    scores = [score(state) for state in states]
    top = max(scores, default=0)
    return [state for state, scored in zip(states, scores, strict=True) if scored and scored == top]


def _must_choose(why: str, states: Iterable[State]) -> Refusal:
    names = [state.name for state in states]
    message = f"{why}: {listed(names)}. Pass `workspace`, or add `?workspace=NAME` to the server's URL."
    return Refusal("invalid", message, workspaces=names[:100])
