"""When each started agent was last heard from, by any gateway. Heartbeats never reach the log."""

import contextlib
from datetime import datetime, timedelta
from itertools import islice

import msgspec

from eventlog.jetstream.gossip import Gossip
from mcp_gateway.core.roster import Heard, Roster
from projections.folds.state import State

SHARE_SECONDS = 1
KEPT_FOR = timedelta(days=1)
AGENTS_PER_HINT = 1000

Report = tuple[str, str, Heard]  # With its workspace and agent.


class Presence:
    def __init__(self, gossip: Gossip) -> None:
        self._gossip = gossip
        self._heard: dict[str, dict[str, Heard]] = {}
        self._unshared: dict[tuple[str, str], Heard] = {}
        self._listening_since: datetime | None = None

    async def listen(self) -> None:
        await self._gossip.listen(self._overhear)

    def start_afresh(self, now: datetime) -> None:
        """While the gateway was away from the log, agents could not be heard."""
        self._listening_since = now

    def roster(self, workspace: str, system: State) -> Roster:
        return Roster(self._heard.get(workspace, {}), self._listening_since, system)

    def hear(self, workspace: str, agent: str, heard: Heard) -> None:
        known = self._heard.setdefault(workspace, {})
        if not heard.is_working:
            heard = heard._replace(idle_since=(agent in known and known[agent].idle_since) or heard.at)
        known[agent] = self._unshared[workspace, agent] = heard

    async def share(self) -> None:
        unshared, self._unshared = self._unshared, {}
        reports = ((workspace, agent, heard) for (workspace, agent), heard in unshared.items())
        while some := list(islice(reports, AGENTS_PER_HINT)):
            await self._gossip.say(msgspec.json.encode(some))

    def drop_old(self, now: datetime) -> None:
        recent = {
            workspace: {agent: heard for agent, heard in agents.items() if now - heard.at < KEPT_FOR}
            for workspace, agents in self._heard.items()
        }
        self._heard = {workspace: agents for workspace, agents in recent.items() if agents}

    def _overhear(self, hint: bytes) -> None:
        with contextlib.suppress(msgspec.DecodeError):
            for workspace, agent, heard in msgspec.json.decode(hint, type=list[Report]):
                known = self._heard.setdefault(workspace, {})
                if agent not in known or known[agent].at < heard.at:
                    known[agent] = heard
