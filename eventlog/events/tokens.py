"""Events of access tokens. They are kept in the workspace `_system`."""

from typing import Literal

from eventlog.events.event import Event

Scope = Literal["read", "write", "admin"]


class TokenCreated(Event, frozen=True):
    tag = "token_created"

    id: str
    name: str
    hash: str
    scope: Scope
    workspaces: tuple[str, ...]
    agent: str | None = None
    write_global: bool = False
    agent_prefix: str | None = None


class TokenRevoked(Event, frozen=True):
    tag = "token_revoked"

    id: str
