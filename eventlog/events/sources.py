"""Events of sources: passages of documents, commits and conversations that recall searches."""

from datetime import datetime
from typing import Literal

from eventlog.events.event import Event, Metadata
from eventlog.events.memories import Imported

SourceKind = Literal["doc", "commit", "pull_request", "issue", "conversation"]


class SourceStored(Event, frozen=True):
    """A new passage, or the whole new form of one."""

    tag = "source_stored"
    texts = ("title", "text", "ref", "author", "tags", "metadata", "imported")

    id: str
    kind: SourceKind
    title: str = ""
    text: str = ""
    position: int | None = None
    ref: str | None = None
    author: str | None = None
    occurred_at: datetime | None = None
    tags: tuple[str, ...] = ()
    metadata: Metadata | None = None
    imported: Imported | None = None
