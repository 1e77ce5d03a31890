"""Tell how a decision came to be: who, when, the reasons, the votes, and what replaced it.

  fleetlog why mem_use_postgres_k3f9x2
  fleetlog why deploy
  fleetlog why claude-7b01de
  fleetlog why src/auth.py

It takes the id of any memory or task, a topic, a skill's slug or a workflow's name. For a record it adds
who was shown each version. For an agent's name, it tells what that agent was given and what it then did.
For a path, it gives the decisions, notes and commits behind that file.
"""

import argparse
from collections.abc import Iterable, Iterator
from pathlib import Path

from fleetlog.audit.agent_story import agent_lines, agent_story
from fleetlog.audit.lines import deed, relation, source_lines
from fleetlog.audit.story import story_of
from fleetlog.connection import Json
from fleetlog.errors import FleetlogError
from fleetlog.formats.text import one_line
from fleetlog.host.paths import id_or_path
from fleetlog.terminal.output import add_gateway_options, columns, connect, indented, local_time, show

MARGIN = " " * 6
NAME_LENGTH_MAX = 64
TEXTS = ("title", "content", "summary", "message", "text")


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("id", type=id_or_path, help="an id, topic, slug, workflow, agent or path")
    add_gateway_options(parser)


def run(args: argparse.Namespace) -> None:
    from fleetlog.audit.file_story import file_lines, file_story

    with connect(args) as gateway:
        if story := story_of(gateway, args.id):
            if story["kind"] == "topic" and (file := file_story(gateway, args.id, Path())):
                show(
                    args, story | {"file": file}, lambda both: [*file_lines(both["file"]), "", *_lines(both)]
                )
            else:
                show(args, story, _lines)
        elif len(args.id) <= NAME_LENGTH_MAX and (story := agent_story(gateway, args.id)):
            show(args, story, agent_lines)
        elif story := file_story(gateway, args.id, Path()):
            show(args, story, file_lines)
        else:
            raise FleetlogError(
                f"Nothing in workspace {gateway.workspace} is called {args.id!r}. Try `fleetlog recall`."
            )


def _lines(story: Json) -> Iterator[str]:
    memory = story.get("memory") or {}
    yield from _heading(story)
    yield from _section(
        "Sources", (line for source in memory.get("sources", ()) for line in source_lines(source))
    )
    yield from _section("History", (line for event in story["events"] for line in _step(story, event)))
    yield from _section("It replaced", columns(map(_kin, story.get("predecessors", ())), "  "))
    yield from _section("It was replaced by", columns(map(_kin, story.get("successors", ())), "  "))
    yield from _section("Links", columns(map(relation, story.get("related", ())), "  "))
    yield from _section("It was shown to", columns(map(_showing, story.get("showings", ())), "  "))
    if story.get("more_showings"):
        yield "  These are the latest. The SQL table `showings` has them all."


def _section(title: str, lines: Iterable[str]) -> list[str]:
    return ["", title, *body] if (body := list(lines)) else []


def _heading(story: Json) -> Iterator[str]:
    place = f"in workspace {story['workspace']}"
    if memory := story.get("memory"):
        yield f"{memory['title']} [{story['id']}]"
        dated = f", dating from {local_time(memory['occurred_at'])}" if "occurred_at" in memory else ""
        yield f"A {memory['status']} {memory['type']} {place}, at version {memory['version']}{dated}."
        text = memory["content"] if memory["content"] != memory["title"] else ""
    elif task := story.get("task"):
        yield f"{task['title']} [{story['id']}]"
        whose = f", with {task['assignee']}" if task["assignee"] else ""
        waiting = f" It waits on {', '.join(task['waiting_on'])}." if "waiting_on" in task else ""
        yield f"A task {place}: {task['status'].replace('_', ' ')}{whose}.{waiting}"
        text = task["description"]
    else:
        kind = "forgotten memory" if story["kind"] == "memory" else story["kind"]
        yield f"The {kind} {story['id']}, {place}."
        text = ""
    if text:
        yield ""
        yield from indented(text, "  ")


def _step(story: Json, event: Json) -> Iterator[str]:
    data = event["data"]
    who = event["by"] + (" (by token)" if event.get("verified") else "")
    when = local_time(event["at"], seconds=True)
    yield f"  {when}  {who} {deed(event, story['id'])}"
    if data.get("voters"):
        yield f"{MARGIN}voters: {', '.join(data['voters'])}"
    if remark := event["wording"].get("remark"):
        author = f"{data['author']}: " if data.get("author") else ""
        yield from indented(author + remark, f"{MARGIN}> ")
    if event is story["events"][0] and not (story.get("memory") or story.get("task")):
        texts = dict.fromkeys(data[name] for name in TEXTS if data.get(name))
        yield from indented("\n".join(texts), MARGIN)
    yield from (MARGIN + line for line in event.get("diff", ()))


def _kin(memory: Json) -> list[str]:
    made = f"{memory['created_by']}, {local_time(memory['created_at'])}"
    return [f"[{memory['id']}]", one_line(memory["title"], 60), memory["status"], made]


def _showing(showing: Json) -> list[str]:
    elsewhere = f" in {showing['workspace']}" if showing["workspace"] != showing["from_workspace"] else ""
    work = [*(f"[{task}]" for task in showing.get("tasks", ())), *showing.get("files", ())]
    then = f"who then worked on {one_line(', '.join(work), 200)}" if work else ""
    return [
        f"version {showing['version']}",
        local_time(showing["at"], seconds=True),
        showing["agent"] + elsewhere,
        then,
    ]
