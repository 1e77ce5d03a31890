"""The JetStream stream that holds the log: finding it, reading a commit, and conditional appends."""

import asyncio
import os
import time
from base64 import b64decode
from collections.abc import Awaitable, Callable
from typing import Any, NamedTuple, Self

import msgspec
from nats.aio.client import Client

from eventlog.errors import LogError, NoRoom, OutcomeUnknown, Overtaken, Unavailable
from eventlog.format.names import NAME_PREFIX, subject_token
from eventlog.jetstream import requests
from eventlog.jetstream.quorum import has_quorum
from eventlog.jetstream.requests import Declined, NoAnswer

# Ends the description of a stream that a restore or an erase is still filling.
INCOMPLETE = " incomplete"
OPEN_SECONDS = 30
DESCRIPTION_LOST = (
    "NATS has lost its description of the log's stream (the file `meta.inf`), but has the commits. "
    "Stop every gateway and run `fleetlog recover`."
)
NO_QUORUM = "NATS has no leader that more than half of its servers follow. Try again shortly."
CHANGING_LEADER = "NATS is changing its leader. Try again shortly."
RETRY_PAUSE_SECONDS = (0.002, 0.25)  # The first pause, which doubles up to the second.


class StreamMessage(NamedTuple):
    sequence: int
    data: bytes


class _OfLog(msgspec.Struct):
    log_id: str


class _Count(msgspec.Struct):
    messages: int
    last_seq: int  # A damaged store goes on counting what it has lost.

    @property
    def is_whole(self) -> bool:
        return self.messages == self.last_seq


class Stream:
    """A stream cannot be renamed or edited, so erasing copies it to the next `generation`."""

    def __init__(self, client: Client, info: dict[str, Any]) -> None:
        config = info["config"]
        self.client = client
        self.name: str = config["name"]
        self.generation = int(self.name.removeprefix(NAME_PREFIX))
        self.log_id: str = config["description"].split()[1]
        self.replicas: int = config["num_replicas"]
        self.is_usable = not (config.get("sealed") or config["description"].endswith(INCOMPLETE))
        self.created: str = info["created"][:19]  # In UTC, to the second.
        # A blanked copy has the same log id and chain, so only this tells the two apart.
        self.identity = f"{self.name} {self.log_id} {self.created}"
        self.all_subjects = f"fleetlog.{self.generation}.*"

    @classmethod
    async def open(cls, client: Client, *, replicas: int = 1) -> Self:
        """The log on this server, which is created if there is none. Waits out a cluster's election."""
        deadline = time.monotonic() + OPEN_SECONDS
        while True:
            try:
                streams = await cls.existing(client) or [await cls.create(client, replicas=replicas)]
                stored_id = await streams[0].stored_log_id()
                break
            except Unavailable as error:
                if time.monotonic() > deadline:
                    raise Unavailable(
                        f"Cannot open the log. {error} NATS needs JetStream on, and {replicas} server(s) up."
                    ) from None
                await asyncio.sleep(0.25)
        if len(streams) > 1 or not streams[0].is_usable:
            raise LogError(
                "A `fleetlog erase`, `restore` or `recover` was cut off. Run it again to finish it."
            )
        if stored_id != streams[0].log_id:
            raise LogError(DESCRIPTION_LOST)
        _require_safe_appends(client, streams[0].replicas)
        return streams[0]

    @classmethod
    async def existing(cls, client: Client) -> list[Self]:
        """Every generation on the server, oldest first."""
        listed = await requests.api(client, "STREAM.NAMES", {"subject": "fleetlog.*.*"})
        names = [name for name in listed["streams"] or () if name.removeprefix(NAME_PREFIX).isdigit()]
        streams = [cls(client, await requests.api(client, f"STREAM.INFO.{name}")) for name in names]
        return sorted(streams, key=lambda stream: stream.generation)

    @classmethod
    async def create(
        cls, client: Client, *, replicas: int, generation: int = 1, log_id: str = "", incomplete: bool = False
    ) -> Self:
        _require_safe_appends(client, replicas)
        config = {
            "name": f"{NAME_PREFIX}{generation}",
            # The description holds the log's id, because servers before 2.10 have no stream metadata.
            "description": f"fleetlog {log_id or os.urandom(8).hex()}{INCOMPLETE if incomplete else ''}",
            "subjects": [f"fleetlog.{generation}.*"],
            "storage": "file",
            "num_replicas": replicas,
            "discard": "new",
            "deny_delete": True,
            "deny_purge": True,
        }
        return cls(client, await requests.api(client, f"STREAM.CREATE.{config['name']}", config, seconds=5))

    def subject(self, workspace: str) -> str:
        return f"fleetlog.{self.generation}.{subject_token(workspace)}"

    async def stored_log_id(self) -> str:
        """The id in the commits. A stream that is created over the files of a lost one has another."""
        first = await self.first_after(0)
        try:
            return msgspec.json.decode(first.data, type=_OfLog).log_id if first else self.log_id
        except (msgspec.DecodeError, UnicodeDecodeError):
            return self.log_id  # Whoever reads that commit will report it.

    async def require_quorum(self) -> None:
        """Call it before believing that a commit is missing: a deposed leader lacks the newest."""
        if self.replicas > 1:
            await self._count()

    async def end(self) -> int:
        return last.sequence if (last := await self.last()) else 0

    async def last(self, *, after: int = 0) -> StreamMessage | None:
        """The last commit that can be read, unless it is at or before the sequence `after`."""
        count = await self._count() if self.replicas > 1 else None
        if count and count.last_seq <= after:
            return None
        found = await self._get({"last_by_subj": self.all_subjects})
        if count and found and found.sequence < count.last_seq and count.is_whole:
            raise Unavailable(CHANGING_LEADER)  # One leader gave the count, and a deposed one the commit.
        found = found or await self._last_before_damage()
        return found if found and found.sequence > after else None

    async def lost_at_end(self) -> int:
        """How many commits the store counts past the last one that it can give."""
        return max(0, (await self._count()).last_seq - await self.end())

    async def first_after(self, sequence: int, workspace: str | None = None) -> StreamMessage | None:
        subject = self.subject(workspace) if workspace else self.all_subjects
        return await self._get({"seq": sequence + 1, "next_by_subj": subject})

    async def append(
        self,
        workspace: str,
        commit: bytes,
        *,
        after: int,
        deadline: float,
        confirm: Callable[[], Awaitable[None]] | None = None,
    ) -> int:
        """Store a commit if the workspace's last one is still at sequence `after`, and return its sequence.

        Sending the same bytes again is always safe: at most one message can follow `after`. So there is no
        message id, and none of the ways in which servers differ over duplicates. That holds within one store:
        `confirm` runs before each attempt, and raises if the server may have come back with another.
        """
        headers = {"Nats-Expected-Stream": self.name, "Nats-Expected-Last-Subject-Sequence": str(after)}
        may_have_landed = False
        pause, longest_pause = RETRY_PAUSE_SECONDS
        while True:
            try:
                if confirm:
                    await confirm()
            except LogError as error:
                if not isinstance(error, Unavailable) or time.monotonic() > deadline:
                    raise OutcomeUnknown(str(error)) if may_have_landed else error from None
                await asyncio.sleep(longest_pause)
                continue
            try:
                ack = await requests.request(self.client, self.subject(workspace), commit, headers=headers)
                return int(ack["seq"])
            except NoAnswer as error:
                failure: Unavailable = error
                may_have_landed |= error.sent
            except Declined as error:
                failure = error
                # While a cluster has two leaders, one may decline what the other stores, and answer first.
                may_have_landed |= self.replicas > 1 and _may_be_out_of_date(error, after)
                if error.code == requests.WRONG_LAST_SEQUENCE:
                    if not may_have_landed:
                        raise Overtaken from None
                    if sequence := await self._settle(workspace, commit, after):
                        return sequence
                elif isinstance(error, NoRoom) and not may_have_landed:
                    raise
            if time.monotonic() + pause > deadline:
                raise OutcomeUnknown(str(failure)) if may_have_landed else failure
            await asyncio.sleep(pause)
            pause = min(pause * 2, longest_pause)

    async def _settle(self, workspace: str, commit: bytes, after: int) -> int | None:
        """The commit's sequence if an earlier attempt stored it; None while that cannot be told."""
        try:
            successor = await self.first_after(after, workspace)
        except Unavailable:
            return None
        if successor and successor.data != commit:
            raise Overtaken
        return successor.sequence if successor else None

    async def _count(self) -> _Count:
        """On the word of a leader that has a quorum."""
        info = await requests.api(self.client, f"STREAM.INFO.{self.name}")
        if not has_quorum(info):
            raise Unavailable(NO_QUORUM)
        return msgspec.convert(info["state"], _Count)

    async def _last_before_damage(self) -> StreamMessage | None:
        """If the last message fails its checksum, NATS answers as it does for an empty stream."""
        count = await self._count()
        for sequence in reversed(range(count.last_seq if count.messages else 0)):
            if found := await self.first_after(sequence):
                return found
        return None

    async def _get(self, query: dict[str, Any]) -> StreamMessage | None:
        # A leader answers MSG.GET. A direct get may come from a replica that lags.
        try:
            found = (await requests.api(self.client, f"STREAM.MSG.GET.{self.name}", query))["message"]
        except Declined as error:
            if error.code == requests.NO_MESSAGE:
                return None
            raise
        return StreamMessage(found["seq"], b64decode(found.get("data", "")))


def _may_be_out_of_date(refusal: Declined, after: int) -> bool:
    """Whether a deposed leader could say this of an append that is in order. A later commit is real."""
    if refusal.code == requests.WRONG_LAST_SEQUENCE:
        last = refusal.description.rpartition(": ")[2]  # "wrong last sequence: 42"
        return not (last.isdecimal() and int(last) > after)
    return refusal.code == requests.APPEND_IN_FLIGHT


def _require_safe_appends(client: Client, replicas: int) -> None:
    version = client.connected_server_version
    if replicas > 1 and (version.major, version.minor) < (2, 11):
        raise LogError(
            f"NATS {version.major}.{version.minor} can accept two writers at once on a replicated stream. "
            "Upgrade the cluster to 2.12.12, 2.14.3 or later, or use --replicas 1."
        )
