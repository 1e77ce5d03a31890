"""Run a command for each thing that comes to need a person.

  fleetlog watch --exec 'notify-send fleetlog "$(jq -r .summary)"'
  fleetlog watch --exec 'curl -fsS --json @- https://hooks.example.org/fleet'
  fleetlog watch

The things are those of `fleetlog status`. The command runs in your shell, with one as JSON on standard input,
and runs again until it exits with 0. What it has been given is kept across restarts, so each thing comes
once. Without --exec, they are printed. One more, of the kind `unreachable`, says that the watch was refused
or that the gateway has been away for five minutes.
"""

import argparse
import time
from functools import partial

from fleetlog.connection import Connection, Json
from fleetlog.errors import FleetlogError, Refused, Unreachable
from fleetlog.host.state import digest, state_path
from fleetlog.owner.concerns import concern_lines, status_of
from fleetlog.owner.watching import Watch, as_json, run_with
from fleetlog.terminal.output import add_gateway_options, connect, printable, tell

POLL_SECONDS = 3


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--exec", dest="command", metavar="COMMAND", help="a command line for your shell")
    parser.add_argument("--all", action="store_true", help="watch every workspace")
    parser.add_argument("--once", action="store_true", help="look once and stop, as from cron")
    add_gateway_options(parser)


def run(args: argparse.Namespace) -> int:
    from filelock import FileLock, Timeout

    with connect(args) as gateway:
        if args.command is None:
            return _watch(args, gateway, Watch(partial(_print, args, gateway.workspace), tell))
        if not args.command.strip():
            raise FleetlogError("--exec needs a command.")
        watched = None if args.all else gateway.workspace
        record = state_path("watches", f"{digest(gateway.url, watched, args.command)}.json")
        try:
            with FileLock(record.with_suffix(".lock"), timeout=0):
                deliver = partial(run_with, args.command, gateway.environment())
                return _watch(args, gateway, Watch(deliver, tell, record))
        except Timeout:
            raise FleetlogError("The same watch is already running on this host. Stop it first.") from None


def _watch(args: argparse.Namespace, gateway: Connection, watch: Watch) -> int:
    if args.once:
        return 0 if watch.look_at(_concerns(args, gateway, watch)) else 1
    tell(f"Watching {'every workspace' if args.all or not gateway.workspace else gateway.workspace}.")
    is_away = False
    while True:
        try:
            concerns = _concerns(args, gateway, watch)
        except (Unreachable, Refused) as error:
            if _is_final(error):
                raise
            if not is_away:
                tell(f"{error} The watch goes on.")
            is_away = True
        else:
            if is_away:
                tell("The gateway answers again.")
            is_away = False
            watch.look_at(concerns)
        time.sleep(POLL_SECONDS)


def _concerns(args: argparse.Namespace, gateway: Connection, watch: Watch) -> list[Json]:
    try:
        concerns: list[Json] = status_of(gateway, everywhere=args.all, dated=True)["items"]
    except (Unreachable, Refused) as error:
        watch.miss(str(error), gateway.workspace, is_refused=_is_final(error))
        raise
    return concerns


def _is_final(error: FleetlogError) -> bool:
    return isinstance(error, Refused) and error.code != "unavailable"


def _print(args: argparse.Namespace, home: str | None, concern: Json) -> str | None:
    lines = [as_json(concern)] if args.json else concern_lines(concern, home=home)
    print(printable("\n".join(lines)), flush=True)
    return None
