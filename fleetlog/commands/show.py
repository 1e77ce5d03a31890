"""Show one memory, task, note, skill or passage, whole.

  fleetlog show mem_use_postgres_k3f9x2
  fleetlog show mem_use_postgres_k3f9x2 --version 1

`fleetlog why` tells how it came to be.
"""

import argparse
from collections.abc import Iterator

from fleetlog.audit.lines import relation, source_lines
from fleetlog.commands.tasks import details
from fleetlog.connection import Json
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
            show(args, opened, _lines)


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
