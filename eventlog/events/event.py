"""What every event has in common.

Events are stored for years. A `tag` never changes, and an event only ever gains optional fields.
"""

from typing import Any, ClassVar, Self

from msgspec import Struct, structs

Metadata = dict[str, Any]


class Stored(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """Written without defaults and read strictly, so that an old gateway stops at what it cannot know."""


class Event(Stored, frozen=True):
    tag: ClassVar[str]
    # The fields that hold people's words. Each has a default, which is what erasing leaves.
    texts: ClassVar[tuple[str, ...]] = ()
    # Best effort, hidden from history, and not enough to make a workspace exist.
    bookkeeping: ClassVar[bool] = False

    @property
    def subject(self) -> str | None:
        """The id, slug or topic that the event is about."""
        return getattr(self, "id", None)

    @property
    def private_to(self) -> str | None:
        return None

    def without_text_of(self, record_id: str) -> Self:
        """This event as it stands once that record is erased."""
        if self.subject != record_id:
            return self
        kept = {name: value for name, value in structs.asdict(self).items() if name not in self.texts}
        return type(self)(**kept)
