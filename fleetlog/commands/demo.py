"""Watch `work` run a hotfix and scripted agents ship a release.

It starts a gateway of its own on a small sample repository, and deletes both when you stop it. With --url or
FLEETLOG_URL it plays in a new workspace of that gateway, which keeps it.
"""

import argparse
import contextlib
import os
import signal
import sys
import time

from fleetlog.terminal.output import tell

SECONDS = 40


def configure(parser: argparse.ArgumentParser) -> None:
    is_watched = sys.stdout.isatty()
    parser.add_argument("--url", help="play on this gateway (FLEETLOG_URL)")
    parser.add_argument(
        "--seconds",
        type=_seconds,
        default=SECONDS if is_watched else 0,
        metavar="N",
        help=f"how long the agents take (default {SECONDS} on a terminal, and else no pauses)",
    )
    switches = {"open": "open the console in a browser", "stay": "keep the demo's gateway up until Ctrl-C"}
    for name, what in switches.items():
        parser.add_argument(
            f"--{name}",
            action=argparse.BooleanOptionalAction,
            default=is_watched,
            help=f"{what} (the default on a terminal)",
        )


def run(args: argparse.Namespace) -> None:
    import threading
    import webbrowser

    from fleetlog import demo

    signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that it cleans up, as after Ctrl-C.
    url = args.url or os.environ.get("FLEETLOG_URL")
    with demo.stage(url, tell) as stage:
        print(f"The console is at {stage.console_url}", flush=True)
        if args.open:
            threading.Thread(target=webbrowser.open, args=[stage.console_url], daemon=True).start()
        demo.play(stage, args.seconds, lambda line: print(line, flush=True))
        print("A ballot waits for your vote.", flush=True)
        if url:
            return
        if not args.stay:
            tell("The demo's gateway stops here. To look around in it, give --stay.")
            return
        tell("Look around. Ctrl-C stops the demo's gateway and deletes its data.")
        with contextlib.suppress(KeyboardInterrupt):
            while True:
                time.sleep(60)


def _seconds(text: str) -> int:
    if not text.isdecimal() or int(text) > 3600:
        raise argparse.ArgumentTypeError("must be a whole number from 0 to 3600")
    return int(text)
