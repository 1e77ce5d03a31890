"""Events of memories: rules, lessons, facts and decisions."""

from datetime import datetime
from typing import Any, Literal

from msgspec import UNSET, UnsetType

from eventlog.events.event import Event, Metadata, RecordEvent, Stored

MemoryType = Literal["rule", "feedback", "project", "reference", "fact", "decision", "profile"]
MemoryStatus = Literal["current", "proposed", "stale", "superseded", "rejected", "forgotten"]
LinkKind = Literal["relates", "supersedes", "depends_on", "contradicts", "derived_from"]

_TEXTS = ("title", "content", "tags", "metadata", "sources", "code_terms", "imported", "files")


class Link(Stored, frozen=True, gc=False):
    to: str
    kind: LinkKind
    workspace: Literal["global"] | None = None  # Set where the target is not in the link's own workspace.


class Provenance(Stored, frozen=True, gc=False):
    """Where a memory came from, and from whom."""

    ref: str
    kind: str | None = None
    id: str | None = None
    author: str | None = None
    at: datetime | None = None
    quote: str | None = None


class Imported(Stored, frozen=True, gc=False):
    """An imported record's identity, and a digest of what was last imported under it."""

    origin: str
    part: str
    digest: str
    position: float | None = None  # A memory's place among those of its file.


class MemoryStored(RecordEvent, frozen=True):
    tag = "memory_stored"
    phrase = "stored the {type} {subject}"
    texts = _TEXTS

    type: MemoryType
    status: MemoryStatus
    title: str = ""
    content: str = ""
    tags: tuple[str, ...] = ()
    links: tuple[Link, ...] = ()
    occurred_at: datetime | None = None
    expires: datetime | None = None
    metadata: Metadata | None = None
    sources: tuple[Provenance, ...] = ()
    code_terms: tuple[str, ...] = ()
    imported: Imported | None = None
    files: tuple[str, ...] = ()  # The paths, folders or patterns that it is about.

    @property
    def special_phrase(self) -> str | None:
        return "proposed the {type} {subject}" if self.status == "proposed" else None


class MemoryUpdated(RecordEvent, frozen=True):
    """Holds the new value of each field that changed."""

    tag = "memory_updated"
    phrase = "edited {subject}"
    texts = (*_TEXTS, "reason")

    type: MemoryType | UnsetType = UNSET
    status: MemoryStatus | UnsetType = UNSET
    title: str | UnsetType = UNSET
    content: str | UnsetType = UNSET
    tags: tuple[str, ...] | UnsetType = UNSET
    links: tuple[Link, ...] | UnsetType = UNSET
    occurred_at: datetime | UnsetType | None = UNSET
    expires: datetime | UnsetType | None = UNSET
    metadata: Metadata | UnsetType | None = UNSET
    sources: tuple[Provenance, ...] | UnsetType = UNSET
    code_terms: tuple[str, ...] | UnsetType = UNSET
    imported: Imported | UnsetType = UNSET
    superseded_by: str | UnsetType = UNSET
    reason: str | None = None
    files: tuple[str, ...] | UnsetType = UNSET
    moved_to: str | UnsetType = UNSET  # With the status `forgotten`: the workspace where it lives on.

    @property
    def special_phrase(self) -> str | None:
        if self.moved_to:
            return "moved {subject} to the workspace {moved_to}"
        return None if self.status is UNSET else "changed {subject}"

    @property
    def changes(self) -> dict[str, Any]:
        return self.given(besides=("id", "reason", "imported"))


class MemoryForgotten(RecordEvent, frozen=True):
    tag = "memory_forgotten"
    phrase = "forgot {subject}"
    texts = ("reason",)

    reason: str | None = None
    pruned: bool = False  # Its text left the imported file. If the text returns, the memory is restored.


class MemoryKept(RecordEvent, frozen=True):
    """A review found the memory worth keeping, and distinct from `twin`."""

    tag = "memory_kept"
    phrase = "reviewed and kept {subject}"

    twin: str | None = None


class MemoriesUsed(Event, frozen=True):
    tag = "memories_used"
    bookkeeping = True

    ids: tuple[str, ...]
