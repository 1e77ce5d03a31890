"""`--tools`: the groups of tools that a bridge lists. It is checked here, since the gateway may be away."""

import argparse

GROUPS = ("memory", "coordination", "work", "knowledge", "audit")


def add_tools_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--tools",
        type=_checked_groups,
        metavar="GROUPS",
        help=f"list only these groups of tools, with commas between: {', '.join(GROUPS)} (default: all)",
    )


def _checked_groups(text: str) -> str:
    wanted = set(text.lower().replace(",", " ").split())
    if not wanted or (unknown := wanted - set(GROUPS)):
        problem = f"there is no group {min(unknown)[:64]!r}" if wanted else "name at least one group"
        raise argparse.ArgumentTypeError(f"{problem}. The groups are: {', '.join(GROUPS)}.")
    return ",".join(group for group in GROUPS if group in wanted)
