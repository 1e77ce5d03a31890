"""Observations: a dated log of findings, by subject."""

import math
from datetime import datetime
from itertools import islice, takewhile

from eventlog.events.event import Metadata
from mcp_gateway.core.arguments import Arguments, Count, Limit, Title, Until
from mcp_gateway.core.results import Budget, Result
from mcp_gateway.knowledge.rules.observations import LogObservation, ObservationId, log_observation
from mcp_gateway.pipeline.call import Call
from mcp_gateway.pipeline.operation import Operation, write
from projections.folds.observations import Observation, facets


class GetObservations(Arguments, frozen=True, kw_only=True):
    """Observations, newest first, by subject, category, agent and time."""

    token: Title | None = None
    category: Title | None = None
    agent_name: Title | None = None
    since: datetime | None = None
    until: Until | None = None
    limit: Limit = 50
    offset: Count = 0


class ObservationView(Result, frozen=True):
    id: str
    run_at: datetime
    agent_name: str
    category: str | None
    token: str | None
    content: str
    metadata: Metadata


class ObservationList(Result, frozen=True):
    observations: list[ObservationView]
    more: bool = False


def observation_view(seen: Observation) -> ObservationView:
    return ObservationView(
        seen.id, seen.run_at, seen.agent_name, seen.category, seen.token, seen.content, seen.metadata or {}
    )


async def get_observations(call: Call, command: GetObservations) -> ObservationList:
    index, budget = call.state.observations.by_time, Budget(command.max_tokens)
    wanted = facets(command.token, command.category, command.agent_name)
    newest = index.falling(
        min(wanted, key=index.count, default=None), below=command.until and (command.until, math.inf)
    )
    matching = (
        observation_view(seen)
        for seen in takewhile(lambda seen: not command.since or seen.run_at >= command.since, newest)
        if set(wanted) <= set(facets(seen.token, seen.category, seen.agent_name))
    )
    observations = budget.take(islice(matching, command.offset, None), command.limit)
    call.warn_of_more(budget, f"go on with offset={command.offset + len(observations)}")
    return ObservationList(observations, budget.more)


OPERATIONS = [
    Operation(
        "log_observation",
        LogObservation,
        ObservationId,
        write(log_observation, embed=True),
        scope="write",
        group="knowledge",
    ),
    Operation(
        "get_observations",
        GetObservations,
        ObservationList,
        get_observations,
        scope="read",
        group="knowledge",
    ),
]
