"""Build a memory from a repository's docs, history and conversations, and keep it true.

Nothing is sent to a language model unless you name one with --provider or FLEETLOG_PROVIDER.
"""

import argparse
from collections.abc import Iterator
from pathlib import Path

from fleetlog.brain.limits import DEFAULT_LIMITS
from fleetlog.connection import Connection, Json
from fleetlog.errors import FleetlogError
from fleetlog.formats.text import count
from fleetlog.llm.providers import add_provider_options, chosen_provider
from fleetlog.terminal.output import add_gateway_options, show, tell

PATIENCE_SECONDS = 30
UNCHECKED_SHOWN = 20
ACTIONS = {
    "build": "read everything, store what differs, and draw the decisions",
    "refresh": "the same, reading only what is new",
    "check": "mark stale the memories whose code or files are gone, and current those that have them back",
    "verify": "have the model judge one decision against the code",
}
NOUNS = {
    "doc": "file",
    "commit": "commit",
    "pull_request": "pull request",
    "issue": "issue",
    "conversation": "conversation",
}


def configure(parser: argparse.ArgumentParser) -> None:
    choices = parser.add_subparsers(dest="action", metavar="ACTION", required=True)
    actions = {name: choices.add_parser(name, help=what, description=what) for name, what in ACTIONS.items()}
    actions["check"].add_argument("--dry-run", action="store_true", help="report, and change nothing")
    actions["verify"].add_argument("id", help="the decision's id")
    actions["verify"].add_argument("--apply", action="store_true", help="set its status by the verdict")
    for name, action in actions.items():
        action.add_argument("--repo", type=Path, default=Path(), metavar="DIR", help="default: this folder")
        if name in ("build", "refresh"):
            limits = action.add_argument_group("limits", "A number, or `all`. Later runs keep what you give.")
            for limit, default in DEFAULT_LIMITS.items():
                option = f"--{limit.replace('_', '-')}"
                limits.add_argument(
                    option, type=_limit, metavar="N", default=argparse.SUPPRESS, help=f"{default:,}"
                )
        if name != "check":
            add_provider_options(action)
        add_gateway_options(action)


def run(args: argparse.Namespace) -> None:
    from fleetlog.brain.build import build
    from fleetlog.brain.check import check
    from fleetlog.brain.project import open_project
    from fleetlog.brain.verify import verify

    provider = None if args.action == "check" else chosen_provider(args.provider, args.provider_model)
    with Connection(args.url, workspace=args.workspace, agent=args.agent) as connection:
        project = open_project(connection, args.repo)
        # The gateway is there, so a restart is worth waiting for.
        connection.patience_seconds = PATIENCE_SECONDS
        if args.action == "check":
            show(args, check(project, dry_run=args.dry_run), _check_lines)
        elif args.action != "verify":
            limits = {name: getattr(args, name) for name in DEFAULT_LIMITS if name in args}
            show(
                args, build(project, limits, provider, tell, only_new=args.action == "refresh"), _build_lines
            )
        elif provider:
            show(args, verify(project, provider, args.id, apply=args.apply), _verify_lines)
        else:
            raise FleetlogError(
                "`brain verify` needs a model: give --provider claude, or an OpenAI-compatible address. "
                "`brain check` works without one."
            )


def _limit(text: str) -> int | None:
    if text.lower() == "all":
        return None
    if not text.replace(",", "").isdecimal():
        raise argparse.ArgumentTypeError(f"{text!r} is neither a whole number nor `all`")
    return int(text.replace(",", ""))


def _changes(counts: Json) -> str:
    changes = [f"{counts[change]:,} {change}" for change in ("added", "updated", "removed") if counts[change]]
    return ", ".join(changes) or "no change"


def _build_lines(result: Json) -> Iterator[str]:
    read = ", ".join(count(number, NOUNS[kind]) for kind, number in result["read"].items() if number)
    decisions = result["decisions"]
    yield f"Workspace  {result['workspace']}"
    yield f"Read       {read or 'nothing new'}"
    yield f"Passages   {_changes(result['passages'])}"
    totals = f"{decisions['total']:,} in all, {decisions['records']:,} from decision records"
    yield f"Decisions  {_changes(decisions)}; {totals}"
    if decisions["total"]:
        yield " " * 11 + ", ".join(
            f"{number:,} {status}" for status, number in decisions["by_status"].items()
        )
    if result["check"]["checked"] or result["check"]["unchecked"]:
        yield f"Checked    {_tally(result['check'])}"
    if model := result.get("model"):
        found = f"{count(model['kept'], 'decision')} kept, {model['dropped']:,} dropped for a false quote"
        yield f"Model      read {count(model['read'], 'passage')}; {found}"
    if result["masked"]:
        yield f"Masked     {count(result['masked'], 'credential')}"
    for note in result["left_out"]:
        yield f"Left out   {note}"


def _check_lines(result: Json) -> Iterator[str]:
    for memory in result["stale"]:
        yield f"{'now stale' if memory['new'] else 'stale':<10} [{memory['id']}] {memory['title']}"
        yield f"{'':<10} {memory['evidence']}"
    for memory in result["restored"]:
        yield f"{'restored':<10} [{memory['id']}] {memory['title']}"
    for memory in result["moved"]:
        yield f"{'moved':<10} [{memory['id']}] {memory['title']}"
        yield f"{'':<10} Its files are now {', '.join(memory['files'])}."
    for memory in result["unchecked"][:UNCHECKED_SHOWN]:
        yield f"{'unchecked':<10} [{memory['id']}] {memory['title']}: {memory['why']}"
    if (more := len(result["unchecked"]) - UNCHECKED_SHOWN) > 0:
        yield f"{'':<10} and {more:,} more; --json lists them all"
    yield f"Checked {_tally(result)}."
    if result["unchecked"]:
        yield "To have one checked, give it `code_terms` or `files` with update_memory."


def _tally(checked: Json) -> str:
    memories = f"{checked['checked']:,} {'memory' if checked['checked'] == 1 else 'memories'}"
    found = f"{memories}: {len(checked['stale']):,} stale, {len(checked['restored']):,} restored"
    return f"{found}; {len(checked['unchecked']):,} more cannot be checked" if checked["unchecked"] else found


def _verify_lines(result: Json) -> Iterator[str]:
    yield f"{result['verdict']}: [{result['id']}] {result['title']} ({result['status']})"
    if result["explanation"]:
        yield result["explanation"]
    if result["evidence"]:
        yield f"Evidence: {result['evidence']}"
    yield f"Files shown: {', '.join(result['files']) or 'none'}"
