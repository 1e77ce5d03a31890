"""Turning a workspace's settings on and off."""

from eventlog.events.settings import SettingsChanged
from mcp_gateway.core.arguments import Command
from mcp_gateway.core.draft import Draft
from mcp_gateway.core.results import Result


class ChangeSettings(Command, frozen=True, kw_only=True):
    """Turn settings on or off."""

    agents_write_memory: bool | None = None
    context_pack: bool | None = None
    rule_ballots: bool | None = None
    recall_on_prompt: bool | None = None
    owner_approves_rules: bool | None = None


class CurrentSettings(Result, frozen=True):
    settings: dict[str, bool]


def change_settings(draft: Draft, command: ChangeSettings) -> CurrentSettings:
    before = draft.state.settings.current()
    if changes := {
        name: wanted for name in before if (wanted := getattr(command, name)) not in (None, before[name])
    }:
        if changes.get("owner_approves_rules") is False and not draft.is_owner:
            draft.tell_owner(f"{draft.agent} turned `owner_approves_rules` off.")
        draft.emit(SettingsChanged(**changes))
    return CurrentSettings(draft.state.settings.current())
