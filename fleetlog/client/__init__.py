"""The Python clients: one typed method for each tool.

`blocking` has `Client`, and `asynchronous` has `AsyncClient`. Their methods (`tools`, `async_tools`) and
types (`arguments`, `results`) are generated from the operation table.
"""

from fleetlog.client.blocking import Client

__all__ = ["Client"]
