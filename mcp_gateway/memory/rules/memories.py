"""Storing, changing and forgetting memories."""

from datetime import datetime
from typing import Annotated, Any

from msgspec import Meta, Struct
from msgspec.structs import asdict, replace

from eventlog.events.memories import (
    Link,
    MemoryForgotten,
    MemoryStatus,
    MemoryStored,
    MemoryType,
    MemoryUpdated,
    Provenance,
)
from eventlog.events.records import RecordForgotten, RecordRestored
from mcp_gateway.core.arguments import (
    FILLED,
    HIDDEN,
    IDLE_IF_BLANK,
    LINKS_MAX,
    TEXT_BYTES_MAX,
    Command,
    Deadline,
    Extras,
    Files,
    Id,
    Ids,
    Names,
    NewId,
    Note,
    Serial,
    Tags,
    Text,
    Title,
    WorkspaceName,
    described,
)
from mcp_gateway.core.draft import Draft
from mcp_gateway.core.records import differences, refuse_if_moved, require_record
from mcp_gateway.core.refusals import Refusal, listed
from mcp_gateway.core.results import Result
from mcp_gateway.core.secrets import refuse_secrets
from mcp_gateway.core.times import NEVER
from mcp_gateway.core.views import as_of_now, title_from
from mcp_gateway.memory.rules import links
from mcp_gateway.memory.rules.links import Links
from mcp_gateway.memory.rules.revisions import (
    adoption_of,
    open_ballot,
    refuse_while_the_owner_decides,
    return_to,
    revise,
    successor_of,
)
from projections.folds.memories import IN_FORCE, EarlierStatus, Memory
from projections.folds.state import Openable, State


class SourceInput(Struct, frozen=True):
    ref: Note
    kind: Title | None = None
    id: Id | None = None
    author: Title | None = None
    at: datetime | None = None
    quote: Note | None = None


SourceInputs = Annotated[tuple[SourceInput, ...], Meta(max_length=LINKS_MAX), HIDDEN]
CodeTerms = Annotated[tuple[Title, ...], Meta(max_length=LINKS_MAX, extra={"distinct": True}), HIDDEN]


class Remember(Command, frozen=True, kw_only=True):
    """Keep one fact, lesson, decision or rule for all agents. Rules are always in context. Near twins come
    back in `similar`. `propose` puts it to a vote first."""

    content: Text
    type: MemoryType = "fact"
    title: Title | None = None
    tags: Tags = ()
    files: Annotated[Files, described("Paths, folders or patterns that it is about")] = ()
    links: Links = ()
    id: NewId | None = None
    propose: bool = False
    occurred_at: datetime | None = None
    expires: Deadline | None = None
    metadata: Extras | None = None
    sources: SourceInputs = ()
    code_terms: CodeTerms = ()
    voters: Annotated[Names, HIDDEN] = ()


class UpdateMemory(Command, frozen=True, kw_only=True):
    """Change a memory: give new fields, `append` text, or `find` and `replace` a passage. `links` adds
    links."""

    id: Id
    content: Annotated[Text, FILLED] | None = None
    append: Annotated[Text, IDLE_IF_BLANK] | None = None
    find: Annotated[Text, FILLED] | None = None
    replace: Annotated[Text, Meta(extra={"goes_with": "find"})] | None = None
    type: MemoryType | None = None
    title: Title | None = None
    tags: Tags | None = None
    files: Files | None = None
    links: Links = ()
    unlink: Ids = ()
    status: MemoryStatus | None = None
    restore: bool = False
    reason: Note | None = None
    expected_version: Serial | None = None
    propose: bool = False
    occurred_at: datetime | None = None
    expires: Annotated[Deadline, described("or never")] | None = None
    metadata: Extras | None = None
    sources: SourceInputs | None = None
    code_terms: CodeTerms | None = None
    moved_to: Annotated[WorkspaceName, HIDDEN] | None = None  # Forgets it, and says where it lives on.
    voters: Annotated[Names, HIDDEN] = ()


class Forget(Command, frozen=True, kw_only=True):
    """Hide a memory, handoff, observation or skill from all but history. update_memory(restore=true)
    undoes it."""

    id: Id
    reason: Note | None = None
    expected_version: Annotated[Serial, HIDDEN] | None = None


class Similar(Result, frozen=True):
    id: str
    title: str
    score: float


class Remembered(Result, frozen=True):
    id: str
    version: int
    created: bool
    similar: list[Similar]
    proposed: bool = False


class Revised(Result, frozen=True):
    id: str
    version: int
    proposed: bool = False


def remember(draft: Draft, command: Remember) -> Remembered:
    state = draft.state
    if twin := state.memories.with_text(command.type, command.content):
        _warn_of_twin(draft, twin, command)
        return Remembered(twin.id, twin.version, False, [], proposed=twin.status == "proposed")
    if command.id:
        require_free_id(state, command.id)
    title = command.title or title_from(command.content)
    memory_id = command.id or draft.new_id("mem", title)
    stored = MemoryStored(
        memory_id,
        command.type,
        "current",
        title,
        command.content,
        command.tags,
        links.combined(memory_id, links.resolve_all(draft, command.links), _mentions(draft, command.content)),
        command.occurred_at,
        unless_never(command.expires),
        command.metadata or None,
        provenance(command.sources),
        command.code_terms,
        files=command.files,
    )
    applied = revise(draft, stored, propose=command.propose, voters=command.voters)
    return Remembered(memory_id, state.memories[memory_id].version, True, [], proposed=not applied)


def update_memory(draft: Draft, command: UpdateMemory) -> Revised:
    memory = require_record(draft.state, command.id, even_forgotten=True)
    if not isinstance(memory, Memory):
        return _restore_record(draft, memory, command)
    if memory.forgotten and command.status in (None, "forgotten") and not command.restore:
        refuse_if_moved(memory)
        raise Refusal("not_found", f"[{memory.id}] is forgotten. Bring it back with restore=true.")
    if command.expected_version not in (None, memory.version):
        raise Refusal(
            "conflict",
            f"[{memory.id}] is at version {memory.version}, by {memory.updated_by}. "
            "Merge your change into `content` and retry.",
            version=memory.version,
            title=memory.title,
            content=memory.content,
        )
    content = _edited(memory.content, command)
    kept_title = title_from(content) if memory.title == title_from(memory.content) else memory.title
    wanted: dict[str, Any] = {
        name: value
        for name in ("type", "status", "tags", "occurred_at", "code_terms", "files")
        if (value := getattr(command, name)) is not None
    }
    wanted |= {
        "content": content,
        "title": command.title or kept_title,
        "links": _relinked(draft, memory, content, command),
    }
    if command.expires is not None:
        wanted["expires"] = unless_never(command.expires)
    if command.metadata is not None:
        wanted["metadata"] = command.metadata or None
    if command.sources is not None:
        wanted["sources"] = provenance(command.sources)
    if command.moved_to == draft.state.name:
        raise Refusal("invalid", f"[{memory.id}] is in {command.moved_to!r} already. Name another workspace.")
    if command.moved_to:
        wanted |= {"status": "forgotten", "moved_to": command.moved_to}
    changes = differences(memory, wanted)
    if command.status == "stale" and command.reason not in (None, memory.stale_reason):
        changes["status"] = "stale"
    if memory.forgotten and not command.status:
        return _restore_memory(draft, memory, command, changes)
    if memory.forgotten and (earlier := memory.before_forgotten) and earlier.status != command.status:
        draft.warn(
            f"[{memory.id}] was {earlier.status} before it was forgotten. restore=true would keep that."
        )
    if not changes:
        draft.warn("Nothing changed: the memory already reads that way.")
        return Revised(memory.id, memory.version)
    revision = MemoryUpdated(memory.id, **changes, reason=command.reason or None)
    applied = revise(draft, revision, propose=command.propose, voters=command.voters)
    return Revised(memory.id, draft.state.memories[memory.id].version, proposed=not applied)


def forget(draft: Draft, command: Forget) -> Revised:
    record, applied = require_record(draft.state, command.id, even_forgotten=True), True
    require_version(record, command.expected_version)
    if isinstance(record, Memory) and not record.forgotten:
        applied = revise(draft, MemoryForgotten(record.id, command.reason or None))
        for link in record.links if applied else ():
            if (replaced := draft.state.memories.get(link.to)) and replaced.superseded_by == record.id:
                draft.warn(f'[{replaced.id}] stays superseded, unless you update it with status="current".')
    elif not record.forgotten:
        draft.emit(RecordForgotten(record.key, command.reason or None))
    return Revised(record.key, getattr(draft.state.find(record.key), "version", 1), proposed=not applied)


def require_version(record: Openable, expected: int | None) -> None:
    if expected not in (None, version := getattr(record, "version", 1)):
        raise Refusal(
            "conflict", f"[{record.key}] is now at version {version}. Read it again first.", version=version
        )


def require_free_id(state: State, memory_id: str) -> None:
    """A forgotten memory's id may be used again."""
    holder = state.find(memory_id)
    if memory_id in state.erasures or (holder and not (isinstance(holder, Memory) and holder.forgotten)):
        raise Refusal(
            "conflict",
            f"The id {memory_id!r} is taken. Change that one with `update_memory`, or choose another id.",
        )


def provenance(sources: tuple[SourceInput, ...]) -> tuple[Provenance, ...]:
    return tuple(dict.fromkeys(Provenance(**asdict(source)) for source in sources))


def unless_never(moment: datetime | None) -> datetime | None:
    return None if moment == NEVER else moment


def _warn_of_twin(draft: Draft, twin: Memory, command: Remember) -> None:
    given = {
        name: value
        for name in ("id", "title", "tags", "files", "occurred_at", "expires", "metadata")
        if (value := getattr(command, name))
    }
    if ignored := [*differences(twin, given), *["links"] * bool(command.links)]:
        draft.warn(
            f"[{twin.id}] already says this, and is unchanged. Use `update_memory` for: {listed(ignored)}."
        )
    status = as_of_now(draft.state, twin, draft.now).status
    if status == "stale":
        draft.warn(f"[{twin.id}] is stale. If it holds again, update its `status`, or its `expires`.")
    elif status == "proposed" and (ballot := draft.state.ballots.open_on(twin.id)) and ballot.for_owner:
        draft.warn(f"[{twin.id}] is proposed already, and waits for the owner.")
    elif status == "proposed" and not command.propose:
        draft.warn(f"[{twin.id}] is only proposed, so it is in no agent's context yet. `vote` on it.")


def _mentions(draft: Draft, content: str) -> list[Link]:
    found, unknown = links.resolve_mentions(draft, content)
    if unknown:
        draft.warn(f"No memory has the id or title {listed(map(repr, unknown), most=5)}, so that is no link.")
    for name in links.mentioned(content):
        links.warn_if_ambiguous(draft, name)
    return found


def _edited(content: str, command: UpdateMemory) -> str:
    content = command.content or content
    if (command.find is None) != (command.replace is None):
        raise Refusal(
            "invalid", "`find` and `replace` go together. Give an empty `replace` to delete the passage."
        )
    if command.find is not None and command.replace is not None:
        if (found := content.count(command.find)) != 1:
            advice = "Quote more, so that it is in one place." if found else "Quote it as `content` has it."
            raise Refusal(
                "conflict" if found else "not_found",
                f"`find` is in the text {found} times. {advice}",
                content=content,
            )
        content = content.replace(command.find, command.replace)
        refuse_secrets(content, "The edited text")
    if command.append and command.append.strip():
        content += (
            command.append
            if content.endswith("\n") or command.append.startswith("\n")
            else f"\n{command.append}"
        )
    if not content.strip():
        raise Refusal("invalid", "That would leave the memory empty. Use `forget`.")
    if len(content.encode()) > TEXT_BYTES_MAX:
        raise Refusal(
            "too_large",
            f"That would take the text past {TEXT_BYTES_MAX:,} bytes. Start a new memory and link to it.",
        )
    return content


def _relinked(draft: Draft, memory: Memory, content: str, command: UpdateMemory) -> tuple[Link, ...]:
    kept, mentions = list(memory.links), []
    if content != memory.content:
        mentions = _mentions(draft, content)
        gone = set(links.resolve_mentions(draft, memory.content)[0]) - set(mentions)
        kept = [link for link in kept if link not in gone]
    if unknown := set(command.unlink) - {link.to for link in memory.links}:
        draft.warn(f"[{memory.id}] has no link to {listed(sorted(unknown), most=5)}.")
    kept, mentions = ([link for link in some if link.to not in command.unlink] for some in (kept, mentions))
    return links.combined(memory.id, [*kept, *links.resolve_all(draft, command.links)], mentions)


def _restore_memory(draft: Draft, memory: Memory, command: UpdateMemory, edits: dict[str, Any]) -> Revised:
    """Give a forgotten memory back the status that it had."""
    earlier = memory.before_forgotten
    if earlier and (successor := draft.state.memories.get(earlier.superseded_by)):
        was_unlinked = Link(memory.id, "supersedes") not in successor.links
        if was_unlinked and memory.before_superseded:
            other = successor_of(draft.state, memory)
            earlier = (
                EarlierStatus("superseded", superseded_by=other.id) if other else memory.before_superseded
            )
    revision = replace(return_to(memory, earlier, reason=command.reason or None), **edits)
    if revision.status in IN_FORCE or edits or command.propose:
        applied = revise(draft, revision, propose=command.propose, voters=command.voters)
    else:  # No agent is given it, so there is nothing for a ballot to guard.
        refuse_while_the_owner_decides(draft, memory.id)
        draft.emit(revision)
        applied = True
    if applied and revision.status == "proposed":
        open_ballot(draft, memory.id, adoption_of(memory), command.voters)
    if applied and memory.moved_to:
        draft.warn(f"[{memory.id}] had moved to {memory.moved_to!r}. The copy there is unchanged.")
    if applied and revision.status != "current":
        draft.warn(f"[{memory.id}] is back, and is {revision.status} as it was before.")
    return Revised(memory.id, draft.state.memories[memory.id].version, proposed=not applied)


def _restore_record(draft: Draft, record: Openable, command: UpdateMemory) -> Revised:
    if (
        not (command.restore or command.status == "current")
        or command.content
        or command.append
        or command.find
    ):
        raise Refusal(
            "invalid",
            f"[{record.key}] is one of the {record.table}: only `forget` and restore=true apply to it.",
        )
    if record.forgotten:
        draft.emit(RecordRestored(record.key))
    return Revised(record.key, getattr(record, "version", 1))
