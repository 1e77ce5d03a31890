"""What commands share: the options that find a gateway, and printing for people or as JSON."""

import argparse
import json
import re
import sys
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from fleetlog.connection import DEFAULT_URL, Connection, Json
from fleetlog.errors import FleetlogError
from fleetlog.host.repository import find_repository
from fleetlog.terminal.wording import for_a_person

CONTROL_CHARACTERS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
TOKENS_FOR_PEOPLE = 1_000_000  # Replies are cut to fit a model's context, but a terminal scrolls.
INPUT_BYTES_MAX = 4 * 1024 * 1024


def add_gateway_options(parser: argparse.ArgumentParser, *, json_output: bool = True) -> None:
    options = parser.add_argument_group("gateway")
    options.add_argument("--url", help=f"its address (FLEETLOG_URL; default {DEFAULT_URL})")
    options.add_argument("--workspace", help="the workspace (FLEETLOG_WORKSPACE; default: the repository's)")
    options.add_argument("--agent", help="who is calling (FLEETLOG_AGENT)")
    if json_output:
        options.add_argument("--json", action="store_true", help="print JSON")


def add_action(
    actions: "argparse._SubParsersAction[argparse.ArgumentParser]", name: str, summary: str
) -> argparse.ArgumentParser:
    """A command's own subcommand. It sets no defaults, so that options given before its name stand."""
    action = actions.add_parser(name, help=summary, description=summary, argument_default=argparse.SUPPRESS)
    add_gateway_options(action)
    return action


def given(args: argparse.Namespace, *names: str) -> Json:
    """The named options that the user gave, with their values."""
    return {name: value for name in names if (value := getattr(args, name, None)) is not None}


def connect(args: argparse.Namespace) -> Connection:
    """The gateway that the options name. A repository that has a workspace supplies the default one."""
    connection = Connection(args.url, workspace=args.workspace, agent=args.agent)
    if not connection.workspace and (repository := find_repository(Path.cwd())):
        connection.workspace = repository.pinned_workspace()
    return connection


def printable(text: str) -> str:
    """Stored text must not steer the terminal."""
    return CONTROL_CHARACTERS.sub("\ufffd", text.replace("\r\n", "\n"))


def tell(message: str) -> None:
    """Progress and warnings go to standard error, so that results can be piped."""
    print(printable(message), file=sys.stderr, flush=True)


def tell_warnings(result: Json) -> None:
    for warning in result.get("warnings", ()):
        tell(f"warning: {for_a_person(warning)}")


def show(args: argparse.Namespace, result: Json, lines: Callable[[Json], Iterable[str]]) -> None:
    if args.json:
        print(json.dumps(result, ensure_ascii=False, indent=2))
        return
    for line in lines(result):
        print(printable(line))
    tell_warnings(result)


def indented(text: str, margin: str = "    ") -> Iterable[str]:
    return (margin + line if line else "" for line in text.splitlines())


def columns(rows: Iterable[Sequence[str]], margin: str = "") -> Iterable[str]:
    table = [[" ".join(cell.split()) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    for row in table:
        cells = (cell.ljust(width) for cell, width in zip(row, widths, strict=True) if width)
        yield margin + "  ".join(cells).rstrip()


def local_time(moment: str, *, seconds: bool = False) -> str:
    from datetime import datetime

    return datetime.fromisoformat(moment).astimezone().strftime(f"%Y-%m-%d %H:%M{':%S' if seconds else ''}")


def read_input() -> str:
    raw = sys.stdin.buffer.read(INPUT_BYTES_MAX + 1)
    if len(raw) > INPUT_BYTES_MAX:
        raise FleetlogError("The input is over 4 MiB. For large files, use `fleetlog import`.")
    return _decoded(raw)


def commas(text: str) -> list[str]:
    """An option's type, so that `--tag a,b` is `--tag a --tag b`."""
    return [part.strip() for part in text.split(",") if part.strip()]


def _decoded(raw: bytes) -> str:
    """Text as editors and shells save it: PowerShell's `>` writes UTF-16."""
    try:
        text = raw.decode("utf-16" if raw.startswith((b"\xff\xfe", b"\xfe\xff")) else "utf-8-sig")
    except UnicodeDecodeError as error:
        raise FleetlogError(
            f"The input is not UTF-8 text (see byte {error.start}). Save it as UTF-8."
        ) from None
    return text.replace("\r\n", "\n")
