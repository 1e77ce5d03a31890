"""Bring in the memory that you already keep, from files or folders.

  fleetlog import CLAUDE.md .cursor/rules notes/
  fleetlog import --dry-run memory.jsonl
  fleetlog import --as profile about-me.md

The format is recognised by itself:

  Markdown   CLAUDE.md, AGENTS.md, Cursor rules, Claude Code's memory folder, Basic Memory,
             memory.md with [2026-03-02] lines, any notes, and what `fleetlog export` wrote
  skills     SKILL.md folders
  exports    the MCP reference memory server, mcp-memory-service, mem0, Beads
  tables     observations in CSV or SQLite (run_at, agent_name, category, token, content, metadata)

Importing again updates what changed, forgets what was removed, and duplicates nothing. A row that
cannot be read is named by file and line; the rest comes in, and the exit status is 1.
"""

import argparse
from pathlib import Path

from fleetlog.terminal.output import add_gateway_options, commas, connect

MEMORY_TYPES = ("rule", "feedback", "project", "reference", "fact", "decision", "profile")


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("paths", nargs="+", type=Path, metavar="PATH", help="a file, or a folder to search")
    parser.add_argument(
        "--dry-run", "-n", action="store_true", help="list what would change, and write nothing"
    )
    parser.add_argument(
        "--type",
        type=str.lower,
        choices=MEMORY_TYPES,
        metavar="TYPE",
        help=f"give every memory this type: {', '.join(MEMORY_TYPES)}",
    )
    parser.add_argument(
        "--as",
        dest="read_as",
        type=str.lower,
        choices=("profile", "notes"),
        help="read each file whole as the user's profile, or as notes whatever its name",
    )
    parser.add_argument("--tag", "--tags", dest="tags", action="extend", type=commas, help="tag every memory")
    parser.add_argument("--dates", type=str.lower, choices=("dmy", "mdy"), help="how to read 02/03/2026")
    parser.add_argument("--verbose", "-v", action="store_true", help="list every change")
    add_gateway_options(parser)


def run(args: argparse.Namespace) -> int:
    from fleetlog.transfer.importers.delivery import import_paths
    from fleetlog.transfer.importers.files import Options
    from fleetlog.transfer.importers.report import progress_printer, report

    with connect(args) as gateway:
        result = import_paths(
            gateway,
            [path.expanduser() for path in args.paths],
            Options(args.read_as, args.dates),
            memory_type=args.type,
            tags=args.tags or (),
            dry_run=args.dry_run,
            progress=progress_printer(),
        )
    return report(args, result)
