"""Events of tasks and their leases."""

from datetime import datetime
from typing import Literal

from msgspec import UNSET, UnsetType

from eventlog.events.event import Event, Metadata

TaskStatus = Literal["pending", "in_progress", "blocked", "completed", "failed", "cancelled"]

_TEXTS = ("title", "description", "tags", "metadata")


class TaskCreated(Event, frozen=True):
    tag = "task_created"
    texts = (*_TEXTS, "import_digest")

    id: str
    status: TaskStatus
    priority: int
    title: str = ""
    description: str = ""
    assignee: str | None = None
    tags: tuple[str, ...] = ()
    parent: str | None = None
    deps: tuple[str, ...] = ()
    metadata: Metadata | None = None
    author: str | None = None  # These three come with an import.
    occurred_at: datetime | None = None
    import_digest: str | None = None


class TaskUpdated(Event, frozen=True):
    """Holds the new value of each field that changed."""

    tag = "task_updated"
    texts = (*_TEXTS, "comment", "import_digest")

    id: str
    status: TaskStatus | UnsetType = UNSET
    priority: int | UnsetType = UNSET
    title: str | UnsetType = UNSET
    description: str | UnsetType = UNSET
    assignee: str | UnsetType | None = UNSET
    tags: tuple[str, ...] | UnsetType = UNSET
    parent: str | UnsetType | None = UNSET
    deps: tuple[str, ...] | UnsetType = UNSET
    metadata: Metadata | UnsetType | None = UNSET
    import_digest: str | UnsetType = UNSET
    lease_expires_at: datetime | UnsetType | None = UNSET
    lease_seconds: int | UnsetType = UNSET
    comment: str | None = None


class CommentImported(Event, frozen=True):
    tag = "comment_imported"
    texts = ("comment", "author")

    id: str
    comment: str = ""
    author: str | None = None
    occurred_at: datetime | None = None


class TaskLeased(Event, frozen=True):
    """The task is in progress under a new holder, and this event's number is the fencing token."""

    tag = "task_leased"

    id: str
    ttl_seconds: int


class TaskTakenOver(Event, frozen=True):
    """The event's agent is now the holder, and its number the fencing token."""

    tag = "task_taken_over"

    id: str
    taken_from: str


class LeaseLapsed(Event, frozen=True):
    """The task is pending again, for anyone."""

    tag = "lease_lapsed"

    id: str
    holder: str


class TaskRetried(Event, frozen=True):
    tag = "task_retried"

    id: str
