"""Warning an agent that a file which it means to work on is held by another."""

import re
from collections.abc import Iterator, Sequence
from datetime import datetime
from itertools import islice

from mcp_gateway.core.arguments import path_topic
from mcp_gateway.core.times import rfc3339
from projections.folds.claims import Claim
from projections.folds.paths import names_file
from projections.folds.state import State

NAMES_MAX = 20
WARNINGS_MAX = 5
_WORD = re.compile(r"[\w./\\*\[\]@+-]{1,300}")
_FILE_NAME = re.compile(r".*(?:\w\.[A-Za-z]\w{0,9}|\w/.*)")


def files_named(text: str) -> list[str]:
    """The words of a text that look like a path, or like a file's name."""
    words = (word.rstrip(".") for word in _WORD.findall(text))
    names = (
        path_topic(word) for word in words if ("." in word or "/" in word) and _FILE_NAME.fullmatch(word)
    )
    return list(dict.fromkeys(names))[:NAMES_MAX]


def holds_by_others(state: State, names: Sequence[str], agent: str, now: datetime) -> Iterator[str]:
    claims = state.claims.by_expiry.rising(start=now) if names else ()
    found = (
        (claim, name)
        for claim in claims
        if not state.agents.are_one(claim.holder, agent)
        if (name := next((name for name in names if _covers(claim, name)), None))
    )
    for claim, name in islice(found, WARNINGS_MAX):
        covering = "" if name == claim.topic_name else f", which covers {name},"
        yield f"{claim.holder} holds {claim.topic_name}{covering} until {rfc3339(claim.expires_at)}."


def _covers(claim: Claim, name: str) -> bool:
    """People often name a file without the folders that it is in."""
    return names_file(claim.topic_name, name) or claim.topic_name.endswith(f"/{name}")
