"""One agent's story: what it was given, and what it then did."""

from collections.abc import Iterator
from itertools import groupby

from fleetlog.audit import history
from fleetlog.audit.lines import deed_with_words
from fleetlog.connection import Connection, Json
from fleetlog.formats.text import one_line
from fleetlog.terminal.output import columns, local_time

STEPS_MAX = 500
# How a record reached the agent, by the operation that gave it.
OCCASIONS = {
    "get_introduction": "was given at its start",
    "get_hints": "was given as a hint",
    "check_in": "was told of",
    "claim_task": "was given with a task",
    "get_context": "was given as context",
    "get_delta": "saw that these had changed",
    "brain_recall": "found by a search",
    "get_memory": "opened",
    "render_skill": "read with a skill",
}


def agent_story(gateway: Connection, name: str) -> Json | None:
    """None if no agent of that name has been in the workspace."""
    shown = gateway.call("get_showings", agent=name, limit=STEPS_MAX, peek=True)
    gateway.workspace = gateway.workspace or shown["workspace"]
    listed = gateway.call("list_agents", name=name, peek=True)["agents"]
    done = history.latest(gateway, STEPS_MAX, by=name, worded=True)
    if not (listed or shown["showings"] or done["events"]):
        return None
    return {
        "id": name,
        "kind": "agent",
        "workspace": shown["workspace"],
        "agent": listed[0] if listed else None,
        "showings": shown["showings"],
        "events": done["events"],
        "more": shown["more"] or done["more"],
    }


def agent_lines(story: Json) -> Iterator[str]:
    yield _heading(story)
    if story["more"]:
        yield f"These are its last {STEPS_MAX} steps and showings. `fleetlog log --by` and SQL have the rest."
    yield ""
    # A showing comes after the event numbered `after_n`, and before the next.
    steps = [((event["n"], ""), [_deed_line(event)]) for event in story["events"]]
    for (after_n, at, via), group in groupby(
        story["showings"], lambda each: (each["after_n"], each["at"], each["via"])
    ):
        opening = f"  {local_time(at, seconds=True)}  {OCCASIONS.get(via, f'was given by {via}')}:"
        steps.append(((after_n, at), [opening, *columns(map(_given, group), " " * 6)]))
    for _, lines in sorted(steps, key=lambda step: step[0]):
        yield from lines


def _heading(story: Json) -> str:
    agent = story["agent"] or {}
    forms = {"client": "{}", "role": "@{}", "host": "on {}", "branch": "on the branch {}", "status": "{}"}
    known = ", ".join(
        form.format(agent[name])
        for name, form in forms.items()
        if agent.get(name) not in (None, "unannounced")
    )
    return f"The agent {story['id']}, in workspace {story['workspace']}{f': {known}' if known else ''}."


def _deed_line(event: Json) -> str:
    return f"  {local_time(event['at'], seconds=True)}  {deed_with_words(event)}"


def _given(showing: Json) -> list[str]:
    status, latest = showing.get("status", "current"), showing.get("current_version", 1)
    since = (
        f"now {status}"
        if status != "current"
        else f"now at version {latest}"
        if latest != showing["version"]
        else ""
    )
    return [
        f"[{showing['id']}]",
        f"version {showing['version']}",
        one_line(showing.get("title", ""), 60),
        since and f"({since})",
    ]
