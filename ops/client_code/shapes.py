"""The gateway's structs as TypedDicts, and its other types as annotations."""

from collections.abc import Iterator, Sequence
from keyword import iskeyword
from typing import Any

from msgspec import inspect

from mcp_gateway.core.parsing import shape_of
from mcp_gateway.pipeline.operation import Operation, OperationTable
from ops.client_code import released

# What dispatch may add to any result. Every result type inherits these keys.
ENVELOPE = {
    "workspace": "str",
    "warnings": "NotRequired[list[str]]",
    "more": "NotRequired[bool]",
    "stale": "NotRequired[bool]",
}
IMPORTED_NAMES = ("Any", "Json", "Literal", "NotRequired", "Sequence", "TypedDict", "When")
PLAIN_TYPES: dict[type, str] = {
    inspect.StrType: "str",
    inspect.DateTimeType: "str",
    inspect.DateType: "str",
    inspect.IntType: "int",
    inspect.FloatType: "float",
    inspect.BoolType: "bool",
    inspect.NoneType: "None",
}

Keys = dict[str, str]  # Each key's annotation.


class Shapes:
    """Gives annotations, and gathers the definitions of the TypedDicts that they name."""

    def __init__(self, tools: OperationTable) -> None:
        self.definitions = [typed_dict("Result", ENVELOPE)]
        self._tools = tools
        self._inner_names = _released_inner_names(tools)
        self._result_names: dict[object, str] = {}
        self._taken = {"Result", *IMPORTED_NAMES, *released.INNER_TYPES, *map(_result_name, released.METHODS)}
        self._started: set[str] = set()
        self._defined: set[str] = set()

    def result(self, tool: Operation) -> str:
        name = _result_name(tool.name)
        keys = self._result_keys(tool, name)
        if name:
            # Tools that share a released type keep it to their common keys. One with more gets its own.
            sharers = [other for other in self._tools.values() if _result_name(other.name) == name]
            others = [self._result_keys(other, name) for other in sharers]
            common = {key: hint for key, hint in keys.items() if all(o.get(key) == hint for o in others)}
            self._define(name, common, base="Result")
            if keys == common:
                return name
        if tool.result not in self._result_names:
            wanted = tool.results[0].__name__ if len(tool.results) == 1 else camel_case(f"{tool.name}_result")
            self._result_names[tool.result] = self._free_name(wanted, tool.results[0])
        self._define(self._result_names[tool.result], keys, base="Result")
        return self._result_names[tool.result]

    def argument(self, info: inspect.Type, place: str, *, prefix: str = "") -> str:
        """What a caller may pass, apart from None. `prefix` goes before the names of TypedDicts."""
        shape = shape_of(info)
        match shape.type:
            case inspect.DateTimeType():
                return "When"
            case inspect.StructType() as struct:
                name = prefix + self._inner(struct, is_argument=True)
                # The gateway reads a bare text as an object's first field.
                first, *others = struct.fields
                takes_text = isinstance(shape_of(first.type).type, inspect.StrType)
                kinds = ["str"] * (takes_text and not any(field.required for field in others)) + [name]
                if also := released.ALSO_TAKES.get(place):
                    kinds.append(prefix * (also in released.INNER_TYPES) + also)
                return " | ".join(kinds)
            case inspect.CollectionType(item_type=item):
                hint = self.argument(item, place, prefix=prefix)
                if isinstance(shape_of(item).type, inspect.StructType):
                    return f"Sequence[{hint}]"
                return f"{hint} | list[{hint}]" if "advertised_singly" in shape.extra else f"list[{hint}]"
            case inspect.DictType():
                return "Json"
        return _plain(shape.type, place)

    def _sent(self, info: inspect.Type, place: str) -> str:
        """What the gateway sends, as `json.loads` reads it."""
        match info:
            case inspect.Metadata(type=inner):
                return self._sent(inner, place)
            case inspect.UnionType(types=options):
                return _union([self._sent(option, place) for option in options])
            case inspect.StructType():
                return self._inner(info, is_argument=False)
            case inspect.CollectionType(item_type=item):
                return f"list[{self._sent(item, place)}]"
            case inspect.TupleType():
                return "list[Any]"
            case inspect.DictType(value_type=value):
                hint = self._sent(value, place)
                return "Json" if hint == "Any" else f"dict[str, {hint}]"
        return _plain(info, place)

    def _result_keys(self, tool: Operation, name: str) -> Keys:
        keys = self._sent_keys([struct_of(result) for result in tool.results], name)
        return {key: hint for key, hint in keys.items() if key not in ENVELOPE}

    def _sent_keys(self, structs: Sequence[inspect.StructType], name: str) -> Keys:
        """A tool that answers in several shapes gets one type, which requires only what they all send."""
        hints: dict[str, list[str]] = {}
        required: list[str] = []
        for struct in structs:
            for field in struct.fields:
                place, info = f"{name}.{field.encode_name}", field.type
                if field.default is None and struct.cls.__struct_config__.omit_defaults:
                    info = _without_none(info)
                hint = released.KEPT_TYPES.get(place) or self._sent(info, place)
                hints.setdefault(field.encode_name, []).append(hint)
                if field.required and place not in released.NOT_REQUIRED:
                    required.append(field.encode_name)
        return {key: _key(_union(hints[key]), required.count(key) == len(structs)) for key in hints}

    def _inner(self, struct: inspect.StructType, *, is_argument: bool) -> str:
        if (struct.cls, is_argument) not in self._inner_names:
            self._inner_names[struct.cls, is_argument] = self._free_name(struct.cls.__name__, struct.cls)
        name = self._inner_names[struct.cls, is_argument]
        if name not in self._started:
            self._started.add(name)
            self._define(
                name, self._given_keys(struct, name) if is_argument else self._sent_keys([struct], name)
            )
        return name if name in self._defined else "Json"  # A struct that holds its own kind.

    def _given_keys(self, struct: inspect.StructType, name: str) -> Keys:
        places = {f"{name}.{field.name}": field for field in struct.fields}
        return {
            field.name: _key(self.argument(field.type, place), field.required or place in released.REQUIRED)
            for place, field in places.items()
        }

    def _free_name(self, name: str, struct: type) -> str:
        """Where two classes share a name, the later one gets its module's name in front."""
        while name in self._taken:
            name = camel_case(struct.__module__.rpartition(".")[2]) + name
        self._taken.add(name)
        return name

    def _define(self, name: str, keys: Keys, base: str = "TypedDict") -> None:
        if name not in self._defined:
            self._defined.add(name)
            self.definitions.append(typed_dict(name, keys, base))


def typed_dict(name: str, keys: Keys, base: str = "TypedDict") -> str:
    if all(key.isidentifier() and not iskeyword(key) for key in keys):
        lines = [f"    {key}: {hint}" for key, hint in keys.items()] or ["    pass"]
        return "\n".join([f"class {name}({base}):", *lines])
    # A key such as `from` cannot be written in a class.
    pairs = ", ".join(f"{key!r}: {hint}" for key, hint in keys.items())
    bases = f"_{name}Keys" if base == "TypedDict" else f"_{name}Keys, {base}"
    return f"_{name}Keys = TypedDict('_{name}Keys', {{{pairs}}})\n{typed_dict(name, {}, bases)}"


def struct_of(kind: Any) -> inspect.StructType:
    info = inspect.type_info(kind)
    assert isinstance(info, inspect.StructType)
    return info


def camel_case(name: str) -> str:
    return name.title().replace("_", "")


def _result_name(tool: str) -> str:
    """The released name of a tool's result, or nothing."""
    return released.METHODS.get(tool, "").partition(" ")[0]


def _released_inner_names(tools: OperationTable) -> dict[tuple[type, bool], str]:
    """By struct, and by whether it is an argument."""
    owners = {name: struct_of(tool.input) for name, tool in tools.items()}
    owners |= {_result_name(name): struct_of(tools[name].results[0]) for name in released.METHODS}
    names: dict[tuple[type, bool], str] = {}
    for name, place in released.INNER_TYPES.items():
        owner, key = place.split(".")
        [field] = [field for field in owners[owner].fields if field.encode_name == key]
        [owners[name]] = _structs_in(field.type)
        names[owners[name].cls, owner in tools] = name
    return names


def _structs_in(info: inspect.Type) -> Iterator[inspect.StructType]:
    match shape_of(info).type:
        case inspect.StructType() as struct:
            yield struct
        case inspect.CollectionType(item_type=item):
            yield from _structs_in(item)


def _plain(info: inspect.Type, place: str) -> str:
    if isinstance(info, inspect.LiteralType):
        if place in released.LITERALS:
            return f"Literal[{', '.join(map(repr, info.values))}]"
        return _union(["None" if value is None else type(value).__name__ for value in info.values])
    return PLAIN_TYPES.get(type(info), "Any")


def _without_none(info: inspect.Type) -> inspect.Type:
    match info:
        case inspect.Metadata(type=inner):
            return _without_none(inner)
        case inspect.UnionType(types=options):
            return inspect.UnionType(
                tuple(kind for kind in options if not isinstance(kind, inspect.NoneType))
            )
    return info


def _union(hints: list[str]) -> str:
    kinds = dict.fromkeys(hints)
    return " | ".join(sorted(kinds, key=lambda kind: kind == "None"))


def _key(hint: str, is_required: bool) -> str:
    return hint if is_required else f"NotRequired[{hint}]"
