"""Requests to JetStream's API, with its many failures sorted into two."""

from typing import Any

import msgspec
import nats.errors
from nats.aio.client import Client

from eventlog.errors import NoRoom, Unavailable

REQUEST_SECONDS = 2.0

STREAM_NOT_FOUND = 10059
NO_LEADER = 10008
NO_MESSAGE = 10037
WRONG_LAST_SEQUENCE = 10071
APPEND_IN_FLIGHT = 10164
STORE_FULL = (10023, 10028, 10047, 10077)


class NoAnswer(Unavailable):
    """`sent` says whether the server may have acted on the request all the same."""

    def __init__(self, cause: Exception) -> None:
        # With no buffer, this is how nats-py says that it is between connections.
        is_unconnected = isinstance(cause, nats.errors.OutboundBufferLimitError)
        reason = "no connection" if is_unconnected else cause or type(cause).__name__
        super().__init__(f"NATS does not answer ({reason}). Try again shortly.")
        self.sent = not (is_unconnected or isinstance(cause, nats.errors.NoRespondersError))


class Declined(Unavailable):
    advice = "Try again shortly."

    def __init__(self, error: dict[str, Any]) -> None:
        self.code: int = error.get("err_code", 0)
        self.description: str = error.get("description", "")
        super().__init__(f"NATS declined ({self.description}). {self.advice}")


class StoreFull(Declined, NoRoom):
    advice = "Its store is full, or its disk (disk full): free disk space or raise its limit."


class NoLeader(Declined):
    advice = "It has no leader, which takes more than half of its servers. Try again shortly."


REFUSALS = {NO_LEADER: NoLeader, **dict.fromkeys(STORE_FULL, StoreFull)}


async def request(
    client: Client,
    subject: str,
    payload: bytes,
    *,
    headers: dict[str, str] | None = None,
    seconds: float = REQUEST_SECONDS,
) -> dict[str, Any]:
    try:
        message = await client.request(subject, payload, timeout=seconds, headers=headers)
    except (nats.errors.Error, OSError) as error:
        raise NoAnswer(error) from None
    reply: dict[str, Any] = msgspec.json.decode(message.data)
    if "error" in reply:
        raise REFUSALS.get(reply["error"].get("err_code"), Declined)(reply["error"])
    return reply


async def api(
    client: Client, path: str, body: object = None, *, seconds: float = REQUEST_SECONDS
) -> dict[str, Any]:
    payload = b"" if body is None else msgspec.json.encode(body)
    return await request(client, f"$JS.API.{path}", payload, seconds=seconds)
