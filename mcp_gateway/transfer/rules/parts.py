"""Which held memory each passage under a repeated heading is.

A file numbers such passages by their place: `notes`, `notes~2`, and `notes+1` for a long one's second piece.
Places shift, so the parts that memories already have are given out by what the passages say.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import chain, count, islice, product
from typing import Annotated

from msgspec import Meta, Struct
from msgspec.structs import replace

from mcp_gateway.core.draft import Draft
from mcp_gateway.transfer.rules.items import ItemResult, Locator
from mcp_gateway.transfer.rules.memories import MemoryItem, is_as_imported, new_id
from projections.folds.memories import Memory

PASSAGES_MAX = 10_000
PAIRS_MAX = 2500  # Of changed passages and memories that are compared word by word.
LIKENESS_MIN = 0.5
NUMBERS = re.compile(r"(~\d+)?(\+\d+)?$")

Passages = dict[int, MemoryItem]  # By their place in the request.
Held = dict[str, Memory]  # By part.
Pairs = Iterable[tuple[int, str]]


class MatchItem(Struct, frozen=True, kw_only=True):
    origin: Locator
    part: Locator  # Without its numbers.
    memories: Annotated[tuple[MemoryItem, ...], Meta(max_length=PASSAGES_MAX)]


def match(draft: Draft, item: MatchItem) -> ItemResult:
    """The part to send each passage as. Nothing is written."""
    held = {
        memory.imported.part: memory
        for memory in draft.state.memories.from_origin(item.origin)
        if memory.imported and NUMBERS.sub("", memory.imported.part) == item.part
    }
    kept = {part: memory for part, memory in sorted(held.items()) if not memory.pruned}
    pruned = {part: memory for part, memory in sorted(held.items()) if memory.pruned}
    waiting = dict(enumerate(item.memories))
    parts: dict[int, str] = {}
    for pairs, free in (
        (_unchanged, kept),
        (_same_text, kept),
        (_alike, kept),
        (_same_text, pruned),
        (_rewritten, kept),
    ):
        for place, part in list(pairs(waiting, free)):
            if place in waiting and part in free:
                parts[place] = part
                del waiting[place], free[part]
    parts.update(_new_parts(draft, item, waiting, set(held), set(pruned)))
    return ItemResult("unchanged", parts=[parts[place] for place in sorted(parts)])


def _unchanged(passages: Passages, held: Held) -> Pairs:
    return (
        (place, passage.part)
        for place, passage in passages.items()
        if passage.part in held and is_as_imported(held[passage.part], passage)
    )


def _same_text(passages: Passages, held: Held) -> Pairs:
    parts = defaultdict(list)
    for part, memory in held.items():
        parts[memory.content, memory.occurred_at].append(part)
    for place, passage in passages.items():
        if same := parts[passage.content, passage.occurred_at]:
            yield place, same.pop(0)


def _alike(passages: Passages, held: Held) -> Pairs:
    """Likest first. A memory that an agent has edited is known by the digest of what was imported."""
    words = cache(lambda text: set(re.findall(r"\w+", text.casefold())))

    def likeness(place: int, part: str) -> float:
        passage, memory = passages[place], held[part]
        if is_as_imported(memory, replace(passage, part=part)):
            return 2
        ours, theirs = words(passage.content), words(memory.content)
        return len(ours & theirs) / (len(ours | theirs) or 1)

    scores = {pair: likeness(*pair) for pair in islice(product(passages, held), PAIRS_MAX)}
    return sorted((pair for pair in scores if scores[pair] >= LIKENESS_MIN), key=lambda pair: -scores[pair])


def _rewritten(passages: Passages, held: Held) -> Pairs:
    """A new text in the place of one that is gone, unless it would be lost in a forgotten memory."""
    return (
        (place, passage.part)
        for place, passage in passages.items()
        if passage.part in held and not held[passage.part].forgotten
    )


def _new_parts(
    draft: Draft, item: MatchItem, passages: Passages, taken: set[str], pruned: set[str]
) -> Iterator[tuple[int, str]]:
    """An erased memory keeps nothing to compare, so its part is given out first, lest its text return."""
    numbered = (f"{item.part}~{number}" for number in count(2))
    known = [item.part, *(f"{item.part}~{number + 2}" for number in range(len(taken) + len(item.memories)))]
    erased = _erased(draft, next(iter(passages.values())), known) if passages else []
    for place, passage in passages.items():
        own = passage.part
        taken -= {own} & pruned
        pruned.discard(own)
        choices = chain(_erased(draft, passage, [own]), erased, [own], numbered)
        taken.add(part := next(part for part in choices if part not in taken))
        yield place, part


def _erased(draft: Draft, passage: MemoryItem, parts: list[str]) -> list[str]:
    return [part for part in parts if new_id(draft, replace(passage, part=part)) in draft.state.erasures]
