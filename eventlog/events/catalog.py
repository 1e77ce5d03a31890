"""Every event type in this package, by the tag under which it is stored."""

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


def tags_about(*subject_kinds: SubjectKind) -> list[str]:
    return [tag for tag, kind in EVENT_TYPES.items() if kind.subject_kind in subject_kinds]
