"""The one way in for every call, over MCP or HTTP: check it, place it, run it, and account for it."""

import asyncio
import contextlib
import os
import time
from dataclasses import replace
from functools import lru_cache, partial
from hashlib import sha256
from typing import Any

import msgspec
import structlog

from eventlog.errors import LogError, OutcomeUnknown
from eventlog.format.commits import Request
from eventlog.format.names import GLOBAL, SYSTEM
from eventlog.shortages import shortage_behind
from mcp_gateway.core import bookkeeping
from mcp_gateway.core.access import Grant, authenticate
from mcp_gateway.core.arguments import Arguments
from mcp_gateway.core.bookkeeping import is_news_of_session, note_session
from mcp_gateway.core.parsing import parse
from mcp_gateway.core.refusals import Refusal, listed
from mcp_gateway.core.secrets import refuse_secrets
from mcp_gateway.pipeline.call import Call
from mcp_gateway.pipeline.identity import (
    Origin,
    is_person,
    nearest_workspaces,
    own_workspace,
    resolve_agent,
    resolve_workspace,
    session_key,
)
from mcp_gateway.pipeline.operation import Operation
from mcp_gateway.pipeline.reading import read_soon
from mcp_gateway.runtime import metrics
from mcp_gateway.runtime.gateway import Gateway
from projections.checkpoint.errors import CheckpointError
from projections.folds.state import BEGINNING

TOKENS_TRUSTED_SECONDS = 60
LINKING_ARGUMENTS = ("links", "steps", "gotchas", "memories", "skills")
STALE_WARNING = "The log cannot be reached, so this may miss the latest changes."

log = structlog.get_logger()
_canonical = msgspec.json.Encoder(order="sorted").encode


async def dispatch(gateway: Gateway, operation: Operation, arguments: Any, origin: Origin) -> dict[str, Any]:
    """The operation's result as JSON values. Raises `Refusal`, and nothing else."""
    started, request_id, outcome = time.perf_counter(), os.urandom(8).hex(), "ok"
    place: dict[str, str] = {}
    try:
        call, command = await _admit(gateway, operation, arguments, origin, request_id)
        request_id, place = call.request.id, {"workspace": call.workspace_name, "agent": call.agent}
        residence = gateway.replica.residence
        with residence.using(call.workspace_name):
            await residence.load(call.workspace)
            if operation.scope == "read" and not operation.whole_gateway:
                await _before_reading(call)
            return await _run(call, operation, command)
    except Exception as error:
        refusal = _as_refusal(error, operation, request_id)
        outcome = refusal.code
        raise refusal from None
    finally:
        # In the loop's next turn, by when the reply is on its way.
        seconds = time.perf_counter() - started
        asyncio.get_running_loop().call_soon(_account, operation.name, outcome, seconds, request_id, place)


def _account(operation: str, outcome: str, seconds: float, request_id: str, place: dict[str, str]) -> None:
    metrics.calls(operation, outcome).inc()
    metrics.call_seconds(operation).observe(seconds)
    milliseconds = round(seconds * 1000, 1)
    log.info("call", operation=operation, outcome=outcome, ms=milliseconds, request_id=request_id, **place)


async def authorise(gateway: Gateway, token: str | None, *, catch_up: bool = True) -> Grant:
    """The caller's grant, for a route that runs no operation.

    Without `catch_up`, the log is asked only before saying no: the token may be new to this gateway.
    """
    _require_open(gateway)
    if token and not catch_up:
        with contextlib.suppress(Refusal):
            return _grant(gateway, token)
    if token:
        await gateway.catch_up()
    return _grant(gateway, token)


def _require_open(gateway: Gateway) -> None:
    if not gateway.is_open:
        raise Refusal(
            "unavailable", "The gateway is reading the log. Nothing was written. Try again shortly."
        )


def _grant(gateway: Gateway, token: str | None) -> Grant:
    if token and gateway.lag_seconds > TOKENS_TRUSTED_SECONDS:
        raise Refusal(
            "unavailable",
            "The log has been out of reach for a minute, so tokens cannot be checked. Try later.",
        )
    return authenticate(gateway.system, token, is_exposed=gateway.options.is_exposed)


async def _admit(
    gateway: Gateway, operation: Operation, arguments: Any, origin: Origin, request_id: str
) -> tuple[Call, Arguments]:
    _require_open(gateway)
    is_read = operation.scope == "read"
    if operation.searches and isinstance(arguments, dict) and isinstance(arguments.get("query"), str):
        with contextlib.suppress(Refusal):  # A stranger gets no work done. The token is checked again below.
            _grant(gateway, origin.token)
            gateway.semantics.expect(arguments["query"])
    is_current = _stands_alone(operation, arguments, origin) or await gateway.catch_up()
    grant = _grant(gateway, origin.token)
    grant.require(operation.scope)

    now = gateway.clock.now()
    command, meant, warnings = await read_soon(operation, arguments, now)
    origin = _with_clean_names(origin)
    agent = resolve_agent(grant, command.caller, origin, gateway.system)
    gateway.rate_limit.admit(grant.token_id or agent)
    if operation.whole_gateway:
        workspace = SYSTEM
        if operation.scope == "admin":
            grant.require_whole_gateway()
    else:
        workspace = resolve_workspace(gateway.replica, grant, origin, agent, command, operation.home)
        grant.require_workspace(workspace, operation.scope)
    refuse_secrets([agent, workspace, command.request_id], "A name")

    may_be_repeated = not is_read or command.request_id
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
        stale=is_read and not is_current,
        peek=command.peek,
    )
    for warning in warnings:
        call.warn(warning)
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
    if operation.scope == "read" or origin.token or not isinstance(arguments, dict):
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


async def _before_reading(call: Call) -> None:
    state = call.state
    if call.stale:
        call.warn(STALE_WARNING)
    else:
        await call.gateway.expire(call.workspace)
    if not state.exists:
        if closest := nearest_workspaces(call.gateway.replica, call.grant, state.name):
            call.warn(
                f"The workspace {state.name!r} holds nothing yet. The nearest that do: "
                f"{listed(closest, most=5)}."
            )
    elif call.grant.may_write(state.name) and bookkeeping.presence_is_due(
        state, call.agent, call.grant.is_bound, call.now
    ):
        call.note(bookkeeping.note_presence)


async def _run(call: Call, operation: Operation, command: Arguments) -> dict[str, Any]:
    try:
        result = await operation.handler(call, command)
    except Refusal as refusal:
        if refusal.code == "not_found":  # A mistyped workspace or a stale read may be the reason.
            refusal.message = " ".join([refusal.message, *call.warnings])
        raise
    reply: dict[str, Any] = msgspec.to_builtins(result)
    if call.workspace_name != SYSTEM:
        reply["workspace"] = call.workspace_name
    if call.warnings:
        reply["warnings"] = call.warnings
    if call.news:
        reply["news"] = call.news
    if call.stale:
        reply["stale"] = True
    return reply


def _as_refusal(error: Exception, operation: Operation, request_id: str) -> Refusal:
    if isinstance(error, Refusal):
        return error
    if isinstance(error, LogError) and not isinstance(error, OutcomeUnknown) and not operation.masks_secrets:
        return Refusal("unavailable", f"Nothing was written. {error}")
    if isinstance(error, LogError):
        cause = str(error)
    elif isinstance(error, CheckpointError | OSError) and (shortage := shortage_behind(error)):
        cause = shortage
    elif isinstance(error, CheckpointError):
        cause = "The gateway's checkpoint cannot be read just now."
    else:
        log.exception("call_failed", operation=operation.name, request_id=request_id)
        cause = f"The gateway met a fault of its own, which its log has under {request_id}."
    if operation.scope == "read":
        return Refusal("unavailable", f"{cause} Try again shortly.")
    message = (
        "This may or may not have been written. "
        f"{cause} Send the same call again with request_id {request_id!r}."
    )
    return Refusal("outcome_unknown", message, request_id=request_id)
