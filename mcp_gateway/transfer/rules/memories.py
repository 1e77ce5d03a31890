"""The rules for imported records: each has an identity of its own, so importing it again changes nothing."""

from datetime import datetime
from hashlib import sha256
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct
from msgspec.structs import asdict, replace

from eventlog.events.memories import (
    Imported,
    Link,
    MemoryForgotten,
    MemoryStatus,
    MemoryStored,
    MemoryType,
    MemoryUpdated,
)
from eventlog.events.observations import ObservationLogged
from eventlog.events.records import RecordForgotten
from eventlog.events.sources import SourceKind, SourceStored
from eventlog.events.tasks import CommentImported, TaskCreated, TaskStatus, TaskUpdated
from mcp_gateway.core.arguments import (
    NODES_MAX,
    Count,
    Deadline,
    Extras,
    Id,
    Ids,
    Name,
    NewId,
    Note,
    Tags,
    Text,
    Title,
)
from mcp_gateway.core.draft import Draft, readable_id
from mcp_gateway.core.results import Result
from mcp_gateway.knowledge.observations import LogObservation
from mcp_gateway.knowledge.skills import SaveSkill, save_skill
from mcp_gateway.memory.memories import (
    CodeTerms,
    Sources,
    differences,
    provenance,
    require_free_id,
    unless_never,
)
from mcp_gateway.memory.rules import links
from mcp_gateway.memory.rules.links import Links
from mcp_gateway.memory.rules.revisions import is_guarded, revise
from mcp_gateway.memory.rules.views import title_from
from mcp_gateway.work.rules import dependencies
from mcp_gateway.work.tasks import DEFAULT_PRIORITY, Priority
from projections.folds.memories import LIVE, Memory
from projections.folds.sources import Source
from projections.folds.tasks import comment_digest

Outcome = Literal["created", "updated", "unchanged", "twin", "refused"]
Place = Annotated[str, Meta(max_length=2000)]


class PruneItem(Struct, frozen=True, kw_only=True):
    origin: Place
    keep: tuple[Annotated[Place, Meta(extra={"may_be_blank": True})], ...] = ()


class SourceItem(Struct, frozen=True, kw_only=True):
    origin: Place
    part: Place = ""
    kind: SourceKind
    text: Text
    title: Title = ""
    position: Count | None = None
    ref: Place | None = None
    author: Title | None = None
    occurred_at: datetime | None = None
    tags: Tags = ()
    metadata: Extras | None = None


class MemoryItem(Struct, frozen=True, kw_only=True):
    origin: Place
    part: Place = ""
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
    sources: Sources = ()
    code_terms: CodeTerms = ()
    stale_reason: Note | None = None
    superseded_by: Id | None = None


class CommentItem(Struct, frozen=True):
    text: Note
    author: Title | None = None
    at: datetime | None = None


class TaskItem(Struct, frozen=True, kw_only=True):
    id: Id
    title: Title
    description: Text = ""
    status: TaskStatus = "pending"
    assignee: Name | None = None
    priority: Priority = DEFAULT_PRIORITY
    tags: Tags = ()
    parent: Id | None = None
    deps: Ids = ()
    metadata: Extras | None = None
    author: Title | None = None
    occurred_at: datetime | None = None
    comments: Annotated[tuple[CommentItem, ...], Meta(max_length=NODES_MAX)] = ()


class ObservationItem(LogObservation, frozen=True, kw_only=True):
    part: Place = ""
    agent_name: Title | None = None


class ItemResult(Result, frozen=True):
    outcome: Outcome
    id: str | None = None
    error: dict[str, Any] | None = None
    unresolved: list[str] | None = None
    forgotten: list[str] | None = None


def digest_of(*values: object) -> str:
    return sha256(msgspec.json.encode(values, order="deterministic")).hexdigest()[:16]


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
        else _stable_id(draft, item.kind.partition("_")[0], item.title or item.text, imported)
    )
    is_settled = before and not before.pruned and (before.forgotten or before.imported == imported)
    if is_settled or source_id in state.erasures:
        return ItemResult("unchanged", source_id)
    fields = {name: value for name, value in asdict(item).items() if name not in ("origin", "part")}
    draft.emit(SourceStored(source_id, **fields, imported=imported))
    return ItemResult("updated" if before else "created", source_id)


def import_memory(draft: Draft, item: MemoryItem) -> ItemResult:
    memories = draft.state.memories
    title, status = item.title or title_from(item.content), item.status or "current"
    before = memories.get(item.id) if item.id else memories.imported_as(item.origin, item.part)
    would_appear = not item.id and (before is None or before.pruned) and status in LIVE
    if would_appear and (twin := memories.with_text(item.type, item.content)):
        return ItemResult("twin", twin.id)
    memory_id = before.id if before else item.id
    memory_id = memory_id or _stable_id(draft, "mem", title, Imported(item.origin, item.part, ""))
    if memory_id in draft.state.erasures:
        return ItemResult("unchanged", memory_id)
    found, unresolved = _links(draft, item, memory_id)
    # The marks tell the source's status and links from those that agents have set since.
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
    outcome: Outcome = "created" if before is None or before.pruned else "updated"
    return ItemResult(outcome if draft.events else "unchanged", memory_id, unresolved=unresolved or None)


def _changes(
    draft: Draft, before: Memory, item: MemoryItem, wanted: dict[str, Any], imported: Imported
) -> dict[str, Any]:
    """What the source says that it did not say last time. So what agents did in between stands."""
    if (before.forgotten and not before.pruned) or draft.state.ballots.open_on(before.id):
        return {}
    known = before.imported
    if known is None or (known.origin, known.part) != (item.origin, item.part):
        return _changes_by_id(before, item, wanted)
    old_digest, *old_marks = known.digest.split()
    digest, *marks = imported.digest.split()
    if not before.pruned:
        if digest == old_digest and set(marks) <= set(old_marks):
            return {}
        if digest == old_digest:  # A link's target has come since.
            wanted = {"links": wanted["links"]}
        elif _mark(wanted["status"]) in old_marks:
            wanted = wanted | {"status": before.status}
    not_unlinked = (link for link in wanted["links"] if link in before.links or _mark(link) not in old_marks)
    by_agents = (link for link in before.links if _mark(link) not in old_marks)
    changes = differences(before, wanted | {"links": links.combined(before.id, (*not_unlinked, *by_agents))})
    return changes and changes | {"imported": imported}


def _changes_by_id(before: Memory, item: MemoryItem, wanted: dict[str, Any]) -> dict[str, Any]:
    """For a memory that came from elsewhere. What a copy of it adds about its beginnings is no change."""
    changes = differences(before, wanted | {"status": item.status or before.status})
    if item.occurred_at == before.dated:
        changes.pop("occurred_at", None)
    return changes if changes.keys() - {"sources"} else {}


def _explain_status(draft: Draft, item: MemoryItem, memory: Memory) -> list[str]:
    """Give a copy the successor, or the reason for being stale, of its original. Returns what is missing."""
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


def import_skill(draft: Draft, item: SaveSkill) -> ItemResult:
    existed = item.slug in draft.state.skills
    unresolved = [link.to for link in item.links or () if not links.resolve(draft, link.to, link.kind)]
    known = None if item.links is None else tuple(link for link in item.links if link.to not in unresolved)
    save_skill(draft, replace(item, links=known), link_mentions=known is None)
    return ItemResult(
        "unchanged" if not draft.events else "updated" if existed else "created",
        item.slug,
        unresolved=unresolved or None,
    )


def import_task(draft: Draft, item: TaskItem) -> ItemResult:
    state = draft.state
    before, digest = state.tasks.get(item.id), digest_of(replace(item, comments=()))
    if item.id in state.erasures:
        return ItemResult("unchanged", item.id)
    wanted = {
        name: value
        for name, value in asdict(item).items()
        if name not in ("id", "comments", "author", "occurred_at")
    }
    wanted["metadata"] = item.metadata or None
    if before is None:
        dependencies.check(state, item.id, item.deps, item.parent)
        draft.emit(
            TaskCreated(
                item.id, **wanted, author=item.author, occurred_at=item.occurred_at, import_digest=digest
            )
        )
    elif before.import_digest != digest:
        if before.holder:  # Once an agent has leased it, the file no longer says who has it or how it stands.
            del wanted["status"], wanted["assignee"]
        if changes := differences(before, wanted):
            dependencies.check(state, item.id, item.deps, item.parent, workflow_id=before.workflow_id)
            draft.emit(TaskUpdated(item.id, **changes, import_digest=digest))
            dependencies.propagate(draft, before)
    for comment in item.comments:
        if (
            comment_digest(comment.text, comment.author, comment.at)
            not in state.tasks[item.id].comment_digests
        ):
            draft.emit(CommentImported(item.id, comment.text, comment.author, comment.at))
    return ItemResult("created" if before is None else "updated" if draft.events else "unchanged", item.id)


def import_observation(draft: Draft, item: ObservationItem) -> ItemResult:
    observation_id = readable_id("obs", item.content, digest_of(draft.state.name, item), long=True)
    if draft.state.find(observation_id):
        return ItemResult("unchanged", observation_id)
    draft.emit(
        ObservationLogged(
            observation_id,
            item.content,
            item.category,
            item.token,
            item.metadata or None,
            item.run_at,
            item.agent_name,
        )
    )
    return ItemResult("created", observation_id)


def _stable_id(draft: Draft, prefix: str, text: str, imported: Imported) -> str:
    """The same in a dry run and after an erase, so that what was erased is known when it comes again."""
    salt = f"{draft.state.name}\n{imported.origin}\n{imported.part}"
    while (
        draft.state.find(record_id := readable_id(prefix, text, salt))
        and record_id not in draft.state.erasures
    ):
        salt += "+"
    return record_id
