"""Each tool as a method, plain or async."""

import textwrap

from msgspec import inspect

from mcp_gateway.core.arguments import Arguments
from mcp_gateway.pipeline.operation import Operation
from ops.client_code import released
from ops.client_code.shapes import Shapes, camel_case, struct_of, typed_dict

DOCSTRING_WIDTH = 96
SHARED_FIELDS = struct_of(Arguments).fields


def method(tool: Operation, shapes: Shapes, *, is_async: bool) -> str:
    fields = _own_fields(tool)
    positional = _positional(tool)
    keywords = {name: field.required for name, field in fields.items() if name not in positional}

    def parameter(name: str, is_required: bool) -> str:
        hint = shapes.argument(fields[name].type, f"{tool.name}.{name}", prefix="results.")
        return f"{name}: {hint}" if is_required else f"{name}: {hint} | None = None"

    rest = "where_" if "where" in fields else "where"
    parameters = [
        "self",
        *(parameter(*pair) for pair in positional.items()),
        *["*"] * bool(keywords),
        *(parameter(*pair) for pair in keywords.items()),
        f"**{rest}: Unpack[{_shared_type_name(tool)}]",
    ]
    arguments = [repr(tool.name), *(f"{name}={name}" for name in fields), f"**{rest}"]
    result = shapes.result(tool)
    return (
        f"    {'async ' * is_async}def {tool.name}({', '.join(parameters)}) -> results.{result}:\n"
        f"{_docstring(tool.description)}"
        f"        return {'await ' * is_async}self.call({', '.join(arguments)})\n"
    )


def shared_type(tool: Operation, shapes: Shapes) -> tuple[str, str]:
    """The name and the definition of the TypedDict of what a method takes as `**where`."""
    name, own = _shared_type_name(tool), _own_fields(tool)
    keys = {field.name: shapes.argument(field.type, name) for field in SHARED_FIELDS if field.name not in own}
    return name, typed_dict(name, keys, "TypedDict, total=False")


def _own_fields(tool: Operation) -> dict[str, inspect.Field]:
    """A shared argument counts as a tool's own where the tool requires it, as `notify` does `agent_id`."""
    return {
        field.name: field
        for field in struct_of(tool.input).fields
        if field.required or field.name not in Arguments.__struct_fields__
    }


def _positional(tool: Operation) -> dict[str, bool]:
    """The positional parameters, and whether each is required."""
    if tool.name in released.METHODS:
        _, *names = released.METHODS[tool.name].split()
        return {name.rstrip("?"): not name.endswith("?") for name in names}
    return {name: True for name, field in _own_fields(tool).items() if field.required}


def _shared_type_name(tool: Operation) -> str:
    own = [name for name in _own_fields(tool) if name in Arguments.__struct_fields__]
    return camel_case("_without_".join(["where", *own]))


def _docstring(description: str) -> str:
    if not description:
        return ""
    escaped = description.replace("\\", "\\\\").replace('"', '\\"')
    lines = textwrap.wrap(escaped, DOCSTRING_WIDTH, break_long_words=False, break_on_hyphens=False)
    return textwrap.indent('"""' + "\n".join(lines) + '"""\n', " " * 8)
