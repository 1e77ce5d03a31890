"""What the brain's stages hand to each other."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

from msgspec import Struct

MaterialKind = Literal["doc", "commit", "pull_request", "issue", "conversation"]
Status = Literal["current", "proposed", "superseded", "rejected"]

# Even at six bytes of JSON a character, this fits one request.
TEXT_CHARACTERS_MAX = 500_000


class Finding(Struct, frozen=True, omit_defaults=True):
    """A decision as one passage states it."""

    title: str
    quote: str
    reason: str = ""
    method: Literal["record", "wording", "model"] = "wording"
    status: Status = "current"
    chosen: str = ""  # "Use *chosen* instead of *dropped* for *topic*."
    dropped: str = ""
    topic: str = ""
    terms: tuple[str, ...] = ()  # Words that may name code.
    proven_terms: tuple[str, ...] = ()  # The `terms` that the finding's commit added to the code.
    # The rest is for decision records. They name each other by file name, number or title.
    whole_file: bool = False
    date: datetime | None = None
    written_status: str = ""
    is_status_unknown: bool = False  # No language has a word of `written_status`, so it counts as proposed.
    number: str = ""
    supersedes: tuple[str, ...] = ()
    superseded_by: tuple[str, ...] = ()
    amends: tuple[str, ...] = ()


class Passage(Struct, frozen=True):
    part: str
    text: str
    title: str
    author: str | None = None
    at: datetime | None = None
    trusted: bool = True  # Anyone can comment on a public repository, but not decide for it.
    findings: tuple[Finding, ...] = ()


class Material(Struct, frozen=True):
    """A file, commit, thread or conversation. A reader gives one passage for each whole text in it."""

    kind: MaterialKind
    name: str  # Unique within its kind.
    ref: str  # How a person finds it.
    stamp: str  # Changes whenever the document does.
    passages: tuple[Passage, ...]
    status: Status = "current"  # What it decides is only proposed while a pull request is open.
    reverts: str = ""  # The commit that this one undoes.


@dataclass
class Reading:
    """A reader's new and changed documents, and a sentence for each thing that it left out."""

    documents: list[Material] = field(default_factory=list)
    left_out: list[str] = field(default_factory=list)

    def note_limit(self, found: int, limit: int | None, what: str, option: str) -> None:
        if limit is not None and found > limit:
            self.left_out.append(f"{found - limit:,} of {found:,} {what}; `--{option} all` reads them")


def unique(items: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(filter(None, items)))
