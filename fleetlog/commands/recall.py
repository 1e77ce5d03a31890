"""Search memories, handoffs, skills, observations and the project's history.

  fleetlog recall "why do we use JWT"
  fleetlog recall --kind decision --since 30d

Scores run from 0 to 1. With no query, it shows what is kept and the open threads.
"""

import argparse
from collections.abc import Iterable
from pathlib import Path

from fleetlog.connection import Json
from fleetlog.formats.text import one_line
from fleetlog.host.paths import PathNames
from fleetlog.terminal.output import (
    TOKENS_FOR_PEOPLE,
    add_gateway_options,
    commas,
    connect,
    given,
    indented,
    show,
)


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("query", nargs="*", help="a question, or a few words")
    parser.add_argument(
        "--kind", "--type", dest="kinds", action="extend", type=commas, help="such as decision, doc or commit"
    )
    parser.add_argument("--tag", "--tags", dest="tags", action="extend", type=commas, help="has this tag")
    parser.add_argument("--by", metavar="AGENT", help="written by this agent")
    parser.add_argument("--since", metavar="WHEN", help="a date, or an age such as 14d")
    parser.add_argument("--until", metavar="WHEN", help="a date, or an age such as 14d")
    parser.add_argument(
        "--file", dest="files", action="append", metavar="PATH", help="what is about this path"
    )
    parser.add_argument("--min-score", type=float, metavar="SCORE", help="leave out weaker matches")
    parser.add_argument("--limit", "-n", type=int, help="how many results (default 8)")
    add_gateway_options(parser)


def run(args: argparse.Namespace) -> None:
    filters = given(args, "kinds", "tags", "by", "since", "until", "min_score", "limit")
    filters |= PathNames(Path()).in_arguments("brain_recall", given(args, "files"))
    with connect(args) as gateway:
        show(
            args,
            gateway.call(
                "brain_recall", query=" ".join(args.query) or None, max_tokens=TOKENS_FOR_PEOPLE, **filters
            ),
            _lines,
        )


def _lines(result: Json) -> Iterable[str]:
    if not result["results"] and not result.get("open_threads"):
        yield f"Nothing found in {result['workspace']}."
    for hit in result["results"]:
        status = hit.get("status") if hit.get("status") != "current" else None
        facts = [hit["kind"], status, hit.get("at", "")[:10], hit.get("source")]
        score = f"{hit['score']:.2f}  " if hit.get("score") else ""
        yield f"{score}{one_line(hit['title'])}"
        yield f"    [{hit['id']}] " + ", ".join(str(fact) for fact in facts if fact)
        if hit["snippet"].strip() != hit["title"]:
            yield from indented(hit["snippet"])
        yield ""
    if threads := result.get("open_threads"):
        yield "Open threads"
        yield from (f"  - {each['thread']} ({each['agent']})" for each in threads)
