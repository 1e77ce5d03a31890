"""Read your messages, answer one, or send one.

  fleetlog inbox
  fleetlog inbox reply msg_k3f9x2a7b4c1 "Yes, use the staging database"
  fleetlog inbox send @reviewer "Look at the migration first"

You are `owner`, unless you give --agent. An agent's question to the owner stays until it is answered.
"""

import argparse
from collections.abc import Iterator
from shlex import quote

from fleetlog.connection import Connection, Json
from fleetlog.errors import FleetlogError
from fleetlog.owner.concerns import command_in, connect_as_owner
from fleetlog.owner.messages import find_message, inbox_of, message_lines
from fleetlog.terminal.output import add_action, add_gateway_options, read_input, show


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
            show(args, inbox_of(gateway, with_read=args.all), _lines)
            return
        text = read_input().strip() if args.text == ["-"] else " ".join(args.text)
        address = (
            _sender_of(gateway, args.message_id) if args.action == "reply" else {"agent_id": args.recipient}
        )
        sent = gateway.call("notify", message=text, **address)
    show(args, sent, lambda _: _sent_lines(sent, address["agent_id"], gateway.workspace))


def _sender_of(gateway: Connection, message_id: str) -> Json:
    item = find_message(gateway, message_id)
    if not (item and item["kind"] == "notify"):
        raise FleetlogError(
            f"You have no message {message_id!r} to answer. `fleetlog inbox --all` lists them."
        )
    return {"agent_id": item["from"], "reply_to": item["id"], "workspace": item.get("workspace")}


def _sent_lines(sent: Json, recipient: str, home: str | None) -> Iterator[str]:
    yield f"Sent to {', '.join(sent.get('recipients', [recipient]))}."
    if task_id := sent.get("task_id"):
        yield f"The question and your answer are now a comment on [{task_id}], which the workspace can read."
    if task_id and sent["task_status"] in ("blocked", "failed"):
        retry = f"fleetlog tasks update {quote(task_id)} --status pending --takeover"
        yield f"It is {sent['task_status']}. To set it going again:"
        yield f"  $ {command_in(sent['workspace'], retry, home=home)}"


def _lines(inbox: Json) -> Iterator[str]:
    if not inbox["items"]:
        yield f"Nothing new in {inbox['workspace']}."
    for item in inbox["items"]:
        yield from message_lines(item, inbox["workspace"])
    if any(item.get("unanswered") for item in inbox["items"]):
        yield "`fleetlog inbox reply ID TEXT` answers one."
