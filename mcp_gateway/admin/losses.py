"""What a log has lost, found without a gateway: from its own gaps, and from the copies in a data folder."""

import asyncio
import contextlib
from datetime import datetime
from typing import NamedTuple

from eventlog.jetstream.stream import Stream
from eventlog.maintenance.outline import Outline
from mcp_gateway.admin.location import AdminError, LogLocation
from mcp_gateway.runtime.losses import describe_gaps, describe_problems
from projections.checkpoint.copies import Copy, SetAside, Surplus, surpluses
from projections.checkpoint.errors import CheckpointError
from projections.replica.replica import CHECKPOINT_FILE


class Shortfall(NamedTuple):
    problems: list[str]
    kept: list[Surplus]
    latest: datetime  # Of all the events' stamps.


async def shortfall_of(location: LogLocation, stream: Stream) -> Shortfall:
    outline, found = await Outline.of(stream), []
    if folder := location.folder:
        found = await surpluses(SetAside.beside(folder.projections).copies(), stream, outline)
        if (live := folder.projections / CHECKPOINT_FILE).exists():
            with contextlib.suppress(CheckpointError):  # It is damaged, or a gateway has it open.
                found.append(await asyncio.to_thread(Copy(live).surplus, stream, outline))
    kept = [surplus for surplus in found if surplus.missing]
    gaps = list(outline.gaps())
    if lost := await stream.lost_at_end():  # No later event shows that these are missing.
        gaps.append(f"its last {lost:,} commit(s)")
    return Shortfall(describe_problems(kept, describe_gaps(gaps)), kept, outline.latest)


async def require_whole(location: LogLocation, stream: Stream, *, otherwise: str) -> None:
    if problems := (await shortfall_of(location, stream)).problems:
        raise AdminError(f"{otherwise} {problems[0]}")


async def set_projections_aside(location: LogLocation, stream: Stream) -> None:
    """The next start deletes them, if the log holds all that they do."""
    if folder := location.folder:
        await SetAside.beside(folder.projections).take(folder.projections / CHECKPOINT_FILE, stream)
