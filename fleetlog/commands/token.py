"""Make, list and revoke access tokens.

fleetlog token create owner --scope admin
fleetlog token create builder --workspaces shop,docs --agent builder
fleetlog token revoke builder

With --data or --nats this works straight on the log, with or without a running gateway. That is how to
make the first token for a gateway that will listen beyond this machine, and how to get back in without one.
"""

import argparse
from collections.abc import Iterable

from fleetlog.connection import Connection, Json
from fleetlog.terminal.log_location import (
    add_location_options,
    goes_to_gateway,
    location_of,
    offering_the_log,
    told_plainly,
)
from fleetlog.terminal.output import columns, commas, given, local_time, show, tell


def configure(parser: argparse.ArgumentParser) -> None:
    add_location_options(parser)
    actions = parser.add_subparsers(dest="action", metavar="ACTION")

    def add_action(name: str, summary: str) -> argparse.ArgumentParser:
        action = actions.add_parser(
            name, help=summary, description=summary, argument_default=argparse.SUPPRESS
        )
        add_location_options(action, replicas=name == "create")
        return action

    create = add_action("create", "make a token, and show it this once")
    create.add_argument("name", help="what the token is for")
    create.add_argument("--scope", choices=("read", "write", "admin"), help="default write")
    create.add_argument(
        *("--workspaces", "--workspace"),
        action="extend",
        type=lambda text: commas(_filled(text)),
        metavar="NAMES",
        help="bind it to these, with commas or repeated (default: all)",
    )
    names = create.add_mutually_exclusive_group()
    names.add_argument("--agent", type=_filled, metavar="NAME", help="bind it to this agent")
    names.add_argument(
        "--agent-prefix",
        type=_filled,
        metavar="PREFIX",
        help="for a host: each of its agents becomes PREFIX-NAME",
    )
    create.add_argument("--write-global", action="store_true", help="let it write to `global` too")
    add_action("list", "list the tokens, without their secrets (the default)")
    add_action("revoke", "revoke a token on every gateway").add_argument(
        "id", metavar="ID", help="or its name"
    )


def run(args: argparse.Namespace) -> None:
    match args.action:
        case "create":
            arguments = given(args, "name", "scope", "workspaces", "agent", "agent_prefix", "write_global")
            made = _call(args, "create_token", arguments)
            if not args.json:
                tell(f"Made {made['id']}: {_grant(made)}. It is shown only once. Use it as FLEETLOG_TOKEN:")
            show(args, made, lambda _: [made["token"]])
        case "revoke":
            revoked = _call(args, "revoke_token", {"id": args.id})
            show(args, revoked, lambda _: [f"Revoked {revoked['id']}, on every gateway."])
        case _:
            show(args, _call(args, "list_tokens", {}), _listing)


def _filled(text: str) -> str:
    # An unset shell variable must not widen a token to every workspace or agent.
    if not commas(text):
        raise argparse.ArgumentTypeError("is empty. Give a name, or leave the option out")
    return text


def _call(args: argparse.Namespace, operation: str, arguments: Json) -> Json:
    if goes_to_gateway(args):
        with offering_the_log(), Connection(args.url) as gateway:
            return gateway.call(operation, **arguments)

    from mcp_gateway.admin.direct_tokens import call_on_log
    from mcp_gateway.admin.location import AdminError, LogLocation, carry_out

    with told_plainly(AdminError):
        return carry_out(call_on_log(LogLocation(**location_of(args)), operation, arguments, tell))


def _grant(token: Json) -> str:
    where = "every workspace" if "*" in token["workspaces"] else ", ".join(token["workspaces"])
    also = " and global" if token["write_global"] and token["scope"] != "read" else ""
    who = token["agent"] or (f"{token['agent_prefix']}-*" if "agent_prefix" in token else None)
    return f"{token['scope']} in {where}{also}" + (f", as {who}" if who else "")


def _listing(result: Json) -> Iterable[str]:
    if not result["tokens"]:
        yield "There are no tokens, so the gateway trusts whoever is on its machine, and nobody else."
    yield from columns(
        [
            *(token["id"], token["name"], _grant(token), f"made {local_time(token['created_at'])}"),
            f"revoked {local_time(token['revoked_at'])}" if token["revoked_at"] else "",
        ]
        for token in result["tokens"]
    )
