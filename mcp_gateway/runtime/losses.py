"""What a gateway does when the log holds less than it once did: keep the evidence, say so, and carry on."""

import asyncio
import time
from collections.abc import Iterable
from itertools import islice

from eventlog.errors import Overtaken
from eventlog.format.commits import Stamp, encode, encode_event, new_commit
from eventlog.jetstream.stream import StreamMessage
from eventlog.maintenance.outline import PLACEHOLDER, Outline
from projections.checkpoint.copies import Surplus, surpluses
from projections.folds.agents import FLEETLOG
from projections.replica.replica import Replica

PLACEHOLDERS_PER_COMMIT = 2000
APPEND_SECONDS = 15
GAPS_NAMED = 5
RECOVER = "Stop every gateway and run `fleetlog recover` with the same --data and --nats"


def describe_problems(kept: Iterable[Surplus], damage: str | None) -> list[str]:
    lost = [
        f"The log has lost {surplus}. {RECOVER}, or give them up with `fleetlog recover --discard`."
        for surplus in kept
        if surplus.is_lost
    ]
    return lost or ([damage] if damage else [])


def describe_gaps(gaps: Iterable[str]) -> str | None:
    if named := ", ".join(islice(gaps, GAPS_NAMED)):
        return (
            f"The log's store is damaged: it lacks {named}, so no backup would be whole. "
            f"Keep the folder `projections`, which may hold them. {RECOVER}."
        )
    return None


class Losses:
    def __init__(self, replica: Replica) -> None:
        self._replica = replica
        self._kept: list[Surplus] = []
        self.damage: str | None = None  # What the last scrub found.

    @property
    def kept(self) -> list[Surplus]:
        """The copies that have more than the log. The owner may discard them at any time."""
        return [surplus for surplus in self._kept if surplus.copy.path.exists()]

    def problems(self) -> list[str]:
        return describe_problems(self.kept, self.damage)

    async def review_copies(self) -> None:
        """Before any write: hold the numbers of lost events, and delete the copies that add nothing."""
        replica = self._replica
        if not (copies := replica.set_aside.copies()):
            return
        for surplus in await surpluses(copies, replica.stream, await Outline.of(replica.stream)):
            if surplus.is_lost and not replica.follower.failure:
                for name, n in surplus.last_n.items():
                    await self._fill_with_placeholders(name, through=n)
            if surplus.missing and (surplus.is_lost or not surplus.holds_erased_text):
                self._kept.append(surplus)
                copies.remove(surplus.copy)
        if not replica.follower.failure:
            for copy in copies:
                await asyncio.to_thread(replica.set_aside.remove, copy)

    async def scrub(self, *, gently: bool = True) -> None:
        """Read the whole log, since a gateway that starts from its checkpoint never would."""
        replica = self._replica
        known = {name: workspace.head.n for name, workspace in replica.workspaces.items()}
        through = None if replica.follower.failure else replica.follower.sequence
        outline = await Outline.of(replica.stream, through=through, gently=gently)
        self.damage = describe_gaps(outline.gaps(known))

    async def _fill_with_placeholders(self, name: str, *, through: int) -> None:
        # Not through the writer, which would first record lapsed leases under the lost events' numbers.
        stream, follower = self._replica.stream, self._replica.follower
        while (workspace := self._replica.workspace(name)).head.n < through:
            numbers = range(workspace.head.n + 1, through + 1)[:PLACEHOLDERS_PER_COMMIT]
            events = [encode_event(PLACEHOLDER, Stamp(n, workspace.state.at, FLEETLOG)) for n in numbers]
            commit = encode(new_commit(stream.log_id, name, workspace.head, events, []))
            after, deadline = workspace.sequence, time.monotonic() + APPEND_SECONDS
            try:
                sequence = await stream.append(
                    name, commit, after=after, deadline=deadline, confirm=follower.confirm
                )
                await follower.reach(StreamMessage(sequence, commit))
            except Overtaken:
                await follower.catch_up()
                if self._replica.workspace(name).sequence == after:
                    return  # NATS counts a commit that it cannot give, so nothing can be written here.
