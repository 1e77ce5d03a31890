"""What all imported records share. Each has an identity of its own, so importing it again changes nothing."""

from hashlib import sha256
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta

from eventlog.events.memories import (
    Imported,
)
from mcp_gateway.core.draft import Draft, readable_id
from mcp_gateway.core.results import Result

ItemOutcome = Literal["created", "updated", "unchanged", "twin", "refused"]
LeftOut = Literal["forgotten", "erased", "ballot"]
Locator = Annotated[str, Meta(max_length=2000)]


class ItemResult(Result, frozen=True):
    outcome: ItemOutcome
    id: str | None = None
    error: dict[str, Any] | None = None
    unresolved: list[str] | None = None
    forgotten: list[str] | None = None
    left_out: LeftOut | None = None
    parts: list[str] | None = None


def digest_of(*values: object) -> str:
    return sha256(msgspec.json.encode(values, order="deterministic")).hexdigest()[:16]


def stable_id(draft: Draft, prefix: str, text: str, imported: Imported) -> str:
    """An id that is the same in a dry run and after an erase, so an erased record is not imported again."""
    salt = f"{draft.state.name}\n{imported.origin}\n{imported.part}"
    while (
        draft.state.find(record_id := readable_id(prefix, text, salt))
        and record_id not in draft.state.erasures
    ):
        salt += "+"
    return record_id
