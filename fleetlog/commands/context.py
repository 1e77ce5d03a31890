"""Show what an agent is given at the start of a run: rules, profile, memories and handoffs.

fleetlog context
fleetlog context "release checklist" --max-tokens 2000
"""

import argparse
from collections.abc import Iterable
from pathlib import Path

from fleetlog.connection import Json
from fleetlog.formats.text import one_line
from fleetlog.host.paths import PathNames
from fleetlog.terminal.output import add_gateway_options, connect, given, indented, show


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("query", nargs="*", help="the work at hand")
    parser.add_argument("--limit", "-n", type=int, help="how many memories, besides the rules")
    parser.add_argument("--max-tokens", type=int, metavar="N", help="the budget; rules are never cut")
    parser.add_argument(
        "--file", dest="files", action="append", metavar="PATH", help="what is about this path"
    )
    parser.add_argument("--min-score", type=float, metavar="SCORE", help="leave out weaker matches")
    add_gateway_options(parser)


def run(args: argparse.Namespace) -> None:
    bounds = given(args, "limit", "max_tokens", "min_score")
    bounds |= PathNames(Path()).in_arguments("get_context", given(args, "files"))
    with connect(args) as gateway:
        show(args, gateway.call("get_context", query=" ".join(args.query) or None, **bounds), _lines)


def _lines(result: Json) -> Iterable[str]:
    sections = {"rules": _memory, "profile": _memory, "memories": _memory, "handoffs": _handoff}
    if not any(result.get(name) for name in sections):
        yield f"Nothing to show in {result['workspace']}. Add a memory with `fleetlog remember`."
    for name, describe in sections.items():
        if result.get(name):
            yield name.capitalize()
            for record in result[name]:
                yield from describe(record)
            yield ""


def _memory(memory: Json) -> Iterable[str]:
    title, content = memory.get("title", ""), memory.get("content", "")
    facts = [
        memory.get("type"),
        "stale" if memory.get("status") == "stale" else None,
        "global" if memory.get("workspace") == "global" else None,
        f"score {memory['score']:.2f}" if memory.get("score") else None,
    ]
    heading = "" if content.startswith(title.rstrip("….")) else f" {one_line(title)}"
    yield f"  [{memory['id']}]{heading} ({', '.join(filter(None, facts))})"
    yield from indented(content)


def _handoff(note: Json) -> Iterable[str]:
    yield f"  [{note['id']}] from {note['agent']}"
    yield from indented(note["summary"])
    yield from (f"    - {thread}" for thread in note.get("open_threads", ()))
