"""Show one memory, task, note, skill, passage or message, whole.

  fleetlog show mem_use_postgres_k3f9x2
  fleetlog show mem_use_postgres_k3f9x2 --version 1

`fleetlog why` tells how it came to be.
"""

import argparse
from collections.abc import Iterator
from shlex import quote

from fleetlog.audit.lines import relation, source_lines
from fleetlog.commands.tasks import details
from fleetlog.connection import Connection, Json
from fleetlog.errors import FleetlogError, Refused
from fleetlog.owner.concerns import command_in, connect_as_owner
from fleetlog.owner.messages import find_message, message_lines
from fleetlog.owner.moving import TYPES
from fleetlog.terminal.output import (
    TOKENS_FOR_PEOPLE,
    add_gateway_options,
    columns,
    connect,
    given,
    indented,
    local_time,
    show,
)


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("id", metavar="ID")
    parser.add_argument("--version", dest="wanted_version", type=int, metavar="N", help="an earlier version")
    parser.add_argument("--as-of", metavar="WHEN", help="as it stood at a date, or an age such as 14d")
    add_gateway_options(parser)


def run(args: argparse.Namespace) -> None:
    try:
        _show_record(args)
    except Refused as refusal:
        if not (refusal.code == "not_found" and args.id.lstrip("[").startswith("msg_")):
            raise
        _show_message(args)


def _show_message(args: argparse.Namespace) -> None:
    with connect_as_owner(args) as gateway:
        if not (message := find_message(gateway, args.id)):
            raise FleetlogError(f"You have no message {args.id!r}. `fleetlog inbox --all` lists yours.")
    show(args, message, lambda _: message_lines(message, gateway.workspace))


def _show_record(args: argparse.Namespace) -> None:
    with connect(args) as gateway:
        asked = {
            "version": args.wanted_version,
            "max_tokens": TOKENS_FOR_PEOPLE,
            **given(args, "id", "as_of"),
        }
        opened = gateway.call("get_memory", **asked)
        if opened["memory"]["type"] == "task":
            whole = {"workspace": opened["workspace"], "max_tokens": TOKENS_FOR_PEOPLE}
            show(args, gateway.call("get_tasks", task_id=args.id, **whole), details)
        else:
            is_past = args.wanted_version or args.as_of
            opened |= {} if is_past else _proposal(gateway, opened["memory"])
            show(args, opened, lambda _: [*_lines(opened), *_proposal_lines(opened, gateway.workspace)])


def _proposal(gateway: Connection, memory: Json) -> Json:
    if memory["type"] not in TYPES:
        return {}
    proposal = gateway.call("get_proposal", memory_id=memory["id"], workspace=memory["workspace"], peek=True)
    return {"proposal": proposal} if proposal["effects"] else {}


def _proposal_lines(opened: Json, home: str | None) -> Iterator[str]:
    if not (proposal := opened.get("proposal")):
        return
    decider = "the owner" if proposal.get("for_owner") else "votes" if "ballot_n" in proposal else "a ballot"
    yield from ("", f"Proposed by {proposal['proposed_by']}, and waiting for {decider}")
    yield from indented("\n".join(proposal["effects"]), "  ")
    for verdict in ("approve", "reject") if "ballot_n" in proposal else ():
        command = f"fleetlog {verdict} {quote(opened['memory']['id'])}"
        yield f"  $ {command_in(proposal['workspace'], command, home=home)}"


def _lines(opened: Json) -> Iterator[str]:
    memory = opened["memory"]
    yield f"{memory['title']} [{memory['id']}]"
    if memory["content"] != memory["title"]:
        yield from ("", *indented(memory["content"], "  "), "")
    facts = {
        "is": f"a {memory['status']} {memory['type']} in {memory['workspace']}",
        "version": str(memory["version"]),
        "stale": memory.get("stale_reason"),
        "superseded by": memory.get("superseded_by"),
        "stored": f"{local_time(memory['created_at'])} by {memory['created_by']}",
        "changed": memory["version"] > 1 and f"{local_time(memory['updated_at'])} by {memory['updated_by']}",
        "dates from": "occurred_at" in memory and local_time(memory["occurred_at"]),
        "expires": "expires" in memory and local_time(memory["expires"]),
        "tags": ", ".join(memory["tags"]),
        "files": ", ".join(memory.get("files", ())),
    }
    yield from columns([name, fact] for name, fact in facts.items() if fact)
    if sources := memory.get("sources"):
        yield from ("", "Sources", *(line for source in sources for line in source_lines(source)))
    if neighbors := opened["neighbors"]:
        yield from ("", "Links", *columns(map(relation, neighbors), "  "))
