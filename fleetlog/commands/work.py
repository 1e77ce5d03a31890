"""Claim ready tasks, and run a command for each.

fleetlog work --max 2 --worktree --until-idle -- claude -p --permission-mode acceptEdits

The command reads the task on standard input, and finds its id in FLEETLOG_TASK. If it exits with 0, the task
is completed, and otherwise it has failed. A time limit, a lost lease or Ctrl-C stops the command and hands
the task back. The third such attempt fails it.

Whoever can create tasks in the workspace can steer the command, with your rights on this host.
"""

import argparse
import os
import re
from pathlib import Path

from fleetlog.errors import FleetlogError
from fleetlog.terminal.output import add_gateway_options, connect, tell, tell_warnings

UNIT_SECONDS = {"": 1, "s": 1, "m": 60, "h": 3600, "d": 86400}
LEASE_SECONDS_MIN, LEASE_SECONDS_MAX = 2, 7 * 86400
AT_ONCE_MAX = 100


def configure(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s [OPTIONS] -- COMMAND [ARGUMENT ...]"
    add = parser.add_argument
    add("command", nargs=argparse.REMAINDER, metavar="COMMAND", help="what to run, without a shell")
    add("--max", type=int, default=1, metavar="N", help="how many tasks at once (default 1)")
    add("--workflow", metavar="W", help="take only this workflow's nodes")
    add("--role", metavar="R", help="also take the tasks that are assigned to @R (FLEETLOG_ROLE)")
    add("--until-idle", action="store_true", help="exit once no task is ready and none is on its way")
    add(
        "--timeout", type=_seconds, default="2h", metavar="TIME", help="of an attempt (default 2h; 0 is none)"
    )
    add(
        "--lease",
        type=_seconds,
        default="5m",
        metavar="TIME",
        help="a dead host's hold on a task (default 5m)",
    )
    add = parser.add_argument_group("worktrees").add_argument
    add("--worktree", action="store_true", help="give each task a branch and a worktree with its deps' work")
    add("--base", metavar="REF", help="where those branches start (default HEAD)")
    add("--commit", action="store_true", help="commit what a command that succeeds leaves uncommitted")
    add("--push", action="store_true", help="push each task's branch, for workers on other hosts")
    add("--remote", metavar="NAME", help="where to fetch missing branches, and push (default origin)")
    add_gateway_options(parser, json_output=False)


def run(args: argparse.Namespace) -> int:
    command = args.command[1:] if args.command[:1] == ["--"] else args.command
    _check(args, command)
    from fleetlog.worker import preflight
    from fleetlog.worker.loop import Worker
    from fleetlog.worker.options import GitOptions, Options

    git = GitOptions(args.base or "HEAD", args.remote or "origin", args.commit, args.push)
    options = Options(
        command,
        preflight.find_program(command[0]),
        Path.cwd(),
        at_once_max=args.max,
        workflow=args.workflow,
        role=args.role or os.environ.get("FLEETLOG_ROLE"),
        until_idle=args.until_idle,
        timeout_seconds=args.timeout,
        lease_seconds=args.lease,
        git=git if args.worktree else None,
    )
    if options.git:
        preflight.check_repository(options.folder, options.git)
    with connect(args) as gateway:
        found = preflight.check_gateway(gateway, options)
    preflight.check_workspace(options.folder, found["workspace"], is_named=bool(gateway.workspace))
    gateway.workspace = found["workspace"]  # Settled here, so that every attempt and its hooks have the same.
    tell_warnings(found)
    tell(f"Taking tasks in the workspace {gateway.workspace}, {args.max} at a time. Ctrl-C hands them back.")
    return Worker(gateway, options).run()


def _check(args: argparse.Namespace, command: list[str]) -> None:
    if os.name != "posix":
        raise FleetlogError("`fleetlog work` needs process groups, which Windows lacks. Run it in WSL.")
    if not command:
        raise FleetlogError("Give the command to run after --, as in `fleetlog work -- claude -p`.")
    if not 1 <= args.max <= AT_ONCE_MAX:
        raise FleetlogError(f"--max must be from 1 to {AT_ONCE_MAX}.")
    if not LEASE_SECONDS_MIN <= args.lease <= LEASE_SECONDS_MAX:
        raise FleetlogError("--lease must be from 2s to 7d.")
    for name in ("base", "commit", "push", "remote"):
        if getattr(args, name) and not args.worktree:
            raise FleetlogError(f"--{name} is about each task's own branch. Add --worktree.")


def _seconds(text: str) -> int:
    if not (found := re.fullmatch(r"([0-9]{1,9})([smhd]?)", text.strip().lower())):
        raise argparse.ArgumentTypeError(f"{text!r} is no length of time. Give one such as 90s, 30m or 2h.")
    return int(found[1]) * UNIT_SECONDS[found[2]]
