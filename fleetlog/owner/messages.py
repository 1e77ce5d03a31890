"""A person's inbox: its messages, with the owner's questions that still wait for an answer."""

from collections.abc import Iterator

from fleetlog.connection import Connection, Json
from fleetlog.errors import Refused
from fleetlog.owner.concerns import OWNER, status_of
from fleetlog.terminal.output import TOKENS_FOR_PEOPLE, indented, local_time

STANDING = ("vote", "task")  # These stay for as long as they wait, read or not.


def inbox_of(gateway: Connection, *, with_read: bool = False, peek: bool = False) -> Json:
    """Where no workspace is named, the questions are those of every workspace, as in `status`."""
    asked: Json = {"max_tokens": TOKENS_FOR_PEOPLE, "all": with_read, "peek": peek}
    try:
        inbox = gateway.call("get_inbox", **asked)
    except Refused as refusal:
        if not (gateway.agent == OWNER and "workspaces" in refusal.details):
            raise
        inbox = gateway.call("get_inbox", workspace="global", **asked)
    items = {item["id"]: item for item in inbox["items"]}
    for question in questions(gateway):
        read = {"kind": "notify", "from": question["agent"], "message": question["text"], "seen": True}
        item = items.get(question["subject"]) or {"id": question["subject"], "at": question["since"], **read}
        items[item["id"]] = item | {"unanswered": True, "workspace": question["workspace"]}
    shown = (item for item in items.values() if with_read or _waits(item))
    return inbox | {"items": sorted(shown, key=lambda item: item["at"])}


def questions(gateway: Connection) -> list[Json]:
    concerns = status_of(gateway)["items"] if gateway.agent == OWNER else []
    # A question has no subject if the token may not read it.
    return [concern for concern in concerns if concern["kind"] == "question" and "subject" in concern]


def find_message(gateway: Connection, message_id: str) -> Json | None:
    inbox = inbox_of(gateway, with_read=True, peek=True)
    return next((item for item in inbox["items"] if item["id"] == message_id.strip("[]")), None)


def message_lines(item: Json, home: str | None) -> Iterator[str]:
    marks = ["new"] * (not item.get("seen")) + ["unanswered"] * item.get("unanswered", False)
    if item.get("workspace", home) != home:
        marks.append(f"in {item['workspace']}")
    heading = f"{local_time(item['at'])}  {item['from']}  [{item['id']}]"
    yield heading + (f"  ({', '.join(marks)})" if marks else "")
    yield from indented(item["message"])


def _waits(item: Json) -> bool:
    return not item.get("seen") or "unanswered" in item or item["kind"] in STANDING
