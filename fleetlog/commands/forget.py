"""Hide a memory, note, observation or skill from all but history.

  fleetlog forget mem_old_staging_k3f9x2 --reason "Staging is gone"
  fleetlog forget mem_old_staging_k3f9x2 --undo

To remove a text from the log itself, use `fleetlog erase`.
"""

import argparse

from fleetlog.terminal.output import add_gateway_options, connect, given, show


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("id", metavar="ID")
    parser.add_argument("--reason", help="why, for the record")
    parser.add_argument("--undo", action="store_true", help="bring it back")
    add_gateway_options(parser)


def run(args: argparse.Namespace) -> None:
    tool, how = ("update_memory", {"restore": True}) if args.undo else ("forget", {})
    with connect(args) as gateway:
        done = gateway.call(tool, **how, **given(args, "id", "reason"))
    named = f"[{done['id']}] in {done['workspace']}"
    if done.get("proposed"):
        outcome = f"Proposed to {'restore' if args.undo else 'forget'} {named}."
    else:
        outcome = f"{named} is back." if args.undo else f"{named} is forgotten. --undo brings it back."
    show(args, done, lambda _: [outcome])
