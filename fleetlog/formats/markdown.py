"""Markdown: its front matter, and its sections by heading. Text comes in with `\\n` line endings."""

import math
import re
import unicodedata
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import yaml
from markdown_it import MarkdownIt
from markdown_it.token import Token

from fleetlog.formats.text import short_hash

SECTION_CHARACTERS = 4000
# At four bytes a character, this still fits a memory's 64 KiB.
BLOCK_CHARACTERS_MAX = 16_000
TEXT_BYTES_MAX = 64 * 1024
TITLE_CHARACTERS_MAX = 300
PART_CHARACTERS_MAX = 120
STATEMENT_WORDS_MIN = 4
INLINE_CHARACTERS_MAX = 2000  # Of a heading with its markup, such as the addresses of badges.

YAML_FAULTS = (yaml.YAMLError, ValueError, KeyError, TypeError, RecursionError)  # As `!!bool maybe` raises.
FRONT_MATTER = re.compile(r"\A\s*?^---[ \t]*\n(.*?)^(?:---|\.\.\.)[ \t]*(?:\n|\Z)", re.DOTALL | re.MULTILINE)
FIELD_LINE = re.compile(r"([\w-]+):(?:[ \t]+(.*))?")
BLOCK_PARSER = MarkdownIt("commonmark").enable("table").disable("inline")
INLINE_PARSER = MarkdownIt("commonmark")


class MarkdownFile(NamedTuple):
    fields: dict[str, Any]  # The front matter as JSON values. Dates stay text.
    body: str
    body_line: int


class Section(NamedTuple):
    part: str  # Unique in the document, and the same after edits elsewhere in it.
    trail: tuple[str, ...]  # The headings above it, outermost first.
    line: int  # Where its text starts.
    text: str  # Without its heading.

    def title(self, document_name: str = "") -> str:
        """The trail as one line, led by the document's name unless its first heading says the same."""
        repeated = bool(self.trail) and slug(self.trail[0]) == slug(document_name)
        title = " › ".join(filter(None, ("" if repeated else document_name, *self.trail)))
        return title if len(title) <= TITLE_CHARACTERS_MAX else "…" + title[1 - TITLE_CHARACTERS_MAX :]


def split_front_matter(text: str) -> MarkdownFile:
    """A text with no front matter, or with mere rules (`---`) around prose, is all body."""
    match = FRONT_MATTER.match(text)
    fields = read_fields(match[1]) if match else None
    if match is None or fields is None:
        return MarkdownFile({}, text, 1)
    return MarkdownFile(fields, text[match.end() :], match[0].count("\n") + 1)


def read_fields(header: str) -> dict[str, Any] | None:
    """YAML, or the near-YAML that people write (`globs: *.ts`, `description: Fix: it`); else None."""
    if not header.strip():
        return {}
    try:
        fields = yaml.load(header, _JsonLoader)
    except YAML_FAULTS:
        return _read_loose_fields(header)
    return fields if isinstance(fields, dict) else None


def with_front_matter(fields: dict[str, Any], body: str) -> str:
    """The text from which `split_front_matter` gives back these fields, whatever they hold."""
    header = yaml.dump(fields, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=math.inf)
    return f"---\n{header}---\n" + (f"\n{body}\n" if body else "")


def split_sections(text: str, *, max_characters: int = SECTION_CHARACTERS) -> list[Section]:
    """The passages under each heading, in order. Front matter is skipped, and counts in line numbers.

    A longer passage is split between blocks. A code block, table or list item stays whole, unless it
    alone passes the 64 KiB that a record holds.
    """
    sections = split_body(split_front_matter(text), max_characters=max_characters)
    return [section for section in sections if section.text]


def split_body(document: MarkdownFile, *, max_characters: int = SECTION_CHARACTERS) -> list[Section]:
    """As `split_sections`, and a heading with nothing at all under it is a section without text."""
    _, body, body_line = document
    lines = body.split("\n")
    tokens = parse_blocks(body)
    boundaries = sorted({token.map[0] for token in tokens if token.map and _starts_block(token)})
    sections = []
    uses: Counter[str] = Counter()
    for trail, heading_line, start, end, is_leaf in _spans(tokens, len(lines)):
        name = _part_name(trail)
        uses[name] += 1
        name += f"~{uses[name]}" if uses[name] > 1 else ""
        cuts = [start, *boundaries[bisect_right(boundaries, start) : bisect_left(boundaries, end)], end]
        pieces = list(_pieces(lines, cuts, max_characters))
        if not pieces and is_leaf and trail:
            is_statement = len(trail[-1].split()) >= STATEMENT_WORDS_MIN  # As "Never deploy on Fridays" is.
            pieces = [(heading_line, trail[-1] if is_statement else "")]
        for index, (line, piece) in enumerate(pieces):
            sections.append(Section(f"{name}+{index}" if index else name, trail, body_line + line, piece))
    return sections


def parse_blocks(body: str) -> list[Token]:
    """Block tokens, each with its lines in `map`. Inline markup is left unparsed."""
    return BLOCK_PARSER.parse(body)


def trimmed(text: str) -> str:
    """Without the blank lines around it. The first line keeps its indent, which may make it code."""
    return re.sub(r"\A\s*\n", "", text).rstrip()


def slug(text: str) -> str:
    return re.sub(r"[\W_]+", "-", unicodedata.normalize("NFKC", text).casefold()).strip("-")


def plain_text(inline_markdown: str) -> str:
    """The words of one line, without emphasis, links or HTML."""
    tokens = INLINE_PARSER.parseInline(inline_markdown)[0].children or []
    words = (
        token.content or " " * ("break" in token.type) for token in tokens if token.type != "html_inline"
    )
    return " ".join("".join(words).split())


def _spans(tokens: Sequence[Token], line_count: int) -> Iterator[tuple[tuple[str, ...], int, int, int, bool]]:
    """Each heading's trail, its line, the lines of its own text, and whether it has no subheading."""
    above: list[tuple[int, str]] = []
    heading_line = start = 0
    for token, inline in pairwise(tokens):
        if token.type == "heading_open" and token.level == 0 and token.map:
            heading = plain_text(inline.content[:INLINE_CHARACTERS_MAX])
            if len(heading) > TITLE_CHARACTERS_MAX or len(inline.content) > INLINE_CHARACTERS_MAX:
                continue  # No title could hold it, so it stays text. Mostly it is a paragraph above a `---`.
            depth = int(token.tag[1])
            is_leaf = bool(above) and depth <= above[-1][0]
            yield tuple(name for _, name in above if name), heading_line, start, token.map[0], is_leaf
            above = [*(entry for entry in above if entry[0] < depth), (depth, heading)]
            heading_line, start = token.map
    yield tuple(name for _, name in above if name), heading_line, start, line_count, True


def _starts_block(token: Token) -> bool:
    return token.level == 0 or (token.level == 1 and token.type == "list_item_open")


def _part_name(trail: tuple[str, ...]) -> str:
    name = "/".join(slug(heading) or "-" for heading in trail) or "_top"
    if len(name) <= PART_CHARACTERS_MAX:
        return name
    return f"{short_hash(name, 8)}/{name[9 - PART_CHARACTERS_MAX :]}"


def _pieces(lines: list[str], cuts: list[int], max_characters: int) -> Iterator[tuple[int, str]]:
    """Neighbouring blocks joined while they fit, each piece with the index of its first line."""
    groups: list[tuple[int, str]] = []
    for start, end in pairwise(cuts):
        block = "".join(line + "\n" for line in lines[start:end])
        if groups and (len(groups[-1][1]) + len(block) <= max_characters or groups[-1][1].isspace()):
            groups[-1] = (groups[-1][0], groups[-1][1] + block)
        else:
            groups.append((start, block))
    for line, group in groups:
        for piece in _within_limit(group):
            if text := trimmed(piece):
                yield line + piece.count("\n", 0, piece.index(text)), text
            line += piece.count("\n")


def _within_limit(text: str) -> Iterator[str]:
    while len(text) > TEXT_BYTES_MAX or len(text.encode(errors="replace")) > TEXT_BYTES_MAX:
        head = text[:BLOCK_CHARACTERS_MAX]
        cut = head.rfind("\n") + 1 or head.rfind(" ") + 1 or len(head)
        yield text[:cut]
        text = text[cut:]
    yield text


class _JsonLoader(yaml.SafeLoader):
    """Gives only what JSON holds, and no aliases, which can blow a small header up to gigabytes."""

    def compose_node(self, parent: Any, index: Any) -> yaml.Node:
        if self.check_event(yaml.AliasEvent):
            raise yaml.YAMLError("aliases are not read")
        return super().compose_node(parent, index)

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        if not all(isinstance(key, yaml.ScalarNode) for key, _ in node.value):
            raise yaml.YAMLError("a key is not text")
        return {key.value: self.construct_object(value, deep=True) for key, value in node.value}

    def construct_number(self, node: yaml.ScalarNode) -> int | float | str:
        """YAML 1.1 would read `12:30` as 750, `010` as 8 and `.nan` as what JSON cannot hold."""
        if re.fullmatch(r"-?(0|[1-9]\d{0,999})", node.value):
            return int(node.value)
        is_decimal = re.fullmatch(r"-?\d+\.\d+(e[-+]\d+)?", node.value)
        return float(node.value) if is_decimal and math.isfinite(float(node.value)) else str(node.value)


for _tag, _construct in {
    "int": _JsonLoader.construct_number,
    "float": _JsonLoader.construct_number,
    "timestamp": _JsonLoader.construct_yaml_str,
    "binary": _JsonLoader.construct_yaml_str,
    "set": _JsonLoader.construct_yaml_map,
}.items():
    _JsonLoader.add_constructor(f"tag:yaml.org,2002:{_tag}", _construct)


class _Dumper(yaml.SafeDumper):
    """Escapes what an editor or a change of line endings could alter."""

    def ignore_aliases(self, data: Any) -> bool:
        return True

    def represent_text(self, text: str) -> yaml.ScalarNode:
        return self.represent_scalar("tag:yaml.org,2002:str", text, style=None if text.isprintable() else '"')


_Dumper.add_representer(str, _Dumper.represent_text)


def _read_loose_fields(header: str) -> dict[str, Any] | None:
    """Each top-level key by itself, so that one value that is no YAML spoils no other."""
    fields: dict[str, Any] = {}
    for entry in re.split(r"\n(?=[^\s-])", header.replace("\xa0", " ").strip()):
        first, _, rest = entry.partition("\n")
        if first.startswith("#"):
            continue
        if not (match := FIELD_LINE.fullmatch(first)):
            return None
        try:
            fields.update(yaml.load(entry, _JsonLoader))
        except YAML_FAULTS:
            fields[match[1]] = " ".join(f"{match[2] or ''} {rest}".split())
    return fields
