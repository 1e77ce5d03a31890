"""Show the workspace as it stood at a time, which is what an agent could have known.

  fleetlog replay --at 2h
  fleetlog replay --at 2026-03-02T09:00:00+01:00
  fleetlog replay --event 41

A time without a zone is in UTC, and a date alone is the end of that day. Nothing is changed.
"""

import argparse
from collections.abc import Iterable, Iterator
from datetime import datetime

from fleetlog.audit.lines import tally
from fleetlog.connection import Json
from fleetlog.formats.text import one_line
from fleetlog.terminal.output import add_gateway_options, columns, connect, indented, local_time, show


def configure(parser: argparse.ArgumentParser) -> None:
    moment = parser.add_mutually_exclusive_group(required=True)
    moment.add_argument("--at", metavar="TIME", help="a time, a date, or an age such as 2h")
    moment.add_argument("--event", type=int, metavar="N", help="just after this event, as `log` numbers it")
    parser.add_argument("--limit", type=int, help="of each kind, the last changed first (default 50)")
    add_gateway_options(parser)


def run(args: argparse.Namespace) -> None:
    with connect(args) as gateway:
        show(args, gateway.call("get_state_at", at=args.at, n=args.event, limit=args.limit), _lines)


def _lines(state: Json) -> Iterator[str]:
    when = datetime.fromisoformat(state["at"]).astimezone().strftime("%Y-%m-%d %H:%M:%S %z")
    reach = f"after event {state['n']:,}" if state["n"] else "before its first event"
    yield f"Workspace {state['workspace']} at {when}, {reach}."
    sections: dict[str, Iterable[str]] = {
        "rules": (line for rule in state["rules"] for line in _rule(rule)),
        "memories": columns(map(_memory, state["memories"]), "  "),
        "claims": columns(map(_claim, state["claims"]), "  "),
        "tasks": columns(map(_task, state["tasks"]), "  "),
        "ballots": columns(map(_ballot, state["ballots"]), "  "),
    }
    for name, lines in sections.items():
        shown, total = len(state[name]), state["counts"][name]
        if total:
            yield ""
            yield f"{name.title()} ({total:,})"
            yield from lines
        if shown < total:
            yield f"  … and {total - shown:,} more: raise --limit."


def _rule(rule: Json) -> Iterator[str]:
    place = ", global" if rule["workspace"] == "global" else ""
    approval = f", approved by ballot {rule['ballot_n']}" if "ballot_n" in rule else ""
    yield f"  [{rule['id']}] version {rule['version']}, by {rule['updated_by']}{approval}{place}"
    yield from indented(rule["content"], " " * 6)


def _memory(memory: Json) -> list[str]:
    status = "" if memory["status"] == "current" else memory["status"]
    return [f"[{memory['id']}]", memory["type"], status, one_line(memory["content"], 80)]


def _claim(claim: Json) -> list[str]:
    span = f"from {local_time(claim['since'])} to {local_time(claim['expires_at'])}"
    return [claim["topic_name"], claim["holder"], span, one_line(claim.get("reason", ""), 60)]


def _task(task: Json) -> list[str]:
    status = "ready" if task["ready"] else task["status"].replace("_", " ")
    return [f"[{task['id']}]", status, task["assignee"] or "", one_line(task["title"], 80)]


def _ballot(ballot: Json) -> list[str]:
    return [f"[{ballot['memory_id']}]", tally(ballot), one_line(ballot["title"], 60)]
