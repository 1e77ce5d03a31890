"""Bringing files into a workspace, and the account of what that did."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from fleetlog.brain.records import not_understood, read_status
from fleetlog.connection import Connection, Json
from fleetlog.transfer.bulk import CountProgress, IngestReport, ingest, list_records, workspace_of
from fleetlog.transfer.importers import own_export
from fleetlog.transfer.importers.dated_lines import held_entries
from fleetlog.transfer.importers.files import Options, gather
from fleetlog.transfer.importers.harvest import (
    SUMMARY_CHARACTERS,
    Harvest,
    Harvested,
    Place,
    Remark,
    shortened,
)
from fleetlog.transfer.importers.linking import Linker
from fleetlog.transfer.importers.notes import PROFILE_PART
from fleetlog.transfer.importers.origins import Origins
from fleetlog.transfer.importers.positions import with_positions
from fleetlog.transfer.importers.repeats import NewParts, held_parts, with_parts
from fleetlog.transfer.importers.task_order import order_tasks

KINDS = ("memories", "skills", "tasks", "observations")
BATCH_POSITION = re.compile(rf"\b({'|'.join(KINDS)})\[\d+\]\.")  # The file and line say it better.
IDENTITIES = {"memories": ("origin", "part", "id"), "skills": ("slug",), "tasks": ("id",)}
RULES_BYTES_ADVISED = 9500  # About what a coding client takes from its start hook.
LEFT_OUT = {
    "forgotten": "Left out, as [{}] was forgotten, though this text differs. Restore it, and import again.",
    "erased": "Left out, as [{}], which came from this place, was erased.",
    "ballot": "Left as it is while a ballot on [{}] is open. Import again once that has closed.",
}


def import_paths(
    connection: Connection,
    paths: Sequence[Path],
    options: Options,
    *,
    memory_type: str | None = None,
    tags: Sequence[str] = (),
    dry_run: bool = False,
    progress: CountProgress | None = None,
) -> Json:
    """Import everything that can be read. The result's `problems` name what could not."""
    fields = ("id", "title", "type", "status", "origin", "part", "position", "metadata", "occurred_at")
    memories = {memory["id"]: memory for memory in list_records(connection, "memories", fields=fields)}
    known_origins = {memory["origin"] for memory in memories.values() if memory.get("origin")}
    profiles = frozenset(
        memory["origin"] for memory in memories.values() if memory.get("part") == PROFILE_PART
    )
    ever_held = [*memories.values(), *_forgotten(connection)]  # Those that stand come first.
    options = replace(options, profiles=profiles, entries=held_entries(ever_held))
    harvest = gather(paths, Origins(known_origins), options)
    found, unchanged = _beside_their_originals(connection, harvest)

    found, repeated = _distinct(found, harvest)
    sent = {kind: [item for item in found if item.kind == kind] for kind in KINDS}
    linker = Linker(harvest, memories.values())
    if memory_type == "decision":
        sent["memories"] = [_with_status(item, harvest) for item in sent["memories"]]
    finished = [_finished(item, linker, memory_type, tags) for item in sent["memories"]]
    parts = held_parts(connection, finished, ever_held, harvest.notices)
    prunes = _prunes(harvest, known_origins, parts)
    sent["memories"] = with_positions([with_parts(item, parts) for item in finished], memories.values())
    if sent["tasks"] or harvest.deleted_tasks:
        sent["tasks"] = _tasks_to_send(connection, sent["tasks"], harvest)
    records = {kind: [item.record for item in items] for kind, items in sent.items()}
    ingested = ingest(connection, {"prune": prunes, **records}, dry_run=dry_run, progress=progress)

    changes = [_change(item, "unchanged", item.record.get("id")) for item in unchanged]
    changes += [_change(item, "twin", item.record.get("id")) for item in repeated]
    changes += _changes(sent, ingested, harvest, dry_run)
    for prune, result in zip(prunes, ingested.results["prune"], strict=True):
        place = harvest.whole_origins[prune["origin"]]
        gone = [id_ for id_ in result.get("forgotten", ()) if id_ in memories]
        changes += [_change(Harvested("memories", memories[id_], place), "forgotten", id_) for id_ in gone]
    places = {kind: [item.place for item in items] for kind, items in sent.items()}
    places["prune"] = [harvest.whole_origins[prune["origin"]] for prune in prunes]
    harvest.problems += _refusals(places, ingested)
    harvest.notices += _lost_rules(changes, memories)
    return {
        "workspace": ingested.workspace or workspace_of(connection),
        "dry_run": dry_run,
        "files": dict(Counter(harvest.formats.values())),
        "counts": {kind: dict(Counter(c["outcome"] for c in changes if c["kind"] == kind)) for kind in KINDS},
        "changes": [change for change in changes if change["outcome"] != "unchanged"],
        "masked": ingested.masked,
        "notices": _remarks(harvest.notices),
        "problems": _remarks(harvest.problems),
        "warnings": [
            *(f"{place}: {message}" for place, message in dict.fromkeys(harvest.warnings)),
            *ingested.warnings,
            *_weight_of_rules(connection, records["memories"], ingested),
        ],
    }


def _forgotten(connection: Connection) -> Iterator[Json]:
    fields = ("origin", "part", "occurred_at", "pruned")
    return list_records(connection, "memories", fields=fields, forgotten=True)


def _prunes(harvest: Harvest, known_origins: set[str], new_parts: NewParts) -> list[Json]:
    parts = defaultdict(list)
    for item in harvest.found:
        if item.kind == "memories":
            record = with_parts(item, new_parts).record
            parts[str(record.get("origin"))].append(record.get("part", ""))
    return [
        {"origin": origin, "keep": parts[origin]}
        for origin in harvest.whole_origins
        if origin in known_origins
    ]


def _beside_their_originals(
    connection: Connection, harvest: Harvest
) -> tuple[list[Harvested], list[Harvested]]:
    """The records to send, and the unchanged. An export imported where it was made sends only its edits."""
    kinds = {item.kind for item in harvest.found if item.exported}
    held = {(kind, record["id"]): record for kind in kinds for record in list_records(connection, kind)}
    send, unchanged = [], []
    for item in harvest.found:
        original = held.get((item.kind, str(item.exported.get("id")))) if item.exported else None
        if item.exported is None or original is None or not own_export.is_same_record(item, original):
            send.append(item)
            continue
        if item.kind == "observations":
            unchanged.append(item)
            continue
        edited = own_export.ingested_fields(item.kind, item.exported)
        if edited == own_export.ingested_fields(item.kind, original):
            unchanged.append(item)
        elif item.exported.get("updated_at") != original.get("updated_at"):
            unchanged.append(item)
            harvest.notices.append(
                Remark(item.place, "Left alone: the workspace changed it after this export.")
            )
        else:
            send.append(item._replace(record=own_export.as_edit(item.kind, edited)))
    return send, unchanged


def _distinct(found: list[Harvested], harvest: Harvest) -> tuple[list[Harvested], list[Harvested]]:
    """The records to send, and their mere repeats. Two versions of one would take turns at every import."""

    def identity(index: int, item: Harvested) -> object:
        names = IDENTITIES.get(item.kind)
        return (item.kind, *(str(item.record.get(name)) for name in names)) if names else index

    last = {identity(index, item): item for index, item in enumerate(found)}
    repeats = []
    for index, item in enumerate(found):
        if (kept := last[identity(index, item)]) is item:
            continue
        if kept.record == item.record:
            repeats.append(item)
        else:
            message = f"Left out, as {kept.place} has another version of “{_title(item.record)}”."
            harvest.notices.append(Remark(item.place, message))
    return list(last.values()), repeats


def _tasks_to_send(connection: Connection, tasks: list[Harvested], harvest: Harvest) -> list[Harvested]:
    """In order. A task that an earlier import made, and that its file now marks as deleted, is cancelled."""
    fields = own_export.INGESTED_FIELDS["tasks"] if harvest.deleted_tasks else ["id"]
    held = {task["id"]: task for task in list_records(connection, "tasks", fields=fields)}
    tasks = [
        task._replace(record=task.record | {"is_export": True}) if task.exported else task for task in tasks
    ]
    for id_, place in harvest.deleted_tasks.items():
        task = held.get(id_, {})
        if "beads_status" in (task.get("metadata") or {}) and task["status"] in ("pending", "blocked"):
            metadata = task["metadata"] | {"beads_status": "tombstone"}
            cancelled: Json = task | {"status": "cancelled", "metadata": metadata, "comments": []}
            tasks.append(Harvested("tasks", cancelled, place))
    return order_tasks(tasks, held, harvest.problems)


def _with_status(item: Harvested, harvest: Harvest) -> Harvested:
    """A note that `--type` makes a decision has the status that its properties give."""
    written = harvest.statuses.get(item.place.path, "")
    if (status := read_status(written)) is None:
        harvest.warnings.append(Remark(Place(item.place.path, 1), not_understood(written)))
    return (
        item if status == "current" else item._replace(record=item.record | {"status": status or "proposed"})
    )


def _finished(item: Harvested, linker: Linker, memory_type: str | None, tags: Sequence[str]) -> Harvested:
    """The item with the command's `--type` and `--tag`, and each link naming its target."""
    record = dict(item.record)
    if memory_type:
        record["type"] = memory_type
    if tags:
        record["tags"] = list(dict.fromkeys([*record.get("tags", ()), *tags]))
    if item.exported:  # Even an empty `links` stops the gateway from drawing links from the text.
        record.setdefault("links", [])
        return item._replace(record=record)
    return linker.linked(item._replace(record=record))


def _changes(
    sent: dict[str, list[Harvested]], ingested: IngestReport, harvest: Harvest, dry_run: bool
) -> Iterator[Json]:
    unresolved: dict[str, Place] = {}
    tasks_seen: set[str] = set()
    for kind, items in sent.items():
        for item, result in zip(items, ingested.results[kind], strict=True):
            for name in result.get("unresolved", ()):
                unresolved.setdefault(name, item.place)
            if reason := result.get("left_out"):
                harvest.notices.append(Remark(item.place, LEFT_OUT[reason].format(result["id"])))
            if kind == "tasks":  # A task may be sent twice, without and then with its parent. It counts once.
                if item.record["id"] in tasks_seen:
                    continue
                tasks_seen.add(item.record["id"])
            yield _change(item, result["outcome"], result.get("id"))
    if not dry_run:  # In a dry run, a link may name what an earlier batch would have written.
        harvest.notices += [
            Remark(place, f"No link was made to “{name}”, which is not in the workspace.")
            for name, place in unresolved.items()
        ]


def _refusals(places: dict[str, list[Place]], ingested: IngestReport) -> Iterator[Remark]:
    """Each with its place, except that a refusal of the caller, and not of the record, is said once."""
    forbidden = defaultdict(list)
    for kind, results in ingested.results.items():
        for place, result in zip(places.get(kind, ()), results, strict=True):
            if error := result.get("error"):
                if error["code"] == "forbidden":
                    forbidden[error["message"]].append(place)
                else:
                    yield Remark(place, BATCH_POSITION.sub("", error["message"]))
    for message, refused in forbidden.items():
        advice = "To import as a person, use no agent's name (--agent, FLEETLOG_AGENT) or token."
        yield Remark(
            Place(refused[0].path), f"Changes to the memory refused: {len(refused):,}. {message} {advice}"
        )


def _weight_of_rules(connection: Connection, sent: list[Json], ingested: IngestReport) -> Iterator[str]:
    written = {
        result.get("id") or index: memory["content"]
        for index, (memory, result) in enumerate(zip(sent, ingested.results["memories"], strict=True))
        if memory.get("type") == "rule" and result["outcome"] in ("created", "updated")
    }
    if not written:
        return
    held = connection.call("get_context", limit=1, peek=True)["rules"]
    rules = {rule["id"]: rule["content"] for rule in held if rule["id"] not in ingested.forgotten} | written
    if (size := sum(len(text.encode(errors="replace")) for text in rules.values())) > RULES_BYTES_ADVISED:
        yield (
            f"The rules come to {size / 1000:,.0f} KB, and go into every agent's context. Keep as rules only "
            "what must always hold: import the rest with --type project, for agents to find by search."
        )


def _lost_rules(changes: list[Json], before: dict[str, Json]) -> Iterator[Remark]:
    """An import without `--type rule` after one with it must not take rules away unnoticed."""
    were_rules = {id_ for id_, memory in before.items() if memory["type"] == "rule"}
    updates = (change for change in changes if change["outcome"] == "updated" and change["id"] in were_rules)
    files = Counter(change["file"] for change in updates if change["type"] not in ("rule", None))
    for file, rules in files.items():
        message = (
            f"Rules that become ordinary memories: {rules}. Mark them, or pass --type rule, to keep them."
        )
        yield Remark(Place(Path(file)), message)


def _title(record: Json) -> str:
    return str(
        record.get("title") or record.get("slug") or shortened(str(record.get("content")), SUMMARY_CHARACTERS)
    )


def _change(item: Harvested, outcome: str, id_: str | None) -> Json:
    record = item.record
    change = {
        "outcome": outcome,
        "kind": item.kind,
        "id": id_,
        "type": record.get("type"),
        "title": _title(record),
    }
    return change | {"file": str(item.place.path), "line": item.place.line}


def _remarks(remarks: list[Remark]) -> list[Json]:
    ordered = sorted(dict.fromkeys(remarks), key=lambda remark: (remark.place.path, remark.place.line or 0))
    return [{"file": str(place.path), "line": place.line, "message": message} for place, message in ordered]
