"""What the editors of a client's JSON and TOML settings share."""

from typing import Any

from fleetlog.connection import Json
from fleetlog.formats import jsonc

# What is left of a file that `connect` made, once its entries are gone.
BARE = ("{}", '{"version":1}', '{"permissions":{"allow":[],"deny":[]}}')


def opened(text: str) -> tuple[str, Json]:
    """The text to edit, and what it holds. No file is an empty object."""
    document = text if text.strip() else "{}\n"
    return document, shaped(jsonc.loads(document), dict, "the file")


def unless_bare(document: str) -> str:
    return "" if "".join(document.split()) in BARE else document


def shaped(value: object, kind: type, what: str) -> Any:
    if not isinstance(value, kind):
        raise ValueError(f"{what} is not {'an object' if kind is dict else 'a list'}")
    return value
