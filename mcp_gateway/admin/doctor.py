"""The doctor's server checks: those that a gateway runs on itself, and those of a log with no gateway."""

import asyncio
import contextlib
import os
import re
import shutil
import time
from collections.abc import AsyncIterator, Iterator
from datetime import datetime
from importlib.util import find_spec
from pathlib import Path
from typing import Literal

from eventlog.embedded import ServerError, find_server, server_version
from eventlog.errors import LogError, NoRoom
from eventlog.jetstream.clock import Clock
from eventlog.jetstream.quorum import has_quorum
from eventlog.jetstream.stream import Stream
from eventlog.maintenance.store import Store
from eventlog.shortages import require_room
from mcp_gateway.admin.location import AdminError, LogLocation, holds_log, reach
from mcp_gateway.admin.losses import shortfall_of
from mcp_gateway.core.arguments import Arguments
from mcp_gateway.core.results import Result
from mcp_gateway.pipeline.call import Call
from mcp_gateway.pipeline.operation import Operation
from mcp_gateway.runtime.data_folder import DataFolder
from mcp_gateway.runtime.gateway import Gateway
from mcp_gateway.runtime.health import describe_stamp_ahead
from mcp_gateway.runtime.model_choice import NO_MODEL
from projections.checkpoint.copies import Surplus
from projections.replica.replica import CHECKPOINT_FILE
from projections.search import model_tag
from projections.search.embedders import DEFAULT_MODEL, DEFAULT_TAG, MULTILINGUAL_MODEL

MIB = 1024 * 1024
ROOM_BYTES_LOW = 1024 * MIB
SCRUB_PATIENCE_SECONDS = 10
STORE_NEARLY_FULL = 0.8
CLOCK_OFFSET_SECONDS_MAX = 30
FETCH_MODEL = (
    "Let `serve` reach huggingface.co once, set HF_ENDPOINT to a mirror, or copy ~/.cache/huggingface."
)
_LAST_FETCHED = {
    DEFAULT_TAG: (DEFAULT_MODEL, "onnx/model_quantized.onnx"),
    MULTILINGUAL_MODEL: (MULTILINGUAL_MODEL, "model.safetensors"),
}


class Check(Result, frozen=True):
    name: str
    status: Literal["ok", "warn", "fail"]
    finding: str
    advice: str | None = None


class CheckGateway(Arguments, frozen=True, kw_only=True):
    """What `fleetlog doctor` reports of this gateway: its log, disk, model and clock."""


class Checkup(Result, frozen=True):
    checks: list[Check]


class _NotInstalled(Exception):
    pass


async def check_gateway(call: Call, _: CheckGateway) -> Checkup:
    gateway = call.gateway
    folder, stream = DataFolder(gateway.options.projections.parent), gateway.replica.stream
    url_file = folder.nats / "url"
    is_embedded = url_file.exists() and url_file.read_text().strip() == gateway.address.url
    checks = [_disk(folder.root)]
    try:
        checks += [
            check async for check in _log(Store(stream.client), stream, folder if is_embedded else None)
        ]
    except LogError as error:
        checks.append(Check("log", "fail", str(error), f"Check that NATS runs at {gateway.address}."))
    with contextlib.suppress(LogError, TimeoutError):  # For a long log, the last full reading stands.
        await asyncio.wait_for(gateway.losses.scrub(gently=False), SCRUB_PATIENCE_SECONDS)
    checks += [Check(trouble.part, "fail", trouble.message) for trouble in gateway.health.troubles()]
    return Checkup(
        [*checks, *_replaced(gateway.losses.kept), _clock(gateway.clock.now()), _loaded_model(gateway)]
    )


async def check_location(location: LogLocation, model: str | None) -> list[Check]:
    """Nothing is downloaded, and no log is made."""
    checks = [_disk(location.data)] if location.data else []
    if not location.nats:
        checks.append(_program())
    if location.nats or (location.folder and holds_log(location.folder) and checks[-1].status == "ok"):
        try:
            checks += [check async for check in _log_at(location)]
        except (LogError, ServerError, AdminError) as error:
            checks.append(Check("log", "fail", str(error)))
    elif (
        (folder := location.folder)
        and not holds_log(folder)
        and (folder.projections / CHECKPOINT_FILE).exists()
    ):
        advice = "If its gateway was given --nats, give the same here. If not, run `fleetlog recover`."
        checks.append(Check("log", "warn", f"{folder.root} has projections, but no log.", advice))
    return [*checks, _cached_model(model)]


async def _log_at(location: LogLocation) -> AsyncIterator[Check]:
    async with reach(location, lambda _: None) as store:
        streams = await store.generations()
        if not streams:
            yield Check("log", "ok", "There is none yet. `fleetlog serve` makes it.")
        elif len(streams) > 1:
            yield Check("log", "fail", "An erase was cut off, or a recovery.", "Run the same command again.")
        elif not streams[0].is_usable:
            yield Check("log", "fail", "A restore or an erase was cut off.", "Run the same command again.")
        else:
            async for check in _log(store, streams[0], None if location.nats else location.folder):
                yield check
            clock = Clock(store.client, replicas=streams[0].replicas)
            await clock.synchronise()
            yield _clock(clock.now())
            shortfall = await shortfall_of(location, streams[0])
            for problem in shortfall.problems:
                yield Check("backups", "fail", problem)
            for check in _replaced(shortfall.kept):
                yield check
            if ahead := describe_stamp_ahead(shortfall.latest, clock.now()):
                yield Check("clock", "fail", ahead)


def _replaced(kept: list[Surplus]) -> Iterator[Check]:
    for surplus in kept:
        if not surplus.is_lost:
            advice = (
                "If that was meant, run `fleetlog recover --discard`. "
                "To bring them back, give that file to `fleetlog recover --from`."
            )
            yield Check("set aside", "warn", f"The log was replaced by one that lacks {surplus}.", advice)


async def _log(store: Store, stream: Stream, embedded_in: DataFolder | None) -> AsyncIterator[Check]:
    info = await store.info(stream)
    commits, stored = info["state"]["messages"], info["state"]["bytes"]
    finding = f"{commits:,} commits in {_size(stored)}, on {stream.replicas} server(s)."
    behind = [peer["name"] for peer in info.get("cluster", {}).get("replicas", ()) if _is_lost(peer)]
    limit = _store_limit(embedded_in) if embedded_in else None
    if not has_quorum(info):
        advice = "Start or reconnect the servers that are down."
        yield Check("log", "fail", f"{finding} No leader has more than half of them, so writes stop.", advice)
    elif behind:
        advice = "Start or reconnect them: writes stop once half of the servers are gone."
        yield Check("log", "warn", f"{finding} Not keeping up: {', '.join(behind)}.", advice)
    elif limit and stored > limit * STORE_NEARLY_FULL:
        advice = "Raise --max-store-bytes, and restart the gateway."
        yield Check("log", "warn", f"{finding} Writes are refused at {_size(limit)}.", advice)
    else:
        yield Check("log", "ok", finding)
    yield nats_check(store.version, replicas=stream.replicas, is_embedded=embedded_in is not None)


def nats_check(version: tuple[int, ...], *, replicas: int, is_embedded: bool) -> Check:
    named = f"nats-server {'.'.join(map(str, version))}"
    if version < (2, 10):
        finding = f"{named} cannot sync each write, so a power cut may lose the last minute."
        return Check("nats", "warn", finding, "Install 2.12.12 or later, on PATH or in FLEETLOG_NATS_SERVER.")
    if replicas > 1 and not ((2, 12, 12) <= version < (2, 13) or version >= (2, 14, 3)):
        finding = f"{named} lacks later fixes to replicated streams."
        return Check("nats", "warn", finding, "Upgrade the cluster to 2.12.12, 2.14.3 or later.")
    if is_embedded:
        return Check("nats", "ok", f"{named}, which syncs every write.")
    return Check(
        "nats", "ok", f"{named}. A client cannot see whether it has `sync_interval: always`, as it should."
    )


def _is_lost(peer: dict[str, object]) -> bool:
    return bool(peer.get("offline")) or not peer.get("current")


def _store_limit(folder: DataFolder) -> int | None:
    found = re.search(r"max_file_store: (\d+)", (folder.nats / "nats.conf").read_text())
    return int(found[1]) if found else None


def _program() -> Check:
    def refuse_to_fetch(_: str) -> None:
        raise _NotInstalled

    try:
        program = find_server(refuse_to_fetch)
        return Check(
            "program", "ok", f"nats-server {'.'.join(map(str, server_version(program)))} is at {program}."
        )
    except _NotInstalled:
        advice = "`fleetlog serve` downloads it. With no network, put it on PATH or in FLEETLOG_NATS_SERVER."
        return Check("program", "warn", "nats-server is not installed.", advice)
    except ServerError as error:
        return Check("program", "fail", str(error))


def _disk(folder: Path) -> Check:
    nearest = next(
        path for path in (folder.absolute(), *folder.absolute().parents) if os.access(path, os.F_OK)
    )
    if not (nearest.is_dir() and os.access(nearest, os.W_OK | os.X_OK)):
        advice = "Change its owner, or give another with --data."
        return Check("disk", "fail", f"{nearest} is not a folder that this user can write.", advice)
    free = shutil.disk_usage(nearest).free
    finding = f"{_size(free)} free for {folder}."
    try:
        require_room(nearest)
    except NoRoom as error:
        return Check("disk", "fail", finding, str(error))
    if free >= ROOM_BYTES_LOW:
        return Check("disk", "ok", finding)
    advice = "Free some, or move the data folder: a full disk refuses writes."
    return Check("disk", "warn", finding, advice)


def _clock(log_time: datetime) -> Check:
    offset = time.time() - log_time.timestamp()
    if abs(offset) <= CLOCK_OFFSET_SECONDS_MAX:
        return Check("clock", "ok", "It agrees with NATS's.")
    finding = (
        f"It is {abs(offset):,.0f} s {'ahead of' if offset > 0 else 'behind'} NATS's, which leases go by."
    )
    return Check("clock", "warn", finding, "Turn on time synchronisation (NTP) on both machines.")


def _loaded_model(gateway: Gateway) -> Check:
    models = gateway.models
    if not (model := models.first):
        return Check("model", "warn", "Search goes by words alone.", "Serve without `--model none`.")
    if not model.embedder:
        return Check("model", "warn", f"{model.tag} is not loaded, so words alone count.", FETCH_MODEL)
    if models.second and models.second.failure:
        return Check("model", "warn", f"{models.second.tag} is needed, and is not loaded.", FETCH_MODEL)
    loaded = " and ".join(each.tag for each in (model, models.second) if each and each.embedder)
    return Check("model", "ok", f"{loaded}.", models.shortfall(gateway.replica.residence.loaded))


def _cached_model(name: str | None) -> Check:
    from huggingface_hub import try_to_load_from_cache

    if name == NO_MODEL:
        return Check("model", "warn", "Search goes by words alone.", "Unset FLEETLOG_MODEL.")
    tag = model_tag(name)
    if tag not in (DEFAULT_TAG, MULTILINGUAL_MODEL) and not find_spec("sentence_transformers"):
        advice = "Install fleetlog with its extra `sentence-transformers`."
        return Check("model", "fail", f"{tag} needs a library that is not installed.", advice)
    file = _LAST_FETCHED.get(tag, (tag, "config.json"))
    with contextlib.suppress(ValueError):  # Not a name that the hub allows.
        if Path(tag).is_dir() or isinstance(try_to_load_from_cache(*file), str):
            return Check("model", "ok", f"{tag} is on this machine.")
    return Check("model", "warn", f"{tag} is not downloaded yet.", FETCH_MODEL)


def _size(count: int) -> str:
    return f"{count / MIB / 1024:,.1f} GiB" if count >= 1024 * MIB else f"{count / MIB:,.1f} MiB"


OPERATIONS = [
    Operation("check_gateway", CheckGateway, Checkup, check_gateway, scope="admin", whole_gateway=True)
]
