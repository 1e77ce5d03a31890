"""The web console: its files, in `static/`, and the operations that keep it live and run the brain for it."""

from mcp_gateway.console import brain, live
from mcp_gateway.console.files import ROUTES

__all__ = ["OPERATIONS", "ROUTES"]

OPERATIONS = [*live.OPERATIONS, *brain.OPERATIONS]
