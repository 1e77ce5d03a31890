"""Ask the memory a question, and get an answer with citations.

With no language model, the answer is the passages that bear on the question.
"""

import argparse
from collections.abc import Iterator
from pathlib import Path

from fleetlog.connection import Connection, Json
from fleetlog.errors import FleetlogError
from fleetlog.host.repository import find_repository
from fleetlog.host.workspaces import has_workspace
from fleetlog.llm.providers import add_provider_options, chosen_provider
from fleetlog.terminal.output import add_gateway_options, show


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("question", nargs="+", help='such as "Why do we use JWT?"')
    parser.add_argument("--repo", type=Path, metavar="DIR", help="whose memory (default: this folder's)")
    parser.add_argument("--limit", type=int, default=5, metavar="N", help="records to draw on (default 5)")
    parser.add_argument("--peek", action="store_true", help="do not count this as a use of the memories")
    add_provider_options(parser)
    add_gateway_options(parser)


def run(args: argparse.Namespace) -> None:
    from fleetlog.brain.ask import ask

    question = " ".join(args.question).strip()
    if not question:
        raise FleetlogError('The question is empty. Try: fleetlog ask "Why do we use JWT?"')
    provider = chosen_provider(args.provider, args.provider_model)
    repository = find_repository(args.repo or Path.cwd())
    if args.repo and not (repository and args.repo.is_dir()):
        raise FleetlogError(f"{args.repo} is not in a git repository. Check --repo, or give --workspace.")
    with Connection(args.url, workspace=args.workspace, agent=args.agent) as connection:
        if repository and not connection.workspace:
            connection.workspace = repository.pinned_workspace() or _if_filled(
                connection, repository.workspace()
            )
        show(args, ask(connection, question, provider, limit=args.limit, peek=args.peek), _lines)


def _if_filled(connection: Connection, workspace: str) -> str | None:
    """Another clone may have built this repository's brain. If none has, ask where `remember` stores."""
    return workspace if has_workspace(connection, workspace) else None


def _lines(result: Json) -> Iterator[str]:
    yield result["answer"]
    if result["citations"]:
        yield ""
    for citation in result["citations"]:
        yield f"[{citation['id']}] {citation.get('source') or citation['title']}"
