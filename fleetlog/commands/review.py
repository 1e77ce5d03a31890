"""The weekly clean-up: keep, merge or forget memories that are stale, near twins or never read.

On a terminal it asks about each in turn. Otherwise it lists them, and the flags act on one:

  fleetlog review --list [--new]
  fleetlog review --keep ID [--twin ID] [--renew]
  fleetlog review --merge ID --into ID [--content TEXT]
  fleetlog review --forget ID

Nothing is lost: update_memory with restore=true brings a forgotten memory back.
"""

import argparse
import sys
from collections.abc import Iterable

from fleetlog.connection import Connection, Json
from fleetlog.errors import FleetlogError, Refused
from fleetlog.formats.text import one_line
from fleetlog.terminal.output import (
    TOKENS_FOR_PEOPLE,
    add_gateway_options,
    connect,
    indented,
    printable,
    show,
    tell,
    tell_warnings,
)

REASONS = {"stale": "Stale", "twin": "Near twins", "never_read": "Never read", "captured": "Captured"}
CHOICES = {"k": "[k]eep", "f": "[f]orget", "s": "[s]kip", "q": "[q]uit"}
TWIN_CHOICES = {
    "k": "[k]eep both",
    "m": "[m]erge both texts",
    "1": "keep only [1]",
    "2": "keep only [2]",
    "f": "[f]orget both",
    "s": "[s]kip",
    "q": "[q]uit",
}
NEEDS = {"merge": "into", "into": "merge", "content": "merge", "twin": "keep", "renew": "keep"}
FORGET_REASON = "Forgotten in a review"


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--days", type=int, help="unused for this long is stale (default 30)")
    parser.add_argument(
        "--new", action="store_true", help="go through the corrections that hooks captured instead"
    )
    parser.add_argument("--limit", "-n", type=int, help="how many to go through")
    actions = parser.add_mutually_exclusive_group()
    actions.add_argument("--list", action="store_true", help="list them without asking")
    actions.add_argument("--keep", metavar="ID", help="say that a memory still holds")
    actions.add_argument("--merge", metavar="ID", help="merge a memory --into another")
    actions.add_argument("--forget", metavar="ID", help="forget a memory")
    parser.add_argument("--twin", metavar="ID", help="with --keep: do not list this pair again")
    parser.add_argument("--renew", action="store_true", help="with --keep: drop an expiry that has passed")
    parser.add_argument("--into", metavar="ID", help="with --merge: the memory that stays")
    parser.add_argument("--content", metavar="TEXT", help="with --merge: its new text")
    add_gateway_options(parser)


def run(args: argparse.Namespace) -> None:
    for option, needed in NEEDS.items():
        if getattr(args, option) and not getattr(args, needed):
            raise FleetlogError(f"--{option} needs --{needed} ID.")
    with connect(args) as gateway:
        if args.keep:
            result = gateway.call("keep_memory", id=args.keep, twin=args.twin, renew=args.renew or None)
            show(args, result, lambda _: [f"Kept [{args.keep}]."])
        elif args.merge:
            result = gateway.call("merge_memories", id=args.merge, into=args.into, content=args.content)
            show(args, result, lambda _: [f"Merged [{args.merge}] into [{args.into}]."])
        elif args.forget:
            result = gateway.call("forget", id=args.forget, reason=FORGET_REASON)
            show(args, result, lambda _: [f"Forgot [{args.forget}]."])
        else:
            review = gateway.call(
                "get_review",
                new=args.new or None,
                days=args.days,
                limit=args.limit,
                max_tokens=TOKENS_FOR_PEOPLE,
            )
            on_terminal = sys.stdin.isatty() and sys.stdout.isatty()
            if on_terminal and review["items"] and not (args.list or args.json):
                _go_through(gateway, review)
            else:
                show(args, review, _listing)


def _listing(review: Json) -> Iterable[str]:
    if not review["items"]:
        yield f"Nothing to review in {review['workspace']}."
    for item in review["items"]:
        yield f"{REASONS[item['reason']]}: {item['detail']}"
        yield from (f"  [{memory['id']}] {one_line(memory['title'])}" for memory in _memories(item))
    if review.get("more"):
        yield "There are more: raise --limit."


def _memories(item: Json) -> list[Json]:
    return [item, item["twin"]] if item.get("twin") else [item]


def _go_through(gateway: Connection, review: Json) -> None:
    changed: set[str] = set()
    for number, item in enumerate(review["items"], start=1):
        memories = _memories(item)
        if any(memory["id"] in changed for memory in memories):
            continue  # The text that was listed is no longer the memory's.
        print(printable(f"\n{number}/{len(review['items'])}  {REASONS[item['reason']]}: {item['detail']}"))
        for place, memory in enumerate(memories, start=1):
            heading = f"  {place}. [{memory['id']}] {one_line(memory['title'])}"
            print(printable("\n".join([heading, *indented(memory["content"], "     ")])))
        choice = _ask(TWIN_CHOICES if item.get("twin") else CHOICES)
        if choice == "q":
            return
        try:
            changed.update(_carry_out(gateway, choice, [memory["id"] for memory in memories], item))
        except Refused as refusal:
            tell(str(refusal))
    print("\nThere are more: run this again." if review.get("more") else "\nThat was all.")


def _ask(choices: dict[str, str]) -> str:
    while True:
        try:
            answer = input(", ".join(choices.values()) + "? ").strip().lower()[:1] or "s"
        except EOFError:
            return "q"
        if answer in choices:
            return answer


def _carry_out(gateway: Connection, choice: str, ids: list[str], item: Json) -> list[str]:
    """Returns the ids of the memories that went or were rewritten."""
    match choice, ids:
        case "k", [only]:
            tell_warnings(gateway.call("keep_memory", id=only))
        case "k", [first, second]:
            gateway.call("keep_memory", id=first, twin=second)
        case "m", [first, second]:
            both = f"{item['content']}\n\n{item['twin']['content']}"
            tell_warnings(gateway.call("merge_memories", id=second, into=first, content=both))
            return ids
        case ("1", [stays, goes]) | ("2", [goes, stays]):
            tell_warnings(gateway.call("merge_memories", id=goes, into=stays))
            return [goes]
        case "f", _:
            for each in ids:
                gateway.call("forget", id=each, reason=FORGET_REASON)
            return ids
    return []
