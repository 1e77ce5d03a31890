"""What the readers gather, and the file that they read from."""

import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple

from fleetlog.connection import Json
from fleetlog.formats.markdown import TITLE_CHARACTERS_MAX
from fleetlog.formats.text import one_line, short_hash
from fleetlog.transfer.importers.dates import DateOrder
from fleetlog.transfer.importers.origins import Address
from projections.languages import meaning_of

TAGS_MAX = 50
LINKS_MAX = 200
SUMMARY_CHARACTERS = 80
MEANT_WHEN_BLANK = ("mentions", "heading", "files")

LINK_KINDS = ("relates", "supersedes", "depends_on", "contradicts", "derived_from")


class Place(NamedTuple):
    path: Path
    line: int | None = None  # In a database, the row.

    def __str__(self) -> str:
        return f"{self.path}:{self.line}" if self.line else str(self.path)


class Remark(NamedTuple):
    place: Place
    message: str


class Harvested(NamedTuple):
    kind: str  # One of ingest's lists.
    record: Json
    place: Place
    exported: Json | None = None  # If `fleetlog export` wrote it: the record as its workspace held it.


class Target(NamedTuple):
    """A note or an entity that links can name, and the memory that stands for it."""

    origin: str
    part: str
    title: str
    names: tuple[str, ...] = ()  # Besides its title and its file's path.
    aliases: tuple[str, ...] = ()
    id: str | None = None
    is_empty: bool = False  # No memory stands for it.


class HeldEntry(NamedTuple):
    """A dated line that an earlier import brought in."""

    at: datetime
    fingerprint: str


@dataclass
class Harvest:
    found: list[Harvested] = field(default_factory=list)
    problems: list[Remark] = field(default_factory=list)  # What could not be read. These fail the command.
    notices: list[Remark] = field(default_factory=list)
    warnings: list[Remark] = field(default_factory=list)  # Unlike notices, all of these are shown.
    formats: dict[Path, str] = field(default_factory=dict)
    # Origins that were read in full, so that what they no longer hold is forgotten.
    whole_origins: dict[str, Place] = field(default_factory=dict)
    targets: list[Target] = field(default_factory=list)
    deleted_tasks: dict[str, Place] = field(default_factory=dict)
    # The `@path`s in each note, with their lines.
    includes: dict[Path, list[tuple[int, str]]] = field(default_factory=dict)
    task_like_notes: list[Path] = field(default_factory=list)
    # The `status` of each note that is no decision, in case `--type` makes it one.
    statuses: dict[Path, str] = field(default_factory=dict)


@dataclass(frozen=True)
class InputFile:
    """One file, and where its reader puts what it finds."""

    path: Path
    address: Address
    harvest: Harvest
    date_order: DateOrder | None = None
    entries: Sequence[HeldEntry] = ()

    def is_format(self, name: str) -> None:
        self.harvest.formats[self.path] = name

    def is_whole(self) -> None:
        """Call when done: what the file no longer holds may be forgotten, unless a row could not be read."""
        if not self.harvest.problems or self.harvest.problems[-1].place.path != self.path:
            self.harvest.whole_origins[self.address.origin] = Place(self.path)

    def add(self, kind: str, line: int | None, record: Json, exported: Json | None = None) -> None:
        meant = {name: record[name] for name in MEANT_WHEN_BLANK if record.get(name) is not None}
        record = without_blanks(record) | meant
        if not exported and len(tags := record.get("tags", ())) > TAGS_MAX:
            self.notice(line, f"Only the first {TAGS_MAX} of {len(tags)} tags are kept.")
            record["tags"] = tags[:TAGS_MAX]
        self.harvest.found.append(Harvested(kind, record, Place(self.path, line), exported))

    def problem(self, line: int | None, message: str) -> None:
        self.harvest.problems.append(Remark(Place(self.path, line), message))

    def notice(self, line: int | None, message: str) -> None:
        self.harvest.notices.append(Remark(Place(self.path, line), message))

    @contextmanager
    def row(self, line: int | None) -> Iterator[None]:
        """A `ValueError` inside costs this row and no other, and is reported with its line."""
        try:
            yield
        except ValueError as error:
            self.problem(line, str(error))


def without_blanks(fields: Json) -> Json:
    return {name: value for name, value in fields.items() if value not in (None, "", [], {})}


def text_of(row: Json, name: str, *, required: bool = False) -> str | None:
    value = row.get(name)
    if isinstance(value, dict | list):
        raise ValueError(f"`{name}` should be text.")
    text = "" if value is None else str(value).replace("\r\n", "\n").replace("\0", "").strip()
    if required and not text:
        raise ValueError(f"`{name}` is missing or empty.")
    return text or None


def object_of(row: Json, name: str) -> Json:
    value = row.get(name) or {}
    return value if isinstance(value, dict) else {name: value}


def objects_of(row: Json, name: str) -> list[Json]:
    values = row.get(name) or []
    if not isinstance(values, list) or not all(isinstance(value, dict) for value in values):
        raise ValueError(f"`{name}` should be a list of objects.")
    return values


def tags_of(*given: Any) -> list[str]:
    """Tags from lists or comma-separated text, without their `#`."""

    def words(value: Any) -> Iterable[str]:
        if isinstance(value, list):
            return (word for item in value for word in words(item))
        if value is None or isinstance(value, dict):
            return ()
        return str(value).replace(" #", ",").split(",")

    tags = (word.strip().lstrip("#") for word in words(list(given)))
    return list(dict.fromkeys(filter(None, tags)))


def type_named(word: object) -> str | None:
    """Our type for another tool's. `rule` and `profile` are in every context, so they need a real mark."""
    return meaning_of(str(word), "imports.types")


def link_kind(relation: str) -> str:
    """Our kind for another tool's relation. Its own word stays in the memory's text."""
    kind = "_".join(relation.lower().replace("-", " ").split())
    return kind if kind in LINK_KINDS else "relates"


def shortened(text: str, characters: int = TITLE_CHARACTERS_MAX) -> str:
    return one_line(text, characters)


def fingerprint(text: str | None) -> str:
    """A short name for a text, the same however its accents and spaces are written."""
    words = unicodedata.normalize("NFC", text or "").split()
    return short_hash(" ".join(words))
