"""Small things done to text everywhere: counting, shortening and naming it."""

import re

FENCED_CODE = re.compile(r"^[ \t]*(```|~~~).*?(?:^[ \t]*\1|\Z)", re.DOTALL | re.MULTILINE)


def count(number: int, noun: str, plural: str | None = None) -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def one_line(text: str, width: int = 100) -> str:
    text = " ".join(text.split())
    return text if len(text) <= width else text[: width - 1].rstrip() + "…"


def clip(text: str, characters_max: int) -> str:
    """The text, cut at a word if it is too long."""
    if len(text) <= characters_max:
        return text
    head = text[: characters_max - 1]
    return (head.rpartition(" ")[0] or head).rstrip() + "…"


def short_hash(text: str, length: int = 16) -> str:
    import hashlib  # Most commands need only the rest of this module.

    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:length]


def newline_of(text: str) -> str:
    return "\r\n" if "\r\n" in text else "\n"
