"""List the agents: who is working, idle or ended, on what and where.

  fleetlog agents
  fleetlog agents --end codex-3fa9c2

An agent ends when its host says so. If a host is gone for good, --end frees what its agent held.
"""

import argparse
from collections.abc import Iterator

from fleetlog.connection import Json
from fleetlog.errors import FleetlogError
from fleetlog.formats.text import one_line
from fleetlog.terminal.output import (
    TOKENS_FOR_PEOPLE,
    add_gateway_options,
    columns,
    connect,
    local_time,
    show,
)

SHOWN = 3


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--all", action="store_true", help="also those last seen over a day ago")
    parser.add_argument("--limit", "-n", type=int, help="how many (default 50)")
    parser.add_argument("--end", metavar="NAME", help="end this agent, and free its claims and tasks")
    add_gateway_options(parser)


def run(args: argparse.Namespace) -> None:
    with connect(args) as gateway:
        if args.end is None:
            show(
                args,
                gateway.call(
                    "list_agents", all=args.all, limit=args.limit, max_tokens=TOKENS_FOR_PEOPLE, peek=True
                ),
                _lines,
            )
            return
        result = (
            gateway.call("end_agent", agent_id=args.end, reason="Ended by hand") if args.end.strip() else {}
        )
        if not result.get("ended"):
            raise FleetlogError(
                f"No agent named {args.end!r} has announced a start. `fleetlog agents` lists them."
            )
        show(args, result, lambda _: [f"{args.end} has ended."])


def _lines(result: Json) -> Iterator[str]:
    if not result["agents"]:
        yield f"No agent has been in {result['workspace']} lately."
    yield from columns(
        [agent["name"], _status(agent), _who(agent), _where(agent), _work(agent)]
        for agent in result["agents"]
    )


def _status(agent: Json) -> str:
    heard = local_time(agent["last_heard_at"])
    if agent["status"] == "ended":
        return f"ended {local_time(agent['ended_at'])}"
    if agent["status"] == "unannounced":
        return f"seen {heard}"
    return f"silent since {heard}" if agent.get("silent") else str(agent["status"])


def _who(agent: Json) -> str:
    if "belongs_to" in agent:
        return f"{agent['part']} of {', '.join(agent['belongs_to'])}"
    return f"@{agent['role']}" if "role" in agent else ""


def _where(agent: Json) -> str:
    folder = ":".join(agent[name] for name in ("host", "worktree") if name in agent)
    return f"{folder} ({agent['branch']})" if "branch" in agent else folder


def _work(agent: Json) -> str:
    tasks = [f"[{task['id']}] {one_line(task['title'], 40)}" for task in agent["tasks"]]
    lists = {"has": tasks, "holds": agent["claims"], "edits": agent["editing"]}
    return "; ".join(
        f"{verb} {', '.join(names[:SHOWN])}" + (" and more" if len(names) > SHOWN else "")
        for verb, names in lists.items()
        if names
    )
