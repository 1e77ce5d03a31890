"""Events of tasks and their leases."""

from datetime import datetime
from typing import Any, Literal

from msgspec import UNSET, UnsetType

from eventlog.events.event import Event, Metadata

TaskStatus = Literal["pending", "in_progress", "blocked", "completed", "failed", "cancelled"]
ENDED = ("completed", "failed", "cancelled")

_TEXTS = ("title", "description", "tags", "metadata")
# A task may share its id with a record, so its id in the index and on a vector starts with what no id holds.
SEARCH_PREFIX = "task\n"


class TaskEvent(Event, frozen=True):
    subject_kind = "task"

    id: str


class TaskCreated(TaskEvent, frozen=True):
    tag = "task_created"
    phrase = "created the task {subject}"
    texts = (*_TEXTS, "import_digest")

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
    not_before: datetime | None = None


class TaskUpdated(TaskEvent, frozen=True):
    """Holds the new value of each field that changed."""

    tag = "task_updated"
    phrase = "updated {subject}"
    texts = (*_TEXTS, "comment", "import_digest", "branch")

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
    fixed_term: bool | UnsetType = UNSET
    branch: str | None = None  # These two say where the work is. They come only from whoever does it.
    commit: str | None = None
    not_before: datetime | UnsetType | None = UNSET

    @property
    def changes(self) -> dict[str, Any]:
        return self.given(
            besides=("id", "comment", "import_digest", "lease_expires_at", "fixed_term", "branch", "commit")
        )

    @property
    def special_phrase(self) -> str | None:
        only_renews = self.lease_expires_at and not self.comment and self.changes.keys() <= {"lease_seconds"}
        return "renewed the lease on {subject}" if only_renews else None


class CommentImported(TaskEvent, frozen=True):
    tag = "comment_imported"
    phrase = "imported a comment on {subject}"
    texts = ("comment", "author")

    comment: str = ""
    author: str | None = None
    occurred_at: datetime | None = None


class TaskLeased(TaskEvent, frozen=True):
    """The task has a new holder, and this event's number is the fencing token."""

    tag = "task_leased"
    phrase = "took the task {subject}"
    texts = ("branch",)

    ttl_seconds: int
    status: TaskStatus = "in_progress"
    fixed_term: bool = False  # The holder chose its length, so neither its work nor its end changes that.
    branch: str | None = None
    commit: str | None = None
    supervised: bool = False  # By `fleetlog work`.


class TaskTakenOver(TaskEvent, frozen=True):
    """The event's agent is now the holder, and its number the fencing token."""

    tag = "task_taken_over"
    phrase = "took over {subject} from {taken_from}"

    taken_from: str
    assignee: str | UnsetType | None = UNSET  # Missing in older logs.


class LeaseLapsed(TaskEvent, frozen=True):
    tag = "lease_lapsed"
    phrase = "ended {holder}'s lease on {subject}, which ran out"
    texts = ("branch",)

    holder: str
    status: TaskStatus = "pending"
    assignee: str | None = None
    branch: str | None = None  # The one that the holder was last known to be on.


class TaskHandedBack(TaskEvent, frozen=True):
    """The agent that had it in hand has ended."""

    tag = "task_handed_back"
    phrase = "handed back {subject}"
    texts = ("branch",)

    holder: str
    status: TaskStatus
    assignee: str | None = None
    branch: str | None = None  # The one that the holder was last known to be on.


class TaskRetried(TaskEvent, frozen=True):
    tag = "task_retried"
    phrase = "set {subject} to be tried again"

    status: TaskStatus = "pending"


class TaskCameDue(TaskEvent, frozen=True):
    """Its `not_before` has come, and no longer holds it."""

    tag = "task_came_due"
    phrase = "released {subject}, whose time had come"
