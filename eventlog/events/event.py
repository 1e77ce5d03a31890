"""What every event has in common.

Events are stored for years. A `tag` never changes, and an event only ever gains optional fields. A field at
its default is not stored, so a default never changes either.
"""

from typing import Any, ClassVar, Literal, Self

from msgspec import UNSET, Struct, structs

Metadata = dict[str, Any]
# A record is what `get_memory` opens. Subjects of different kinds may share a name.
SubjectKind = Literal["record", "task", "workflow", "topic"]


class Stored(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """Written without defaults and read strictly, so that an old gateway stops at what it cannot know."""


class Event(Stored, frozen=True):
    tag: ClassVar[str]
    # What the event's agent did, for `fleetlog log` and the console. Braces name a field, or the `subject`.
    phrase: ClassVar[str]
    subject_kind: ClassVar[SubjectKind | None] = None
    # The fields that hold people's words. Each has a default, which is what erasing leaves.
    texts: ClassVar[tuple[str, ...]] = ()
    # Best effort, hidden from history, and not enough to make a workspace exist.
    bookkeeping: ClassVar[bool] = False

    @property
    def subject(self) -> str | None:
        """The id, slug or topic that the event is about."""
        return getattr(self, "id", None)

    @property
    def subject_name(self) -> str | None:
        """What people call the subject."""
        return self.subject

    @property
    def special_phrase(self) -> str | None:
        """Stands in for `phrase`, where this event's fields call for other words."""
        return None

    @property
    def changes(self) -> dict[str, Any]:
        """For an event that edits something, the new value of each field that people would call changed."""
        return {}

    @property
    def private_to(self) -> str | None:
        return None

    def without_text_of(self, record_id: str) -> Self:
        """This event as it stands once that record is erased."""
        if self.subject != record_id:
            return self
        kept = {name: value for name, value in structs.asdict(self).items() if name not in self.texts}
        return type(self)(**kept)

    def given(self, *, besides: tuple[str, ...] = ()) -> dict[str, Any]:
        """The fields that are not `UNSET`."""
        return {
            name: value
            for name, value in structs.asdict(self).items()
            if value is not UNSET and name not in besides
        }


class RecordEvent(Event, frozen=True):
    subject_kind = "record"

    id: str
