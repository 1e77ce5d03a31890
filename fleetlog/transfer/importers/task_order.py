"""Tasks in an order that the gateway takes: each after its deps and its parent."""

from collections.abc import Collection
from graphlib import CycleError, TopologicalSorter

from fleetlog.transfer.importers.harvest import Harvested, Remark


def order_tasks(tasks: list[Harvested], held: Collection[str], problems: list[Remark]) -> list[Harvested]:
    """`held` are the ids in the workspace. A task may come twice: first without its parent, then with it."""
    by_id = {task.record["id"]: task for task in tasks}
    known = {*by_id, *held}
    for id_, task in by_id.items():
        named = [*task.record.get("deps", ()), *filter(None, [task.record.get("parent")])]
        if missing := [other for other in named if other not in known]:
            message = (
                f"{id_} came in without its tie to {', '.join(missing)}, which is in no file or workspace."
            )
            problems.append(Remark(task.place, message))
            by_id[id_] = _without(task, missing)
    try:
        return _sorted(by_id, with_parents=True)
    except CycleError:
        ordered = _sorted_breaking_cycles(by_id, problems)
    # A parent may wait for its own children, and then neither can come first.
    present = set(held)
    first, again = [], []
    for task in ordered:
        if task.record.get("parent") in present or "parent" not in task.record:
            first.append(task)
        else:
            first.append(task._replace(record={k: v for k, v in task.record.items() if k != "parent"}))
            again.append(task)
        present.add(task.record["id"])
    return first + again


def _sorted(by_id: dict[str, Harvested], *, with_parents: bool) -> list[Harvested]:
    sorter: TopologicalSorter[str] = TopologicalSorter(dict.fromkeys(by_id, ()))
    for id_, task in by_id.items():
        sorter.add(id_, *task.record.get("deps", ()))
        if with_parents and "parent" in task.record:
            sorter.add(id_, task.record["parent"])
    return [by_id[id_] for id_ in sorter.static_order() if id_ in by_id]


def _sorted_breaking_cycles(by_id: dict[str, Harvested], problems: list[Remark]) -> list[Harvested]:
    while True:
        try:
            return _sorted(by_id, with_parents=False)
        except CycleError as error:
            cycle = error.args[1][::-1]  # Each waits for the next.
            message = (
                f"{' → '.join(cycle)} wait for each other, so {cycle[0]} came in not waiting for {cycle[1]}."
            )
            problems.append(Remark(by_id[cycle[0]].place, message))
            by_id[cycle[0]] = _without(by_id[cycle[0]], [cycle[1]])


def _without(task: Harvested, ids: list[str]) -> Harvested:
    record = {name: value for name, value in task.record.items() if name != "parent" or value not in ids}
    return task._replace(record=record | {"deps": [dep for dep in record.get("deps", ()) if dep not in ids]})
