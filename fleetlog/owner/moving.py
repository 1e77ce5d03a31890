"""Moving a memory to another workspace.

No write spans two workspaces, so a move is two: the copy, which names its origin, and then the forgetting,
which names the copy's workspace. Each step first looks whether it has been taken, so a move that was cut
off can be run again, and the memory is in at least one place throughout.
"""

from shlex import quote

from fleetlog.audit.lines import MOVED
from fleetlog.connection import Connection, Json
from fleetlog.errors import FleetlogError, Refused

TYPES = ("rule", "feedback", "project", "reference", "fact", "decision", "profile")
IN_FORCE = ("current", "stale")
# Each field that is copied, with the value that clears it.
COPIED: Json = {"tags": [], "files": [], "code_terms": [], "metadata": {}, "expires": "never"}
TRIES = 3


def move(gateway: Connection, memory_id: str, to: str, *, new_id: str | None = None) -> Json:
    """`outcome` is `moved`, `already moved`, or which step waits for approval."""
    for _ in range(TRIES):
        try:
            return _move(gateway, memory_id, to.strip().lower(), new_id)
        except Refused as refusal:
            if not (refusal.code == "conflict" and "version" in refusal.details):
                raise
    raise FleetlogError(f"[{memory_id}] keeps changing while it is moved. Run this again in a while.")


def _move(gateway: Connection, memory_id: str, to: str, new_id: str | None) -> Json:
    try:
        memory = _read(gateway, memory_id, None)
    except Refused as refusal:
        if not (now_in := refusal.details.get("moved_to")):
            raise
        if now_in != to:
            onward = move_command(memory_id, now_in, to)
            raise FleetlogError(f"[{memory_id}] has moved to {now_in}. To move it on: `{onward}`.") from None
        return {"outcome": "already moved", "id": new_id or memory_id, "to": to}
    if memory["workspace"] == to:
        memory = _left_in_global(gateway, memory) or memory
    if memory["workspace"] == to:
        return {"outcome": "already moved", "id": memory["id"], "to": to}
    _require_movable(memory)
    links, left = _links(gateway, memory, to)
    copy = _copy(gateway, memory, to, new_id or memory["id"], links)
    moved = {"id": copy["id"], "from": memory["workspace"], "to": to, "links_left": left}
    if copy.get("proposed"):
        return moved | {"outcome": "copy waits"}
    left_behind = gateway.call(
        "update_memory",
        id=memory["id"],
        workspace=memory["workspace"],
        moved_to=to,
        expected_version=memory["version"],  # An edit made meanwhile must reach the copy first.
        reason=f"There it is [{copy['id']}]" if copy["id"] != memory["id"] else None,
    )
    return moved | {"outcome": "removal waits" if left_behind.get("proposed") else "moved"}


def move_command(memory_id: str, source: str, to: str) -> str:
    return f"fleetlog move {quote(memory_id)} --to {to} --workspace {source}"


def _left_in_global(gateway: Connection, copy: Json) -> Json | None:
    """The original of an unfinished move out of `global`, which its copy hides from this workspace."""
    original = _came_from(copy, f"global/{copy['id']}") and _found(gateway, copy["id"], "global")
    return original if original and original["status"] in IN_FORCE else None


def _require_movable(memory: Json) -> None:
    if memory["type"] not in TYPES:
        raise FleetlogError(f"[{memory['id']}] is a {memory['type']}. Only a memory can be moved.")
    if memory["status"] not in IN_FORCE:
        raise FleetlogError(
            f"[{memory['id']}] is {memory['status']}, and only a memory in force can be moved. "
            f"`fleetlog why {memory['id']}` tells how it stands."
        )


def _links(gateway: Connection, memory: Json, to: str) -> tuple[list[Json], list[str]]:
    """The links that can go along, since their targets are in `global` or have moved too, and the others."""
    kept, left = [], []
    for link in memory["links"]:
        home = link.get("workspace", memory["workspace"])
        target = _found(gateway, link["to"], to)
        is_same = target and (target["workspace"] == home or _came_from(target, f"{home}/{link['to']}"))
        if is_same and link["kind"] != "supersedes":
            kept.append({"to": link["to"], "kind": link["kind"]})
        else:
            left.append(link["to"])
    return kept, left


def _copy(gateway: Connection, memory: Json, to: str, copy_id: str, links: list[Json]) -> Json:
    ref = f"{memory['workspace']}/{memory['id']}"
    origin = {"kind": MOVED, "ref": ref, "author": memory["created_by"], "at": memory["created_at"]}
    fields: Json = {name: memory.get(name, blank) for name, blank in COPIED.items()}
    fields |= {name: memory[name] for name in ("content", "type", "title")}
    fields |= {"occurred_at": memory.get("occurred_at", memory["created_at"]), "links": links}
    # A source's id is that of a passage in the old workspace.
    fields["sources"] = [*(source | {"id": None} for source in memory.get("sources", ())), origin]

    there = _found(gateway, copy_id, to)
    if there and there["workspace"] == to and _came_from(there, ref):
        return _bring_up_to_date(gateway, there, fields, memory)
    try:
        stored = gateway.call("remember", workspace=to, id=copy_id, **fields)
    except Refused as refusal:
        if refusal.code != "conflict":
            raise
        raise FleetlogError(f"{to} has another [{copy_id}]. Give this one a new id with --id.") from None
    there = _read(gateway, stored["id"], to)
    if stored["created"]:
        return _bring_up_to_date(gateway, there, {}, memory)
    # The same text was there already. It gains the tags, the files and the way back.
    gained = {name: [*there.get(name, ()), *fields[name]] for name in ("tags", "files", "sources")}
    return _bring_up_to_date(gateway, there, gained, there)


def _bring_up_to_date(gateway: Connection, copy: Json, fields: Json, original: Json) -> Json:
    if copy["status"] == "proposed":
        return {"id": copy["id"], "proposed": True}
    if copy["status"] not in IN_FORCE:
        raise FleetlogError(
            f"The copy [{copy['id']}] in {copy['workspace']} is {copy['status']}, so the memory stays "
            "where it is. To try again, forget the copy first."
        )
    if copy["status"] != original["status"]:
        fields = fields | {"status": original["status"], "reason": original.get("stale_reason")}
    if not fields:
        return copy
    return gateway.call("update_memory", workspace=copy["workspace"], id=copy["id"], **fields)


def _came_from(memory: Json, ref: str) -> bool:
    return any((source.get("kind"), source["ref"]) == (MOVED, ref) for source in memory.get("sources", ()))


def _read(gateway: Connection, memory_id: str, workspace: str | None) -> Json:
    """In that workspace, or else in `global`."""
    memory: Json = gateway.call("get_memory", workspace=workspace, id=memory_id, depth=0, peek=True)["memory"]
    return memory


def _found(gateway: Connection, memory_id: str, workspace: str) -> Json | None:
    try:
        return _read(gateway, memory_id, workspace)
    except Refused as refusal:
        if refusal.code != "not_found":
            raise
        return None
