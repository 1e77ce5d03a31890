"""Numbering a file's passages, so that its rules are given in the file's order."""

from collections import defaultdict
from collections.abc import Iterable

from fleetlog.connection import Json
from fleetlog.transfer.importers.harvest import Harvested

GAP_MIN = 1e-6


def with_positions(items: list[Harvested], memories: Iterable[Json]) -> list[Harvested]:
    """Passages keep the positions that `memories` have where they can, so that a new one changes no other."""
    held = {_key(memory): memory.get("position") for memory in memories}
    files = defaultdict(list)
    for item in items:
        if "mentions" in item.record:  # Only the passages of notes have them.
            files[item.record["origin"]].append(item.record)
    positions: dict[object, float] = {}
    for records in files.values():
        keys = list(map(_key, records))
        # A file that came in without positions is worth updating only if it has rules to put in order.
        is_unnumbered = any(key in held and held[key] is None for key in keys)
        ordered = [each for each in records if not is_unnumbered or each["type"] in ("rule", "profile")]
        if len(ordered) > 1:
            positions.update(zip(keys, _rising([held.get(key) for key in keys]), strict=True))
    return [
        item._replace(record=item.record | {"position": positions[key]})
        if (key := _key(item.record)) in positions
        else item
        for item in items
    ]


def _key(memory: Json) -> tuple[str, str]:
    return str(memory.get("origin")), str(memory.get("part"))


def _rising(held: list[float | None]) -> list[float]:
    """Each number that still fits stays. The others are spread over the gaps between those."""
    positions: list[float] = []
    last, waiting = 0.0, 0
    for position in held:
        if position is None or position - last < GAP_MIN * (waiting + 1):
            waiting += 1
            continue
        step = (position - last) / (waiting + 1)
        positions += [*(last + step * n for n in range(1, waiting + 1)), position]
        last, waiting = position, 0
    return positions + [last + n for n in range(1, waiting + 1)]
