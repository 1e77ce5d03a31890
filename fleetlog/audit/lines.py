"""Events, links, tasks and ballots as lines for a terminal. The gateway words each event."""

from collections.abc import Iterator
from shlex import quote

from fleetlog.connection import Json
from fleetlog.formats.text import one_line
from fleetlog.terminal.output import indented, local_time

MOVED = "moved"  # The kind of source that a moved memory has. Its `ref` is WORKSPACE/ID.
# A link as it reads from each end.
RELATIONS = {
    "relates": ("relates to", "relates to"),
    "depends_on": ("depends on", "is needed by"),
    "contradicts": ("contradicts", "is contradicted by"),
    "supersedes": ("supersedes", "is superseded by"),
    "derived_from": ("is derived from", "led to"),
}


def deed(event: Json, known_subject: str | None = None) -> str:
    """What the event's agent did. A subject that the reader knows already is called "it"."""
    words = event["wording"]
    is_known = words["subject"] == known_subject
    sentence = words["deed_to_it"] if is_known else words["before"] + words["subject"] + words["after"]
    changes = ", ".join([*words.get("set_to", ()), *words.get("rewritten", ())])
    return f"{sentence} ({changes})" if changes else str(sentence)


def deed_with_words(event: Json) -> str:
    text = event["wording"].get("remark") or event["wording"].get("excerpt")
    return f"{deed(event)}: {one_line(text, 80)}" if text else deed(event)


def event_line(event: Json) -> str:
    return f"{event['n']:>6}  {local_time(event['at'], seconds=True)}  {event['by']} {deed_with_words(event)}"


def task_status(task: Json) -> str:
    """For a pending task, people want to know whether it can start."""
    if task["status"] == "pending":
        until = f"held until {local_time(task['not_before'])}" if "not_before" in task else "waiting"
        return "ready" if task.get("ready") else until
    return str(task["status"])


def tally(ballot: Json) -> str:
    return f"{ballot['approve']} for, {ballot['reject']} against, {ballot['needed']} needed"


def relation(neighbor: Json) -> list[str]:
    words = RELATIONS[neighbor["kind"]][neighbor["direction"] == "in"]
    return [words, f"[{neighbor['id']}]", one_line(neighbor["title"], 60), neighbor["status"]]


def source_lines(source: Json) -> Iterator[str]:
    if source.get("kind") == MOVED:
        workspace, _, old_id = map(quote, source["ref"].partition("/"))
        yield f"  Moved from {workspace}. Its past: fleetlog why {old_id} --workspace {workspace}"
        return
    when = local_time(source["at"]) if "at" in source else None
    yield "  " + ", ".join(filter(None, (source["ref"], source.get("author"), when)))
    yield from indented(source.get("quote", ""), "      > ")
