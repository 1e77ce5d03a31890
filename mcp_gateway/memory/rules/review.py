"""What a review can decide: to keep a memory as it is, or to merge it into another."""

from typing import Annotated

from msgspec.structs import asdict

from eventlog.events.memories import MemoryKept
from mcp_gateway.core.arguments import FILLED, LINKS_MAX, TAGS_MAX, Command, Id, Text
from mcp_gateway.core.draft import Draft
from mcp_gateway.core.records import require_memory
from mcp_gateway.core.refusals import Refusal
from mcp_gateway.core.times import NEVER
from mcp_gateway.memory.rules import links
from mcp_gateway.memory.rules.links import LinkInput
from mcp_gateway.memory.rules.memories import Revised, SourceInput, UpdateMemory, update_memory
from projections.folds.memories import IN_FORCE


class KeepMemory(Command, frozen=True, kw_only=True):
    """Take a memory off the review queue as it is. With `twin`, say that the two are distinct."""

    id: Id
    twin: Id | None = None


class MergeMemories(Command, frozen=True, kw_only=True):
    """Fold one memory into another, which takes its tags, links and sources and supersedes it."""

    id: Id
    into: Id
    content: Annotated[Text, FILLED] | None = None


def keep_memory(draft: Draft, command: KeepMemory) -> Revised:
    memory = require_memory(draft.state, command.id)
    if command.twin:
        require_memory(draft.state, command.twin)
    revised = Revised(memory.id, memory.version)
    has_expired = memory.expires and memory.expires <= draft.now
    if memory.status == "stale" or has_expired:
        renewal = UpdateMemory(
            id=memory.id, status="current", expires=NEVER if has_expired else None, reason="Kept in review"
        )
        revised = update_memory(draft, renewal)
    draft.emit(MemoryKept(memory.id, command.twin))
    return revised


def merge_memories(draft: Draft, command: MergeMemories) -> Revised:
    merged, kept = require_memory(draft.state, command.id), require_memory(draft.state, command.into)
    if merged is kept or kept.status not in IN_FORCE:
        raise Refusal("invalid", f"`into` must be another memory that is in force, and [{kept.id}] is not.")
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
        reason=f"Merged with [{merged.id}]",
    )
    return update_memory(draft, update)
