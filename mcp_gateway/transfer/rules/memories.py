"""Importing memories, so that what agents did to one since the last import stands."""

import re
from datetime import datetime
from pathlib import PurePosixPath
from typing import Annotated, Any

from msgspec import Meta, Struct
from msgspec.structs import replace

from eventlog.events.memories import (
    Imported,
    Link,
    MemoryStatus,
    MemoryStored,
    MemoryType,
    MemoryUpdated,
)
from mcp_gateway.core.arguments import (
    LINKS_MAX,
    Deadline,
    Extras,
    Files,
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
from mcp_gateway.memory.rules.links import LinkInput
from mcp_gateway.memory.rules.memories import (
    CodeTerms,
    SourceInputs,
    provenance,
    require_free_id,
    unless_never,
)
from mcp_gateway.memory.rules.revisions import is_guarded, return_to, revise
from mcp_gateway.transfer.rules.items import ItemOutcome, ItemResult, LeftOut, Locator, digest_of, stable_id
from projections.folds.memories import ALWAYS_IN_CONTEXT, LIVE, Memory

CLIENT_FILE = re.compile(r"(claude|agents|gemini|copilot-instructions)(\..*)?\.md|\.\w+rules", re.IGNORECASE)
LINK = re.compile(r"\[\[|\.md[#>)]")  # `[[Budget]]` or `[it](Budget.md)`


class ItemLink(LinkInput, frozen=True):
    """Titles need not be unique, so a link may also give its target's id, or its origin and part."""

    id: Id | None = None
    origin: Locator | None = None
    part: Locator = ""


ItemLinks = Annotated[tuple[ItemLink, ...], Meta(max_length=LINKS_MAX, extra={"distinct": True})]


class MemoryFields(Struct, frozen=True, kw_only=True):
    """What a source says. Logs hold digests of these fields: a new one would make all sources look edited."""

    origin: Locator
    part: Locator = ""
    content: Text
    id: NewId | None = None
    type: MemoryType = "fact"
    title: Title | None = None
    tags: Tags = ()
    links: ItemLinks | None = None
    status: MemoryStatus | None = None
    occurred_at: datetime | None = None
    expires: Deadline | None = None
    metadata: Extras | None = None
    sources: SourceInputs = ()
    code_terms: CodeTerms = ()
    stale_reason: Note | None = None
    superseded_by: Id | None = None


class MemoryItem(MemoryFields, frozen=True, kw_only=True):
    position: float | None = None
    files: Files | None = None  # Without it, the files that agents have set stand.
    mentions: ItemLinks | None = None  # If given, no links are drawn from the text.
    # The end of the title, where its start only names a kind of file, such as AGENTS.
    heading: Annotated[Title, Meta(extra={"may_be_blank": True})] | None = None


def import_memory(draft: Draft, item: MemoryItem) -> ItemResult:
    memories = draft.state.memories
    title, status = item.title or title_from(item.content), item.status or "current"
    before = memories.get(item.id) if item.id else memories.imported_as(item.origin, item.part)
    would_appear = not item.id and (before is None or before.pruned) and status in LIVE
    if would_appear and (twin := _twin(draft, item)):
        return ItemResult("twin", twin.id)
    memory_id = before.id if before else item.id
    memory_id = memory_id or new_id(draft, item)
    if memory_id in draft.state.erasures:
        return ItemResult("unchanged", memory_id, left_out="erased")
    found, unresolved = _links(draft, item, memory_id)
    # The source's status, links and files each get a mark, to tell them from what agents set later.
    marks = map(_mark, (status, *found, *(item.files or ())))
    imported = Imported(item.origin, item.part, " ".join([_digest(item), *marks]), item.position)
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
    if item.files is not None:
        wanted["files"] = item.files
    left_out = _why_left_out(draft, before, item) if before else None
    if before is None:
        require_free_id(draft.state, memory_id)
        revise(draft, MemoryStored(memory_id, imported=imported, **wanted), as_given=_is_copy(item))
    elif changes := _changes(draft, before, item, wanted, imported) or _move(draft, before, imported):
        revise(draft, MemoryUpdated(memory_id, **changes), as_given=_is_copy(item))
    unresolved += _explain_status(draft, item, memories[memory_id])
    outcome: ItemOutcome = "created" if before is None or before.pruned else "updated"
    outcome = outcome if draft.events else "unchanged"
    return ItemResult(outcome, memory_id, unresolved=unresolved or None, left_out=left_out)


def new_id(draft: Draft, item: MemoryItem) -> str:
    title = item.title or title_from(item.content)
    return stable_id(draft, "mem", title, Imported(item.origin, item.part, ""))


def is_as_imported(memory: Memory, item: MemoryItem) -> bool:
    return memory.imported is not None and memory.imported.digest.partition(" ")[0] == _digest(item)


def _why_left_out(draft: Draft, before: Memory, item: MemoryItem) -> LeftOut | None:
    """What keeps a changed text out of its memory."""
    if item.content == before.content or is_as_imported(before, item):
        return None
    if before.forgotten and not before.pruned:
        return "forgotten"
    return "ballot" if draft.state.ballots.open_on(before.id) else None


def _twin(draft: Draft, item: MemoryItem) -> Memory | None:
    """A memory that says the same, of the same day, user, files and notes."""
    twins = (
        memory
        for memory in draft.state.memories.all_with_text(item.type, item.content)
        if _titles_agree(item, memory)
        and not _are_about_different_users(item, memory)
        and not _are_of_different_dates(item, memory)
        and not _are_for_different_files(item, memory)
        and _linking_properties(item) == _linking_properties(memory)
    )
    return next(twins, None)


def _titles_agree(item: MemoryItem, memory: Memory) -> bool:
    """A title is part of what a memory says, unless it was only made from the text."""
    untitled = title_from(item.content)
    ours = (item.title if item.heading is None else item.heading) or untitled
    theirs = _heading(memory) or untitled
    return untitled in (ours, theirs) or ours.casefold() == theirs.casefold()


def _heading(memory: Memory) -> str:
    """Its title, less the name of its file if that only tells which client reads it."""
    lead, _, rest = memory.title.partition(" › ")
    file = PurePosixPath(memory.imported.origin.replace(":", "/") if memory.imported else "")
    return rest if lead == file.stem and CLIENT_FILE.fullmatch(file.name) else memory.title


def _are_of_different_dates(item: MemoryItem, memory: Memory) -> bool:
    """A note's date is part of what it says. An untitled row's only tells when a server stored it."""
    ours, theirs = item.occurred_at, memory.occurred_at
    return bool(item.title and ours and theirs) and ours != theirs


def _are_for_different_files(item: MemoryItem, memory: Memory) -> bool:
    """Files that agents have added or removed make no difference."""
    if item.files is None or set(item.files) == set(memory.files):
        return False
    marks = memory.imported.digest.split()[1:] if memory.imported else []
    return set(_merged_files(memory, item.files, marks)) != set(memory.files)


def _linking_properties(record: MemoryItem | Memory) -> dict[str, Any]:
    """Compared as written, since whether a link resolves yet depends on the order of the files."""
    return {name: value for name, value in (record.metadata or {}).items() if LINK.search(str(value))}


def _are_about_different_users(item: MemoryItem, memory: Memory) -> bool:
    """Memory servers leave the subject out of the text: "Likes tea" is another fact for each `user_id`."""
    ours, theirs = ((record.metadata or {}).get("user_id") for record in (item, memory))
    return None not in (ours, theirs) and ours != theirs


def _digest(item: MemoryItem) -> str:
    fields = {name: getattr(item, name) for name in MemoryFields.__struct_fields__}
    fields["links"] = item.links and tuple(LinkInput(link.to, link.kind) for link in item.links)
    return digest_of(MemoryFields(**fields))


def _move(draft: Draft, before: Memory, imported: Imported) -> dict[str, Any]:
    """A new place in its file is worth a version only where order shows, and is not worth a ballot."""
    known = before.imported
    if known is None or (known.origin, known.part) != (imported.origin, imported.part):
        return {}
    has_moved = imported.position not in (None, known.position)
    if not (has_moved and before.type in ALWAYS_IN_CONTEXT and before.status in LIVE):
        return {}
    if draft.state.ballots.open_on(before.id) or is_guarded(draft, MemoryUpdated(before.id)):
        return {}
    return {"imported": replace(known, position=imported.position)}


def _changes(
    draft: Draft, before: Memory, item: MemoryItem, wanted: dict[str, Any], imported: Imported
) -> dict[str, Any]:
    """What changed in the source since the last import. Status, links and files that agents set stay."""
    if (before.forgotten and not before.pruned) or draft.state.ballots.open_on(before.id):
        return {}
    known = before.imported
    if known is None or (known.origin, known.part) != (item.origin, item.part):
        return _changes_by_id(before, item, wanted)
    old_digest, *old_marks = known.digest.split()
    digest, *marks = imported.digest.split()
    restored: dict[str, Any] = {}
    if before.pruned and before.before_forgotten and _mark(wanted["status"]) in old_marks:
        restored = return_to(before, before.before_forgotten).given(besides=("id",))
    files = before.files if item.files is None else _merged_files(before, item.files, old_marks)
    if not before.pruned:
        if digest == old_digest and set(marks) <= set(old_marks) and files == before.files:
            return {}
        if digest == old_digest:  # The text is unchanged, but a link's target now exists, or files are known.
            wanted = {"links": wanted["links"]}
        elif _mark(wanted["status"]) in old_marks:
            wanted = wanted | {"status": before.status}
    not_unlinked = (link for link in wanted["links"] if link in before.links or _mark(link) not in old_marks)
    by_agents = (link for link in before.links if _mark(link) not in old_marks)
    all_links = links.combined(before.id, (*not_unlinked, *by_agents))
    changes = differences(before, wanted | {"links": all_links, "files": files}) | restored
    return changes and changes | {"imported": imported}


def _merged_files(before: Memory, given: tuple[str, ...], old_marks: list[str]) -> tuple[str, ...]:
    """What the source has added or dropped since the last import, applied to the files as they are."""
    kept = (path for path in before.files if path in given or _mark(path) not in old_marks)
    added = (path for path in given if _mark(path) not in old_marks)
    return tuple(dict.fromkeys((*kept, *added)))[:LINKS_MAX]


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
    given, unresolved = _resolve_all(draft, item.links or ())
    if item.mentions is None and not _is_copy(item):
        mentions, unknown = links.resolve_mentions(draft, item.content)
    else:
        mentions, unknown = _resolve_all(draft, item.mentions or ())
    return links.combined(memory_id, given, mentions), unresolved + unknown


def _resolve_all(draft: Draft, wanted: tuple[ItemLink, ...]) -> tuple[list[Link], list[str]]:
    """The links, and the names that lead nowhere."""
    found = [(link.to, _resolve(draft, link)) for link in wanted]
    return [link for _, link in found if link], [name for name, link in found if not link]


def _resolve(draft: Draft, link: ItemLink) -> Link | None:
    if link.id or not link.origin:
        return links.resolve(draft, link.id or link.to, link.kind)
    target = draft.state.memories.imported_as(link.origin, link.part)
    return Link(target.id, link.kind) if target and not target.forgotten else None
