"""The options of `serve` that say where its log is. `log_location` offers them to other commands."""

import argparse
import os
import sys
from pathlib import Path
from typing import Any

NATS_FILES = {
    "creds": "a NATS credentials file",
    "ca": "the authority that signed NATS's certificate",
    "cert": "a client certificate for NATS",
    "key": "that certificate's key",
}
REPLICAS = range(1, 6)


def default_data_folder() -> Path:
    if sys.platform == "win32":
        return Path(os.environ.get("LOCALAPPDATA") or Path.home()) / "fleetlog"
    return Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local" / "share") / "fleetlog"


def expanded_path(text: str) -> Path:
    return Path(text).expanduser()


def add_option(parser: argparse.ArgumentParser, flag: str, *, default: Any = None, **settings: Any) -> None:
    """An option that can also be set as a variable: `--nats-ca` is `FLEETLOG_NATS_CA`."""
    variable = "FLEETLOG_" + flag.removeprefix("--").upper().replace("-", "_")
    parser.add_argument(flag, default=os.environ.get(variable) or default, **settings)


def add_log_options(parser: argparse.ArgumentParser) -> None:
    add_option(
        parser,
        "--data",
        type=expanded_path,
        default=default_data_folder(),
        metavar="DIR",
        help="the data folder (default %(default)s)",
    )
    add_option(
        parser,
        "--nats",
        metavar="URL",
        help="use this NATS server, or several with commas, and not the embedded one",
    )
    for name, summary in NATS_FILES.items():
        add_option(parser, f"--nats-{name}", type=expanded_path, metavar="FILE", help=summary)
    add_option(
        parser,
        "--replicas",
        type=int,
        choices=REPLICAS,
        default=1,
        metavar="N",
        help="copies of a new log on a cluster (default 1)",
    )
