"""What runs on an agent's host: the command line, the Python client, hooks and importers.

`cli` runs one of `commands`, which reach the gateway through `connection` and print through `terminal`.
`coding_clients`, `host` and `hooks` join an agent to the fleet. `brain` and `transfer` move knowledge in and
out, and `audit` reads its history.
"""

from typing import TYPE_CHECKING

from fleetlog.errors import FleetlogError, Refused, Unreachable

if TYPE_CHECKING:
    from fleetlog.client import Client

__all__ = ["Client", "FleetlogError", "Refused", "Unreachable"]


def __getattr__(name: str) -> object:
    """`Client` is imported on first use, so that commands and hooks do not pay for it."""
    if name != "Client":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from fleetlog.client import Client

    return Client
