"""What the gateway and a sandbox process say to each other."""

from typing import Any, Literal

from msgspec import Struct

MEMORY_MB = 512


class View(Struct, frozen=True):
    """A table: the rows of the file `base` and of the file `recent`, which wins where both have a key."""

    name: str
    base: str
    recent: str | None = None
    key: tuple[str, ...] = ()


class Question(Struct, frozen=True):
    views: list[View]
    sql: str
    rows_max: int
    bytes_max: int
    seconds_max: float


class Answer(Struct, frozen=True, tag=True):
    columns: list[str]
    types: list[str]
    rows: list[list[Any]]
    more: bool


class Failure(Struct, frozen=True, tag=True):
    code: Literal["invalid", "forbidden", "too_large", "unavailable"]
    message: str


class QueryFailed(Exception):
    def __init__(self, failure: Failure) -> None:
        super().__init__(failure.message)
        self.failure = failure


OUT_OF_MEMORY = Failure(
    "too_large", f"The query needs more than {MEMORY_MB} MB of memory. Filter earlier, or take fewer columns."
)
