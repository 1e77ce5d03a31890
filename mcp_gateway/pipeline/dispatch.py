"""The one way in for every call, over MCP or HTTP: check it, place it, run it, and account for it."""

import asyncio
import os
import time
from typing import Any

import msgspec
import structlog

from eventlog.errors import LogError, OutcomeUnknown
from eventlog.format.names import SYSTEM
from eventlog.shortages import shortage_behind
from mcp_gateway.core import bookkeeping
from mcp_gateway.core.arguments import Arguments
from mcp_gateway.core.refusals import Refusal, listed
from mcp_gateway.pipeline.admission import admit, explained
from mcp_gateway.pipeline.call import Call
from mcp_gateway.pipeline.identity import (
    Origin,
    nearest_workspaces,
)
from mcp_gateway.pipeline.operation import Operation
from mcp_gateway.runtime import metrics
from mcp_gateway.runtime.gateway import Gateway
from projections.checkpoint.errors import CheckpointError

log = structlog.get_logger()


async def dispatch(gateway: Gateway, operation: Operation, arguments: Any, origin: Origin) -> dict[str, Any]:
    """The operation's result as JSON values. Raises `Refusal`, and nothing else."""
    started, request_id, outcome = time.perf_counter(), os.urandom(8).hex(), "ok"
    place: dict[str, str] = {}
    try:
        call, command = await admit(gateway, operation, arguments, origin, request_id)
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


async def _before_reading(call: Call) -> None:
    state = call.state
    if not call.stale:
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
        raise explained(refusal, call.warnings) from None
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
