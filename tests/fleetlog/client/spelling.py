"""Signatures and TypedDicts as short text, which is how `released.txt` holds them."""

import inspect
import re
import typing


def type_text(hint):
    if typing.get_origin(hint) is typing.Literal:
        return f"Literal{sorted(typing.get_args(hint))}"
    text = hint.__name__ if isinstance(hint, type) else str(hint)
    text = re.sub(r"typing\.Optional\[(.*)\]", r"\1 | None", text)
    return re.sub(r"(\w+\.)+", "", text).replace("dict[str, Any]", "Json")


def method_parts(method):
    """`name: type`, with `?` after a name whose default is None, and `*` before the first keyword."""
    signature, parts = inspect.signature(method), []
    for name, parameter in list(signature.parameters.items())[1:-1]:
        assert parameter.default in (None, parameter.empty)
        if parameter.kind is parameter.KEYWORD_ONLY and "*" not in parts:
            parts.append("*")
        is_optional = parameter.default is None
        parts.append(f"{name}{'?' * is_optional}: {type_text(parameter.annotation).removesuffix(' | None')}")
    return [*parts, f"-> {signature.return_annotation.__name__}"]


def key_parts(shape):
    return [
        f"{key}{'?' * (key not in shape.__required_keys__)}: {type_text(hint)}"
        for key, hint in typing.get_type_hints(shape).items()
    ]
