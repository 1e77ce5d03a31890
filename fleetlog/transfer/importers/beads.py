"""Beads' `issues.jsonl`: issues are tasks, and its memory lines are memories."""

import re

from fleetlog.connection import Json
from fleetlog.transfer.importers.dates import Dates
from fleetlog.transfer.importers.harvest import (
    InputFile,
    fingerprint,
    object_of,
    objects_of,
    shortened,
    tags_of,
    text_of,
    without_blanks,
)
from fleetlog.transfer.importers.json_rows import Row

NAME = "Beads"
STATUSES = {
    "open": "pending",
    "in_progress": "in_progress",
    "hooked": "in_progress",
    "closed": "completed",
}  # Beads offers no other status as ready work, so `deferred`, `pinned` and custom ones are `blocked`.
WAITING_TYPES = ("blocks", "conditional-blocks", "waits-for")
TEXT_FIELDS = {"design": "Design", "acceptance_criteria": "Acceptance criteria", "notes": "Notes"}
KEPT_FIELDS = (
    *("issue_type", "owner", "estimated_minutes", "external_ref", "ephemeral", "pinned", "is_template"),
    *("started_at", "closed_at", "due_at", "defer_until"),
)


def recognises(row: Json) -> bool:
    is_old_issue = {"id", "title"} <= row.keys() and (
        "issue_type" in row or {"status", "priority"} <= row.keys()
    )
    return is_old_issue or row.get("_type") in ("issue", "memory")


def read(file: InputFile, rows: list[Row]) -> None:
    dates = Dates(file.date_order, (row.get("created_at") for _, row in rows))
    tasks: list[tuple[int, Json]] = []
    deleted = {str(row.get("id")) for _, row in rows if row.get("status") == "tombstone"}
    for line, row in rows:
        with file.row(line):
            if row.get("_type") == "memory":
                file.add("memories", line, _memory(file, row))
            elif row.get("status") != "tombstone":
                tasks.append((line, _task(row, dates, deleted)))
    _inherit_waiting({task["id"]: task for _, task in tasks})
    for line, task in tasks:
        file.add("tasks", line, task)
    if deleted:
        file.notice(None, f"Left out {len(deleted)} that Beads marks as deleted.")
    if any(row.get("comment_count") and not row.get("comments") for _, row in rows):
        file.notice(None, "Some issues have comments, which this version of Beads left out of its export.")
    # An export made without memories must not cause the imported ones to be forgotten.
    if any(row.get("_type") == "memory" for _, row in rows):
        file.is_whole()


def _memory(file: InputFile, row: Json) -> Json:
    key = text_of(row, "key", required=True) or ""
    return {
        "origin": file.address.origin,
        "part": fingerprint(key),
        "type": "fact",
        "title": shortened(key),
        "content": text_of(row, "value", required=True),
        "sources": [{"ref": file.address.ref}],
    }


def _task(row: Json, dates: Dates, deleted: set[str]) -> Json:
    beads_status = re.sub("[ -]", "_", (text_of(row, "status") or "open").lower())
    status = STATUSES.get(beads_status, "blocked")
    if status == "pending" and (row.get("is_template") or row.get("pinned")):
        status = "blocked"
    edges = [
        (text_of(edge, "type") or "blocks", target)
        for edge in objects_of(row, "dependencies")
        if (target := text_of(edge, "depends_on_id", required=True)) not in deleted
    ]
    related = [{"type": kind, "id": to} for kind, to in edges if kind not in (*WAITING_TYPES, "parent-child")]
    kept = {name: row.get(name) for name in KEPT_FIELDS} | {"beads_status": beads_status, "related": related}
    texts = [
        f"## {heading}\n\n{text}" for name, heading in TEXT_FIELDS.items() if (text := text_of(row, name))
    ]
    title = text_of(row, "title", required=True) or ""
    whole_title = title if shortened(title) != " ".join(title.split()) else None
    return {
        "id": text_of(row, "id", required=True),
        "title": shortened(title),
        "description": "\n\n".join(filter(None, [whole_title, text_of(row, "description"), *texts])),
        "status": status,
        "assignee": text_of(row, "assignee"),
        "priority": _priority(row),
        "tags": tags_of(
            row.get("labels"), row.get("issue_type") if row.get("issue_type") != "task" else None
        ),
        "parent": next((to for kind, to in edges if kind == "parent-child"), None),
        "deps": list(dict.fromkeys(to for kind, to in edges if kind in WAITING_TYPES)),
        "author": text_of(row, "created_by"),
        "occurred_at": dates.read(row.get("created_at")),
        "metadata": without_blanks(kept) | object_of(row, "metadata"),
        "comments": _comments(row, dates),
    }


def _priority(row: Json) -> int | None:
    text = text_of(row, "priority")
    if text is not None and not re.fullmatch(r"[Pp]?[0-4](\.0)?", text):
        raise ValueError(f"`priority` should be 0 to 4, not {text!r}.")
    return int(text.lstrip("Pp")[0]) if text else None


def _comments(row: Json, dates: Dates) -> list[Json]:
    closing = {"text": row.get("close_reason"), "created_at": row.get("closed_at")}
    return [
        without_blanks(
            {"text": text, "author": text_of(entry, "author"), "at": dates.read(entry.get("created_at"))}
        )
        for entry in (*objects_of(row, "comments"), closing)
        if (text := text_of(entry, "text"))
    ]


def _inherit_waiting(tasks: dict[str, Json]) -> None:
    """In Beads a child is not ready while its parent waits for something. Here it must wait itself."""

    def waits_for(start: str, wanted: str) -> bool:
        seen, frontier = {start}, [start]
        while frontier:
            new = set(tasks.get(frontier.pop(), {}).get("deps", ())) - seen
            seen |= new
            frontier += new
        return wanted in seen

    def ancestors(id_: str) -> list[str]:
        found: list[str] = []
        while (id_ := tasks.get(id_, {}).get("parent", "")) in tasks and id_ not in found:
            found.append(id_)
        return found

    for id_, task in tasks.items():
        for ancestor in ancestors(id_):
            for dep in list(tasks[ancestor]["deps"]):
                if dep not in task["deps"] and ancestor not in ancestors(dep) and not waits_for(dep, id_):
                    task["deps"].append(dep)
