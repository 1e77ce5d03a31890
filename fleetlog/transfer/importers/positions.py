"""Numbering a file's passages, so that its rules are given in the file's order."""

from collections import defaultdict
from collections.abc import Iterable

from fleetlog.connection import Json
from fleetlog.transfer.importers.harvest import Harvested

GAP_MIN = 1e-6


def with_positions(items: list[Harvested], memories: Iterable[Json]) -> list[Harvested]:
    """Passages keep the positions that `memories` have where they can, so that a new one changes no other."""
    held = {(memory.get("origin"), memory.get("part")): memory.get("position") for memory in memories}
    files = defaultdict(list)
    for item in items:
        if "mentions" in item.record:  # Only the passages of notes have them.
            files[item.record["origin"]].append((item.record["origin"], item.record["part"]))
    positions: dict[tuple[str, str], float] = {}
    for keys in files.values():
        if len(keys) > 1:
            positions.update(zip(keys, _rising([held.get(key) for key in keys]), strict=True))
    return [
        item._replace(record=item.record | {"position": positions[key]})
        if (key := (item.record.get("origin"), item.record.get("part"))) in positions
        else item
        for item in items
    ]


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
