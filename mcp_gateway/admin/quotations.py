"""Finding where else in a log an erased text stands, so that whoever erases it can be told."""

import re
from collections.abc import Iterator

import msgspec

from eventlog.events.event import Event
from eventlog.format.commits import encode

# Fields of prose. A tag or a file's name is shared by many records without being a quotation.
PROSE = frozenset(
    {"title", "content", "text", "summary", "message", "description", "comment", "reason", "quote"}
    | {"open_threads", "gotchas", "command"}
)
WHOLE_LENGTH_MIN = 8
SENTENCE_LENGTH_MIN = 24
PHRASES_MAX = 200

_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|[\n。]")


class Quotations:
    def __init__(self) -> None:
        self._phrases: dict[bytes, None] = {}

    def learn(self, event: Event, blank: Event) -> None:
        """Note the sentences that blanking takes out of an event."""
        kept = set(_prose(msgspec.to_builtins(blank)))
        for text in _prose(msgspec.to_builtins(event)):
            if text in kept or len(text) < WHOLE_LENGTH_MIN:
                continue
            sentences = [part.strip(" .!?") for part in _SENTENCE_END.split(text)]
            for phrase in [part for part in sentences if len(part) >= SENTENCE_LENGTH_MIN] or [text]:
                if len(self._phrases) < PHRASES_MAX:
                    self._phrases[encode(phrase)[1:-1]] = None

    def are_in(self, stored: bytes) -> bool:
        return any(phrase in stored for phrase in self._phrases)


def _prose(value: object, field: str = "") -> Iterator[str]:
    if isinstance(value, dict):
        for name, inner in value.items():
            yield from _prose(inner, name)
    elif isinstance(value, list | tuple):
        for inner in value:
            yield from _prose(inner, field)
    elif isinstance(value, str) and field in PROSE:
        yield value
