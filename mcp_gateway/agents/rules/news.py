"""Which changes to the rules an agent has yet to hear of, and the notes of what news has given."""

from typing import NamedTuple

from eventlog.events.agents import AgentSeen, RulesTold
from eventlog.format.names import GLOBAL
from mcp_gateway.core.draft import Draft
from projections.folds.agents import Agent
from projections.folds.memories import MemoryChange
from projections.folds.state import State


class GivenItem(NamedTuple):
    reader: str
    workspace: str
    id: str
    n: int


class GivenNews(NamedTuple):
    """It is stored for retries, so it names records and quotes none."""

    rules: list[tuple[str, str]]  # Each with its workspace and id.
    items: list[GivenItem]
    is_more_waiting: bool


def note_given(given: GivenNews, draft: Draft) -> GivenNews:
    draft.emit(AgentSeen())  # A result is stored only with an event.
    return given


def untold_changes(home: State, log: State, agent: Agent) -> list[MemoryChange]:
    """In `log`, which is the agent's `home` or `global`. Its start gave it the rules as they stood then."""
    mark = home.rule_marks.get(agent.name)
    told = (mark.through_global if log.name == GLOBAL else mark.through) if mark else 0
    started_at = agent.started_at or agent.first_seen_at
    return list(
        log.memory_changes.of_rules.rising_from(lambda change: change.n > told and change.at >= started_at)
    )


def note_rules_told(told: RulesTold, draft: Draft) -> None:
    if mark := draft.state.rule_marks.get(draft.agent):
        told = RulesTold(max(told.through, mark.through), max(told.through_global, mark.through_global))
    draft.emit(told)
