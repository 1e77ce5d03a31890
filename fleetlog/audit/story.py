"""One record's story, put together from its events: each step with its reason and its diff, and its kin."""

import difflib
from collections.abc import Iterator

from fleetlog.audit import history
from fleetlog.connection import Connection, Json
from fleetlog.errors import Refused

# A record's kind, by the event that began it.
KINDS = {
    "memory_stored": "memory",
    "task_created": "task",
    "workflow_started": "workflow",
    "topic_claimed": "topic",
    "skill_saved": "skill",
    "observation_logged": "observation",
    "handoff_left": "handoff",
    "source_stored": "passage",
    "posted": "post",
    "message_sent": "message",
}
WHOLE_FORMS = ("memory_stored", "task_created", "skill_saved", "source_stored", "handoff_left")
EDITS = ("memory_updated", "task_updated")
TEXT_FIELDS = (
    "description",
    "content",
    "text",
    "summary",
    "steps",
    "gotchas",
    "tags",
    "links",
    "deps",
    "files",
)
SHOWN_KINDS = ("memory", "skill", "observation", "handoff", "passage")
KIN_MAX = 50


def story_of(gateway: Connection, name: str) -> Json | None:
    """None if no record, task, topic or workflow has that name."""
    reply = history.everything(gateway, id=name, worded=True)
    if not (events := reply["events"]):
        return None
    first = events[0]["data"]
    kind = KINDS.get(events[0]["type"], "record")
    record_id = first.get("id") or first.get("slug") or first.get("topic_name") or name
    if kind == "workflow" and (node := name.strip().strip("[]")).startswith(f"{record_id}."):
        kind, record_id = "task", node
    story = {
        "id": record_id,
        "kind": kind,
        "workspace": reply["workspace"],
        "events": list(_with_diffs(events)),
    }
    if kind in SHOWN_KINDS:
        shown = gateway.call("get_showings", id=record_id, workspace=reply["workspace"], peek=True)
        story |= {"showings": shown["showings"], "more_showings": shown["more"]}
    if kind == "memory":
        story |= _memory(gateway, record_id)
    elif kind == "task":
        [story["task"]] = gateway.call("get_tasks", task_id=record_id, workspace=reply["workspace"])["tasks"]
        story["task"].pop("history", None)
    return story | ({"warnings": reply["warnings"]} if reply.get("warnings") else {})


def _with_diffs(events: list[Json]) -> Iterator[Json]:
    forms: dict[str, Json] = {}
    for event in events:
        data = event["data"]
        key, diff = data.get("id") or data.get("slug") or data.get("memory_id"), []
        before = forms.get(key, {})
        if event["type"] in WHOLE_FORMS:
            forms[key] = data
            diff = _diff(before, data) if before else []
        elif event["type"] in EDITS:
            forms[key] = before | data
            diff = _diff(before, forms[key])
        elif event["type"] == "ballot_opened":
            diff = _diff(before, before | data.get("proposal", {}))
        yield event | {"diff": diff} if diff else event


def _diff(before: Json, after: Json) -> list[str]:
    lines: list[str] = []
    # A title that was drawn from the text would show the same change twice.
    is_drawn = all(form.get("title", "").rstrip("…") in form.get("content", "") for form in (before, after))
    skips_title = is_drawn and before.get("content") != after.get("content")
    for name in TEXT_FIELDS if skips_title else ("title", *TEXT_FIELDS):
        old, new = (_as_lines(name, form.get(name)) for form in (before, after))
        changed = list(difflib.unified_diff(old, new, n=1, lineterm=""))[3:]
        lines += ("  …" if line.startswith("@@") else f"{line[0]} {line[1:]}" for line in changed)
    return lines


def _as_lines(name: str, value: str | list[Json] | None) -> list[str]:
    if not value:
        return []
    if isinstance(value, str):
        return [f"title: {value}"] if name == "title" else value.splitlines()
    if name == "links":
        return [f"link: {link['kind']} {link['to']}" for link in value]
    if name == "steps":
        return [step["text"] + (f" `{step['command']}`" if "command" in step else "") for step in value]
    return [f"{name.removesuffix('s')}: {item}" for item in value]


def _memory(gateway: Connection, memory_id: str) -> Json:
    opened = _open(gateway, memory_id)
    if opened is None:
        return {"memory": None, "predecessors": [], "successors": [], "related": []}
    return {
        "memory": opened["memory"],
        "predecessors": _line_of(gateway, opened, "out"),
        "successors": _line_of(gateway, opened, "in"),
        "related": [neighbor for neighbor in opened["neighbors"] if neighbor["kind"] != "supersedes"],
    }


def _line_of(gateway: Connection, start: Json, direction: str) -> list[Json]:
    """The memories that `start` superseded (`out`) or that superseded it (`in`), and so on, nearest first."""
    kin: list[Json] = []
    seen, waiting = {(start["memory"]["workspace"], start["memory"]["id"])}, [start]
    while waiting and len(kin) < KIN_MAX:
        for neighbor in waiting.pop(0)["neighbors"]:
            key = neighbor["workspace"], neighbor["id"]
            if neighbor["kind"] == "supersedes" and neighbor["direction"] == direction and key not in seen:
                seen.add(key)
                if opened := _open(gateway, neighbor["id"], neighbor["workspace"]):
                    kin.append(opened["memory"])
                    waiting.append(opened)
    return kin


def _open(gateway: Connection, memory_id: str, workspace: str | None = None) -> Json | None:
    """None for a forgotten memory. It peeks, so that an audit does not count as a use of the memory."""
    try:
        return gateway.call(
            "get_memory", id=memory_id, workspace=workspace, peek=True, max_tokens=history.TOKENS_PER_PAGE
        )
    except Refused as error:
        if error.code != "not_found":
            raise
        return None
