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


def record_brain(draft: Draft, command: RecordBrain) -> Result:
    summary, state = Masker().mask([command.summary, command.state])
    is_on = draft.state.settings.is_on
    guard = next(filter(is_on, ("rule_ballots", "owner_approves_rules")), None)
    if (
        guard
        and is_on("context_pack")  # Then it is in every context, as a rule is.
        and not draft.is_admin
        and summary not in (None, getattr(draft.state.brain.get(BRAIN), "summary", ""))
    ):
        draft.warn(f"The project's summary is unchanged: with `{guard}` on, only an admin rewrites it.")
        summary = None
    draft.emit(BrainRefreshed(UNSET if summary is None else summary, UNSET if state is None else state))
    return Result()
