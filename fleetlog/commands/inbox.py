"""Read your messages, answer one, or send one.

  fleetlog inbox
  fleetlog inbox reply msg_k3f9x2a7b4c1 "Yes, use the staging database"
  fleetlog inbox send @reviewer "Look at the migration first"

You are `owner`, unless you give --agent. An agent's question to the owner stays until it is answered.
"""

import argparse
from collections.abc import Iterator

from fleetlog.connection import Connection, Json
from fleetlog.errors import FleetlogError
from fleetlog.owner.concerns import OWNER, connect_as_owner, status_of
from fleetlog.terminal.output import (
    TOKENS_FOR_PEOPLE,
    add_action,
    add_gateway_options,
    indented,
    local_time,
    read_input,
    show,
)


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--all", action="store_true", help="also what you have read")
    add_gateway_options(parser)
    actions = parser.add_subparsers(dest="action", metavar="ACTION")
    reply = add_action(actions, "reply", "answer a message")
    reply.add_argument("message_id", metavar="ID")
    send = add_action(actions, "send", "send a message")
    send.add_argument("recipient", metavar="AGENT", help="a name, @role, or '*' for all")
    for action in (reply, send):
        action.add_argument("text", nargs="+", help="the message, or - to read it from standard input")


def run(args: argparse.Namespace) -> None:
    with connect_as_owner(args) as gateway:
        if not args.action:
            show(args, _inbox(gateway, all=args.all), _lines)
            return
        text = read_input().strip() if args.text == ["-"] else " ".join(args.text)
        address = (
            _sender_of(gateway, args.message_id) if args.action == "reply" else {"agent_id": args.recipient}
        )
        sent = gateway.call("notify", message=text, **address)
    show(args, sent, lambda _: [f"Sent to {', '.join(sent.get('recipients', [address['agent_id']]))}."])


def _inbox(gateway: Connection, **options: bool) -> Json:
    inbox = gateway.call("get_inbox", max_tokens=TOKENS_FOR_PEOPLE, **options)
    items = {item["id"]: item for item in inbox["items"]}
    for question in _questions(gateway, inbox["workspace"]):
        read = {"kind": "notify", "from": question["agent"], "message": question["text"], "seen": True}
        item = items.get(question["subject"]) or {"id": question["subject"], "at": question["since"], **read}
        items[item["id"]] = item | {"unanswered": True}
    return inbox | {"items": sorted(items.values(), key=lambda item: item["at"])}


def _questions(gateway: Connection, workspace: str | None = None) -> list[Json]:
    concerns = status_of(gateway)["items"] if gateway.agent == OWNER else []
    return [
        concern
        for concern in concerns
        if concern["kind"] == "question"
        and "subject" in concern  # Otherwise the token may not read it.
        and (workspace is None or concern["workspace"] in (workspace, "global"))
    ]


def _sender_of(gateway: Connection, message_id: str) -> Json:
    message_id = message_id.strip("[]")
    for question in _questions(gateway):
        if question["subject"] == message_id:
            return {"agent_id": question["agent"], "reply_to": message_id, "workspace": question["workspace"]}
    for item in _inbox(gateway, all=True, peek=True)["items"]:
        if item["id"] == message_id and item["kind"] == "notify":
            return {"agent_id": item["from"], "reply_to": message_id}
    raise FleetlogError(f"You have no message {message_id!r} to answer. `fleetlog inbox --all` lists them.")


def _lines(inbox: Json) -> Iterator[str]:
    if not inbox["items"]:
        yield f"Nothing new in {inbox['workspace']}."
    for item in inbox["items"]:
        marks = ["new"] * (not item.get("seen")) + ["unanswered"] * item.get("unanswered", False)
        heading = f"{local_time(item['at'])}  {item['from']}  [{item['id']}]"
        yield heading + (f"  ({', '.join(marks)})" if marks else "")
        yield from indented(item["message"])
    if any(item.get("unanswered") for item in inbox["items"]):
        yield "`fleetlog inbox reply ID TEXT` answers one."
