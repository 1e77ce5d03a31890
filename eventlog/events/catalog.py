"""Every event type, by the tag under which it is stored."""

from eventlog.events import (
    agents,
    ballots,
    board,
    claims,
    handoffs,
    memories,
    messages,
    observations,
    records,
    settings,
    skills,
    sources,
    tasks,
    tokens,
    workflows,
)
from eventlog.events.event import Event

FEATURES = (
    *(memories, handoffs, sources, records, skills, observations),
    *(agents, messages, claims, ballots, board, tasks, workflows),
    *(settings, tokens),
)

EVENT_TYPES: dict[str, type[Event]] = {
    kind.tag: kind
    for feature in FEATURES
    for kind in vars(feature).values()
    if isinstance(kind, type) and issubclass(kind, Event) and hasattr(kind, "tag")
}
