"""JSON Schemas of arguments, in the plain form that all MCP clients accept: no $ref, union or null.

Strict function calling makes every argument required and closes every object. So in a tool's schema an
optional choice also offers `UNSET`, and an object with keys of the caller's own is asked for as text.
"""

from collections.abc import Container
from typing import Any

from msgspec import Struct, inspect

from mcp_gateway.core.arguments import UNSET
from mcp_gateway.core.parsing import Shape, fields_of, shape_of

_PLAIN_TYPES: dict[type, str] = {
    inspect.IntType: "integer",
    inspect.FloatType: "number",
    inspect.BoolType: "boolean",
    inspect.DictType: "object",
    inspect.AnyType: "object",
}


def input_schema(kind: type[Struct], *, brief: bool, without: Container[str] = ()) -> dict[str, Any]:
    """`brief` is for a tool, and leaves out what a model does not need. `without` names more to leave out."""
    fields = fields_of(kind)
    properties = {
        name: _schema(shape, brief, may_be_unset=brief and not is_required)
        for name, (shape, is_required) in fields.items()
        if not (brief and "hidden" in shape.extra) and (is_required or name not in without)
    }
    required = [name for name, (_, is_required) in fields.items() if is_required]
    return {"type": "object", "properties": properties} | ({"required": required} if required else {})


def _schema(shape: Shape, brief: bool, *, may_be_unset: bool = False) -> dict[str, Any]:
    schema: dict[str, Any]
    unset = [UNSET] if may_be_unset else []
    match shape.type:
        case inspect.StructType(cls=kind):
            schema = input_schema(kind, brief=brief)
        case inspect.VarTupleType(item_type=item) if "advertised_singly" in shape.extra:
            schema = _schema(shape_of(item), brief, may_be_unset=may_be_unset)
        case inspect.VarTupleType(item_type=item):
            schema = {"type": "array", "items": _schema(shape_of(item), brief)}
        case inspect.LiteralType(values=values):
            schema = {"type": "string", "enum": list(shape.extra.get("advertised", (*unset, *values)))}
        case inspect.IntType() if brief and "offered_as" in shape.extra:
            # Words, since a 0 could not be told from a blank.
            schema = {"type": "string", "enum": [*unset, *shape.extra["offered_as"]]}
        case inspect.DictType() if brief:
            schema = {"type": "string", "description": "A JSON object"}
        case inspect.DateTimeType() if not brief:
            schema = {"type": "string", "format": "time-or-age"}
        case other:
            schema = {"type": _PLAIN_TYPES.get(type(other), "string")}
    return schema | ({"description": shape.description} if shape.description else {})
