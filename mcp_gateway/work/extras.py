"""What is looked up after a write, to add to its reply."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import structlog

from mcp_gateway.pipeline.call import Call

PATIENCE_SECONDS = 5

log = structlog.get_logger()


@asynccontextmanager
async def done_without(call: Call, warning: str) -> AsyncIterator[None]:
    """The write has happened, so a look-up that fails or drags must not keep the caller from hearing so."""
    try:
        async with asyncio.timeout(PATIENCE_SECONDS):
            yield
    except Exception as error:
        log.error("look_up_failed", operation=call.operation, error=type(error).__name__)
        call.warn(warning)
