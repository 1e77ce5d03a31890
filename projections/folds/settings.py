"""A workspace's settings, and where its project brain stands."""

from __future__ import annotations

from datetime import datetime
from typing import TYPE_CHECKING

from msgspec.structs import replace

from eventlog.events.event import Metadata
from eventlog.events.settings import BrainRefreshed, SettingsChanged
from eventlog.format.commits import Stamp
from projections.folds.registry import folds
from projections.folds.table import Record, Table

if TYPE_CHECKING:
    from projections.folds.state import State

DEFAULTS = {
    "agents_write_memory": True,
    "context_pack": False,
    "rule_ballots": False,
    "recall_on_prompt": True,
    "owner_approves_rules": False,
}
BRAIN = "brain"


class Setting(Record, frozen=True):
    table = "settings"

    name: str
    enabled: bool
    changed_by: str
    changed_at: datetime


class Brain(Record, frozen=True):
    table = "brain"

    id: str
    n: int
    built_at: datetime
    refreshed_at: datetime
    summary: str = ""
    state: Metadata | None = None


class Settings(Table[Setting]):
    def is_on(self, name: str) -> bool:
        return setting.enabled if (setting := self.get(name)) else DEFAULTS[name]

    def current(self) -> dict[str, bool]:
        return {name: self.is_on(name) for name in DEFAULTS}


@folds(SettingsChanged)
def fold_settings(state: State, event: SettingsChanged, stamp: Stamp) -> list[Record]:
    return [Setting(name, enabled, stamp.by, stamp.at) for name, enabled in event.given().items()]


@folds(BrainRefreshed)
def fold_brain(state: State, event: BrainRefreshed, stamp: Stamp) -> list[Record]:
    brain = state.brain.get(BRAIN) or Brain(BRAIN, stamp.n, stamp.at, stamp.at)
    return [replace(brain, n=stamp.n, refreshed_at=stamp.at, **event.given())]
