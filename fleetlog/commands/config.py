"""Show or change the workspace's settings.

fleetlog config
fleetlog config context_pack on
"""

import argparse
from collections.abc import Iterable

from fleetlog.connection import Json
from fleetlog.errors import FleetlogError
from fleetlog.terminal.output import add_gateway_options, columns, connect, show

SETTINGS = {
    "agents_write_memory": "agents and their hooks store memories and handoff notes",
    "context_pack": "new agents get the project's summary and its stale decisions",
    "rule_ballots": "an agent's change to a rule goes to a vote",
    "owner_approves_rules": "an agent's change to a rule waits for `fleetlog approve`",
    "recall_on_prompt": "hooks give an agent the memories and notes that bear on each prompt",
}
SWITCH = {
    "on": True,
    "true": True,
    "yes": True,
    "1": True,
    "off": False,
    "false": False,
    "no": False,
    "0": False,
}


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("setting", nargs="?", help=", ".join(SETTINGS))
    parser.add_argument("value", nargs="?", help="on or off")
    add_gateway_options(parser)


def run(args: argparse.Namespace) -> None:
    name, _, value = (args.setting or "").lower().replace("-", "_").partition("=")
    value = (args.value or value).lower()
    if name and name not in SETTINGS:
        raise FleetlogError(f"There is no setting {args.setting!r}. The settings are {', '.join(SETTINGS)}.")
    if value and value not in SWITCH:
        raise FleetlogError(f"{name} is on or off, not {value!r}.")

    def lines(result: Json) -> Iterable[str]:
        names = [name] if name else SETTINGS
        return columns([each, "on" if result["settings"][each] else "off", SETTINGS[each]] for each in names)

    with connect(args) as gateway:
        changes = {name: SWITCH[value]} if value else {}
        show(args, gateway.call("change_settings" if changes else "get_settings", **changes), lines)
