"""Run the gateway, with a NATS server of its own unless one is given.

Each option is also a variable: --port is FLEETLOG_PORT.
"""

import argparse
import re
import sys
from pathlib import Path

from fleetlog.errors import FleetlogError
from fleetlog.host.repository import find_repository
from fleetlog.terminal.output import commas, tell
from fleetlog.terminal.server_options import add_log_options, add_option, expanded_path

LOG_LEVELS = ("debug", "info", "warning", "error")


def configure(parser: argparse.ArgumentParser) -> None:
    add_option(parser, "--host", default="127.0.0.1", help="where to listen; beyond loopback needs tokens")
    add_option(parser, "--port", type=int, default=8083, help="default 8083; 0 takes a free one")
    add_log_options(parser)
    add_option(
        parser,
        "--repo",
        type=commas,
        default=[],
        metavar="DIRS",
        help="repositories whose brain the console may build (default: this one)",
    )
    add_option(
        parser, "--max-store-bytes", type=int, metavar="N", help="a cap on the embedded server's store"
    )
    add_option(
        parser,
        "--memory",
        type=_size,
        metavar="SIZE",
        help="for loaded workspaces, such as 500MB or 4GB (default: a quarter of the machine's)",
    )
    add_option(
        parser,
        "--model",
        metavar="NAME",
        help="fix one model: default, multilingual, a sentence-transformers model or folder, or none",
    )
    add_option(
        parser, "--reranker", metavar="NAME", help="a cross-encoder that reorders results, or `default`"
    )
    add_option(
        parser, "--tls-cert", type=expanded_path, metavar="FILE", help="serve HTTPS with this certificate"
    )
    add_option(parser, "--tls-key", type=expanded_path, metavar="FILE", help="that certificate's key")
    add_option(
        parser,
        "--allow-host",
        type=commas,
        default=[],
        metavar="NAMES",
        help="other names that clients reach it by",
    )
    add_option(
        parser,
        "--rate-limit",
        type=float,
        default=2000,
        metavar="N",
        help="calls a second for each caller (default 2000; 0 for no limit)",
    )
    add_option(
        parser,
        "--log-level",
        type=_log_level,
        default="warning" if sys.stderr.isatty() else "info",
        metavar="LEVEL",
        help="info logs each call, and is the default except on a terminal",
    )


def run(args: argparse.Namespace) -> None:
    from dataclasses import fields

    from mcp_gateway.runtime.data_folder import StartError
    from mcp_gateway.serve import ServeOptions, serve

    args.repo = _repositories(args.repo)
    options = ServeOptions(**{field.name: getattr(args, field.name) for field in fields(ServeOptions)})
    try:
        serve(options, progress=tell, announce=lambda text: print(text, flush=True))
    except StartError as error:
        raise FleetlogError(str(error)) from None


def _repositories(folders: list[str]) -> dict[str, Path]:
    found = {folder: find_repository(expanded_path(folder)) for folder in folders or ["."]}
    if missing := [folder for folder in folders if not found[folder]]:
        raise FleetlogError(f"{missing[0]} is not in a git repository. Check --repo.")
    return {repository.workspace(): repository.root for repository in found.values() if repository}


def _size(text: str) -> int:
    """A bare number would be bytes, which no one means, so only 0 may go without a unit."""
    if text.strip() == "0":
        return 0
    if not (found := re.fullmatch(r"([0-9]{1,9}(?:\.[0-9]+)?) *([kmgt])i?b?", text.strip().lower())):
        raise argparse.ArgumentTypeError(f"{text!r} is not a size. Give one with its unit: 500MB, or 4GB")
    return int(float(found[1]) * 2 ** (10 + 10 * "kmgt".index(found[2])))


def _log_level(text: str) -> str:
    if text.lower() not in LOG_LEVELS:
        raise argparse.ArgumentTypeError(f"must be one of {', '.join(LOG_LEVELS)}")
    return text.lower()
