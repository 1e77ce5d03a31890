"""Write the workspace out: as Markdown that `fleetlog import` reads back, or as tables.

fleetlog export
fleetlog export ~/backups/shop
fleetlog export --duckdb shop.duckdb

In Markdown, each memory, skill and task is one file, and exporting again brings the folder up to date.
"""

import argparse
from collections.abc import Iterable
from pathlib import Path

from fleetlog.connection import Json
from fleetlog.terminal.output import add_gateway_options, connect, show

TABLE_FORMATS = {
    "duckdb": ("fleetlog.duckdb", "the tables, as one DuckDB file"),
    "parquet": ("fleetlog-parquet", "the tables, as a folder of Parquet files"),
    "csv": ("fleetlog-csv", "the tables, as a folder of CSV files"),
}
MARKDOWN_FOLDER = "fleetlog-export"


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("destination", nargs="?", type=Path, help=f"where to (default {MARKDOWN_FOLDER})")
    formats = parser.add_mutually_exclusive_group()
    for name, (default, summary) in TABLE_FORMATS.items():
        formats.add_argument(
            f"--{name}",
            dest="tables",
            action="store_const",
            const=name,
            help=f"{summary} (default {default})",
        )
    add_gateway_options(parser)


def run(args: argparse.Namespace) -> None:
    default = TABLE_FORMATS[args.tables][0] if args.tables else MARKDOWN_FOLDER
    destination = (args.destination or Path(default)).expanduser()
    with connect(args) as gateway:
        about = gateway.call("list_records", kind="skills", limit=1, fields=["slug"])
        gateway.workspace = about["workspace"]
        result = {
            "workspace": about["workspace"],
            "destination": str(destination),
            "warnings": about.get("warnings", []),
        }
        if args.tables:
            from fleetlog.transfer.exporters.tables import export_tables

            result["files"] = [str(file) for file in export_tables(gateway, args.tables, destination)]
        else:
            from fleetlog.transfer.exporters.folder import export_markdown

            result["counts"] = export_markdown(gateway, destination)
    show(args, result, _lines)


def _lines(result: Json) -> Iterable[str]:
    yield f"Exported workspace {result['workspace']} to {result['destination']}."
    yield from (f"  {kind}: {count:,}" for kind, count in result.get("counts", {}).items())
    yield from (f"  {file}" for file in result.get("files", ()))
