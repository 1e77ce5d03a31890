"""Importing passages, and forgetting the records whose parts have left their file."""

from datetime import datetime
from typing import Annotated

from msgspec import Meta, Struct
from msgspec.structs import asdict

from eventlog.events.memories import (
    Imported,
    MemoryForgotten,
)
from eventlog.events.records import RecordForgotten
from eventlog.events.sources import SourceKind, SourceStored
from mcp_gateway.core.arguments import (
    Count,
    Extras,
    Tags,
    Text,
    Title,
)
from mcp_gateway.core.draft import Draft
from mcp_gateway.memory.rules.revisions import is_guarded, revise
from mcp_gateway.transfer.rules.items import ItemResult, Locator, digest_of, stable_id
from projections.folds.memories import Memory
from projections.folds.sources import Source


class PruneItem(Struct, frozen=True, kw_only=True):
    origin: Locator
    keep: tuple[Annotated[Locator, Meta(extra={"may_be_blank": True})], ...] = ()


class SourceItem(Struct, frozen=True, kw_only=True):
    origin: Locator
    part: Locator = ""
    kind: SourceKind
    text: Text
    title: Title = ""
    position: Count | None = None
    ref: Locator | None = None
    author: Title | None = None
    occurred_at: datetime | None = None
    tags: Tags = ()
    metadata: Extras | None = None


def prune(draft: Draft, item: PruneItem) -> ItemResult:
    state, keep, gone = draft.state, set(item.keep), []
    records: list[Memory | Source] = [
        *state.memories.from_origin(item.origin),
        *state.sources.from_origin(item.origin),
    ]
    for record in records:
        if record.forgotten or not record.imported or record.imported.part in keep:
            continue
        forgetting = MemoryForgotten(record.id, "No longer in its source", pruned=True)
        if isinstance(record, Source):
            draft.emit(RecordForgotten(record.id, pruned=True))
            gone.append(record.id)
        elif not (state.ballots.open_on(record.id) and is_guarded(draft, forgetting)) and revise(
            draft, forgetting
        ):
            gone.append(record.id)
    return ItemResult("updated" if gone else "unchanged", forgotten=gone)


def import_source(draft: Draft, item: SourceItem) -> ItemResult:
    state = draft.state
    imported = Imported(item.origin, item.part, digest_of(item))
    before = state.sources.imported_as(item.origin, item.part)
    source_id = (
        before.id
        if before
        else stable_id(draft, item.kind.partition("_")[0], item.title or item.text, imported)
    )
    is_settled = before and not before.pruned and (before.forgotten or before.imported == imported)
    if is_settled or source_id in state.erasures:
        return ItemResult("unchanged", source_id)
    fields = {name: value for name, value in asdict(item).items() if name not in ("origin", "part")}
    draft.emit(SourceStored(source_id, **fields, imported=imported))
    return ItemResult("updated" if before else "created", source_id)
