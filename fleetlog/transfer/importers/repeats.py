"""Passages under a repeated heading keep their memories, when others are added or removed above them."""

import re
from collections import defaultdict
from collections.abc import Iterable

from fleetlog.connection import Connection, Json
from fleetlog.transfer.bulk import ingest
from fleetlog.transfer.importers.harvest import Harvested, Remark

NUMBERS = re.compile(r"(~\d+)?(\+\d+)?$")  # Of the heading's use, and of the piece.

NewParts = dict[tuple[object, object], str]  # By origin, and by the part that its place gives a passage.


def held_parts(
    connection: Connection, items: list[Harvested], memories: Iterable[Json], notices: list[Remark]
) -> NewParts:
    """Asks the gateway, which alone knows what an edited memory was imported as."""
    held, passages, returning = defaultdict(set), defaultdict(list), set()
    for memory in memories:
        held[_heading(memory)].add(memory.get("part"))
        if memory.get("pruned"):  # Its namesake may have been erased, and is then not among `memories`.
            returning.add(_heading(memory))
    for item in items:
        if "mentions" in item.record:  # Only the passages of notes have them.
            passages[_heading(item.record)].append(item)
    repeated = {
        heading: group
        for heading, group in passages.items()
        if heading in returning or len(held[heading] | {item.record["part"] for item in group}) > 1
    }
    asked = [
        {"origin": origin, "part": part, "memories": [item.record for item in group]}
        for (origin, part), group in repeated.items()
    ]
    parts: NewParts = {}
    results = ingest(connection, {"match": asked}, dry_run=True).results["match"]
    for (heading, group), result in zip(repeated.items(), results, strict=True):
        if "parts" in result:
            parts.update(zip((_key(item.record) for item in group), result["parts"], strict=True))
        elif held[heading]:
            message = "The passages under this heading could not be compared, and are known by their order."
            notices.append(Remark(group[0].place, message))
    return parts


def with_parts(item: Harvested, parts: NewParts) -> Harvested:
    """The item under its new part, and with its links to the new parts of others."""

    def moved(address: Json) -> Json:
        return address | {"part": parts[key]} if (key := _key(address)) in parts else address

    if item.exported:
        return item
    record = item.record
    links = {name: list(map(moved, record[name])) for name in ("links", "mentions") if name in record}
    return item._replace(record=moved(record) | links)


def _key(address: Json) -> tuple[object, object]:
    return address.get("origin"), address.get("part")


def _heading(memory: Json) -> tuple[str, str]:
    return memory.get("origin", ""), NUMBERS.sub("", memory.get("part", ""))
