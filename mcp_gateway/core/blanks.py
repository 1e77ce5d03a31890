"""Telling a filled-in form from a call that means its blanks.

Strict function calling makes every argument required, so a model fills in "", 0 and [] for those that it has
no use for. Elsewhere the same values clear a field. A form gives itself away by a blank that can mean
nothing, such as an empty title or a limit of 0.
"""

from typing import Any

from msgspec import Struct, inspect

from mcp_gateway.core.arguments import UNSET
from mcp_gateway.core.parsing import Shape, fields_of, may_be_blank, object_kind

_BLANKS_AS_TEXT = frozenset({"", "0", "[]", "{}", "false", UNSET})


class Form:
    """A call as it reads if it is a form. `arguments` holds only keys that `kind` knows."""

    def __init__(self, kind: type[Struct], arguments: dict[str, Any]) -> None:
        self.is_evident = False
        self.blanks: dict[str, None] = {}  # The names of what was left out, in order.
        self.filled = self._without_blanks(kind, arguments, "")

    def _without_blanks(self, kind: type[Struct], given: dict[str, Any], prefix: str) -> dict[str, Any]:
        fields, filled = fields_of(kind), {}
        for name, value in given.items():
            shape, required = fields[name]
            # An empty `replace` deletes a passage if there is a `find`, and means nothing otherwise.
            partner = shape.extra.get("goes_with")
            has_partner = partner and not _is_blank(fields[partner][0], given.get(partner))
            if value is None or required or has_partner:
                filled[name] = value
            elif _is_blank(shape, value):
                self.is_evident |= bool(partner) or _means_nothing(shape, value)
                self.blanks[prefix + name] = None
            elif (inner := object_kind(shape)) and isinstance(value, list):
                if items := self._filled_items(inner, value, prefix + name):
                    filled[name] = items
            else:
                filled[name] = value
        return filled

    def _filled_items(self, kind: type[Struct], items: list[Any], name: str) -> list[Any]:
        filled = [item for item in items if not _is_blank_object(kind, item)]
        if len(filled) < len(items):
            self.is_evident = True
            self.blanks[f"{name}[]"] = None
        return [
            self._without_blanks(kind, item, f"{name}[].") if isinstance(item, dict) else item
            for item in filled
        ]


def _is_blank(shape: Shape, value: Any) -> bool:
    if isinstance(value, list):
        return all(item in ("", None) for item in value)
    if not isinstance(value, str):
        return not value
    match shape.type:
        case inspect.StrType():
            return not value.strip()
        case inspect.VarTupleType() if "advertised_singly" not in shape.extra:
            return value.strip() in ("", "[]")  # Any other text is an item.
    return value.strip().lower() in _BLANKS_AS_TEXT


def _means_nothing(shape: Shape, blank: Any) -> bool:
    info = shape.type
    is_empty_text = isinstance(blank, str) and blank.strip().lower() in ("", UNSET)
    match info:
        case inspect.StrType():
            is_idle = bool(info.min_length) or "idle_if_blank" in shape.extra
            return is_empty_text and (is_idle or not may_be_blank(shape))
        case inspect.IntType() | inspect.FloatType():
            return is_empty_text or (info.ge or 0) > 0
    return is_empty_text


def _is_blank_object(kind: type[Struct], item: Any) -> bool:
    """A choice does not count, since a model may pick one for an object that it does not want."""
    fields = fields_of(kind)
    return isinstance(item, dict) and all(
        isinstance(fields[name][0].type, inspect.LiteralType) or _is_blank(fields[name][0], value)
        for name, value in item.items()
    )
