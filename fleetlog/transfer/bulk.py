"""Writing and reading any number of records through a gateway's bulk operations."""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

from fleetlog.connection import Connection, Json
from fleetlog.errors import Refused

KINDS = ("match", "prune", "sources", "memories", "skills", "tasks", "observations")  # In the order sent.
# Well inside the gateway's limits, so that progress shows and no request takes long to embed.
BATCH_RECORDS = 200
BATCH_BYTES = 128 * 1024
PAGE_RECORDS = 2000
RECORD_BYTES_MAX = 4 * 1024 * 1024 - 4096
LINK = re.compile(r"\[\[|\.md[#>)]")  # `[[Budget]]` or `[it](Budget.md)`

CountProgress = Callable[[int, int], None]  # Records sent so far, and in all.


@dataclass
class IngestReport:
    """What the gateway said. `results[kind][i]` is about the i-th record of that kind."""

    results: dict[str, list[Json]] = field(default_factory=lambda: {kind: [] for kind in KINDS})
    workspace: str | None = None
    masked: int = 0
    warnings: list[str] = field(default_factory=list)

    @property
    def forgotten(self) -> list[str]:
        return [id_ for result in self.results["prune"] for id_ in result.get("forgotten", ())]

    def count(self, kind: str, outcome: str) -> int:
        return sum(result["outcome"] == outcome for result in self.results[kind])


def ingest(
    connection: Connection,
    records: Mapping[str, Sequence[Json]],
    *,
    dry_run: bool = False,
    defer_vectors: bool = False,
    progress: CountProgress | None = None,
) -> IngestReport:
    """Send `records`, which are lists under the names in `KINDS`. A refused record stops no other."""
    if unknown := records.keys() - KINDS:
        raise ValueError(f"ingest takes {KINDS}, not {sorted(unknown)}")
    ingested = IngestReport()
    options = {"dry_run": dry_run, "defer_vectors": defer_vectors}
    total = sum(map(len, records.values()))
    done = 0
    for kind in KINDS:
        for batch in _batches(records.get(kind, ())):
            if dry_run and kind == "tasks":
                batch = _without_unwritten_tasks(batch, ingested.results["tasks"])
            reply = _send(connection, kind, batch, options)
            ingested.results[kind] += reply[kind]
            ingested.workspace = reply.get("workspace", ingested.workspace)
            ingested.masked += reply.get("masked", 0)
            ingested.warnings = list(dict.fromkeys([*ingested.warnings, *reply.get("warnings", ())]))
            done += len(batch)
            if progress:
                progress(done, total)
    if dry_run:
        _foresee_twins(records.get("memories", ()), ingested)
    else:
        _settle(connection, records, ingested, options)
    return ingested


def list_records(
    connection: Connection, kind: str, *, fields: Sequence[str] | None = None, forgotten: bool = False
) -> Iterator[Json]:
    """Every record of that kind in the connection's workspace, in the order of their ids."""
    after = None
    options: Json = {"fields": fields, "limit": PAGE_RECORDS} | ({"forgotten": True} if forgotten else {})
    while True:
        page = connection.call("list_records", kind=kind, after=after, **options)
        yield from page["records"]
        if not page.get("more"):
            return
        after = page["after"]


def workspace_of(connection: Connection) -> str:
    """The workspace that the gateway picks for this connection."""
    return str(connection.call("list_records", kind="skills", limit=1)["workspace"])


def _settle(
    connection: Connection, records: Mapping[str, Sequence[Json]], ingested: IngestReport, options: Json
) -> None:
    """Send again the records that came too early: twins of a text that then changed, and forward links."""

    def send_again(kind: str, wanted: Callable[[Json], object]) -> list[Json]:
        results = ingested.results[kind]
        indexes = [index for index, result in enumerate(results) if wanted(result)]
        batches = _batches([records[kind][index] for index in indexes])
        again = [result for batch in batches for result in _send(connection, kind, batch, options)[kind]]
        for index, result in zip(indexes, again, strict=True):
            stored = results[index]["outcome"] in ("created", "updated") and result["outcome"] != "refused"
            results[index] = result | {"outcome": results[index]["outcome"]} if stored else result
        return again

    latest = ingested.results["memories"]
    while any(result["outcome"] == "updated" for result in latest):  # Each round leaves fewer twins.
        latest = send_again("memories", lambda result: result["outcome"] == "twin")
    records = {**records, "memories": _linked_to_twins(records.get("memories", ()), ingested)}
    for kind in ("memories", "skills"):
        send_again(kind, lambda result: result.get("unresolved"))


def _linked_to_twins(memories: Sequence[Json], ingested: IngestReport) -> list[Json]:
    """A link to a passage that the workspace held already goes to the memory that holds it."""
    twins = {
        (memory.get("origin"), memory.get("part")): {"id": result["id"]}
        for memory, result in zip(memories, ingested.results["memories"], strict=True)
        if result["outcome"] == "twin"
    }

    def redirected(link: object) -> object:
        return (
            link | twins.get((link.get("origin"), link.get("part")), {}) if isinstance(link, dict) else link
        )

    return [
        memory
        | {name: list(map(redirected, memory[name])) for name in ("links", "mentions") if memory.get(name)}
        for memory in memories
    ]


class _Saying(NamedTuple):
    """What makes two memories twins, as the gateway's rule for importing memories has it."""

    text: tuple[object, ...]
    details: tuple[object, ...]  # These tell two apart only where both have them.

    def agrees_with(self, other: "_Saying") -> bool:
        pairs = zip(self.details, other.details, strict=True)
        return self.text == other.text and all(None in pair or pair[0] == pair[1] for pair in pairs)


def _saying(memory: Json) -> _Saying:
    metadata = memory["metadata"] if isinstance(memory.get("metadata"), dict) else {}
    links = sorted((name, str(value)) for name, value in metadata.items() if LINK.search(str(value)))
    title, files = memory.get("title"), memory.get("files")
    return _Saying(
        (memory.get("type"), str(memory.get("content")).strip(), *links),
        (
            str(memory.get("heading", title) or "").casefold() or None,
            metadata.get("user_id"),
            _instant(memory.get("occurred_at")) if title else None,
            set(map(str, files)) if isinstance(files, list | tuple) else None,
        ),
    )


def _instant(time: object) -> object:
    try:
        return datetime.fromisoformat(str(time))
    except ValueError:
        return time


def _foresee_twins(memories: Sequence[Json], ingested: IngestReport) -> None:
    """In a dry run no request sees what the others would have done, and that decides who is a twin."""
    pairs = [
        (_saying(memory), "id" in memory, result)
        for memory, result in zip(memories, ingested.results["memories"], strict=True)
        if result["outcome"] != "refused"
    ]
    updated = {result["id"]: saying for saying, _, result in pairs if result["outcome"] == "updated"}
    forgotten = set(ingested.forgotten)
    created: dict[object, list[_Saying]] = defaultdict(list)
    for saying, has_own_id, result in pairs:
        if result["outcome"] == "twin" and (
            result["id"] in forgotten or not saying.agrees_with(updated.get(result["id"], saying))
        ):
            result.update(outcome="created", id=None)
        if result["outcome"] == "created" and not has_own_id:
            if any(map(saying.agrees_with, created[saying.text])):
                result["outcome"] = "twin"
            else:
                created[saying.text].append(saying)


def _send(connection: Connection, kind: str, batch: list[Json], options: Json) -> Json:
    if len(batch) == 1 and _size_bytes(batch[0]) > RECORD_BYTES_MAX:
        error = {"code": "too_large", "message": "This record is larger than 4 MiB. Split it."}
        return {kind: [{"outcome": "refused", "error": error}]}
    try:
        return connection.call("ingest", **{kind: batch}, **options)
    except Refused as refusal:
        # One record can spoil a whole request, say by nesting too deep. The others must still get in.
        if refusal.code not in ("invalid", "too_large"):
            raise
        connection.call("ingest", **options)  # Raises if the fault lies with the call and not a record.
        if len(batch) == 1:
            return {kind: [{"outcome": "refused", "error": refusal.details}]}
    middle = len(batch) // 2
    first, second = (_send(connection, kind, half, options) for half in (batch[:middle], batch[middle:]))
    masked = first.get("masked", 0) + second.get("masked", 0)
    return first | second | {kind: first[kind] + second[kind], "masked": masked}


def _batches(records: Sequence[Json]) -> Iterator[list[Json]]:
    batch: list[Json] = []
    batch_bytes = 0
    for record in records:
        size_bytes = _size_bytes(record)
        if batch and (len(batch) == BATCH_RECORDS or batch_bytes + size_bytes > BATCH_BYTES):
            yield batch
            batch, batch_bytes = [], 0
        batch.append(record)
        batch_bytes += size_bytes
    if batch:
        yield batch


def _size_bytes(record: Json) -> int:
    return len(json.dumps(record))


def _without_unwritten_tasks(batch: list[Json], earlier: list[Json]) -> list[Json]:
    """A dry run wrote none of its earlier batches, so the gateway would refuse a task that names them."""
    unwritten = {result["id"] for result in earlier if result["outcome"] == "created"}
    return [
        {name: value for name, value in task.items() if name != "parent" or value not in unwritten}
        | {"deps": [dep for dep in task.get("deps", ()) if dep not in unwritten]}
        if unwritten.intersection([task.get("parent"), *task.get("deps", ())])
        else task
        for task in batch
    ]
