"""Measure fleetlog through MCP, beside its peers, and print the figures as Markdown."""

import argparse
import os
import shutil
import sys
from pathlib import Path

import uvloop

from ops.bench import (
    compare,
    coordination,
    growth,
    hints,
    hooks,
    languages,
    long_log,
    recall,
    starting,
    text,
    waiting,
    workspaces,
    years,
)
from ops.bench.corpus import BenchError
from ops.bench.peers import peers_in
from ops.bench.report import Report, hardware
from ops.bench.setting import Setting, say


async def load(setting: Setting, _: Report) -> None:
    for size in growth.SIZES:
        await setting.memories(setting.scaled(size))
    await long_log.long_log(setting, setting.scaled(long_log.EVENTS))
    await long_log.lone_events(setting)
    for peer in setting.peers:
        await setting.peer_memories(peer, setting.scaled(compare.MEMORIES))


USUAL_PARTS = {
    "compare": compare.compare,
    "growth": growth.growth,
    "coordination": coordination.coordination,
    "busy": growth.busy,
    "replay": starting.replay,
    "workspaces": workspaces.workspaces,
    "waiting": waiting.waiting,
    "years": years.years,
    "start": starting.start,
    "hooks": hooks.hooks,
    "text": text.text,
    "approximate": recall.approximate,
    "evidence": recall.evidence,
    "notes": languages.notes,
}
PARTS = USUAL_PARTS | {
    "languages": languages.languages,
    "models": recall.models,
    "peer-evidence": recall.peer_evidence,
    "hints": hints.hints,
    "load": load,
}
WITH_PEERS = {"compare", "peer-evidence", "hints", "load"}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser("python -m ops.bench", description=__doc__)
    add = parser.add_argument
    add("parts", nargs="*", help=f"any of {', '.join(PARTS)} (default: all but the last five)")
    add("--text", type=Path, metavar="DIR", help="real prose, in .md, .rst and .txt files")
    add("--conversations", type=Path, metavar="DIR", help="conversations with questions, in .json files")
    add("--issues", type=Path, metavar="FILE", help="coding conversations and later issues, for `hints`")
    add("--languages", type=Path, metavar="FILE", help="passages and questions by language, for `languages`")
    add("--work", type=Path, metavar="DIR", required=True, help="where loaded stores are kept between runs")
    add("--peers", type=Path, metavar="DIR", help="the peers' environments, made if missing (WORK/peers)")
    add("--peer", action="append", metavar="NAME", help="measure only this peer; may be repeated")
    add("--no-peers", action="store_true", help="measure fleetlog alone")
    add("--python", default=sys.executable, help="for the peers, who need SQLite's extension loading")
    add("--load-seconds", type=float, default=900, metavar="N", help="for each peer to load more (900)")
    add("--scale", type=float, default=1, metavar="X", help="multiplies every size: 0.01 is a quick trial")
    args = parser.parse_args()
    if unknown := [part for part in args.parts if part not in PARTS]:
        parser.error(f"there is no part {unknown[0]!r}: choose from {', '.join(PARTS)}")
    return args


async def run(args: argparse.Namespace, report: Report) -> None:
    parts, work = args.parts or list(USUAL_PARTS), args.work.absolute()
    wants_peers = WITH_PEERS.intersection(parts) and not args.no_peers
    peers = peers_in((args.peers or work / "peers").absolute()) if wants_peers else []
    if unknown := set(args.peer or ()) - {peer.name for peer in peers_in(work)}:
        names = ", ".join(peer.name for peer in peers_in(work))
        raise BenchError(f"There is no peer {unknown.pop()!r}: choose from {names}.")
    peers = [peer for peer in peers if not args.peer or peer.name in args.peer]
    versions = [f"{peer.name} {peer.install(args.python)}" for peer in peers]
    print(f"{'; '.join((hardware(), *versions))}. Load average at the start: {os.getloadavg()[0]:.2f}.\n")
    setting = Setting(
        work, args.text, args.conversations, peers, args.scale, args.load_seconds, args.issues, args.languages
    )
    for part in parts:
        say(f"Part: {part}")
        await PARTS[part](setting, report)
    shutil.rmtree(work / "scratch", ignore_errors=True)


def main() -> None:
    args, report = parse_arguments(), Report()
    try:
        uvloop.run(run(args, report))
    except BenchError as error:
        sys.exit(str(error))
    finally:
        print(report)  # A part that fails does not take the earlier figures with it.


if __name__ == "__main__":
    main()
