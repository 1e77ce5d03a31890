"""From the JSON that a caller sent to an operation's arguments, without holding up other callers."""

import asyncio
from datetime import datetime
from typing import Any, NamedTuple

import msgspec

from mcp_gateway.core.arguments import KIB, Arguments
from mcp_gateway.core.blanks import Form
from mcp_gateway.core.parsing import normalised, parse, too_deep
from mcp_gateway.core.refusals import listed
from mcp_gateway.core.secrets import refuse_secrets
from mcp_gateway.core.stray_keys import KnownKeys
from mcp_gateway.pipeline.operation import Operation

QUICK_BYTES = 16 * KIB  # A larger call is read on a thread.


class Reading(NamedTuple):
    command: Arguments
    meant: dict[str, Any]
    """The JSON that `command` was made from."""
    warnings: list[str]


async def read_soon(operation: Operation, arguments: Any, now: datetime) -> Reading:
    try:
        is_quick = len(msgspec.json.encode(arguments)) <= QUICK_BYTES
    except RecursionError:
        raise too_deep() from None
    except UnicodeEncodeError:  # Half of a surrogate pair, which reading will replace.
        is_quick = False
    return (
        read(operation, arguments, now)
        if is_quick
        else await asyncio.to_thread(read, operation, arguments, now)
    )


def read(operation: Operation, arguments: Any, now: datetime) -> Reading:
    warnings: list[str] = []
    # Only tools are called by way of a model's framework. Other operations are taken at their word.
    if operation.group and isinstance(arguments, dict):
        arguments, warnings = _without_padding(operation, arguments)
    command = parse(operation.input, arguments, now)
    meant = normalised(arguments)
    if operation.scope != "read" and not operation.masks_secrets:
        for name, value in meant.items():
            refuse_secrets(value, f"`{name}`")
    return Reading(command, meant, warnings)


def _without_padding(operation: Operation, arguments: dict[str, Any]) -> tuple[dict[str, Any], list[str]]:
    known = KnownKeys(operation.input, arguments)
    warnings = [f"Ignored, as unknown to this tool: {listed(known.ignored)}."] if known.ignored else []
    form = Form(operation.input, known.arguments)
    if not form.is_evident:
        return known.arguments, warnings
    warnings.append(
        f"Read as a filled-in form, so these blanks count as absent: {', '.join(form.blanks)}. "
        "To clear a field, send no other blank."
    )
    return form.filled, warnings
