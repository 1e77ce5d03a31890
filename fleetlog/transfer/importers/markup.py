"""What a passage of Markdown marks outside its code: `[[links]]`, `#tags` and `<!-- rule -->`."""

import re
from collections.abc import Iterator

from fleetlog.connection import Json
from fleetlog.formats.markdown import parse_blocks
from fleetlog.transfer.importers.harvest import LINKS_MAX, link_kind, shortened

RULE_MARK = re.compile(r"\s*<!--\s*(?:fleetlog:\s*)?rules?\s*-->\s*", re.IGNORECASE)
CODE_SPAN = re.compile(r"`[^`]*`")
WIKI_LINK = re.compile(r"(?<!!)\[\[([^\[\]|#\s][^\[\]|#]{0,299})(?:[|#][^\[\]]{0,600})?\]\]")
RELATION = re.compile(r"\s*[-*+]\s+(\w[\w\s-]{0,40}?)\s+\[\[")
OBSERVATION = re.compile(r"\s*[-*+]\s+\[([^\[\]]{2,40})\]\s+\S")
# A colour (#fa0, #1a2b3c) and an issue (#12) are not tags.
TAG = re.compile(r"(?<!\S)#(?![0-9a-fA-F]{6}\b)([^\W\d_][\w/-]{0,63})")
COMMENT = re.compile(r"<!--(?:(?!<!--).)*?-->", re.DOTALL)


def prose_lines(text: str) -> Iterator[tuple[int, str]]:
    """The lines outside code blocks, each with its index."""
    blocks = (
        token.map for token in parse_blocks(text) if token.type in ("fence", "code_block") and token.map
    )
    code = {index for start, end in blocks for index in range(start, end)}
    return ((index, line) for index, line in enumerate(text.split("\n")) if index not in code)


def wiki_links(text: str) -> list[Json]:
    """`- depends_on [[Budget]]` gives its kind. Any other `[[link]]` relates."""
    links: dict[tuple[str, str], Json] = {}
    for line in _prose(text) if "[[" in text else ():
        relation = RELATION.match(line)
        for position, target in enumerate(WIKI_LINK.findall(line)):
            kind = link_kind(relation[1]) if relation and position == 0 else "relates"
            links[target, kind] = {"to": shortened(target), "kind": kind}
    return list(links.values())[:LINKS_MAX]


def inline_tags(text: str) -> list[str]:
    """The `#tags` of Basic Memory's observations: `- [category] text #tag`."""
    lines = _prose(text) if "#" in text else ()
    return [tag for line in lines if OBSERVATION.match(line) for tag in TAG.findall(line)]


def is_only_markup(text: str) -> bool:
    return not COMMENT.sub("", text).strip(" \t\n-*_")


def _prose(text: str) -> list[str]:
    return [CODE_SPAN.sub("", line) for _, line in prose_lines(text)]
