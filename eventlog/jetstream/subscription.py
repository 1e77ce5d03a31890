"""Reading a stream in order through a short-lived push consumer."""

import asyncio
import contextlib
from collections.abc import AsyncGenerator

import nats.errors
from nats.aio.msg import Msg

from eventlog.errors import Unavailable
from eventlog.jetstream import requests
from eventlog.jetstream.stream import Stream, StreamMessage

HEARTBEAT_SECONDS = 1
SILENCE_SECONDS = 3
NANOSECONDS = 10**9


async def subscribe(stream: Stream, *, after: int) -> AsyncGenerator[StreamMessage | None]:
    """Yield each message past `after`, and None for each idle second. Raises `Unavailable` on silence.

    Messages can be lost on the way, so the reader must check that each sequence follows the last.
    nats-py's ordered consumer is not used: it can restart from 1, and takes 20 s to notice its own death.
    """
    arrived: asyncio.Queue[Msg] = asyncio.Queue()  # Bounded by the consumer's flow control.
    inbox = stream.client.new_inbox()
    config = {
        "deliver_subject": inbox,
        "deliver_policy": "by_start_sequence",
        "opt_start_seq": after + 1,
        "ack_policy": "none",
        "flow_control": True,
        "idle_heartbeat": HEARTBEAT_SECONDS * NANOSECONDS,
        "inactive_threshold": 2 * SILENCE_SECONDS * NANOSECONDS,
        "mem_storage": True,
        "num_replicas": 1,
    }

    async def receive(message: Msg) -> None:
        arrived.put_nowait(message)

    subscription = None
    try:
        subscription = await stream.client.subscribe(inbox, cb=receive)
        await requests.api(
            stream.client, f"CONSUMER.CREATE.{stream.name}", {"stream_name": stream.name, "config": config}
        )
        while True:
            if arrived.empty():
                async with asyncio.timeout(SILENCE_SECONDS):
                    message = await arrived.get()
            else:
                message = arrived.get_nowait()
            if message.data:
                yield StreamMessage(_stream_sequence(message), message.data)
            elif resume := message.reply or (message.headers or {}).get("Nats-Consumer-Stalled"):
                await stream.client.publish(resume)
            else:
                yield None
    except (nats.errors.Error, OSError) as error:
        raise Unavailable(f"The log's consumer went silent ({error or 'no heartbeat'}).") from None
    finally:
        if subscription:
            with contextlib.suppress(nats.errors.Error, OSError):
                await subscription.unsubscribe()


def _stream_sequence(message: Msg) -> int:
    # $JS.ACK.[domain.account.]stream.consumer.delivered.SEQUENCE.…; `Msg.metadata` costs ten times as much.
    tokens = message.reply.split(".")
    return int(tokens[5 if len(tokens) == 9 else 7])
