"""Who is there just now. The log says who has started and ended. What was heard since is kept outside it."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Literal, NamedTuple

from mcp_gateway.core.access import prefixes_of
from projections.folds.agents import Agent
from projections.folds.state import State

WORKING_FOR = timedelta(minutes=2)
SILENT_AFTER = timedelta(minutes=10)
IDLE_AFTER = timedelta(minutes=10)
CUT_OFF_AFTER = timedelta(seconds=40)  # For an attempt, whose worker calls every two seconds.

Activity = Literal["working", "idle", "ended", "unannounced"]


class Heard(NamedTuple):
    at: datetime
    is_working: bool
    idle_since: datetime | None = None


@dataclass(frozen=True)
class Roster:
    heard: Mapping[str, Heard] = field(default_factory=dict)
    # A gateway cannot call an agent silent for the time before it listened. Without this, none is.
    listening_since: datetime | None = None
    system: State | None = None
    # Agents call in `global`, but start and end in their own workspaces. For `global`, this finds them.
    namesakes: Callable[[str], Iterable[Agent]] | None = None

    def last_heard(self, agent: Agent) -> datetime:
        return (
            max(agent.last_seen_at, heard.at) if (heard := self.heard.get(agent.name)) else agent.last_seen_at
        )

    def activity(self, agent: Agent, now: datetime) -> Activity:
        if not agent.conversations:
            return "ended" if agent.has_ended else "unannounced"
        heard = self.heard.get(agent.name)
        lasts = CUT_OFF_AFTER if agent.is_supervised else WORKING_FOR
        return "working" if heard and heard.is_working and now - heard.at < lasts else "idle"

    def is_cut_off(self, agent: Agent, now: datetime) -> bool:
        """Whether it is an attempt whose worker has stopped calling."""
        if not (agent.is_supervised and self.listening_since):
            return False
        return now - max(self.last_heard(agent), self.listening_since) >= CUT_OFF_AFTER

    def has_paused(self, agent: Agent, now: datetime) -> bool:
        """Whether any gateway, also one that has since stopped, may have taken it for idle or cut off."""
        heard = self.heard.get(agent.name)
        last = (heard.idle_since or heard.at) if heard else agent.started_at or now
        return now - last >= (CUT_OFF_AFTER if agent.is_supervised else IDLE_AFTER)

    def last_at_work(self, state: State, agent: Agent) -> datetime:
        """The last sign of work from it, or from its subagents and aliases."""
        family = [state.agents[name] for name in state.agents.family(agent.name)]
        if not agent.conversations:
            return agent.last_seen_at
        signs = (heard.idle_since or heard.at for each in family if (heard := self.heard.get(each.name)))
        return max([self.listening_since or agent.last_seen_at, *signs])

    def is_silent(self, state: State, agent: Agent, now: datetime) -> bool:
        """Its host may be dead or only asleep, so this never ends it."""
        if not (agent.conversations and self.listening_since):
            return False
        last = max(self.last_heard(state.agents[name]) for name in state.agents.family(agent.name))
        return now - max(last, self.listening_since) > SILENT_AFTER

    def is_absent(self, state: State, name: str, now: datetime) -> bool:
        agent = state.agents.get(name)
        return agent is not None and (
            agent.has_ended or self.is_silent(state, agent, now) or self._has_ended_at_home(agent)
        )

    def _has_ended_at_home(self, visitor: Agent) -> bool:
        """Only an end that a token vouched for counts against a name that has a token."""
        at_home = list(self.namesakes(visitor.name)) if self.namesakes else []
        return not any(agent.conversations for agent in (visitor, *at_home)) and any(
            agent.ended_at
            and agent.ended_at >= max(visitor.last_seen_at, agent.last_verified_at or agent.ended_at)
            and (agent.last_verified_at or not visitor.last_verified_at)
            for agent in at_home
        )

    def voter(self, name: str, *, guarded: bool) -> str:
        """The name under which an agent's vote counts. On a rule, all agents of one token have one vote."""
        if not (guarded and self.system):
            return name
        tokens = self.system.tokens
        covering = [token for prefix in prefixes_of(name) for token in tokens.with_prefix(prefix)]
        # A revoked token's agents still share one vote, except those that a newer token vouches for.
        valid = [token for token in (*tokens.with_agent(name), *covering) if not token.revoked_at]
        return next((token.agent_prefix or name for token in valid or covering), name)
