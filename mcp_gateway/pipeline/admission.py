"""Letting a call in: who makes it, whether they may, where it goes, and how current the gateway must be."""

import contextlib
import time
from dataclasses import replace
from functools import lru_cache, partial
from hashlib import sha256
from typing import Any

import msgspec

from eventlog.errors import LogError, Unavailable
from eventlog.format.commits import Request
from eventlog.format.names import GLOBAL, SYSTEM
from mcp_gateway.core.access import Grant, authenticate
from mcp_gateway.core.arguments import Arguments
from mcp_gateway.core.bookkeeping import is_news_of_session, note_session
from mcp_gateway.core.parsing import parse
from mcp_gateway.core.refusals import Refusal
from mcp_gateway.core.secrets import refuse_secrets
from mcp_gateway.pipeline.call import STALE_WARNING, Call
from mcp_gateway.pipeline.identity import (
    Origin,
    is_person,
    own_workspace,
    resolve_agent,
    resolve_workspace,
    session_key,
)
from mcp_gateway.pipeline.operation import Operation
from mcp_gateway.pipeline.reading import read_soon
from mcp_gateway.runtime.gateway import Gateway
from mcp_gateway.runtime.writer import PATIENCE_SECONDS, RETRY_PAUSE_SECONDS
from projections.folds.state import BEGINNING

TOKENS_TRUSTED_SECONDS = 60
LINKING_ARGUMENTS = ("links", "steps", "gotchas", "memories", "skills")

_canonical = msgspec.json.Encoder(order="sorted").encode


async def authorise(gateway: Gateway, token: str | None, *, catch_up: bool = True) -> Grant:
    """The caller's grant, for a route that runs no operation.

    Without `catch_up`, the log is asked only before saying no: the token may be new to this gateway.
    """
    _require_open(gateway)
    if token and not catch_up:
        with contextlib.suppress(Refusal):
            return _grant(gateway, token)
    return _grant(gateway, token, is_current=not token or await gateway.catch_up())


def _require_open(gateway: Gateway) -> None:
    if not gateway.is_open:
        raise Refusal(
            "unavailable", "The gateway is reading the log. Nothing was written. Try again shortly."
        )


def _grant(gateway: Gateway, token: str | None, *, is_current: bool = True) -> Grant:
    if token and gateway.lag_seconds > TOKENS_TRUSTED_SECONDS:
        raise Refusal(
            "unavailable",
            "The log has been out of reach for a minute, so tokens cannot be checked. Try later.",
        )
    try:
        return authenticate(gateway.system, token, is_exposed=gateway.options.is_exposed)
    except Refusal:
        if is_current or not token:
            raise
        message = "This token is not known here, and the log cannot be asked if it is new. Try again shortly."
        raise Refusal("unavailable", message) from None


async def _wait_for_the_log(gateway: Gateway, deadline: float) -> None:
    """An append checks only its own workspace, not the token nor where the call was sent."""
    while True:
        _require_open(gateway)
        try:
            return await gateway.replica.follower.catch_up()
        except LogError as error:
            if not isinstance(error, Unavailable) or gateway.is_draining or time.monotonic() > deadline:
                raise Refusal("unavailable", f"Nothing was written. {error}") from None
        await gateway.waits.sleep((), RETRY_PAUSE_SECONDS)  # Which bounds how many may wait.


async def admit(
    gateway: Gateway, operation: Operation, arguments: Any, origin: Origin, request_id: str
) -> tuple[Call, Arguments]:
    _require_open(gateway)
    if operation.searches and isinstance(arguments, dict) and isinstance(arguments.get("query"), str):
        with contextlib.suppress(Refusal):  # A stranger gets no work done. The token is checked again below.
            _grant(gateway, origin.token)
            gateway.semantics.expect(arguments["query"])
    started = time.monotonic()
    is_current = _stands_alone(operation, arguments, origin) or await gateway.catch_up()
    grant = _grant(gateway, origin.token, is_current=is_current)
    grant.require(operation.scope)

    now = gateway.clock.now()
    command, meant, warnings = await read_soon(operation, arguments, now)
    origin = _with_clean_names(origin)
    if operation.writes and not is_current:
        await _wait_for_the_log(gateway, started + PATIENCE_SECONDS)
        is_current, grant = True, _grant(gateway, origin.token)
    agent = resolve_agent(grant, command.caller, origin, gateway.system)
    gateway.rate_limit.admit(grant.token_id or agent)
    if operation.whole_gateway:
        workspace = SYSTEM
        if operation.scope == "admin":
            grant.require_whole_gateway()
    else:
        try:
            workspace = resolve_workspace(gateway.replica, grant, origin, agent, command, operation.home)
        except Refusal as refusal:
            raise explained(refusal, [] if is_current else [STALE_WARNING]) from None
        grant.require_workspace(workspace, operation.scope)
    refuse_secrets([agent, workspace, command.request_id], "A name")

    may_be_repeated = operation.scope != "read" or command.request_id
    request = Request(
        command.request_id or request_id, _fingerprint(operation, meant, agent) if may_be_repeated else ""
    )
    call = Call(
        gateway,
        origin,
        grant,
        agent,
        workspace,
        own_workspace(gateway.replica, grant, origin, agent, command) if workspace == GLOBAL else workspace,
        request,
        is_person(grant, command.caller, origin),
        operation.name,
        stale=not is_current,
        peek=command.peek,
    )
    for warning in warnings:
        call.warn(warning)
    if call.stale:
        call.warn(STALE_WARNING)
    if command.caller and is_current and not (grant.agent or command.peek):
        await _remember_session(call)
    return call, command


def _with_clean_names(origin: Origin) -> Origin:
    workspace, agent = _clean_names(origin.workspace, origin.agent)
    is_clean = (workspace, agent) == (origin.workspace, origin.agent)
    return origin if is_clean else replace(origin, workspace=workspace, agent=agent)


@lru_cache(maxsize=4096)  # A connection gives the same two on every call.
def _clean_names(workspace: str | None, agent: str | None) -> tuple[str | None, str | None]:
    named = parse(Arguments, {"workspace": workspace, "agent_id": agent}, BEGINNING)
    return named.workspace, named.agent_id


def _stands_alone(operation: Operation, arguments: Any, origin: Origin) -> bool:
    """Whether a write reads only its own workspace, so that its append checks the state with no catch-up."""
    if not operation.writes or origin.token or not isinstance(arguments, dict):
        return False
    may_link = any(
        name in LINKING_ARGUMENTS or (isinstance(value, str) and "[[" in value)
        for name, value in arguments.items()
    )
    may_reach_global = may_link or (operation.home and operation.home.reaches_global)
    return bool(origin.workspace or arguments.get("workspace")) and not may_reach_global


async def _remember_session(call: Call) -> None:
    key, gateway = session_key(call.origin), call.gateway
    if key and is_news_of_session(gateway.system, key, call.agent):
        gateway.bookkeeper.note(SYSTEM, call.job(partial(note_session, key)))
        await gateway.bookkeeper.settled(SYSTEM, call.agent)


def _fingerprint(operation: Operation, given: dict[str, Any], agent: str) -> str:
    # Hash the arguments as sent: once parsed, an age such as 2h is another time on each retry.
    apart = [("agent_id", agent), ("sender", agent)]
    incidental = ("request_id", "workspace", *operation.input.incidental)
    meant = {
        name: value
        for name, value in given.items()
        if value is not None and name not in incidental and (name, value) not in apart
    }
    return sha256(_canonical([operation.name, meant])).hexdigest()[:24]


def explained(refusal: Refusal, warnings: list[str]) -> Refusal:
    if refusal.code == "not_found":  # A mistyped workspace or a stale read may be the reason.
        refusal.message = " ".join([refusal.message, *warnings])
    return refusal
