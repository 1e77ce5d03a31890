"""The NATS server's time, so that a gateway's own clock decides nothing."""

import time
from datetime import UTC, datetime

from nats.aio.client import Client

from eventlog.jetstream import requests
from eventlog.jetstream.requests import NoAnswer

STREAM = "FLEETLOG-CLOCK"
SUBJECT = "fleetlog-clock"
ROUND_TRIP_SECONDS_MAX = 0.5


class Clock:
    """NATS tells the time only by stamping a message, so a tiny stream in memory exists to be stamped."""

    def __init__(self, client: Client, *, replicas: int) -> None:
        self._client = client
        self._replicas = replicas
        self._offset_seconds = time.time() - time.monotonic()
        self.is_set = False

    def now(self) -> datetime:
        return datetime.fromtimestamp(round(time.monotonic() + self._offset_seconds, 3), UTC)

    async def synchronise(self) -> None:
        try:
            await self._measure()
        except NoAnswer:
            config = {"name": STREAM, "subjects": [SUBJECT], "storage": "memory", "max_msgs": 100}
            await requests.api(
                self._client, f"STREAM.CREATE.{STREAM}", config | {"num_replicas": self._replicas}
            )
            await self._measure()

    async def _measure(self) -> None:
        sent = time.monotonic()
        ack = await requests.request(self._client, SUBJECT, b"")
        answered = time.monotonic()
        stored = await requests.api(self._client, f"STREAM.MSG.GET.{STREAM}", {"seq": ack["seq"]})
        if answered - sent < ROUND_TRIP_SECONDS_MAX or not self.is_set:
            stamped = datetime.fromisoformat(stored["message"]["time"]).timestamp()
            self._offset_seconds = stamped - (sent + answered) / 2
            self.is_set = True
