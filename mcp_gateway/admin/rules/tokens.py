"""Making and revoking access tokens. Only their hashes are stored."""

import secrets
from datetime import datetime
from typing import Annotated

from msgspec import Meta

from eventlog.events.tokens import Scope, TokenCreated, TokenRevoked
from eventlog.format.names import GLOBAL
from mcp_gateway.core.access import EVERY_WORKSPACE, prefixes_of, refuse_reserved
from mcp_gateway.core.arguments import (
    LINKS_MAX,
    NAME_LENGTH_MAX,
    Command,
    Id,
    Name,
    plain_name,
    workspace_name,
)
from mcp_gateway.core.draft import Draft
from mcp_gateway.core.refusals import Refusal, did_you_mean
from mcp_gateway.core.results import Result
from projections.folds.agents import ANONYMOUS
from projections.folds.state import State
from projections.folds.tokens import Token

Prefix = Annotated[str, Meta(max_length=32, extra={"clean": plain_name})]


def granted_workspace(text: str) -> str:
    return EVERY_WORKSPACE if text.strip() == EVERY_WORKSPACE else workspace_name(text)


Granted = Annotated[str, Meta(max_length=NAME_LENGTH_MAX, extra={"clean": granted_workspace})]


class CreateToken(Command, frozen=True, kw_only=True):
    """Make a token for some workspaces (all by default), a scope, and optionally one agent, or all whose
    names start with `agent_prefix`. It is shown only once."""

    name: Name
    scope: Scope = "write"
    workspaces: Annotated[tuple[Granted, ...], Meta(max_length=LINKS_MAX, extra={"distinct": True})] = ()
    agent: Name | None = None
    write_global: bool = False
    agent_prefix: Prefix | None = None


class RevokeToken(Command, frozen=True, kw_only=True):
    """Revoke a token, by its id or name, on every gateway."""

    id: Id


class TokenView(Result, frozen=True):
    id: str
    name: str
    scope: Scope
    workspaces: tuple[str, ...]
    agent: str | None
    write_global: bool
    created_at: datetime
    revoked_at: datetime | None
    token: str | None = None
    agent_prefix: str | None = None


class TokenList(Result, frozen=True):
    tokens: list[TokenView]


def token_view(token: Token) -> TokenView:
    return TokenView(
        token.id,
        token.name,
        token.scope,
        token.workspaces,
        token.agent,
        token.write_global,
        token.created_at,
        token.revoked_at,
        agent_prefix=token.agent_prefix,
    )


def new_secret() -> str:
    return f"flt_{secrets.token_hex(24)}"


def all_tokens(state: State) -> TokenList:
    oldest_first = sorted(state.tokens.values(), key=lambda token: (token.created_at, token.id))
    return TokenList([token_view(token) for token in oldest_first])


def store_token(draft: Draft, wanted: tuple[CreateToken, str]) -> TokenView:
    command, secret_hash = wanted
    if any(token.name == command.name for token in draft.state.tokens.valid.rising()):
        raise Refusal(
            "conflict", f"There is already a token named {command.name!r}. Revoke it, or choose another name."
        )
    prefix = command.agent_prefix and command.agent_prefix.rstrip("-")
    _check_names(draft.state, command.agent, prefix)
    workspaces = command.workspaces or (EVERY_WORKSPACE,)
    # An admin of every workspace could make itself such a token anyway.
    write_global = command.write_global or (command.scope == "admin" and EVERY_WORKSPACE in workspaces)
    if workspaces == (GLOBAL,) and command.scope != "read" and not write_global:
        draft.warn("This token can write nowhere: writing to `global` is a grant of its own, --write-global.")
    token_id = draft.new_id("tok", command.name)
    draft.emit(
        TokenCreated(
            token_id,
            command.name,
            secret_hash,
            command.scope,
            workspaces,
            command.agent,
            write_global,
            prefix,
        )
    )
    if draft.state.tokens.valid.count() == 1:
        draft.warn("This is the first token: from now on, every call to the gateway needs one.")
    return token_view(draft.state.tokens[token_id])


def _check_names(system: State, agent: str | None, prefix: str | None) -> None:
    """No name may be vouched for by two kinds of token, or one host could vote as another."""
    if prefix == "" or (agent and prefix):
        raise Refusal("invalid", "Bind a token to one `agent`, or give an `agent_prefix` such as host2.")
    if not (name := agent or prefix):
        return
    refuse_reserved(name, also=ANONYMOUS)
    for token in system.tokens.valid.rising():
        is_under_theirs = token.agent_prefix in prefixes_of(name) and token.agent_prefix != prefix
        is_under_ours = (
            prefix in prefixes_of(token.agent or token.agent_prefix or "") and token.agent_prefix != prefix
        )
        if is_under_theirs or is_under_ours:
            raise Refusal(
                "conflict",
                f"The token {token.name!r} vouches for some of the same names. Choose another name.",
            )


def mark_revoked(draft: Draft, command: RevokeToken) -> TokenView:
    tokens = draft.state.tokens
    token = tokens.get(command.id) or next(
        (token for token in tokens.valid.rising() if token.name == command.id), None
    )
    if token is None:
        raise Refusal(
            "not_found",
            f"There is no token {command.id!r}."
            f"{did_you_mean(command.id, [t.name for t in tokens.valid.rising()])}",
        )
    if not token.revoked_at:
        draft.emit(TokenRevoked(token.id))
    return token_view(tokens[token.id])
