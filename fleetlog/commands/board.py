"""Show who is doing what: agents, claims, open ballots and posts. Or post to the board.

fleetlog board --since 2h
fleetlog board --post "The staging database is being restored" --agent ana
"""

import argparse
from collections.abc import Iterable

from fleetlog.audit.lines import tally
from fleetlog.connection import Json
from fleetlog.formats.text import one_line
from fleetlog.terminal.output import (
    TOKENS_FOR_PEOPLE,
    add_gateway_options,
    columns,
    connect,
    local_time,
    show,
)


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--since", metavar="WHEN", help="a date, or an age such as 2h")
    parser.add_argument("--post", metavar="TEXT", help="add a post")
    parser.add_argument("--kind", default="note", help="of the post: note, decision, todo or finding")
    add_gateway_options(parser)


def run(args: argparse.Namespace) -> None:
    with connect(args) as gateway:
        if args.post is None:
            show(args, gateway.call("get_board", since=args.since, max_tokens=TOKENS_FOR_PEOPLE), _lines)
        else:
            posted = gateway.call("post_to_board", kind=args.kind, text=args.post)
            show(args, posted, lambda post: [f"Posted as [{post['id']}] in {post['workspace']}."])


def _lines(board: Json) -> Iterable[str]:
    sections = {"agents": _agent, "claims": _claim, "ballots": _ballot, "posts": _post}
    if not any(board.get(name) for name in sections):
        yield f"The board of {board['workspace']} is empty."
    for name, row in sections.items():
        if board.get(name):
            yield name.capitalize()
            yield from columns(map(row, board[name]), "  ")
            yield ""


def _agent(agent: Json) -> list[str]:
    status = agent.get("status") or f"seen {local_time(agent['last_seen_at'])}"
    return [agent["name"], status, f"@{agent['role']}" if "role" in agent else "", agent.get("branch", "")]


def _claim(claim: Json) -> list[str]:
    until = f"until {local_time(claim['expires_at'])}"
    return [claim["topic_name"], claim["holder"], until, one_line(claim.get("reason") or "")]


def _ballot(ballot: Json) -> list[str]:
    return [ballot["memory_id"], one_line(ballot["title"], 60), tally(ballot)]


def _post(post: Json) -> list[str]:
    about = " ".join([post.get("text") or "", ", ".join(post.get("files", ()))])
    return [local_time(post["at"]), post["agent"], post["kind"], one_line(about, 200)]
