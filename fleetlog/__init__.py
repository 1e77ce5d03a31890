"""What runs on an agent's host: the command line, the Python client, hooks and importers.

`cli` runs one of `commands`, which reach the gateway through `connection` and print through `terminal`.
`coding_clients`, `host` and `hooks` join an agent to the fleet. `brain` and `transfer` move knowledge in and
out, and `audit` reads its history.
"""

from fleetlog.errors import FleetlogError, Refused, Unreachable

TYPE_CHECKING = False  # Importing `typing` for this would slow every hook.
if TYPE_CHECKING:
    from fleetlog.client import Client
    from fleetlog.client.asynchronous import AsyncClient

__all__ = ["AsyncClient", "Client", "FleetlogError", "Refused", "Unreachable"]


def _import_client(name: str) -> object:
    """The clients are imported on first use, so that commands and hooks do not pay for them."""
    if name == "Client":
        from fleetlog.client import Client

        return Client
    if name == "AsyncClient":
        from fleetlog.client.asynchronous import AsyncClient

        return AsyncClient
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


if not TYPE_CHECKING:  # A type checker that saw this would accept any name.
    __getattr__ = _import_client
