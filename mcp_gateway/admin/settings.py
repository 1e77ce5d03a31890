"""A workspace's switches, and the project brain's own record of its last run."""

from datetime import datetime
from itertools import islice
from typing import Annotated

from msgspec import UNSET, Meta

from eventlog.events.event import Metadata
from eventlog.events.settings import BrainRefreshed, SettingsChanged
from mcp_gateway.core.arguments import TEXT_BYTES_MAX, Arguments, Command, Extras, Text
from mcp_gateway.core.draft import Draft
from mcp_gateway.core.results import Result
from mcp_gateway.core.secrets import Masker
from mcp_gateway.pipeline.call import Call
from mcp_gateway.pipeline.operation import Operation, write
from projections.folds.settings import BRAIN, DEFAULTS
from projections.folds.state import State

SUMMARY_LENGTH_MAX = 2500
NEW_NOTES_COUNTED = 1000


class GetSettings(Arguments, frozen=True, kw_only=True):
    """The workspace's settings."""


class ChangeSettings(Command, frozen=True, kw_only=True):
    """Turn settings on or off."""

    agents_write_memory: bool | None = None
    context_pack: bool | None = None
    rule_ballots: bool | None = None


class GetBrain(Arguments, frozen=True, kw_only=True):
    """When the project brain was built and refreshed, and what it noted for its next run."""


class RecordBrain(Command, frozen=True, kw_only=True):
    """Mark the project brain as refreshed now."""

    summary: Annotated[Text, Meta(max_length=SUMMARY_LENGTH_MAX)] | None = None
    state: Annotated[Extras, Meta(extra={"max_bytes": 4 * TEXT_BYTES_MAX})] | None = None


class Settings(Result, frozen=True):
    settings: dict[str, bool]


class BrainView(Result, frozen=True):
    summary: str
    new_notes: int
    state: Metadata | None = None
    built_at: datetime | None = None
    refreshed_at: datetime | None = None


def current(state: State) -> dict[str, bool]:
    return {name: state.settings.is_on(name) for name in DEFAULTS}


def brain_view(state: State) -> BrainView:
    brain = state.brain.get(BRAIN)
    after = (brain.n if brain else 0) + 1
    handoffs = islice(state.handoffs.in_order.rising(start=after), NEW_NOTES_COUNTED)
    changes = islice(state.memory_changes.in_order.rising(start=after), NEW_NOTES_COUNTED)
    new_notes = len(list(handoffs)) + sum(change.status_before is None for change in changes)
    if brain is None:
        return BrainView("", new_notes, {})
    return BrainView(brain.summary, new_notes, brain.state or {}, brain.built_at, brain.refreshed_at)


def change_settings(draft: Draft, command: ChangeSettings) -> Settings:
    before = current(draft.state)
    if changes := {
        name: wanted for name in before if (wanted := getattr(command, name)) not in (None, before[name])
    }:
        draft.emit(SettingsChanged(**changes))
    return Settings(current(draft.state))


def record_brain(draft: Draft, command: RecordBrain) -> Result:
    summary, state = Masker().mask([command.summary, command.state])
    draft.emit(BrainRefreshed(UNSET if summary is None else summary, UNSET if state is None else state))
    return Result()


async def get_settings(call: Call, _: GetSettings) -> Settings:
    return Settings(current(call.state))


async def get_brain(call: Call, _: GetBrain) -> BrainView:
    return brain_view(call.state)


OPERATIONS = [
    Operation("get_settings", GetSettings, Settings, get_settings, scope="read"),
    Operation("change_settings", ChangeSettings, Settings, write(change_settings), scope="admin"),
    Operation("get_brain", GetBrain, BrainView, get_brain, scope="read"),
    Operation("record_brain", RecordBrain, Result, write(record_brain), scope="write", masks_secrets=True),
]
