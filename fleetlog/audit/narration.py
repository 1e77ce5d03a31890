"""Events, tasks and ballots in plain words."""

from fleetlog.connection import Json
from fleetlog.formats.text import count, one_line
from fleetlog.terminal.output import local_time

# What an event's agent did. Braces take fields of its data; `subject` is the id, slug or topic.
PHRASES = {
    "memory_stored": "stored the {type} {subject}",
    "memory_updated": "changed {subject}",
    "memory_forgotten": "forgot {subject}",
    "memory_kept": "reviewed and kept {subject}",
    "record_forgotten": "forgot {subject}",
    "record_restored": "restored {subject}",
    "erased": "erased the text of {subject}",
    "ballot_opened": "opened a ballot on {subject}",
    "voters_named": "named the voters on {subject}",
    "vote_cast": "voted to {verdict} on {subject}",
    "ballot_closed": "closed the ballot on {subject} as {result}",
    "topic_claimed": "claimed {subject}",
    "claim_renewed": "renewed the claim on {subject}",
    "topic_released": "released {subject}",
    "claim_lapsed": "ended {holder}'s claim on {subject}, which ran out",
    "task_created": "created the task {subject}",
    "task_updated": "updated {subject}",
    "comment_imported": "imported a comment on {subject}",
    "task_leased": "took the task {subject}",
    "task_taken_over": "took over {subject} from {taken_from}",
    "lease_lapsed": "ended {holder}'s lease on {subject}, which ran out",
    "task_retried": "set {subject} to be tried again",
    "workflow_started": "started run {run} of the workflow {name}",
    "nodes_blocked": "blocked what waits on {subject}",
    "nodes_unblocked": "unblocked what waits on {subject}",
    "skill_saved": "saved the skill {subject}",
    "source_stored": "stored the passage {subject}",
    "observation_logged": "logged {subject}",
    "handoff_left": "left the handoff {subject}",
    "posted": "posted the {kind} {subject}",
    "post_closed": "closed {subject}",
    "message_sent": "told {recipient}",
    "settings_changed": "changed the settings",
    "brain_refreshed": "refreshed the project brain",
}
SUBJECTS = ("id", "memory_id", "slug", "topic_name")
REMARKS = ("reason", "comment")
TEXTS = ("title", "content", "summary", "message", "text")
# Fields that say nothing to a reader, or that a phrase or remark has said.
UNSPOKEN = ("id", "imported", "import_digest", "lease_expires_at", *REMARKS)
SHORT_VALUES = ("status", "type", "priority", "assignee", "superseded_by")


def deed(event: Json, subject: str | None = None) -> str:
    """What the event's agent did. `subject` stands in for the id, where the reader knows it."""
    kind, data = event["type"], event["data"]
    named = subject or next((data[name] for name in SUBJECTS if name in data), "")
    phrase = PHRASES.get(kind, kind.replace("_", " ") + " {subject}")
    if kind == "memory_stored" and data["status"] == "proposed":
        phrase = "proposed the {type} {subject}"
    elif kind == "vote_cast" and data["verdict"] != "abstain":
        phrase = "voted to {verdict} {subject}"
    elif kind == "topic_released" and data.get("forced"):
        phrase = "took {subject} from {holder} by force"
    elif kind == "message_sent" and data["recipient"] == "*":
        phrase = "told everyone"
    if subject:
        phrase = phrase.replace("the {type} {subject}", "{subject} as a {type}")
        phrase = phrase.replace("the task {", "{").replace("the skill {", "{")
    return phrase.format_map(data | {"subject": named}) + _particulars(kind, data)


def _particulars(kind: str, data: Json) -> str:
    if kind in ("memory_updated", "task_updated", "settings_changed"):
        changes = changes_in(data)
    elif kind == "ballot_opened" and "proposal" in data:
        changes = changes_in(data["proposal"])
    elif kind in ("nodes_blocked", "nodes_unblocked"):
        changes = count(len(data["task_ids"]), "task")
    else:
        changes = ""
    return f" ({changes})" if changes else ""


def changes_in(data: Json) -> str:
    return ", ".join(_change(name, value) for name, value in data.items() if name not in UNSPOKEN)


def _change(name: str, value: object) -> str:
    if isinstance(value, bool):
        return f"{name} {'on' if value else 'off'}"
    if name in SHORT_VALUES:
        return f"{name.replace('_', ' ')}: {'none' if value is None else value}"
    return name


def remark(event: Json) -> str:
    """The reason or comment that came with an event."""
    data = event["data"].get("proposal") or event["data"]
    return next((data[name] for name in REMARKS if data.get(name)), "")


def line(event: Json) -> str:
    data = event["data"]
    words = remark(event) or next((data[name] for name in TEXTS if data.get(name)), "")
    words = words or ", ".join(data.get("files", ()))
    said = f": {one_line(words, 80)}" if words else ""
    return f"{event['n']:>6}  {local_time(event['at'], seconds=True)}  {event['by']} {deed(event)}{said}"


def task_status(task: Json) -> str:
    """For a pending task, people want to know whether it can start."""
    if task["status"] == "pending":
        return "ready" if task.get("ready") else "waiting"
    return str(task["status"])


def tally(ballot: Json) -> str:
    return f"{ballot['approve']} for, {ballot['reject']} against, {ballot['needed']} needed"
