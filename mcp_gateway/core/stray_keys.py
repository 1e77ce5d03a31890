"""Keys that a tool does not know.

Clients add keys of their own, which the model cannot take away, so those are ignored. A key is refused only
if the caller seems to count on it: the call would then do something other than what was asked.
"""

import re
from difflib import get_close_matches
from functools import lru_cache
from typing import Any

from msgspec import Struct

from mcp_gateway.core.arguments import NAME_LENGTH_MAX
from mcp_gateway.core.parsing import (
    Shape,
    check_count,
    fields_of,
    from_json_text,
    is_json_object,
    object_kind,
    unknown_argument,
)
from mcp_gateway.core.refusals import Refusal

STRAY_KEYS_MAX = 50


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


# A key with one of these words in it asks that nothing be done, or sets a condition.
_REHEARSALS = _words("dry dryrun noop preview pretend readonly simulate simulation validate whatif")
_CONDITIONS = _words("""
    confirm confirmation confirmed etag except exclude expect expected idempotency if only overwrite private
    unless
""")
# These narrow a call or carry its content. They are other tools' arguments, or everyday names for them.
_MEANINGFUL = _words("""
    after append apply as_of assigned_to assignee author before blocked_by body by category comment commit
    content deadline dependencies depends_on deps draft due due_date execute expires expires_at
    fencing_token files filter filters find force from id ids kind kinds labels limit links max_results
    memory_id message metadata name namespace note notes offset owner parent priority project propose query
    ready recipient replace revision scope search since slug state status supersedes tag tags takeover task_id
    text title to top_k topic topic_name ttl ttl_seconds type types until version visibility voters
    wait_seconds workflow
""")
_CLIENTS_OWN = _words("context")  # One letter from `content`, but no slip.
_WORD = re.compile(r"[A-Z]?[a-z0-9]+|[A-Z]+(?![a-z])")
_QUALIFIER = re.compile(r"^(new|task|memory)_")


class KnownKeys:
    """A call without its stray keys, at any depth. Objects that came as JSON text are decoded."""

    def __init__(self, kind: type[Struct], arguments: dict[str, Any]) -> None:
        self.ignored: dict[str, None] = {}  # The names of what was left out, in order.
        self.arguments = self._known(kind, arguments, "")

    def _known(self, kind: type[Struct], given: dict[str, Any], prefix: str) -> dict[str, Any]:
        fields, known = fields_of(kind), {}
        for key, value in given.items():
            if key not in fields:
                self._ignore(kind, key[:NAME_LENGTH_MAX], value, prefix)
            elif inner := object_kind(fields[key][0]):
                known[key] = self._known_in_items(fields[key][0], inner, value, prefix + key)
            else:
                known[key] = from_json_text(value) if is_json_object(fields[key][0]) else value
        return known

    def _known_in_items(self, shape: Shape, kind: type[Struct], value: Any, name: str) -> Any:
        value = from_json_text(value)
        items = [value] if value and isinstance(value, dict) else value
        if not isinstance(items, list):
            return value
        check_count(shape, items, name)
        return [
            self._known(kind, item, f"{name}[].") if isinstance(item, dict) else item
            for item in map(from_json_text, items)
        ]

    def _ignore(self, kind: type[Struct], key: str, value: Any, prefix: str) -> None:
        if _is_misspelt(kind, key) or _is_counted_on(key, value):
            raise unknown_argument(kind, key, prefix)
        self.ignored[prefix + key] = None
        if len(self.ignored) > STRAY_KEYS_MAX:
            raise Refusal(
                "too_large",
                f"The call has over {STRAY_KEYS_MAX} unknown arguments. Leave them out.",
                limit=STRAY_KEYS_MAX,
            )


def _snake_case(key: str) -> str:
    return "_".join(_WORD.findall(key)).lower()


@lru_cache(maxsize=1024)
def _is_misspelt(kind: type[Struct], key: str) -> bool:
    """Whether the key is close to an argument, is its start, or has its letters in another order."""
    name, fields = _snake_case(key), fields_of(kind)
    if key.startswith("_") or name in _CLIENTS_OWN:
        return False
    return (
        _QUALIFIER.sub("", name) in fields
        or any(
            (len(name) > 2 and field.startswith(name)) or sorted(field) == sorted(name) for field in fields
        )
        or bool(get_close_matches(name, fields, 1, cutoff=0.8))
    )


def _is_counted_on(key: str, value: Any) -> bool:
    name = _snake_case(key)
    if not _CONDITIONS.isdisjoint(name.split("_")):
        return value is not None
    if not _REHEARSALS.isdisjoint(name.split("_")):
        return bool(value)
    return name in _MEANINGFUL and not key.startswith("_") and value not in (None, "", [], {})
