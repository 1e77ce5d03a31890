"""The project brain's record of its last run."""

from typing import Annotated

from msgspec import UNSET, Meta

from eventlog.events.settings import BrainRefreshed
from mcp_gateway.core.arguments import TEXT_BYTES_MAX, Command, Extras, Text
from mcp_gateway.core.draft import Draft
from mcp_gateway.core.results import Result
from mcp_gateway.core.secrets import Masker
from projections.folds.settings import BRAIN

SUMMARY_LENGTH_MAX = 2500


class RecordBrain(Command, frozen=True, kw_only=True):
    """Mark the project brain as refreshed now."""

    summary: Annotated[Text, Meta(max_length=SUMMARY_LENGTH_MAX)] | None = None
    state: Annotated[Extras, Meta(extra={"max_bytes": 4 * TEXT_BYTES_MAX})] | None = None


def record_brain(draft: Draft, wanted: tuple[RecordBrain, bool]) -> Result:
    command, by_admin = wanted
    summary, state = Masker().mask([command.summary, command.state])
    is_in_every_context = all(map(draft.state.settings.is_on, ("context_pack", "rule_ballots")))
    if (
        is_in_every_context
        and not by_admin
        and summary not in (None, getattr(draft.state.brain.get(BRAIN), "summary", ""))
    ):
        draft.warn("The project's summary is unchanged: with `rule_ballots` on, only an admin rewrites it.")
        summary = None
    draft.emit(BrainRefreshed(UNSET if summary is None else summary, UNSET if state is None else state))
    return Result()
