"""Events, tasks and ballots as lines for a terminal. The gateway words each event."""

from fleetlog.connection import Json
from fleetlog.formats.text import one_line
from fleetlog.terminal.output import local_time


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
        return "ready" if task.get("ready") else "waiting"
    return str(task["status"])


def tally(ballot: Json) -> str:
    return f"{ballot['approve']} for, {ballot['reject']} against, {ballot['needed']} needed"
