"""Edits to JSON, with or without comments, that leave every other character of the file as it was."""

import json
import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from fleetlog.formats.text import newline_of

TOKEN = re.compile(r'\s+|//[^\r\n]*|/\*.*?\*/|(?P<real>"(?:[^"\\]|\\.)*"|[-+.\w]+|.)', re.DOTALL)
CLOSERS = {"{": "}", "[": "]"}

Path = Sequence[str | int]


class Lexeme(NamedTuple):
    text: str
    start: int
    end: int


class Member(NamedTuple):
    key: str | int
    start: int
    node: "JsonValue"
    comma: int | None


class JsonValue(NamedTuple):
    value: Any
    start: int
    end: int
    members: list[Member]


def loads(text: str) -> Any:
    """Raises `ValueError`, naming the line."""
    return _parse(text).value


def put(text: str, path: Path, value: object) -> str:
    """Set a value, making its parents where they are missing. An index past an array's end appends."""
    node = _parse(text)
    for depth, key in enumerate(path):
        if not (member := _member(node, key)):
            for inner in reversed(path[depth + 1 :]):
                value = {inner: value} if isinstance(inner, str) else [value]
            return _insert(text, node, key, value)
        node = member.node
    if node.value == value:
        return text
    return text[: node.start] + _written(text, value, _margin(text, node.start)) + text[node.end :]


def drop(text: str, path: Path) -> str:
    """Remove a value, and each parent that this leaves empty."""
    parent = node = _parse(text)
    member = None
    for key in path:
        if not (member := _member(node, key)):
            return text
        parent, node = node, member.node
    if not member:
        return text
    before, after = text[: member.start], text[node.end :]
    if member.comma is not None:
        after = text[node.end : member.comma] + text[member.comma + 1 :]
    elif len(parent.members) > 1 and (comma := parent.members[-2].comma) is not None:
        before = text[:comma] + text[comma + 1 : member.start]
    # What follows must not end up inside a `//` comment on the line above.
    if re.match(r"[ \t]*[\r\n]", after) or not _ends_in_comment(before):
        before = before.rstrip()
    if len(parent.members) == 1 and len(before) == parent.start + 1 and after.lstrip()[0] in "]}":
        return drop(text, path[:-1]) if len(path) > 1 else before + after.lstrip()
    return before + after


def _ends_in_comment(text: str) -> bool:
    return [match[0] for match in TOKEN.finditer(text.rstrip())][-1].startswith("//")


def _member(node: JsonValue, key: str | int) -> Member | None:
    return next((member for member in reversed(node.members) if member.key == key), None)


def _insert(text: str, parent: JsonValue, key: str | int, value: object) -> str:
    outer = _margin(text, parent.start)
    margin = outer + _indent(text)
    newline = newline_of(text)
    label = f"{json.dumps(key)}: " if isinstance(key, str) else ""
    added = f"{newline}{margin}{label}{_written(text, value, margin)}"
    before = text[: parent.end - 1].rstrip()
    after = text[len(before) :]
    if not parent.members:
        return before + added + (after if after[0] in "\r\n" else newline + outer + after.lstrip())
    last = parent.members[-1]
    if last.comma is not None:
        return f"{before}{added},{after}"
    return f"{before[: last.node.end]},{before[last.node.end :]}{added}{after}"


def _written(text: str, value: object, margin: str) -> str:
    return json.dumps(value, indent=_indent(text), ensure_ascii=False).replace(
        "\n", newline_of(text) + margin
    )


def _indent(text: str) -> str:
    return first[1] if (first := re.search(r'^([ \t]+)"', text, re.MULTILINE)) else "  "


def _margin(text: str, position: int) -> str:
    line = text[text.rfind("\n", 0, position) + 1 : position]
    return line[: len(line) - len(line.lstrip())]


def _parse(text: str) -> JsonValue:
    tokens = _tokens(text)
    try:
        node = _node(text, next(tokens), tokens)
    except RecursionError:
        raise ValueError("it is nested too deeply") from None
    if (extra := next(tokens)).text:
        raise _unexpected(text, extra)
    return node


def _tokens(text: str) -> Iterator[Lexeme]:
    yield from (Lexeme(match[0], *match.span()) for match in TOKEN.finditer(text) if match["real"])
    while True:
        yield Lexeme("", len(text), len(text))


def _node(text: str, first: Lexeme, tokens: Iterator[Lexeme]) -> JsonValue:
    if first.text not in CLOSERS:
        try:
            return JsonValue(json.loads(first.text), first.start, first.end, [])
        except ValueError:
            raise _unexpected(text, first) from None
    members: list[Member] = []
    token = next(tokens)
    while token.text != CLOSERS[first.text]:
        start = token.start
        key: str | int = len(members)
        if first.text == "{":
            if not token.text.startswith('"') or next(tokens).text != ":":
                raise _unexpected(text, token)
            key, token = _node(text, token, tokens).value, next(tokens)
        node, token = _node(text, token, tokens), next(tokens)
        members.append(Member(key, start, node, comma=token.start if token.text == "," else None))
        if token.text == ",":
            token = next(tokens)
        elif token.text != CLOSERS[first.text]:
            raise _unexpected(text, token)
    values = {member.key: member.node.value for member in members}
    return JsonValue(values if first.text == "{" else list(values.values()), first.start, token.end, members)


def _unexpected(text: str, token: Lexeme) -> ValueError:
    line = text.count("\n", 0, token.start) + 1
    return ValueError(f"unexpected {repr(token.text[:20]) if token.text else 'end'} on line {line}")
