"""What goes into an index, and what comes out of a search."""

from collections.abc import Callable, Collection
from datetime import datetime
from hashlib import blake2b

from msgspec import Struct


class Document(Struct, frozen=True, gc=False, kw_only=True):
    """A searchable record. Passages of one `group` at adjacent `position`s are neighbours."""

    id: str
    kind: str
    title: str
    text: str
    tags: tuple[str, ...] = ()
    status: str = "current"
    by: str = ""
    at: datetime
    group: str | None = None
    position: int = 0
    links: int = 0
    is_memory: bool = False


class Hit(Struct, frozen=True):
    """A result. `index` is the position, among those searched, of the index that holds it."""

    index: int
    document: Document
    score: float
    snippet: str
    cosine: float | None = None  # The plain one, with the record's best chunk, if both have a vector.


# It is called on a search's thread, so it must look nothing up in a table.
Accept = Callable[[Document], bool]
TASK = "task"


class Among(Struct, frozen=True):
    """A filter that names its records, so that a search need not go through all the others."""

    ids: Collection[str]

    def __call__(self, document: Document) -> bool:
        return document.id in self.ids


class WithoutTasks(Struct, frozen=True):
    """After years of work, tasks far outnumber all else. This filter spares a search going through them."""

    accept: Accept | None = None

    def __call__(self, document: Document) -> bool:
        return document.kind != TASK and (self.accept is None or self.accept(document))


def own_title(title: str, text: str) -> str:
    """The title, or nothing if it only repeats how the text starts."""
    if not title:
        return ""
    words = title.removesuffix("…").split()
    opening = " ".join(text[: 2 * len(title) + 80].lstrip("#>*- \t\r\n").split())
    return "" if opening.startswith(" ".join(words).lstrip("#>*- ")) else title


def text_digest(title: str, text: str) -> str:
    """Says which text a vector belongs to. It is kept in the log, so it never changes."""
    both = f"{len(title)}:{title}{text}"
    return blake2b(both.encode(errors="surrogatepass"), digest_size=8).hexdigest()
