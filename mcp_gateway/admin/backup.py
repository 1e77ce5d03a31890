"""Backing a log up, through a gateway or without one, and restoring it."""

import contextlib
import os
import tempfile
from collections.abc import AsyncIterator, Callable
from datetime import UTC, datetime
from pathlib import Path
from typing import BinaryIO

from starlette.requests import Request
from starlette.responses import Response, StreamingResponse
from starlette.routing import BaseRoute, Route

from eventlog.errors import LogError, Unavailable
from eventlog.maintenance.backup import Backup, looks_like_backup, write_backup
from eventlog.maintenance.restore import restore
from mcp_gateway.admin.location import AdminError, LogLocation, Say, reach, remove_projections
from mcp_gateway.admin.losses import require_whole, set_projections_aside
from mcp_gateway.admin.verify import Verification, verify_file
from mcp_gateway.core.refusals import Code, Refusal
from mcp_gateway.pipeline.admission import authorise
from mcp_gateway.web.http import gateway_of, origin_of
from projections.folds.agents import ANONYMOUS

PROGRESS_COMMITS = 10_000
# It would replace an earlier backup, which may hold what the log has lost.
NO_BACKUP = "No backup was made."


async def send_backup(request: Request) -> Response:
    gateway = gateway_of(request)
    grant = await authorise(gateway, origin_of(request).token)
    grant.require("admin")
    grant.require_whole_gateway()
    gateway.rate_limit.admit(grant.token_id or ANONYMOUS)
    if problems := gateway.losses.problems():
        raise Refusal("conflict", f"{NO_BACKUP} {problems[0]}")
    pieces = write_backup(gateway.replica.stream, gateway.clock.now())
    try:
        # The heading and the first commits. Once the reply has begun, it cannot say why it breaks off.
        opening = await anext(pieces) + await anext(pieces)
    except LogError as error:
        code: Code = "unavailable" if isinstance(error, Unavailable) else "conflict"
        raise Refusal(code, f"{NO_BACKUP} {error}") from None

    async def whole() -> AsyncIterator[bytes]:
        yield opening
        async for piece in pieces:
            yield piece

    return StreamingResponse(
        whole(),
        media_type="application/jsonl",
        headers={
            "Cache-Control": "no-store",
            "Content-Disposition": 'attachment; filename="fleetlog.backup"',
        },
    )


async def copy_from(location: LogLocation, file: BinaryIO, progress: Say) -> None:
    async with reach(location, progress) as store:
        log = await store.log()
        await require_whole(location, log, otherwise=NO_BACKUP)
        async for piece in write_backup(log, datetime.now(UTC)):
            file.write(piece)


def save(path: Path, write: Callable[[BinaryIO], None]) -> Verification:
    """Put at `path` what `write` writes, but only once it is whole, on the disk and verified."""
    path = path.resolve()
    _require_replaceable(path)
    try:
        descriptor, name = tempfile.mkstemp(prefix=f".{path.name[:100]}.", suffix=".part", dir=path.parent)
    except OSError as error:
        raise AdminError(
            f"Cannot write in {path.parent} ({error.strerror}). Choose another folder."
        ) from None
    draft = Path(name)
    try:
        with os.fdopen(descriptor, "wb") as file:
            write(file)
            file.flush()
            os.fsync(file.fileno())
        verdict = verify_file(draft)
        if not verdict.ok:
            raise AdminError(
                f"The backup was not kept, and {path.name} is as it was. {verdict.problems[0]} "
                "Try again, or run `fleetlog verify`."
            )
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
    _sync_folder(path.parent)
    return verdict


async def restore_to(location: LogLocation, path: Path, progress: Say) -> Verification:
    verdict = verify_file(path)
    if not verdict.ok:
        raise AdminError(f"{path} does not verify, so nothing was restored. {verdict.problems[0]}")

    async def commits(backup: Backup) -> AsyncIterator[bytes]:
        for number, commit in enumerate(backup, 1):
            if number % PROGRESS_COMMITS == 0:
                progress(f"Restoring: {number:,} of {verdict.commits:,} commits")
            yield commit

    async with reach(location, progress, alone=True, may_be_new=True) as store:
        with path.open("rb") as file:
            backup = Backup(file)
            await restore(
                store, backup.heading.log_id, commits(backup), replicas=location.replicas_of_new_log
            )
        await set_projections_aside(location, await store.log())
        remove_projections(location)
    return verdict


def _require_replaceable(path: Path) -> None:
    if not path.exists():
        return
    if not path.is_file():
        raise AdminError(f"{path} is not a file. Give a file's name, such as fleetlog.backup.")
    with path.open("rb") as file:
        if path.stat().st_size and not looks_like_backup(file):
            raise AdminError(f"{path} exists and is not a backup, so it was left alone. Choose another name.")


def _sync_folder(folder: Path) -> None:
    with contextlib.suppress(OSError):  # Windows cannot open a folder.
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


ROUTES: list[BaseRoute] = [Route("/backup", send_backup)]
