"""Write docs/tools.md from the operation table: `python -m ops.reference`."""

from collections.abc import Iterator
from pathlib import Path
from typing import get_args

import msgspec
from msgspec import inspect

from mcp_gateway.catalog import OPERATIONS
from mcp_gateway.core.arguments import Arguments
from mcp_gateway.core.parsing import Shape, fields_of, shape_of
from mcp_gateway.pipeline.operation import Group, Operation

PAGE = Path(__file__).resolve().parent.parent / "docs" / "tools.md"
OPENING = """\
# Tools

This page is generated from the operation table. Every operation also takes `workspace`, `agent_id` and
`request_id`, and [Calls](calls.md) says what they all share. `?` marks an optional argument, and a result
field that is left out when it is empty."""

TYPE_NAMES: dict[type, str] = {
    inspect.StrType: "text",
    inspect.IntType: "integer",
    inspect.FloatType: "number",
    inspect.BoolType: "boolean",
    inspect.DateTimeType: "time",
}


def type_name(shape: Shape) -> str:
    match shape.type:
        case inspect.LiteralType(values=values):
            return ", ".join(f"`{value}`" for value in shape.extra.get("advertised", values))
        case inspect.VarTupleType(item_type=item):
            return f"list of {type_name(shape_of(item))}"
        case inspect.StructType() as struct:
            return field_names(struct)
    return TYPE_NAMES.get(type(shape.type), "object")


def field_names(struct: inspect.StructType) -> str:
    return "`{" + ", ".join(field.encode_name + "?" * (not field.required) for field in struct.fields) + "}`"


def nested_records(struct: inspect.StructType) -> Iterator[tuple[str, inspect.StructType]]:
    for field in struct.fields:
        inner = shape_of(field.type).type
        if isinstance(inner := getattr(inner, "item_type", inner), inspect.StructType):
            yield field.encode_name, inner


def argument_rows(operation: Operation) -> Iterator[str]:
    for field in msgspec.structs.fields(operation.input):
        shape, is_required = fields_of(operation.input)[field.name]
        if field.name in Arguments.__struct_fields__ and not is_required:
            continue
        has_default = isinstance(field.default, int | float | str) and field.default not in ("", False)
        notes = [f"Default {field.default}"] * has_default + [shape.description or ""]
        said = ". ".join(dict.fromkeys(filter(None, notes)))
        yield f"| `{field.name}{'?' * (not is_required)}` | {type_name(shape)} | {said} |"


def section(operation: Operation) -> Iterator[str]:
    yield f"### `{operation.name}`"
    yield f"{operation.description} Scope: {operation.scope}."
    if rows := list(argument_rows(operation)):
        yield "\n".join(["| Argument | Type | |", "|---|---|---|", *rows])
    for result in map(inspect.type_info, operation.results):
        assert isinstance(result, inspect.StructType)
        parts: dict[str, list[str]] = {}
        for name, record in nested_records(result):
            parts.setdefault(field_names(record), []).append(f"`{name}`")
        lines = [f"- {', '.join(names)}: {fields}" for fields, names in parts.items()]
        yield "\n".join([f"Returns {field_names(result)}", *lines])


def reference() -> str:
    blocks = [OPENING]
    for group in (*get_args(Group), None):
        blocks.append(f"## {group.title() if group else 'Over HTTP only'}")
        for operation in OPERATIONS.values():
            if operation.group == group:
                blocks += section(operation)
    return "\n\n".join(blocks) + "\n"


if __name__ == "__main__":
    PAGE.write_text(reference(), encoding="utf-8")
