"""Finding the record that a command names, and what a command would change in it."""

from typing import Any

import msgspec
from msgspec import Struct

from mcp_gateway.core.refusals import Refusal
from projections.folds.memories import Memory
from projections.folds.state import Openable, State

_as_json = msgspec.json.Encoder(order="deterministic").encode


def require_record(state: State, record_id: str, *, even_forgotten: bool = False) -> Openable:
    record = state.find(record_id)
    if record and record_id in state.erasures:
        raise Refusal("not_found", f"[{record_id}] was erased for good.")
    if record is None:
        hint = (
            "That is a task: use `get_tasks`."
            if record_id in state.tasks
            else "Look for its id with `brain_recall`."
        )
        raise Refusal("not_found", f"There is no memory {record_id!r} in {state.name!r}. {hint}")
    if record.forgotten and not even_forgotten:
        refuse_if_moved(record)
        raise Refusal("not_found", f"[{record_id}] is forgotten. update_memory(restore=true) brings it back.")
    return record


def refuse_if_moved(record: Openable) -> None:
    if isinstance(record, Memory) and record.moved_to:
        message = f"[{record.id}] has moved to the workspace {record.moved_to!r}. Its history is still here."
        raise Refusal("not_found", message, moved_to=record.moved_to)


def require_memory(state: State, memory_id: str, *, even_forgotten: bool = False) -> Memory:
    record = require_record(state, memory_id, even_forgotten=even_forgotten)
    if not isinstance(record, Memory):
        raise Refusal("invalid", f"[{memory_id}] is not a memory but one of the {record.table}.")
    return record


def differences(record: Struct, wanted: dict[str, Any]) -> dict[str, Any]:
    # Compared as JSON, because in Python True == 1.
    return {
        name: value for name, value in wanted.items() if _as_json(getattr(record, name)) != _as_json(value)
    }
