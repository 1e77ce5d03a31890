"""The `fleetlog` command: finds the subcommand's module, runs it, and turns errors into messages.

Imports are inside the functions, since a hook that its watcher answers needs none of them.
"""

import io
import os
import sys

from fleetlog.errors import FleetlogError, Refused

TYPE_CHECKING = False
if TYPE_CHECKING:
    import argparse

INTERRUPTED = 130


def command_modules() -> dict[str, str]:
    """Each command's name and module. A name that Python reserves has a trailing underscore."""
    from pathlib import Path

    files = (Path(__file__).parent / "commands").glob("[a-z]*.py")
    return {file.stem.rstrip("_"): f"fleetlog.commands.{file.stem}" for file in sorted(files)}


def build_parser(wanted: str | None = None) -> "argparse.ArgumentParser":
    import argparse
    from importlib import import_module

    parser = argparse.ArgumentParser(
        prog="fleetlog",
        usage="%(prog)s [-h] [--version] COMMAND ...",
        description="Shared memory and coordination for fleets of AI agents.",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="store_true", help="print the version")
    commands = parser.add_subparsers(metavar="COMMAND", prog="fleetlog", help=argparse.SUPPRESS)
    modules, summaries = command_modules(), {}
    for name in [wanted] if wanted is not None and wanted in modules else modules:
        module = import_module(modules[name])
        description = module.__doc__ or ""
        summaries[name] = description.partition("\n")[0]
        command = commands.add_parser(
            name,
            description=description,
            formatter_class=argparse.RawDescriptionHelpFormatter,
        )
        command.set_defaults(run=module.run)
        module.configure(command)
    parser.epilog = _by_job(summaries)
    return parser


def _by_job(summaries: dict[str, str]) -> str:
    from fleetlog.commands import GROUPS

    lines = []
    for heading, names in GROUPS.items():
        lines += [
            f"{heading}:",
            *(f"  {name:<12}{summaries[name]}" for name in names if name in summaries),
            "",
        ]
    return "\n".join([*lines, "`fleetlog COMMAND --help` has a command's options."])


def main(argv: list[str] | None = None) -> int:
    argv = sys.argv[1:] if argv is None else argv
    if argv[:1] == ["hook"] and not {"-h", "--help"} & set(argv):
        return _run_hook(argv)
    return _run(argv)


def _run_hook(argv: list[str]) -> int:
    """Always 0, even for a mistyped option: Copilot CLI denies a tool whose hook fails in any way."""
    try:
        from fleetlog.hooks.relay import relay

        if relay(argv[1:]):
            os._exit(0)  # Nothing needs tidying, which would take a tenth of the hook's time.
        _run(argv)
    except SystemExit:
        pass  # argparse has said what is wrong.
    except Exception as error:
        print(f"fleetlog: {error!r}", file=sys.stderr)
    return 0


def _run(argv: list[str]) -> int:
    import json

    from fleetlog.commands import GROUPS
    from fleetlog.terminal.wording import for_a_person

    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # A narrow console must not end the command.
    parser = build_parser(argv[0] if argv else None)
    args = parser.parse_args(argv)
    if not hasattr(args, "run"):
        print(_version() if args.version else parser.format_help())
        return 0
    try:
        return args.run(args) or 0
    except BrokenPipeError:
        # The reader, such as `head`, has had enough. Keep the exit flush from complaining.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except (FleetlogError, OSError) as error:
        if isinstance(error, Refused) and getattr(args, "json", False):
            print(json.dumps({"error": error.details}, ensure_ascii=False, indent=2))
        speaks_of_tools = argv[0] in GROUPS["For programs"]
        print(f"fleetlog: {error if speaks_of_tools else for_a_person(str(error))}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return INTERRUPTED


def _version() -> str:
    from importlib.metadata import version

    return f"fleetlog {version('fleetlog')}"
