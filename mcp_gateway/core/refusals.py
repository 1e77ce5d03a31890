"""Saying no. A refusal names what happened and what to do next."""

from collections.abc import Iterable
from difflib import SequenceMatcher
from heapq import nlargest
from itertools import pairwise
from typing import Any, Literal

import msgspec

Code = Literal[
    "invalid",
    "not_found",
    "held",
    "conflict",
    "blocked",
    "forbidden",
    "too_large",
    "secret",
    "unavailable",
    "outcome_unknown",
]

HTTP_STATUS: dict[Code, int] = {
    "invalid": 400,
    "forbidden": 403,
    "not_found": 404,
    "held": 409,
    "conflict": 409,
    "blocked": 409,
    "too_large": 413,
    "secret": 422,
    "unavailable": 503,
    "outcome_unknown": 503,
}

# difflib's time can grow with the cube of a name's length, so it sees only the start of the likeliest few.
_COMPARED_NAMES_MAX = 20
_COMPARED_LENGTH_MAX = 64


class Refusal(Exception):
    def __init__(
        self, code: Code, message: str, *, http_status: int | None = None, **details: object
    ) -> None:
        super().__init__(message)
        self.code = code
        self.message = message
        self.http_status = http_status or HTTP_STATUS[code]
        self.details = details

    def as_json(self) -> dict[str, Any]:
        return {"code": self.code, "message": self.message, **msgspec.to_builtins(self.details)}


def nearest(name: str, known: Iterable[str], *, most: int = 3) -> list[str]:
    by_folded = {candidate.casefold(): candidate for candidate in sorted(known)}
    wanted = name.casefold()
    pairs = set(pairwise(f" {wanted} "))
    likeliest = nlargest(
        _COMPARED_NAMES_MAX,
        by_folded,
        key=lambda other: len(pairs.intersection(pairwise(f" {other} "))) / (len(wanted) + len(other) + 1),
    )
    likeness = {
        other: SequenceMatcher(None, other[:_COMPARED_LENGTH_MAX], wanted[:_COMPARED_LENGTH_MAX]).ratio()
        for other in likeliest
    }
    return [
        by_folded[other] for other in nlargest(most, likeness, likeness.__getitem__) if likeness[other] >= 0.5
    ]


def did_you_mean(name: str, known: Iterable[str]) -> str:
    """A sentence to append to a message, or nothing."""
    matches = nearest(name, known)
    return f" Did you mean {' or '.join(map(repr, matches))}?" if matches else ""


def listed(names: Iterable[str], *, most: int = 20) -> str:
    names = list(names)
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")
