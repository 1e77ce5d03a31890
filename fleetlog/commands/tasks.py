"""List the fleet's tasks, show one with its history, or add, claim or update one.

fleetlog tasks --ready
fleetlog tasks --query "signing keys"
fleetlog tasks add "Rotate the signing keys" --priority 1 --id rotate
fleetlog tasks update rotate --status done --comment "Both regions"
fleetlog tasks show rotate
"""

import argparse
from collections.abc import Iterable
from pathlib import Path

from fleetlog.audit.lines import task_status
from fleetlog.connection import Connection, Json
from fleetlog.errors import Refused
from fleetlog.formats.text import one_line
from fleetlog.host.checkout import checkout_arguments
from fleetlog.terminal.output import (
    TOKENS_FOR_PEOPLE,
    add_action,
    add_gateway_options,
    columns,
    commas,
    connect,
    given,
    indented,
    local_time,
    show,
)

FIELDS = ("title", "description", "assignee", "priority", "tags", "deps", "parent", "not_before")
STATUSES = "pending, in_progress, blocked, completed, failed or cancelled"


def configure(parser: argparse.ArgumentParser) -> None:
    add_gateway_options(parser)
    _add_filters(parser)
    actions = parser.add_subparsers(dest="action", metavar="ACTION")
    _add_filters(add_action(actions, "list", "list tasks (the default)"))
    add_action(actions, "show", "show a task and its history").add_argument("task_id", metavar="ID")

    add = add_action(actions, "add", "add a task")
    add.add_argument("title")
    add.add_argument("--id", help="an id of your own")
    _add_fields(add)

    claim = add_action(actions, "claim", "take a task under a lease, as --agent")
    claim.add_argument("task_id", nargs="?", metavar="ID", help="default: the most urgent ready task")
    claim.add_argument("--ttl", dest="ttl_seconds", type=int, metavar="SECONDS", help="the lease's length")

    update = add_action(actions, "update", "change a task, or comment on it")
    update.add_argument("task_id", metavar="ID")
    update.add_argument("--status", help=STATUSES)
    update.add_argument("--comment", help="a note for the history")
    update.add_argument("--title")
    update.add_argument("--takeover", action="store_true", help="even if another agent has leased it")
    _add_fields(update)


def _add_filters(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--status", help=STATUSES)
    parser.add_argument("--query", metavar="WORDS", help="what the task is about")
    parser.add_argument("--assignee", metavar="AGENT")
    parser.add_argument("--tag", dest="tags", action="extend", type=commas, help="has this tag")
    parser.add_argument("--ready", action="store_const", const=True, help="only what can start now")
    parser.add_argument("--limit", "-n", type=int, help="how many tasks")


def _add_fields(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--description")
    parser.add_argument("--assignee", metavar="AGENT")
    parser.add_argument("--priority", type=int, help="from 0, the most urgent, to 4")
    parser.add_argument("--tag", dest="tags", action="extend", type=commas, help="may be repeated")
    parser.add_argument(
        "--dep",
        dest="deps",
        action="extend",
        type=commas,
        help="a task to finish first; may be repeated. On `update`, these replace all that it had",
    )
    parser.add_argument("--parent", metavar="ID", help="the task that this one is part of")
    parser.add_argument("--not-before", metavar="WHEN", help="hold it until a date, or for a time such as 7d")


def run(args: argparse.Namespace) -> None:
    match args.action:
        case "show":
            tool, lines, names = "get_tasks", details, ["task_id"]
        case "add":
            tool, lines, names = "create_task", _changed, ["id", *FIELDS]
        case "claim":
            tool, lines, names = "claim_task", _claimed, ["task_id", "tags", "ttl_seconds"]
        case "update":
            tool, lines, names = (
                "update_task",
                _changed,
                ["task_id", "status", "comment", "takeover", *FIELDS],
            )
        case _:
            tool, lines, names = (
                "get_tasks",
                _listing,
                ["query", "status", "assignee", "tags", "ready", "limit"],
            )
    arguments = given(args, *names)
    if "priority" in arguments:  # Beside an option that was left empty, a bare 0 would pass for a blank.
        arguments["priority"] = f"P{args.priority}"
    with connect(args) as gateway:
        dropped = _deps_dropped_by(gateway, arguments) if args.action == "update" else []
        result = _call(gateway, tool, arguments | {"max_tokens": TOKENS_FOR_PEOPLE})
    if dropped:
        warning = f"--dep replaces a task's deps, so it no longer waits for: {', '.join(dropped)}."
        result["warnings"] = [*result.get("warnings", ()), warning]
    show(args, result, lines)


def _deps_dropped_by(gateway: Connection, update: Json) -> list[str]:
    if "deps" not in update:
        return []
    found = gateway.call("get_tasks", task_id=update["task_id"], max_tokens=TOKENS_FOR_PEOPLE, peek=True)
    return [dep for task in found["tasks"] for dep in task.get("deps", ()) if dep not in update["deps"]]


def _call(gateway: Connection, tool: str, arguments: Json) -> Json:
    checkout = checkout_arguments(Path(), tool, arguments)
    try:
        return gateway.call(tool, **arguments, **checkout)
    except Refused as refusal:
        if not (checkout and refusal.code == "invalid"):
            raise
    return gateway.call(tool, **arguments)


def _row(task: Json) -> list[str]:
    status = task_status(task)
    return [
        task["id"],
        f"P{task['priority']}",
        status,
        _holder(task) or task.get("assignee") or "",
        one_line(task["title"]),
    ]


def _holder(task: Json) -> str | None:
    """A pending task is nobody's, whoever had it last or set it pending."""
    return None if task["status"] == "pending" else task.get("holder")


def _listing(result: Json) -> Iterable[str]:
    if not result["tasks"]:
        yield f"No such tasks in {result['workspace']}."
    yield from columns(map(_row, result["tasks"]))


def _changed(result: Json) -> Iterable[str]:
    yield from columns([_row(result["task"])]) if result.get("task") else ["No task is ready."]
    if unblocked := result.get("unblocked"):
        yield f"Now ready: {', '.join(unblocked)}"


def _claimed(result: Json) -> Iterable[str]:
    yield from _changed(result)
    yield from _past(result)
    if deps := (result.get("task") or {}).get("dep_comments"):
        yield "\nBuilds on"
        for dep in deps:
            yield f"  [{dep['id']}] {one_line(dep['title'])}{_whereabouts(dep)}"
            yield from indented(dep["comment"] or "")
    if memories := result.get("memories"):
        yield "\nMemories"
        yield from (f"  [{each['id']}] {each['at'][:10]}  {each['snippet']}" for each in memories)


def _past(result: Json) -> Iterable[str]:
    if parent := result.get("parent"):
        yield f"\nPart of [{parent['id']}] {one_line(parent['title'])}"
        yield from indented(parent["description"], "  ")
    if attempts := result.get("attempts"):
        yield "\nEarlier attempts"
        for attempt in attempts:
            outcome = attempt["outcome"] + (f" by {attempt['ended_by']}" if "ended_by" in attempt else "")
            yield f"  {local_time(attempt['ended_at'])}  {attempt['agent']}: {outcome}{_whereabouts(attempt)}"
            for comment in attempt.get("comments", ()):
                yield from indented(f"{comment['by']}: {comment['text']}")


def _whereabouts(work: Json) -> str:
    places = {
        "on": work.get("branch"),
        "at": work.get("commit", "")[:12],
        "later on": work.get("later_branch"),
    }
    return "".join(f", {word} {place}" for word, place in places.items() if place)


def details(result: Json) -> Iterable[str]:
    for task in result["tasks"]:
        yield from columns([_row(task)])
        for name in ("tags", "deps", "waiting_on", "parent", "workflow", "holder", "branch", "commit"):
            if value := _holder(task) if name == "holder" else task.get(name):
                yield f"  {name.replace('_', ' ')}: {', '.join(value) if isinstance(value, list) else value}"
        yield from indented(task["description"], "  ")
        yield from _past(result)
        yield "\nHistory"
        yield from columns(map(_history_row, result["history"]), "  ")


def _history_row(entry: Json) -> list[str]:
    fields = ", ".join(name for name in entry.get("fields", ()) if name != "status")
    return [
        local_time(entry.get("occurred_at") or entry["at"]),
        entry.get("author") or entry["by"],
        f"{entry['change']} {fields}",
        entry["status"],
        entry.get("comment") or "",
    ]
