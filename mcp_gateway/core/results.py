"""Replies, and keeping them short enough for a model's context."""

from collections.abc import Iterable
from typing import TypeVar

import msgspec
from msgspec import Struct

DEFAULT_TOKENS = 8000
BYTES_PER_TOKEN = 4
SNIPPET_LENGTH = 200

T = TypeVar("T")


class Result(Struct, frozen=True, omit_defaults=True):
    """A field with a default is left out while it has that value."""


class Budget:
    """The room left in one reply. `more` says whether anything had to be left out."""

    def __init__(self, max_tokens: int | None = None) -> None:
        self.left = (max_tokens or DEFAULT_TOKENS) * BYTES_PER_TOKEN
        self.more = False

    def spend(self, item: object) -> None:
        self.left -= len(msgspec.json.encode(item))

    def admits(self, item: object) -> bool:
        size = len(msgspec.json.encode(item))
        if size > self.left:
            self.more = True
            return False
        self.left -= size
        return True

    def take(self, items: Iterable[T], limit: int | None = None, *, at_least_one: bool = True) -> list[T]:
        """The first items that fit. One is let through by default, so that paging always moves on."""
        taken: list[T] = []
        for item in items:
            if len(taken) == limit:
                self.more = True
                break
            if at_least_one and not taken:
                self.spend(item)
            elif not self.admits(item):
                break
            taken.append(item)
        return taken


def clipped(text: str, length: int) -> str:
    """Cut at a word where one ends nearby."""
    if len(text) <= length:
        return text
    kept = text[: length - 1]
    return (kept.rpartition(" ")[0] if " " in kept[-20:] else kept).rstrip() + "…"


def start_and_end(text: str, length: int) -> str:
    """On one line. A failure's first line says what happened, and the last lines of its output say why."""
    whole = " ".join(text.split())
    if len(whole) <= length:
        return whole
    start = snippet(text.strip().partition("\n")[0], length // 2).removesuffix("…")
    end = whole[len(start) + 3 - length :]
    return f"{start} … {end.partition(' ')[2] if ' ' in end[:20] else end}"


def snippet(text: str, length: int = SNIPPET_LENGTH) -> str:
    return clipped(" ".join(text[: length * 4].split()), length)
