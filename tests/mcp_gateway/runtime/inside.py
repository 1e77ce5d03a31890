"""Calling a gateway that runs in the test's own process, where its parts can be looked at."""

import asyncio

from mcp_gateway.catalog import OPERATIONS
from mcp_gateway.pipeline.dispatch import dispatch
from mcp_gateway.pipeline.identity import Origin


async def until(check):
    async with asyncio.timeout(60):
        while not check():
            await asyncio.sleep(0.02)


def call(gateway, operation, by="ana", /, *, at="shop", origin=None, **arguments):
    origin = origin or Origin(workspace=at, agent=by)
    return asyncio.ensure_future(dispatch(gateway, OPERATIONS[operation], arguments, origin))


async def drop(gateway, *names):
    """As after a long idle spell."""
    await gateway.bookkeeper.write_now(names)
    await gateway.replica.checkpoint.flush()
    for name in names:
        await gateway.replica.residence.drop(gateway.replica.workspace(name))
