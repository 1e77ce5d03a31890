"""Importing memories, so that what agents did to one since the last import stands."""

from datetime import datetime
from typing import Any

from msgspec import Struct

from eventlog.events.memories import (
    Imported,
    Link,
    MemoryStatus,
    MemoryStored,
    MemoryType,
    MemoryUpdated,
)
from mcp_gateway.core.arguments import (
    Deadline,
    Extras,
    Id,
    NewId,
    Note,
    Tags,
    Text,
    Title,
)
from mcp_gateway.core.draft import Draft
from mcp_gateway.core.records import differences
from mcp_gateway.core.views import title_from
from mcp_gateway.memory.rules import links
from mcp_gateway.memory.rules.links import Links
from mcp_gateway.memory.rules.memories import (
    CodeTerms,
    SourceInputs,
    provenance,
    require_free_id,
    unless_never,
)
from mcp_gateway.memory.rules.revisions import is_guarded, return_to, revise
from mcp_gateway.transfer.rules.items import ItemOutcome, ItemResult, Locator, digest_of, stable_id
from projections.folds.memories import LIVE, Memory


class MemoryItem(Struct, frozen=True, kw_only=True):
    origin: Locator
    part: Locator = ""
    content: Text
    id: NewId | None = None
    type: MemoryType = "fact"
    title: Title | None = None
    tags: Tags = ()
    links: Links | None = None
    status: MemoryStatus | None = None
    occurred_at: datetime | None = None
    expires: Deadline | None = None
    metadata: Extras | None = None
    sources: SourceInputs = ()
    code_terms: CodeTerms = ()
    stale_reason: Note | None = None
    superseded_by: Id | None = None


def import_memory(draft: Draft, item: MemoryItem) -> ItemResult:
    memories = draft.state.memories
    title, status = item.title or title_from(item.content), item.status or "current"
    before = memories.get(item.id) if item.id else memories.imported_as(item.origin, item.part)
    would_appear = not item.id and (before is None or before.pruned) and status in LIVE
    if would_appear and (twin := memories.with_text(item.type, item.content)):
        return ItemResult("twin", twin.id)
    memory_id = before.id if before else item.id
    memory_id = memory_id or stable_id(draft, "mem", title, Imported(item.origin, item.part, ""))
    if memory_id in draft.state.erasures:
        return ItemResult("unchanged", memory_id)
    found, unresolved = _links(draft, item, memory_id)
    # The source's status and each of its links get a mark, to tell them from what agents set later.
    imported = Imported(item.origin, item.part, " ".join([digest_of(item), *map(_mark, (status, *found))]))
    wanted: dict[str, Any] = {
        "type": item.type,
        "status": status,
        "title": title,
        "content": item.content,
        "tags": item.tags,
        "links": found,
        "occurred_at": item.occurred_at,
        "expires": unless_never(item.expires),
        "metadata": item.metadata or None,
        "sources": provenance(item.sources),
        "code_terms": item.code_terms,
    }
    if before is None:
        require_free_id(draft.state, memory_id)
        revise(draft, MemoryStored(memory_id, imported=imported, **wanted), as_given=_is_copy(item))
    elif changes := _changes(draft, before, item, wanted, imported):
        revise(draft, MemoryUpdated(memory_id, **changes), as_given=_is_copy(item))
    unresolved += _explain_status(draft, item, memories[memory_id])
    outcome: ItemOutcome = "created" if before is None or before.pruned else "updated"
    return ItemResult(outcome if draft.events else "unchanged", memory_id, unresolved=unresolved or None)


def _changes(
    draft: Draft, before: Memory, item: MemoryItem, wanted: dict[str, Any], imported: Imported
) -> dict[str, Any]:
    """What changed in the source since the last import. Status and links that agents set since then stay."""
    if (before.forgotten and not before.pruned) or draft.state.ballots.open_on(before.id):
        return {}
    known = before.imported
    if known is None or (known.origin, known.part) != (item.origin, item.part):
        return _changes_by_id(before, item, wanted)
    old_digest, *old_marks = known.digest.split()
    digest, *marks = imported.digest.split()
    if before.pruned and before.before_forgotten and _mark(wanted["status"]) in old_marks:
        wanted = wanted | return_to(before, before.before_forgotten).changes
    if not before.pruned:
        if digest == old_digest and set(marks) <= set(old_marks):
            return {}
        if digest == old_digest:  # The source is unchanged, but a link's target now exists.
            wanted = {"links": wanted["links"]}
        elif _mark(wanted["status"]) in old_marks:
            wanted = wanted | {"status": before.status}
    not_unlinked = (link for link in wanted["links"] if link in before.links or _mark(link) not in old_marks)
    by_agents = (link for link in before.links if _mark(link) not in old_marks)
    changes = differences(before, wanted | {"links": links.combined(before.id, (*not_unlinked, *by_agents))})
    return changes and changes | {"imported": imported}


def _changes_by_id(before: Memory, item: MemoryItem, wanted: dict[str, Any]) -> dict[str, Any]:
    """For a memory of another origin, matched by id. A source or date that an export adds is no change."""
    changes = differences(before, wanted | {"status": item.status or before.status})
    if item.occurred_at == before.dated:
        changes.pop("occurred_at", None)
    return changes if changes.keys() - {"sources"} else {}


def _explain_status(draft: Draft, item: MemoryItem, memory: Memory) -> list[str]:
    """Give a copy its original's successor, or its reason for being stale. Returns the ids not found."""
    if draft.state.ballots.open_on(memory.id) or is_guarded(draft, MemoryUpdated(memory.id)):
        return []
    if memory.status == "stale" and item.stale_reason and not memory.stale_reason:
        draft.emit(MemoryUpdated(memory.id, status="stale", reason=item.stale_reason))
    if memory.status == "superseded" and item.superseded_by and not memory.superseded_by:
        if item.superseded_by not in draft.state.memories:
            return [item.superseded_by]
        draft.emit(MemoryUpdated(memory.id, superseded_by=item.superseded_by))
    return []


def _mark(value: Link | str) -> str:
    return digest_of(value)[:6]


def _is_copy(item: MemoryItem) -> bool:
    """A record with its own id and links is an export, whose links and statuses are already complete."""
    return item.id is not None and item.links is not None


def _links(draft: Draft, item: MemoryItem, memory_id: str) -> tuple[tuple[Link, ...], list[str]]:
    given = [(wanted.to, links.resolve(draft, wanted.to, wanted.kind)) for wanted in item.links or ()]
    mentions, unknown = ([], []) if _is_copy(item) else links.resolve_mentions(draft, item.content)
    found = links.combined(memory_id, [link for _, link in given if link], mentions)
    return found, [name for name, link in given if not link] + unknown
