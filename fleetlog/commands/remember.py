"""Store a memory for every agent in the workspace.

fleetlog remember "Staging runs PostgreSQL 16" --tag database
fleetlog remember --type rule "Never deploy on Fridays"
git log -1 --format=%B | fleetlog remember --type decision -
"""

import argparse
from collections.abc import Iterable
from pathlib import Path

from fleetlog.connection import Json
from fleetlog.formats.text import one_line
from fleetlog.host.paths import PathNames
from fleetlog.terminal.output import add_gateway_options, commas, connect, given, read_input, show


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("text", nargs="+", help="what to remember, or - to read it from standard input")
    parser.add_argument("--type", help="rule, feedback, project, reference, fact, decision or profile")
    parser.add_argument("--title", help="a short name (default: the start of the text)")
    parser.add_argument("--tag", "--tags", dest="tags", action="extend", type=commas, help="may be repeated")
    parser.add_argument(
        "--file",
        dest="files",
        action="append",
        metavar="PATH",
        help="a path, folder or pattern that it is about",
    )
    parser.add_argument("--link", dest="links", action="append", metavar="ID", help="a related memory")
    parser.add_argument("--supersedes", action="append", metavar="ID", help="a memory that this one replaces")
    parser.add_argument("--id", help="an id of your own")
    parser.add_argument("--expires", metavar="WHEN", help="when it stops being true, such as 2030-01-31")
    parser.add_argument("--propose", action="store_true", default=None, help="put it to the agents' vote")
    add_gateway_options(parser)


def run(args: argparse.Namespace) -> None:
    content = read_input().strip() if args.text == ["-"] else " ".join(args.text)
    links = [*(args.links or ()), *({"to": old, "kind": "supersedes"} for old in args.supersedes or ())]
    fields = given(args, "type", "title", "tags", "id", "expires", "propose")
    fields |= PathNames(Path()).in_arguments("remember", given(args, "files"))
    with connect(args) as gateway:
        show(args, gateway.call("remember", content=content, links=links or None, **fields), _lines)


def _lines(result: Json) -> Iterable[str]:
    outcome = "Proposed" if result.get("proposed") else "Remembered" if result["created"] else "Already known"
    yield f"{outcome} as [{result['id']}] in {result['workspace']}."
    for twin in result.get("similar", ()):
        yield f"  similar: [{twin['id']}] {one_line(twin['title'])}"
