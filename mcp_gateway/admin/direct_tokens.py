"""The token operations, carried out straight on the log: for the first token, and for a locked-out owner."""

import os
import time
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any

import msgspec
from msgspec.structs import replace

from eventlog.errors import Overtaken
from eventlog.format.commits import Head, decode_commit, encode, encode_event, new_commit, read_after
from eventlog.format.names import SYSTEM
from eventlog.jetstream.clock import Clock
from eventlog.jetstream.reading import read_workspace
from eventlog.jetstream.stream import Stream
from mcp_gateway.admin.location import AdminError, LogLocation, Say, holds_log, reach
from mcp_gateway.admin.rules.tokens import (
    CreateToken,
    RevokeToken,
    all_tokens,
    mark_revoked,
    new_secret,
    store_token,
)
from mcp_gateway.core.access import token_hash
from mcp_gateway.core.draft import Draft
from mcp_gateway.core.parsing import normalised, parse
from mcp_gateway.core.results import Result
from mcp_gateway.core.secrets import refuse_secrets
from mcp_gateway.runtime.writer import PATIENCE_SECONDS
from projections.folds.agents import ANONYMOUS
from projections.folds.state import State

Rule = Callable[[Draft], Result]


async def call_on_log(
    location: LogLocation, operation: str, arguments: dict[str, Any], progress: Say
) -> dict[str, Any]:
    """Gives the same reply as a gateway would."""
    refuse_secrets(arguments, "A name")
    rule = RULES[operation](normalised(arguments))
    creates = operation == "create_token"
    if (
        not location.nats
        and (folder := location.folder)
        and folder.projections.exists()
        and not holds_log(folder)
    ):
        raise AdminError(f"The gateway of {folder.root} keeps its log elsewhere. Give its --nats URL here.")
    async with reach(location, progress, may_be_new=creates) as store:
        if creates:
            stream = await Stream.open(store.client, replicas=location.replicas_of_new_log)
        else:
            stream = await store.log()
        clock = Clock(store.client, replicas=stream.replicas)
        await clock.synchronise()
        deadline = time.monotonic() + PATIENCE_SECONDS
        while time.monotonic() < deadline:
            try:
                return await _decide_and_append(stream, rule, clock, deadline)
            except Overtaken:
                continue
    raise AdminError("Others kept changing the tokens, and nothing was written. Try again.")


async def _decide_and_append(stream: Stream, rule: Rule, clock: Clock, deadline: float) -> dict[str, Any]:
    state, head, sequence = State(SYSTEM), Head(), 0
    async for message in read_workspace(stream, SYSTEM):
        entries, head = read_after(head, decode_commit(message.data))
        sequence = message.sequence
        for entry in entries:
            state.apply_entry(entry)
    draft = Draft(state, state, ANONYMOUS, False, max(clock.now(), state.at), os.urandom(12).hex())
    reply: dict[str, Any] = msgspec.to_builtins(rule(draft))
    if events := [encode_event(event, stamp) for event, stamp in draft.events]:
        commit = encode(new_commit(stream.log_id, SYSTEM, head, events, []))
        await stream.append(SYSTEM, commit, after=sequence, deadline=deadline)
    return reply | ({"warnings": draft.warnings} if draft.warnings else {})


def _creating(arguments: Any) -> Rule:
    command, secret = parse(CreateToken, arguments, datetime.now(UTC)), new_secret()
    return lambda draft: replace(store_token(draft, (command, token_hash(secret))), token=secret)


def _revoking(arguments: Any) -> Rule:
    command = parse(RevokeToken, arguments, datetime.now(UTC))
    return lambda draft: mark_revoked(draft, command)


RULES: dict[str, Callable[[Any], Rule]] = {
    "create_token": _creating,
    "list_tokens": lambda _: lambda draft: all_tokens(draft.state),
    "revoke_token": _revoking,
}
