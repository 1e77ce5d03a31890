"""Calls that outlast a gateway's absence."""

import time
from collections.abc import Callable

from fleetlog.connection import Connection, Json
from fleetlog.connection.call import is_passing, with_request_id
from fleetlog.errors import FleetlogError

CALL_SECONDS = 15
PAUSE_SECONDS = 0.5


def insist(
    gateway: Connection, operation: str, arguments: Json, *, until: Callable[[], object]
) -> Json | None:
    """None if `until()` came true first. Every try has one request id, so a lost reply costs nothing."""
    arguments = with_request_id(arguments)
    while True:
        try:
            return gateway.call(operation, **arguments)
        except FleetlogError as error:
            if not is_passing(error):
                raise
        if until():
            return None
        time.sleep(PAUSE_SECONDS)


def connection_as(gateway: Connection, agent: str | None) -> Connection:
    return Connection(
        gateway.url,
        workspace=gateway.workspace,
        agent=agent,
        token=gateway.token,
        timeout_seconds=CALL_SECONDS,
    )
