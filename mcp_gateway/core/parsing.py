"""Turning what a model sent into typed arguments: lenient about form, strict about meaning and limits."""

import math
import re
from datetime import datetime
from functools import cache
from typing import Any, NamedTuple, TypeVar

import msgspec
from msgspec import Struct, inspect

from eventlog.format.normal_forms import normal_form
from mcp_gateway.core.arguments import JSON_DEPTH_MAX, NAME_LENGTH_MAX, NODES_MAX
from mcp_gateway.core.refusals import Refusal, did_you_mean
from mcp_gateway.core.times import NEVER, parse_time

S = TypeVar("S", bound=Struct)

TRUTH = {"true": True, "yes": True, "y": True, "on": True, "1": True}
TRUTH |= {"false": False, "no": False, "n": False, "off": False, "0": False}
# Other words for an option, which count wherever that option is among the choices.
SYNONYMS = {
    "approve": ("yes", "y", "true", "approved", "accept", "agree", "for", "+1"),
    "reject": ("no", "n", "false", "rejected", "deny", "disagree", "against", "_1"),
    "abstain": ("abstained", "neutral", "pass"),
    "pending": ("open", "todo", "to_do", "new", "ready", "queued"),
    "in_progress": ("inprogress", "started", "doing", "running", "active", "wip"),
    "completed": ("done", "complete", "finished", "closed", "resolved", "success"),
    "cancelled": ("canceled", "cancel", "dropped"),
    "failed": ("fail", "failure", "error"),
    "feedback": ("correction", "lesson"),
    "fact": ("note",),
    "memory": ("memories",),
    "profile": ("user", "preference"),
    "current": ("active",),
    "forgotten": ("deleted",),
    "relates": ("related", "relates_to", "related_to", "links_to"),
    "supersedes": ("replaces",),
    "pull_request": ("pr",),
    "doc": ("document",),
    "editing": ("edit",),
    "todo": ("to_do",),
}

# A first half with no second after it, or a second half with no first before it.
_LONE_HALF = re.compile(rb"\\u[dD](?i:[89ab]..(?!\\ud[c-f])|[c-f]..(?<!\\ud[89ab]..\\ud...))")
_SURROGATE = re.compile("[\ud800-\udfff]")
# Limits hold for text in NFC, which is never shorter than a quarter of what was sent.
_SHRINKAGE_MAX = 4
_WORD_LENGTH_MAX = 400  # Of a number, a choice or a time.


class Shape(NamedTuple):
    """A type without its wrappers: not optional, and with its annotations beside it."""

    type: inspect.Type
    extra: dict[str, Any]
    description: str | None


def shape_of(info: inspect.Type) -> Shape:
    if isinstance(info, inspect.UnionType):
        return shape_of(next(option for option in info.types if not isinstance(option, inspect.NoneType)))
    if isinstance(info, inspect.Metadata):
        inner = shape_of(info.type)
        description = (info.extra_json_schema or {}).get("description", inner.description)
        return Shape(inner.type, inner.extra | (info.extra or {}), description)
    return Shape(info, {}, None)


@cache
def fields_of(kind: type[Struct]) -> dict[str, tuple[Shape, bool]]:
    """Each field's shape, and whether it is required."""
    info = inspect.type_info(kind)
    assert isinstance(info, inspect.StructType)
    return {field.name: (shape_of(field.type), field.required) for field in info.fields}


def object_kind(shape: Shape) -> type[Struct] | None:
    """The class of the items, if this is a list of objects."""
    if not isinstance(shape.type, inspect.VarTupleType):
        return None
    item = shape_of(shape.type.item_type).type
    return item.cls if isinstance(item, inspect.StructType) else None


def is_json_object(shape: Shape) -> bool:
    return isinstance(shape.type, inspect.DictType)


def without_lone_surrogates(body: bytes) -> bytes:
    """JSON can spell half of a character, which no decoder here accepts. It becomes U+FFFD."""
    if b"\\ud" not in body and b"\\uD" not in body:
        return body
    # Escaped backslashes are respelled meanwhile, so that every backslash left starts an escape.
    return _LONE_HALF.sub(rb"\\ufffd", body.replace(rb"\\", rb"\u005c")).replace(rb"\u005c", rb"\\")


def decode_json(body: bytes) -> Any:
    try:
        return msgspec.json.decode(without_lone_surrogates(body.removeprefix(b"\xef\xbb\xbf")))
    except RecursionError:
        raise too_deep() from None
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise Refusal("invalid", f"The request is not JSON in UTF-8 ({error}).") from None


def normalised(value: Any, depth: int = 1) -> Any:
    """Any JSON value with its texts in NFC, if it is not nested too deeply."""
    if isinstance(value, str):
        return value if value.isascii() else normal_form("NFC", _SURROGATE.sub("\ufffd", value))
    if isinstance(value, dict | list | tuple) and depth > JSON_DEPTH_MAX:
        raise too_deep()
    if isinstance(value, dict):
        return {normalised(key): normalised(item, depth + 1) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [normalised(item, depth + 1) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def parse(kind: type[S], given: Any, now: datetime, *, inside: str = "") -> S:
    """Texts come out in NFC. One that is far past its limit is refused before that work is done."""
    fields = fields_of(kind)
    if not isinstance(given, dict):
        raise Refusal("invalid", f"{inside or 'The arguments'} must be a JSON object.")
    prefix = f"{inside}." if inside else ""
    values = {}
    for name, value in given.items():
        if name not in fields:
            raise unknown_argument(kind, name[:NAME_LENGTH_MAX], prefix)
        shape, required = fields[name]
        is_blank = isinstance(value, str) and not value.strip()
        if value is None or (is_blank and (required or not may_be_blank(shape))):
            continue
        values[name] = _convert(shape, value, prefix + name, now)
    for name, (_, required) in fields.items():
        if required and values.get(name) in (None, ""):
            raise Refusal("invalid", f"`{prefix}{name}` is required, and cannot be empty.")
    return kind(**values)


def unknown_argument(kind: type[Struct], name: str, prefix: str) -> Refusal:
    fields = fields_of(kind)
    return Refusal(
        "invalid",
        f"Unknown argument {prefix + name!r}.{did_you_mean(name, fields)} "
        f"The arguments are: {', '.join(fields)}.",
    )


def may_be_blank(shape: Shape) -> bool:
    """An empty text is a value of its own. For a name, a number or a time it means none."""
    is_free_text = "max_bytes" in shape.extra or "may_be_blank" in shape.extra
    return isinstance(shape.type, inspect.StrType) and is_free_text


def _convert(shape: Shape, value: Any, name: str, now: datetime) -> Any:
    info, extra = shape.type, shape.extra
    try:
        match info:
            case inspect.StrType():
                return _text(info, extra, value, name)
            case inspect.IntType() | inspect.FloatType():
                return _number(info, extra, value)
            case inspect.BoolType():
                return _choice(value, TRUTH, "true or false")
            case inspect.LiteralType():
                return _choice(value, _spellings(info.values), f"one of {', '.join(map(str, info.values))}")
            case inspect.DateTimeType():
                if "ahead" in extra and _word(value) == "never":
                    return NEVER
                return parse_time(_word(value), now, ahead="ahead" in extra, day_end="day_end" in extra)
            case inspect.VarTupleType():
                return _items(shape, shape_of(info.item_type), value, name, now)
            case inspect.DictType():
                return _object(extra, value, name)
            case inspect.StructType():
                return parse(info.cls, _spelled_out(info, value), now, inside=name)
    except ValueError as error:
        raise Refusal("invalid", f"`{name}` {error}.") from None
    except RecursionError:
        raise too_deep() from None
    return normalised(value, depth=3)


def _word(value: Any) -> str:
    """A number, a choice or a time as text. What cannot be one of those is not looked into."""
    word = "" if isinstance(value, dict | list) else str(value).strip()
    return word.lower() if len(word) <= _WORD_LENGTH_MAX else ""


def _text(info: inspect.StrType, extra: dict[str, Any], value: Any, name: str) -> str:
    if isinstance(value, dict | list):
        raise ValueError("must be text")
    text = value if isinstance(value, str) else msgspec.json.encode(value).decode()
    if not text.isascii():
        _check_size(text, info, extra, name, slack=_SHRINKAGE_MAX)
        text = normalised(text)
    _check_size(text, info, extra, name)
    if info.min_length and not text.strip():
        raise ValueError("cannot be empty")
    return str(extra["clean"](text)) if "clean" in extra else text


def _number(info: inspect.IntType | inspect.FloatType, extra: dict[str, Any], value: Any) -> float:
    is_whole = isinstance(info, inspect.IntType)
    try:
        number = float(extra.get("named", {}).get(word := _word(value), word))
    except (ValueError, TypeError, OverflowError):
        number = math.nan
    low, high = info.ge, info.le
    in_range = (low is None or number >= low) and (high is None or number <= high)
    if isinstance(value, bool) or not (math.isfinite(number) and in_range) or (is_whole and number % 1):
        bounds = (
            f" from {low} to {high}" if high is not None else f" of {low} or more" if low is not None else ""
        )
        raise ValueError(f"must be a {'whole ' * is_whole}number{bounds}")
    return int(number) if is_whole else number


@cache
def _spellings(options: tuple[str, ...]) -> dict[str, str]:
    spellings = {word: option for option in options for word in (f"{option}s", *SYNONYMS.get(option, ()))}
    return spellings | {option: option for option in options}


def _choice(value: Any, spellings: dict[str, Any], expected: str) -> Any:
    word = re.sub(r"[ -]", "_", _word(value))
    if word not in spellings:
        raise ValueError(f"must be {expected}")
    return spellings[word]


def _items(whole: Shape, shape: Shape, value: Any, name: str, now: datetime) -> tuple[Any, ...]:
    value = from_json_text(value)
    if isinstance(value, str):
        value = _split(value.strip())
    given = value if isinstance(value, list) else [value]
    check_count(whole, given, name)
    blanks = (None,) if "may_be_blank" in shape.extra else (None, "")
    items = [
        _convert(shape, item, f"{name}[{place}]", now)
        for place, item in enumerate(given)
        if item not in blanks
    ]
    items = [item for item in items if item not in blanks]
    return tuple(dict.fromkeys(items) if "distinct" in whole.extra else items)


def _split(text: str) -> list[str]:
    if re.fullmatch(r"\[[^\[\]]*\]", text):  # As Python prints a list, or with no quotes at all.
        return [item.strip().strip("'\"") for item in text[1:-1].split(",")]
    return [item.strip() for item in (text.splitlines() if "\n" in text else text.split(","))]


def _object(extra: dict[str, Any], value: Any, name: str) -> dict[str, Any]:
    value = from_json_text(value)
    if not isinstance(value, dict):
        raise ValueError("must be a JSON object")
    _check_bytes(msgspec.json.encode(value), extra, name, slack=_SHRINKAGE_MAX)
    in_nfc: dict[str, Any] = normalised(value, depth=2)
    _check_bytes(msgspec.json.encode(in_nfc), extra, name)
    return in_nfc


def _spelled_out(info: inspect.StructType, value: Any) -> Any:
    """A bare text stands for an object's first field: a link's target, a step's text."""
    value = from_json_text(value)
    return value if isinstance(value, dict) else {info.fields[0].name: value}


def from_json_text(value: Any) -> Any:
    """The list or object that a text spells, or else the value as it is."""
    if isinstance(value, str) and value.lstrip().startswith(("[", "{")):
        try:
            return decode_json(_SURROGATE.sub("\ufffd", value).encode())
        except Refusal as refusal:
            if refusal.code != "invalid":
                raise
    return value


def check_count(shape: Shape, items: list[Any], name: str) -> None:
    limit = getattr(shape.type, "max_length", None) or NODES_MAX
    if len(items) > limit:
        raise _too_large(name, len(items), limit, "items")


def _check_size(
    text: str, info: inspect.StrType, extra: dict[str, Any], name: str, *, slack: int = 1
) -> None:
    if info.max_length and len(text) > info.max_length * slack:
        raise _too_large(name, len(text), info.max_length, "characters")
    _check_bytes(text.encode(errors="surrogatepass"), extra, name, slack=slack)


def _check_bytes(encoded: bytes, extra: dict[str, Any], name: str, *, slack: int = 1) -> None:
    if len(encoded) > extra.get("max_bytes", math.inf) * slack:
        raise _too_large(name, len(encoded), extra["max_bytes"], "bytes")


def _too_large(name: str, size: int, limit: int, unit: str) -> Refusal:
    return Refusal(
        "too_large",
        f"`{name}` has {size:,} {unit}, and the limit is {limit:,}. Shorten or split it.",
        limit=limit,
    )


def too_deep() -> Refusal:
    return Refusal(
        "too_large", f"The JSON is nested more than {JSON_DEPTH_MAX} deep. Flatten it.", limit=JSON_DEPTH_MAX
    )
