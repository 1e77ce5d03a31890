"""Events of a workspace's settings and of its project brain."""

from msgspec import UNSET, UnsetType

from eventlog.events.event import Event, Metadata


class SettingsChanged(Event, frozen=True):
    tag = "settings_changed"

    agents_write_memory: bool | UnsetType = UNSET
    context_pack: bool | UnsetType = UNSET
    rule_ballots: bool | UnsetType = UNSET


class BrainRefreshed(Event, frozen=True):
    tag = "brain_refreshed"
    texts = ("summary", "state")

    summary: str | UnsetType = UNSET
    state: Metadata | UnsetType = UNSET

    @property
    def subject(self) -> str:
        return "brain"
