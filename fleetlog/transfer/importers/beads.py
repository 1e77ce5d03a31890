"""Beads' `issues.jsonl`: issues are tasks, and its memory lines are memories."""

import re
from collections import defaultdict
from datetime import datetime
from typing import NamedTuple

from fleetlog.connection import Json
from fleetlog.transfer.importers.beads_readiness import BLOCKING_TYPES, Graph, Issue
from fleetlog.transfer.importers.dates import Dates
from fleetlog.transfer.importers.harvest import (
    InputFile,
    Place,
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
# Beads never offers these as work either, whatever their status.
NOT_WORK_TYPES = ("merge-request", "gate", "molecule", "message", "agent", "role", "rig")
NOT_WORK_FLAGS = ("is_template", "pinned", "ephemeral", "wisp")
TEXT_FIELDS = {"design": "Design", "acceptance_criteria": "Acceptance criteria", "notes": "Notes"}
KEPT_FIELDS = (
    *("issue_type", "owner", "estimated_minutes", "external_ref", "ephemeral", "pinned", "is_template"),
    *("started_at", "closed_at", "due_at", "defer_until", "spec_id", "sender", "await_type", "await_id"),
)


class Version(NamedTuple):
    updated_at: float
    line: int
    task: Json
    issue: Issue


def recognises(row: Json) -> bool:
    is_old_issue = {"id", "title"} <= row.keys() and (
        "issue_type" in row or {"status", "priority"} <= row.keys()
    )
    return is_old_issue or row.get("_type") in ("issue", "memory")


def read(file: InputFile, rows: list[Row]) -> None:
    dates = Dates(file.date_order, (row.get("created_at") for _, row in rows))
    deleted = {str(row.get("id")) for _, row in rows if str(row.get("status")).lower() == "tombstone"}
    versions: dict[str, list[Version]] = defaultdict(list)
    for line, row in rows:
        with file.row(line):
            if row.get("_type") == "memory":
                file.add("memories", line, _memory(file, row))
            elif str(row.get("id")) in deleted:
                file.harvest.deleted_tasks[str(row.get("id"))] = Place(file.path, line)
            else:
                edges = [(kind, to) for kind, to in _edges(row) if to not in deleted]
                issue = _issue(row, edges, dates)
                task = _task(row, issue, edges, dates)
                versions[task["id"]].append(Version(_updated_at(row, dates), line, task, issue))
    _add_tasks(file, [_latest(file, each) for each in versions.values()])
    if deleted:
        file.notice(None, f"Left out {len(deleted)} that Beads marks as deleted.")
    if any(row.get("comment_count") and not row.get("comments") for _, row in rows):
        file.notice(None, "Some issues have comments, which this version of Beads left out of its export.")
    # An export made without memories must not cause the imported ones to be forgotten.
    if any(row.get("_type") == "memory" for _, row in rows):
        file.is_whole()


def _updated_at(row: Json, dates: Dates) -> float:
    try:
        return datetime.fromisoformat(dates.read(row.get("updated_at")) or "").timestamp()
    except ValueError:
        return 0


def _latest(file: InputFile, versions: list[Version]) -> Version:
    """A merge in git can leave two lines for one issue."""
    *older, latest = sorted(versions, key=lambda version: (version.updated_at, version.line))
    for version in older:
        file.notice(
            version.line, f"Left out, as line {latest.line} has a later version of {latest.task['id']}."
        )
    return latest


def _add_tasks(file: InputFile, versions: list[Version]) -> None:
    graph = Graph({version.task["id"]: version.issue for version in versions})
    deps, deferred, put_off = graph.deps(), graph.deferred(), 0
    not_before = graph.not_before()
    for _, line, task, _ in versions:
        if until := not_before.get(task["id"]):
            # The copy in `metadata` tells a later import whether the file has moved the date.
            task["not_before"] = task["metadata"]["beads_not_before"] = until.isoformat()
        if task["status"] == "pending" and task["id"] in deferred:
            task["status"] = "blocked"
            put_off += 1
        file.add("tasks", line, task | {"deps": deps[task["id"]]})
    if put_off:
        advice = "Import again once that is open, or set them to pending."
        file.notice(None, f"Open issues under a deferred one are `blocked` here: {put_off}. {advice}")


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


def _status(row: Json) -> str:
    return re.sub("[ -]", "_", (text_of(row, "status") or "open").lower())


def _edges(row: Json) -> list[tuple[str, str]]:
    """Each tie's type and target. `bd show --json` and `bd list --json` have other names for them."""
    edges = []
    for edge in objects_of(row, "dependencies"):
        is_shown = "dependency_type" in edge and "depends_on_id" not in edge
        kind = (
            (text_of(edge, "dependency_type" if is_shown else "type") or "blocks").lower().replace("_", "-")
        )
        if kind == "waits-for" and "any-children" in str(edge.get("metadata")):
            kind = "any-children"
        edges.append((kind, text_of(edge, "id" if is_shown else "depends_on_id", required=True) or ""))
    if parent := text_of(row, "parent"):
        edges.append(("parent-child", parent))
    return list(dict.fromkeys(edges))


def _issue(row: Json, edges: list[tuple[str, str]], dates: Dates) -> Issue:
    status, until = _status(row), dates.read(row.get("defer_until"))
    own = [(kind, to) for kind, to in edges if not to.startswith("external:")]  # In another project.
    return Issue(
        "open" if status == "deferred" and until else status,  # Beads opens it again at that time.
        defer_until=datetime.fromisoformat(until) if until and status != "closed" else None,
        parents=[to for kind, to in own if kind == "parent-child"],
        blockers=[(kind, to) for kind, to in own if kind in BLOCKING_TYPES],
    )


def _task(row: Json, issue: Issue, edges: list[tuple[str, str]], dates: Dates) -> Json:
    status = STATUSES.get(issue.status, "blocked")
    is_work = str(row.get("issue_type")).lower() not in NOT_WORK_TYPES and not any(
        map(row.get, NOT_WORK_FLAGS)
    )
    if status == "pending" and not is_work:
        status = "blocked"
    taken = {*issue.blockers, *(("parent-child", parent) for parent in issue.parents[:1])}
    related = [{"type": kind, "id": to} for kind, to in edges if (kind, to) not in taken]
    kept = {name: row.get(name) for name in KEPT_FIELDS} | {"beads_status": _status(row), "related": related}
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
        "parent": next(iter(issue.parents), None),
        "author": text_of(row, "created_by"),
        "occurred_at": dates.read(row.get("created_at")),
        "metadata": without_blanks(kept) | object_of(row, "metadata"),
        "comments": _comments(row, dates),
    }


def _priority(row: Json) -> int | None:
    if "priority" not in row:  # Some versions of Beads leave out a 0, as they do every empty value.
        return 0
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
