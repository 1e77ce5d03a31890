"""Events of a workspace's settings and of its project brain."""

from typing import Any

from msgspec import UNSET, UnsetType

from eventlog.events.event import Event, Metadata


class SettingsChanged(Event, frozen=True):
    tag = "settings_changed"
    phrase = "changed the settings"

    agents_write_memory: bool | UnsetType = UNSET
    context_pack: bool | UnsetType = UNSET
    rule_ballots: bool | UnsetType = UNSET
    recall_on_prompt: bool | UnsetType = UNSET
    owner_approves_rules: bool | UnsetType = UNSET

    @property
    def changes(self) -> dict[str, Any]:
        return self.given()


class BrainRefreshed(Event, frozen=True):
    tag = "brain_refreshed"
    phrase = "refreshed the project brain"
    texts = ("summary", "state")

    summary: str | UnsetType = UNSET
    state: Metadata | UnsetType = UNSET

    @property
    def subject(self) -> str:
        return "brain"
