"""A caller that tries, waits and tries again to claim something."""

from collections.abc import Callable, Iterable
from functools import wraps
from typing import TypeVar

from mcp_gateway.core.draft import Draft
from mcp_gateway.core.refusals import Refusal
from mcp_gateway.pipeline.call import Call
from mcp_gateway.runtime.waits import Cue
from projections.folds.agents import standing_changes
from projections.folds.receipts import Receipt, request_key
from projections.folds.state import Replacement, State

A = TypeVar("A")
T = TypeVar("T")


class Claimant:
    """It is refused if its agent is ended during the call, since nothing would free what it then took."""

    def __init__(self, call: Call) -> None:
        self._call = call
        self._was_living = bool(call.state.agents.living(call.agent))

    async def write(self, rule: Callable[[Draft, A], T], command: A) -> T:
        """The writer looks, since the agent's end may be queued just ahead of this."""

        @wraps(rule)
        def unless_ended(draft: Draft, command: A) -> T:
            self._refuse_if_ended(draft.state)
            return rule(draft, command)

        return await self._call.write(unless_ended, command)

    async def wait(
        self, is_time: Callable[[], object], deadline: float, cues: Callable[[], Iterable[Cue]]
    ) -> bool:
        """As `Call.wait`. It is also time once an earlier try of this very request has landed."""
        call = self._call
        own_cues = (
            call.cue(standing_changes, call.agent),
            call.cue(_receipts, request_key(call.agent, call.request.id)),
        )

        def is_time_to_try() -> object:
            if call.state.receipts.find(call.agent, call.request.id, call.now):
                return True
            self._refuse_if_ended(call.state)
            return is_time()

        return await call.wait(is_time_to_try, deadline, lambda: [*cues(), *own_cues])

    def _refuse_if_ended(self, state: State) -> None:
        agent = self._call.agent
        if self._was_living and not state.agents.living(agent):
            raise Refusal("conflict", f"{agent} was ended while it waited, and has claimed nothing.")


def _receipts(_: State, changes: list[Replacement]) -> Iterable[str]:
    return (record.request for record, _ in changes if isinstance(record, Receipt))
