"""Runs rules on a state in memory, with a clock that the test moves."""

import itertools
from datetime import UTC, datetime, timedelta
from typing import get_type_hints

import pytest

from mcp_gateway import expiry
from mcp_gateway.core.draft import Draft
from mcp_gateway.core.parsing import normalised, parse
from mcp_gateway.core.refusals import Refusal
from mcp_gateway.core.roster import Roster
from projections.folds.state import State

NOON = datetime(2026, 3, 2, 12, tzinfo=UTC)


class Story:
    def __init__(self):
        self.state, self.shared, self.now = State("shop"), State("global"), NOON
        self.events, self.warnings = [], []  # Of the last command.
        self.log = []  # Every event, with its stamp.
        self.roster = Roster()
        self.agents = set()  # The callers that do not count as a person.
        self._seeds = itertools.count()

    def do(self, rule, by="planner", *, verified=False, **arguments):
        self.later()
        draft = self._draft(by, verified)
        command = parse(get_type_hints(rule)["command"], normalised(arguments), self.now)
        with self.state.trial():  # As the writer does, so that a refusal leaves nothing behind.
            result = rule(draft, command)
        for event, stamp in draft.events:
            self.state.apply(event, stamp)
        self.log += draft.events
        self.events, self.warnings = [event for event, _ in draft.events], draft.warnings
        return result

    def refused(self, rule, by="planner", **arguments):
        with pytest.raises(Refusal) as raised:
            self.do(rule, by, **arguments)
        return raised.value

    def later(self, **span):
        self.now += timedelta(**span)
        draft = self._draft("fleetlog")
        assert expiry.expire(draft)
        self.log += draft.events

    def messages_to(self, agent):
        return list(self.state.messages.to.rising(agent))

    def _draft(self, agent, verified=False):
        is_owner = agent != "fleetlog" and agent not in self.agents
        seed = str(next(self._seeds))
        return Draft(
            self.state,
            self.shared,
            agent,
            verified,
            self.now,
            seed,
            is_owner,
            self.roster,
            is_admin=agent != "fleetlog",
        )
