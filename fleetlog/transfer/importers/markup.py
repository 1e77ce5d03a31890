"""What a passage of Markdown marks outside its code: `[[links]]`, `#tags` and `<!-- rule -->`."""

import re
from collections.abc import Iterator
from urllib.parse import unquote

from fleetlog.connection import Json
from fleetlog.formats.markdown import parse_blocks
from fleetlog.transfer.importers.harvest import link_kind

RULE_MARK = re.compile(r"\s*<!--\s*(?:fleetlog:\s*)?rules?\s*-->\s*", re.IGNORECASE)
CODE_SPAN = re.compile(r"`[^`]*`")
WIKI_LINK = re.compile(r"(!?)\[\[([^\[\]|#][^\[\]|]{0,599})(?:\|[^\[\]]{0,600})?\]\]")
NOTE_LINK = re.compile(
    r"\]\((?:<([^<>:#\n]{1,300}\.md)(?:#[^<>\n]{0,300})?>|([^\s():#]{1,300}\.md)[#\s)])", re.I
)
EMBED = re.compile(
    r"!\[\[[^\[\]\n]{1,600}\]\]|!\[[^\[\]\n]{0,300}\]\([^()\n]{0,2000}\)|\{\{embed [^{}\n]{1,600}\}\}"
)
RELATION = re.compile(r"\s*[-*+]\s+(\w[\w\s-]{0,40}?)\s+\[\[")
OBSERVATION = re.compile(r"\s*[-*+]\s+\[([^\[\]]{2,40})\]\s+\S")
# A colour (#fa0, #1a2b3c) and an issue (#12) are not tags.
TAG = re.compile(r"(?<!\S)#(?![0-9a-fA-F]{6}\b)([^\W\d_][\w/-]{0,63})")
COMMENT = re.compile(r"<!--(?:(?!<!--).)*?-->|%%.*?%%", re.DOTALL)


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
    for line in prose(text) if "[[" in text else ():
        relation = RELATION.match(line)
        names = (name for mark, name in WIKI_LINK.findall(line) if not mark and not name[0].isspace())
        for position, name in enumerate(names):
            kind = link_kind(relation[1]) if relation and position == 0 else "relates"
            links[name, kind] = {"to": name, "kind": kind}
    return list(links.values())


def mentions(text: str, kind: str = "relates") -> list[Json]:
    """Links of any syntax. An embed or a Markdown link is `optional`, as it may well lead to no note."""
    found = []
    for line in prose(text) if "[[" in text or "](" in text else ():
        for mark, name in WIKI_LINK.findall(line):
            found.append({"to": name, "kind": kind, "optional": bool(mark) or name[0].isspace()})
        for bracketed, bare in NOTE_LINK.findall(line):
            found.append({"to": unquote(bracketed or bare), "kind": kind, "optional": True})
    return found


def inline_tags(text: str) -> list[str]:
    """The `#tags` of Basic Memory's observations: `- [category] text #tag`."""
    lines = prose(text) if "#" in text else ()
    return [tag for line in lines if OBSERVATION.match(line) for tag in TAG.findall(line)]


def is_only_markup(text: str) -> bool:
    """Comments, rules and embeds say nothing to an agent that cannot open them."""
    return not EMBED.sub("", COMMENT.sub("", text)).strip(" \t\n-*_")


def prose(text: str) -> list[str]:
    return [CODE_SPAN.sub("", line) for _, line in prose_lines(text)]
