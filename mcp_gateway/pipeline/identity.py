"""Who is calling, and in which workspace, when a call does not say."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable, Iterator
from dataclasses import dataclass
from hashlib import sha256
from itertools import islice
from typing import Any

from msgspec.structs import asdict

from eventlog.format.names import GLOBAL, SYSTEM
from mcp_gateway.core.access import EVERY_WORKSPACE, Grant, refuse_reserved
from mcp_gateway.core.arguments import NAME_LENGTH_MAX, Arguments, path_topic
from mcp_gateway.core.refusals import Refusal, listed, nearest
from mcp_gateway.runtime.waits import Cue
from projections.folds.agents import ANONYMOUS, Agent
from projections.folds.receipts import Receipt, request_key
from projections.folds.state import HELD, State
from projections.folds.table import Record
from projections.replica.replica import Replica
from projections.replica.workspace import Workspace

DEFAULT_WORKSPACE = "default"
NEIGHBOURS = 100  # On each side of a mistyped name, in the alphabet, that are compared with it.
KEY_LENGTH_MAX = 1024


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
    leaving: Callable[[], asyncio.Future[None]] = asyncio.Future  # Done when `hung_up` is worth asking.
    wait_ends: float = float("inf")  # Monotonic. A repeated call may have only part of its wait left.

    @property
    def cancellation(self) -> Cue:
        """Comes when the client has cancelled some call of this session."""
        return Cue(("cancelled", self.session))


@dataclass(frozen=True)
class Home:
    """How a call's subject points to a workspace."""

    # How surely a workspace holds the subject, given the arguments and the caller. False or 0: not at all.
    # It is asked only where one of the call's arguments is the key of a record.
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


def visible(replica: Replica, grant: Grant, *, after: str = "", reverse: bool = False) -> Iterator[Workspace]:
    """The workspaces that hold something and that the caller may read, by name, from past `after`."""
    names: Iterable[str]
    if EVERY_WORKSPACE in grant.workspaces:
        least, most = (None, after) if reverse else (after, None)
        names = replica.workspaces.irange(least, most, inclusive=(False, False), reverse=reverse)
    else:
        named = sorted({GLOBAL, *grant.workspaces}, reverse=reverse)
        names = (name for name in named if name != after and (name < after) == reverse)
    return (workspace for workspace in map(replica.workspace, names) if is_visible(workspace, grant))


def is_visible(workspace: Workspace, grant: Grant) -> bool:
    return workspace.state.exists and workspace.name != SYSTEM and grant.sees(workspace.name)


def nearest_workspaces(replica: Replica, grant: Grant, name: str) -> list[str]:
    sides = (islice(visible(replica, grant, after=name, reverse=back), NEIGHBOURS) for back in (True, False))
    others = sorted(workspace.name for side in sides for workspace in side)
    return [] if others == [GLOBAL] else nearest(name, others) or others


def _holders(replica: Replica, grant: Grant, keys: Iterable[str], *kinds: type[Record]) -> list[State]:
    """Found without loading any workspace."""
    found = {each.name: each.state for key in keys for each in replica.holders(key, kinds or HELD)}
    return [found[name] for name in sorted(found) if name != SYSTEM and grant.sees(name)]


def _homes(replica: Replica, grant: Grant, agent: str) -> list[State]:
    return [state for state in _holders(replica, grant, [agent], Agent) if state.name != GLOBAL]


def _keys_in(command: Arguments) -> set[str]:
    given = (
        value for name, value in asdict(command).items() if name != "agent_id" or value != command.caller
    )
    values = (each for value in given for each in (value if isinstance(value, tuple) else (value,)))
    texts = [value for value in values if isinstance(value, str) and 0 < len(value) <= KEY_LENGTH_MAX]
    return {*texts, *map(path_topic, texts)}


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
    homes = _homes(replica, grant, agent)
    return homes[0].name if len(homes) == 1 else GLOBAL


def _implied_workspace(
    replica: Replica, grant: Grant, agent: str, command: Arguments, home: Home | None
) -> str:
    if command.request_id:  # A retry goes where the first try went, whatever that changed.
        for state in _holders(replica, grant, [request_key(agent, command.request_id)], Receipt):
            return state.name
    by_id = home and home.id_argument and getattr(command, home.id_argument)
    states = [
        s for s in _holders(replica, grant, _keys_in(command) if home else ()) if by_id or s.name != GLOBAL
    ]
    holders = _best(states, lambda state: home.holds(state, command, agent)) if home else []
    if by_id and len(holders) > 1:
        raise _must_choose("That id is in several workspaces", (state.name for state in holders))
    if len(holders) == 1:
        return holders[0].name
    known_in = (
        [state for state in holders if agent in state.agents] if holders else _homes(replica, grant, agent)
    )
    if len(agents_homes := _best(known_in, lambda state: 1 + state.exists)) == 1:
        return agents_homes[0].name
    existing = (workspace.name for workspace in visible(replica, grant) if workspace.name != GLOBAL)
    first_two = list(islice(existing, 2))
    if grant.sees(DEFAULT_WORKSPACE) and (not first_two or replica.workspace(DEFAULT_WORKSPACE).state.exists):
        return DEFAULT_WORKSPACE
    if len(first_two) == 1:
        return first_two[0]
    if (
        home
        and home.reaches_global
        and not holders
        and home.holds(replica.workspace(GLOBAL).state, command, agent)
    ):
        return GLOBAL
    if home in (RECORD_HOME, CHANGE_HOME, HIT_HOME):
        raise Refusal("not_found", "No workspace holds that id. Look for it with `brain_recall`.")
    raise _must_choose("There are several workspaces", [*first_two, *existing] or grant.workspaces)


def _best(states: list[State], score: Callable[[State], int]) -> list[State]:
    scores = [score(state) for state in states]
    top = max(scores, default=0)
    return [state for state, scored in zip(states, scores, strict=True) if scored and scored == top]


def _must_choose(why: str, among: Iterable[str]) -> Refusal:
    names = list(among)
    message = f"{why}: {listed(names)}. Pass `workspace`, or add `?workspace=NAME` to the server's URL."
    return Refusal("invalid", message, workspaces=names[:100])
