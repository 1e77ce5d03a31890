"""Access tokens, by their hashes."""

from __future__ import annotations

from datetime import datetime
from typing import TYPE_CHECKING

from msgspec.structs import asdict, replace

from eventlog.events.tokens import Scope, TokenCreated, TokenRevoked
from eventlog.format.commits import Stamp
from projections.folds.registry import folds
from projections.folds.table import Record, Table

if TYPE_CHECKING:
    from projections.folds.state import State


class Token(Record, frozen=True):
    table = "tokens"

    id: str
    name: str
    hash: str
    scope: Scope
    workspaces: tuple[str, ...]
    agent: str | None
    write_global: bool
    created_by: str
    created_at: datetime
    revoked_at: datetime | None = None
    agent_prefix: str | None = None


class Tokens(Table[Token]):
    def __init__(self) -> None:
        super().__init__()
        self.with_hash = self.lookup(lambda token: () if token.revoked_at else (token.hash,))
        self.with_agent = self.lookup(lambda token: (token.agent,) if token.agent else ())
        self.with_prefix = self.lookup(lambda token: (token.agent_prefix,) if token.agent_prefix else ())
        self.valid = self.ordered(lambda token: () if token.revoked_at else ((None, token.created_at),))


@folds(TokenRevoked)
def fold_revocation(state: State, event: TokenRevoked, stamp: Stamp) -> list[Record]:
    return [replace(state.tokens[event.id], revoked_at=stamp.at)]


@folds(TokenCreated)
def fold_creation(state: State, event: TokenCreated, stamp: Stamp) -> list[Record]:
    return [Token(**asdict(event), created_by=stamp.by, created_at=stamp.at)]
