"""A report as a page of Markdown, which reads as well in a terminal as in a chat or a mail."""

import re
from collections.abc import Callable, Iterator

from fleetlog.audit.lines import task_status
from fleetlog.connection import Json
from fleetlog.formats.text import count, one_line
from fleetlog.terminal.output import local_time

TEXT_WIDTH = 160
# What would turn an agent's words into a link, an image or HTML where the page is rendered.
_MARKUP = re.compile(r"\\(?=[<\[\]\\])|<(?=\S)|\](?=[(\[:])")


def page(report: Json) -> Iterator[str]:
    totals = report["totals"]
    yield f"# {report['workspace']}, {local_time(report['since'])} to {local_time(report['until'])}"
    yield ""
    yield (
        f"{count(totals['done'], 'task')} done, {totals['given_up']:,} failed or cancelled, "
        f"{totals['open_tasks']:,} open. {count(totals['concerns'], 'thing needs', 'things need')} a person."
    )
    for heading, lists in SECTIONS.items():
        lines = [line for name, line_of in lists.items() for line in _listed(report, name, line_of)]
        if heading == "Learned" and totals["imported"]:
            lines.append(f"- {count(totals['imported'], 'more memory', 'more memories')} came by import.")
        if lines or heading in ALWAYS_SHOWN:
            yield from ("", f"## {heading}", "", *(lines or ["Nothing."]))


def _listed(report: Json, name: str, line_of: Callable[[Json], str]) -> Iterator[str]:
    yield from ("- " + _MARKUP.sub(r"\\\g<0>", line_of(each)) for each in report[name])
    if left_out := report["totals"][name] - len(report[name]):
        yield f"- … and {left_out:,} more."


def _run(run: Json) -> str:
    counts = ", ".join(f"{number} {status.replace('_', ' ')}" for status, number in run["counts"].items())
    status = f"stuck, as {run['stuck']}" if "stuck" in run else run["status"]
    return f"{run['name']}, run {run['run']}: {status} ({counts})"


def _task(task: Json) -> str:
    status, agent = task_status(task).replace("_", " "), task["agent"]
    joined_by = {"pending": ", for", "blocked": ", for", "in_progress": " with"}.get(task["status"], " by")
    facts = [status + (f"{joined_by} {agent}" if agent else "")]
    if "branch" in task:
        facts.append(f"on {task['branch']}" + (f" at {task['commit'][:8]}" if "commit" in task else ""))
    if setbacks := task.get("setbacks"):
        outcomes = ", ".join(map(_setback, setbacks[-5:]))
        facts.append(f"after {count(len(setbacks), 'earlier attempt')} ({outcomes})")
    comment = f": “{one_line(task['comment'], TEXT_WIDTH)}”" if "comment" in task else ""
    return f"{one_line(task['title'])} [{task['id']}], {', '.join(facts)}{comment}"


def _setback(setback: Json) -> str:
    why = f" with “{one_line(setback['why'], TEXT_WIDTH)}”" if "why" in setback else ""
    return f"{setback['agent']}: {setback['outcome']}{why}"


def _memory(memory: Json) -> str:
    title, text = memory["title"], one_line(memory["text"], TEXT_WIDTH)
    words = text if text.startswith(title.removesuffix("…")) else ": ".join(filter(None, (title, text)))
    sequels = {
        "approved_by": "approved by",
        "changed_by": "then changed by",
        "change_approved_by": "approved by",
    }
    later = "".join(f", {deed} {memory[name]}" for name, deed in sequels.items() if name in memory)
    credit = f"from {memory['agent']}" if memory["change"] == "rejected" else f"by {memory['agent']}"
    return f"{memory['type'].capitalize()}, {memory['change']}, {credit}{later}: {words} [{memory['id']}]"


def _note(note: Json) -> str:
    return f"{note['agent']} noted: {one_line(note['text'], TEXT_WIDTH)} [{note['id']}]"


def _thread(thread: Json) -> str:
    return f"{thread['agent']} left open: {one_line(thread['text'], TEXT_WIDTH)} [{thread['id']}]"


def _concern(concern: Json) -> str:
    has_words = concern["kind"] in ("question", "approval") and "text" in concern
    words = f" “{one_line(concern['text'], TEXT_WIDTH)}”" if has_words else ""
    return one_line(concern["summary"], TEXT_WIDTH) + words


SECTIONS: dict[str, dict[str, Callable[[Json], str]]] = {
    "Needs a person": {"concerns": _concern},
    "Workflows": {"runs": _run},
    "Done": {"done": _task, "notes": _note},
    "Failed or cancelled": {"given_up": _task},
    "Decided": {"decided": _memory},
    "Learned": {"learned": _memory},
    "Left open": {"open_tasks": _task, "open_threads": _thread},
}
ALWAYS_SHOWN = ("Done", "Decided", "Learned", "Left open")
