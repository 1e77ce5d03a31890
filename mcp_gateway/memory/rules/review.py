"""What a review can decide: to keep a memory as it is, or to merge it into another."""

from typing import Annotated

from msgspec.structs import asdict

from eventlog.events.memories import MemoryKept
from mcp_gateway.core.arguments import FILLED, LINKS_MAX, TAGS_MAX, Command, Id, Serial, Text
from mcp_gateway.core.draft import Draft
from mcp_gateway.core.records import require_memory
from mcp_gateway.core.refusals import Refusal
from mcp_gateway.core.times import NEVER, rfc3339
from mcp_gateway.core.views import as_of_now
from mcp_gateway.memory.rules import links
from mcp_gateway.memory.rules.links import LinkInput
from mcp_gateway.memory.rules.memories import (
    Revised,
    SourceInput,
    UpdateMemory,
    require_version,
    update_memory,
)
from projections.folds.memories import ALWAYS_IN_CONTEXT, IN_FORCE, Memory


class KeepMemory(Command, frozen=True, kw_only=True):
    """Take a memory off the review queue: one that was marked stale still holds. With `twin`, say only that
    the two are distinct. `renew` also takes away an `expires` that has passed."""

    id: Id
    twin: Id | None = None
    renew: bool = False
    expected_version: Serial | None = None


class MergeMemories(Command, frozen=True, kw_only=True):
    """Fold one memory into another, which takes its tags, links and sources and supersedes it."""

    id: Id
    into: Id
    content: Annotated[Text, FILLED] | None = None
    expected_version: Serial | None = None
    expected_into_version: Serial | None = None


def keep_memory(draft: Draft, command: KeepMemory) -> Revised:
    memory = require_memory(draft.state, command.id)
    require_version(memory, command.expected_version)
    if command.twin:
        require_memory(draft.state, command.twin)
    revised = Revised(memory.id, memory.version)
    has_expired = memory.expires and memory.expires <= draft.now
    if (memory.status == "stale" and not command.twin) or (has_expired and command.renew):
        renewal = UpdateMemory(
            id=memory.id,
            status="current" if memory.status == "stale" else None,
            expires=NEVER if has_expired and command.renew else None,
            reason="Kept in review",
        )
        revised = update_memory(draft, renewal)
        if memory.status == "stale" and not revised.proposed:
            draft.warn(f"[{memory.id}] was stale, and is current again.")
    if has_expired and not (command.renew or command.twin):
        draft.warn(
            f"[{memory.id}] is still past its `expires`, so agents see it as stale. `renew` ends that."
        )
    draft.emit(MemoryKept(memory.id, command.twin))
    return revised


def merge_memories(draft: Draft, command: MergeMemories) -> Revised:
    merged, kept = require_memory(draft.state, command.id), require_memory(draft.state, command.into)
    require_version(merged, command.expected_version)
    require_version(kept, command.expected_into_version)
    if merged is kept or kept.status not in IN_FORCE:
        raise Refusal("invalid", f"`into` must be another memory that is in force, and [{kept.id}] is not.")
    _check_nothing_is_lost(draft, merged, kept)
    inherited = [
        LinkInput(link.to, link.kind) for link in merged.links if links.resolve(draft, link.to, link.kind)
    ]
    update = UpdateMemory(
        id=kept.id,
        content=command.content,
        tags=tuple(dict.fromkeys((*kept.tags, *merged.tags)))[:TAGS_MAX],
        links=(*inherited, LinkInput(merged.id, "supersedes")),
        sources=tuple(SourceInput(**asdict(source)) for source in (*kept.sources, *merged.sources))[
            :LINKS_MAX
        ],
        files=tuple(dict.fromkeys((*kept.files, *merged.files)))[:LINKS_MAX],
        code_terms=tuple(dict.fromkeys((*kept.code_terms, *merged.code_terms)))[:LINKS_MAX],
        reason=f"Merged with [{merged.id}]",
    )
    return update_memory(draft, update)


def _check_nothing_is_lost(draft: Draft, merged: Memory, kept: Memory) -> None:
    """A merge tidies up. It must not change what agents are given, or how far they trust it."""
    advice = f"Merge the other way round, or change [{kept.id}] with `update_memory` first."
    if merged.type in ALWAYS_IN_CONTEXT and merged.status in IN_FORCE and kept.type != merged.type:
        problem = (
            f"[{merged.id}] is a {merged.type}, which every agent is given, and [{kept.id}] is a {kept.type}."
        )
        raise Refusal("conflict", f"{problem} {advice}")
    statuses = [as_of_now(draft.state, memory, draft.now).status for memory in (merged, kept)]
    if statuses == ["current", "stale"]:
        raise Refusal("conflict", f"[{merged.id}] is current, and [{kept.id}] is stale. {advice}")
    if merged.type != kept.type:
        draft.warn(f"[{merged.id}] was a {merged.type}. What stays is a {kept.type}.")
    if merged.expires != kept.expires:
        ending = f"expires at {rfc3339(kept.expires)}" if kept.expires else "never expires"
        draft.warn(f"Unlike [{merged.id}], what stays {ending}.")
