"""List the workflows, or draw one as a tree.

  fleetlog workflow
  fleetlog workflow release --run 2
  fleetlog workflow release --mermaid

A node hangs under the dependency that it waits longest for, and names its others.
"""

import argparse
from collections import defaultdict
from collections.abc import Iterable
from graphlib import TopologicalSorter

from fleetlog.audit.lines import task_status
from fleetlog.connection import Json
from fleetlog.formats.text import one_line
from fleetlog.terminal.output import TOKENS_FOR_PEOPLE, add_gateway_options, columns, connect, show

MARKS = {"completed": "✓", "in_progress": "▶", "ready": "○", "failed": "✗", "blocked": "!", "cancelled": "-"}
MARGIN_MAX = 60  # A long chain would otherwise walk off the screen.


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", nargs="?", help="the workflow to draw")
    parser.add_argument("--run", dest="run_number", type=int, metavar="N", help="default: the latest run")
    parser.add_argument("--mermaid", action="store_true", help="print a Mermaid diagram instead")
    add_gateway_options(parser)


def run(args: argparse.Namespace) -> None:
    with connect(args) as gateway:
        result = gateway.call(
            "get_workflow", name=args.name, run=args.run_number, max_tokens=TOKENS_FOR_PEOPLE
        )
    if not args.name:
        show(args, result, _listing)
    elif args.mermaid:
        show(args, result, lambda workflow: [workflow["mermaid"]])
    else:
        show(args, result, _drawing)


def _listing(result: Json) -> Iterable[str]:
    if not result["workflows"]:
        yield f"No workflows in {result['workspace']}. Agents make them with create_workflow_dag."
    yield from columns(
        [each["name"], f"run {each['run']}", _status(each), _progress(each)] for each in result["workflows"]
    )


def _status(workflow: Json) -> str:
    return "stuck" if "stuck" in workflow else str(workflow["status"])


def _progress(workflow: Json) -> str:
    return ", ".join(f"{number} {status}" for status, number in workflow["counts"].items() if number)


def _drawing(workflow: Json) -> Iterable[str]:
    yield f"{workflow['name']}, run {workflow['run']}: {_status(workflow)} ({_progress(workflow)})"
    if why := workflow.get("stuck"):
        yield f"It cannot go on: {why}."
    yield from tree(workflow["nodes"])


def tree(nodes: list[Json]) -> Iterable[str]:
    """Each node once, under its deepest dependency."""
    deps: dict[str, list[str]] = {node["id"]: node.get("deps", []) for node in nodes}
    depth: dict[str, int] = {}
    for name in TopologicalSorter(deps).static_order():
        depth[name] = 1 + max((depth[dep] for dep in deps.get(name, ())), default=0)
    children: dict[str | None, list[Json]] = defaultdict(list)
    for node in nodes:
        shown = (dep for dep in deps[node["id"]] if dep in deps)
        children[max(shown, key=depth.__getitem__, default=None)].append(node)

    stack: list[tuple[Json, str | None, str]] = [(node, None, "") for node in reversed(children[None])]
    while stack:
        node, parent, margin = stack.pop()
        last = node is children[parent][-1]
        too_deep = len(margin) >= MARGIN_MAX
        others = [dep for dep in deps[node["id"]] if dep != parent or too_deep]
        yield f"{margin}{'└─' if last else '├─'} {_label(node, others)}"
        below = margin if too_deep else margin + ("   " if last else "│  ")
        stack += [(child, node["id"], below) for child in reversed(children[node["id"]])]


def _label(node: Json, others: list[str]) -> str:
    status = task_status(node)
    facts = [status, node.get("assignee"), f"after {', '.join(others)}" if others else None]
    title = f": {one_line(node['task'], 60)}" if node.get("task") else ""
    return f"{MARKS.get(status, '·')} {one_line(node['id'])}{title} ({'; '.join(filter(None, facts))})"
