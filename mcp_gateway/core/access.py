"""What a caller may do: tokens, their grants, and the rate limit."""

import time
from collections import OrderedDict
from dataclasses import dataclass
from hashlib import sha256

from eventlog.events.messages import EVERYONE
from eventlog.events.tokens import Scope
from eventlog.format.names import GLOBAL
from mcp_gateway.core.refusals import Refusal, listed
from projections.folds.agents import ANONYMOUS, FLEETLOG
from projections.folds.state import State

EVERY_WORKSPACE = "*"
RANKS: dict[Scope, int] = {"read": 0, "write": 1, "admin": 2}
BURST_SECONDS = 5
CALLERS_TRACKED = 10_000


@dataclass(frozen=True)
class Grant:
    """The default is the owner's: anyone on loopback, while there are no tokens."""

    token_id: str | None = None
    scope: Scope = "admin"
    workspaces: tuple[str, ...] = (EVERY_WORKSPACE,)
    agent: str | None = None
    write_global: bool = True
    agent_prefix: str | None = None

    def includes(self, scope: Scope) -> bool:
        return RANKS[self.scope] >= RANKS[scope]

    def sees(self, workspace: str) -> bool:
        return workspace == GLOBAL or workspace in self.workspaces or EVERY_WORKSPACE in self.workspaces

    def may_write(self, workspace: str) -> bool:
        return self.includes("write") and (self.write_global if workspace == GLOBAL else self.sees(workspace))

    @property
    def only_workspace(self) -> str | None:
        return (
            self.workspaces[0]
            if len(self.workspaces) == 1 and EVERY_WORKSPACE not in self.workspaces
            else None
        )

    @property
    def is_bound(self) -> bool:
        """To one agent, or to all whose names have its prefix."""
        return bool(self.agent or self.agent_prefix)

    def name_for(self, given: str | None) -> str | None:
        """The name that a caller goes by, who calls itself `given`."""
        prefix = self.agent_prefix
        if not prefix:
            return self.agent or given
        if not given or given == ANONYMOUS:
            return prefix
        return given if prefix in prefixes_of(given) else f"{prefix}-{given}"

    @property
    def vouches_for_names(self) -> bool:
        """Whether the caller may read what is private to the name that it goes by."""
        return self.is_bound or self.scope == "admin"

    def require(self, scope: Scope) -> None:
        if not self.includes(scope):
            raise Refusal(
                "forbidden", f"This needs a token with the scope {scope}, and yours has {self.scope}."
            )

    def require_workspace(self, workspace: str, scope: Scope) -> None:
        if not self.sees(workspace):
            raise Refusal(
                "forbidden", f"Your token is not for {workspace!r}. It is for: {listed(self.workspaces)}."
            )
        if scope != "read" and not self.may_write(workspace):
            raise Refusal("forbidden", "Writing to `global` needs a token that was made with --write-global.")

    def require_whole_gateway(self) -> None:
        if EVERY_WORKSPACE not in self.workspaces:
            raise Refusal("forbidden", "This needs an admin token for every workspace.")


def prefixes_of(name: str) -> list[str]:
    """Every `--agent-prefix` that would vouch for this name: `a`, `a-b` and `a-b-c` for `a-b-c`."""
    return [*(name[:end] for end, character in enumerate(name) if character == "-"), name]


def token_hash(token: str) -> str:
    # A token is 192 random bits, so a slow hash would add nothing.
    return sha256(token.encode(errors="replace")).hexdigest()


def authenticate(system: State, token: str | None, *, is_exposed: bool) -> Grant:
    if token is None:
        if is_exposed or system.tokens.valid.count():
            message = "This gateway needs a token. Set FLEETLOG_TOKEN, or send `Authorization: Bearer TOKEN`."
            raise Refusal("forbidden", message, http_status=401)
        return Grant()
    for found in system.tokens.with_hash(token_hash(token)):
        return Grant(
            found.id, found.scope, found.workspaces, found.agent, found.write_global, found.agent_prefix
        )
    raise Refusal(
        "forbidden",
        "This token is unknown or revoked. Ask for another: `fleetlog token create`.",
        http_status=401,
    )


class RateLimit:
    """A bucket for each caller, which holds a few seconds' worth of calls."""

    def __init__(self, calls_per_second: float) -> None:
        self._rate = calls_per_second
        self._buckets: OrderedDict[str, tuple[float, float]] = OrderedDict()

    def admit(self, caller: str) -> None:
        if not self._rate:
            return
        now, full = time.monotonic(), max(1, self._rate * BURST_SECONDS)
        left, since = self._buckets.pop(caller, (full, now))
        left = min(full, left + (now - since) * self._rate)
        self._buckets[caller] = (left - 1 if left >= 1 else left, now)
        if len(self._buckets) > CALLERS_TRACKED:
            self._buckets.popitem(last=False)
        if left < 1:
            message = (
                f"Too many calls: the limit is {self._rate:g} a second for each caller. "
                "Slow down and try again."
            )
            raise Refusal("unavailable", message, http_status=429, retry_after_seconds=1)


def refuse_reserved(agent: str, *, also: str | None = None) -> None:
    if agent in (FLEETLOG, EVERYONE, also):
        raise Refusal("invalid", f"The name {agent!r} is reserved. Choose another.")
