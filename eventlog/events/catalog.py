"""Every event type in this package, by the tag under which it is stored."""

import re
from importlib import import_module
from pkgutil import iter_modules

from eventlog import events
from eventlog.events.event import Event, SubjectKind

EVENT_TYPES: dict[str, type[Event]] = {
    kind.tag: kind
    for module in iter_modules(events.__path__, f"{events.__name__}.")
    for kind in vars(import_module(module.name)).values()
    if isinstance(kind, type) and issubclass(kind, Event) and hasattr(kind, "tag")
}


def _check_phrases() -> None:
    """A slip in a phrase would otherwise show only when someone reads that event's history."""
    for tag, kind in EVENT_TYPES.items():
        named = set(re.findall(r"{(\w+)}", getattr(kind, "phrase", "")))
        assert named <= {"subject", *kind.__struct_fields__}, f"The phrase of {tag} names an unknown field."


_check_phrases()


def tags_about(*subject_kinds: SubjectKind) -> list[str]:
    return [tag for tag, kind in EVENT_TYPES.items() if kind.subject_kind in subject_kinds]
