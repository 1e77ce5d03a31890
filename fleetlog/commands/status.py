"""Say what needs a person: stuck runs, questions, approvals and more.

  fleetlog status
  fleetlog status --check || echo "Have a look"
  fleetlog status --dismiss failed-42

Each thing comes with its key, and a command that deals with it. It leaves the list when its cause does, or
when it is dismissed. Outside a repository that has a workspace, the list covers all workspaces.
"""

import argparse
from collections.abc import Iterator
from itertools import groupby
from operator import itemgetter

from fleetlog.connection import Connection, Json
from fleetlog.errors import FleetlogError
from fleetlog.formats.text import count
from fleetlog.owner.concerns import HEADINGS, concern_lines, connect_as_owner, full_key, status_of
from fleetlog.terminal.output import add_gateway_options, show

SCREENFUL = 10  # Things, shared out among the kinds.
KEYS_PER_CALL = 500


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--check", action="store_true", help="exit with 1 if anything needs a person")
    parser.add_argument("--all", action="store_true", help="cover every workspace")
    parser.add_argument("--full", action="store_true", help="list everything, however long that is")
    parser.add_argument(
        "--dismiss",
        nargs="+",
        action="extend",
        metavar="KEY",
        help="take things off the list: by key, by kind (such as rule_change), or `all`",
    )
    add_gateway_options(parser)


def run(args: argparse.Namespace) -> int:
    with connect_as_owner(args) as gateway:
        status = status_of(gateway, everywhere=args.all)
        if args.dismiss:
            dismissed = _dismiss(gateway, _chosen(status["items"], args.dismiss, gateway.workspace))
            show(args, {"dismissed": dismissed}, lambda _: [f"Dismissed {count(len(dismissed), 'thing')}."])
            return 0
    show(args, status, lambda _: _lines(status, gateway.workspace, full=args.full))
    return 1 if args.check and (status["items"] or status.get("stale")) else 0


def _chosen(concerns: list[Json], names: list[str], home: str | None) -> list[Json]:
    chosen: dict[str, Json] = {}
    for name in names:
        if name == "all" or name in HEADINGS:
            found = [c for c in concerns if name in ("all", c["kind"]) and c.get("dismissible", True)]
        else:
            found = [c for c in concerns if full_key(c) in (name, f"{home}/{name}")]
            found = found or [c for c in concerns if c["key"] == name]
            if len(found) != 1:
                problem = "Several workspaces have" if found else "Nothing on the list has"
                raise FleetlogError(f"{problem} the key {name!r}. Give it as `fleetlog status` shows it.")
        chosen |= {full_key(concern): concern for concern in found}
    return sorted(chosen.values(), key=itemgetter("workspace"))


def _dismiss(gateway: Connection, concerns: list[Json]) -> list[str]:
    dismissed = []
    for workspace, some in groupby(concerns, itemgetter("workspace")):
        keys = [concern["key"] for concern in some]
        for start in range(0, len(keys), KEYS_PER_CALL):
            done = gateway.call("dismiss", workspace=workspace, keys=keys[start : start + KEYS_PER_CALL])
            dismissed += [f"{workspace}/{key}" for key in done["dismissed"]]
    return dismissed


def _lines(status: Json, home: str | None, *, full: bool) -> Iterator[str]:
    place = f"in {status['workspace']}" if "workspace" in status else "in any workspace"
    if not status["items"]:
        yield f"Nothing needs you {place}."
        return
    kinds = [(kind, list(some)) for kind, some in groupby(status["items"], itemgetter("kind"))]
    fits = full or len(status["items"]) <= SCREENFUL
    share = None if fits else max(1, SCREENFUL // len(kinds))
    for kind, concerns in kinds:
        yield HEADINGS.get(kind, kind)
        for concern in concerns[:share]:
            yield from (f"  {line}" for line in concern_lines(concern, home=home))
        if left_out := len(concerns) - len(concerns[:share]):
            yield f"  … and {left_out:,} more: --full lists them."
    yield "`fleetlog status --dismiss KEY` takes one off the list."
