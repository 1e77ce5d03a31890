"""The phrases by which people's and agents' text is read. Each `.toml` file in this folder is one language.

`english.toml` explains the format and every entry. Hosts import this too, so it needs only the standard
library. Nothing is read or compiled until it is first used.

Languages share spellings ("on", "a", "comment"), so a language's entries are tried only on text that may be
in it: see `languages_of`. A label, such as a record's status, is too short to tell, and is tried in all.
"""

import re
import tomllib
import unicodedata
from collections.abc import Iterator
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

FOLDER = Path(__file__).parent
DEFAULT = "english"
DEFAULT_LEAD = 1  # So that one stray word, such as a name, does not make English text another language's.
SAMPLE_CHARACTERS = 4_000
NEVER = "(?!)"
PART = re.compile(r"\{([a-z_]+)\}")
BY_LINE = ("decisions.", "changes.", "records.")  # In these tables, `^` and `$` hold at every line.

_ACCENTED = {
    letter: base
    for letter in map(chr, range(0xC0, 0x250))
    if (base := unicodedata.normalize("NFD", letter)[0]) != letter and base.isascii()
}
_PLAIN = str.maketrans(_ACCENTED)
_AS_TYPED = {" ": "[ \xa0\u202f]", "'": "['’]"}
_PATTERN_PIECE = re.compile(r"\\.|\[\^?\]?(?:\\.|[^\]\\])*\]|[^!-&(-~]")  # An escape, a set, or a sign.
_WORD_EDGE = r"(?:(?<!\w)|(?!\w))"
_CODE = re.compile(r"`[^`]*`|(?<!\S)\S*\w[/_.=]\w\S*")


class Language:
    def __init__(self, name: str, text: str) -> None:
        self.name = name
        self.text = text
        self.entries = dict(_flattened(tomllib.loads(text)))
        self._sources: dict[str, str] = {}
        self._patterns: dict[str, re.Pattern[str]] = {}
        self._words: dict[str, frozenset[str]] = {}

    def literal(self, entry: str) -> str:
        return str(self.entries.get(entry, ""))

    def words(self, entry: str) -> frozenset[str]:
        """Each with its accents and without."""
        if entry not in self._words:
            written = self.literal(entry)
            self._words[entry] = frozenset(f"{written} {without_accents(written)}".split())
        return self._words[entry]

    def source(self, entry: str) -> str:
        """The entry as a regular expression. One that the language lacks matches nothing."""
        if entry not in self._sources:
            self._sources[entry] = _PATTERN_PIECE.sub(lambda piece: _as_typed(piece[0]), self._written(entry))
        return self._sources[entry]

    def pattern(self, entry: str) -> re.Pattern[str]:
        if entry not in self._patterns:
            flags = re.IGNORECASE | (re.MULTILINE if entry.startswith(BY_LINE) else 0)
            self._patterns[entry] = re.compile(self.source(entry), flags)
        return self._patterns[entry]

    def table(self, name: str) -> list[str]:
        """The table's entries, in the file's order."""
        return [entry for entry in self.entries if entry.rpartition(".")[0] == name]

    def _written(self, entry: str) -> str:
        value = self.entries.get(entry) or NEVER
        if isinstance(value, list):
            value = f"{_WORD_EDGE}(?:{'|'.join(value)}){_WORD_EDGE}"
        joined = re.sub(r"(?m)^ +|\n", "", value) if "\n" in value else value
        return PART.sub(lambda part: f"(?:{self._written(f'parts.{part[1]}')})", joined)


class Wording:
    """One entry, used like a compiled pattern, in whichever language the text may be in."""

    def __init__(self, entry: str, *, is_label: bool = False) -> None:
        self.entry = entry
        self.is_label = is_label

    def __getitem__(self, language: Language) -> re.Pattern[str]:
        return language.pattern(self.entry)

    def search(self, text: str) -> re.Match[str] | None:
        return next(filter(None, (each.search(text) for each in self._patterns(text))), None)

    def match(self, text: str) -> re.Match[str] | None:
        return next(filter(None, (each.match(text) for each in self._patterns(text))), None)

    def fullmatch(self, text: str) -> re.Match[str] | None:
        return next(filter(None, (each.fullmatch(text) for each in self._patterns(text))), None)

    def finditer(self, text: str) -> Iterator[re.Match[str]]:
        return (match for each in self._patterns(text) for match in each.finditer(text))

    def sub(self, replacement: str, text: str) -> str:
        for each in self._patterns(text):
            text = text if each.pattern == NEVER else each.sub(replacement, text)
        return text

    def before(self, text: str) -> str:
        """The text up to the first match, or all of it."""
        return text[: match.start()] if (match := self.search(text)) else text

    def _patterns(self, text: str) -> list[re.Pattern[str]]:
        found = languages() if self.is_label else _recent_languages_of(text[:SAMPLE_CHARACTERS], languages())
        return [self[language] for language in found]


@cache
def languages() -> tuple[Language, ...]:
    """English, then the others by name."""
    files = sorted(FOLDER.glob("[!.]*.toml"), key=lambda file: (file.stem != DEFAULT, file.stem))
    return tuple(Language(file.stem, file.read_text(encoding="utf-8")) for file in files)


def languages_of(text: str) -> tuple[Language, ...]:
    """Those with the most signs in the text, which is all if it has none. English needs one fewer."""
    signs = _signs(text)
    most = max(signs.values())
    likely = (each for each in signs if signs[each] + DEFAULT_LEAD * (each.name == DEFAULT) >= most)
    return tuple(sorted(likely, key=lambda each: -signs[each]))


def shown_in(text: str) -> tuple[Language, ...]:
    """English, whose terms every language borrows, and any other that has more signs in the text."""
    signs = _signs(text)
    default, *others = signs
    return default, *(each for each in others if signs[default] < signs[each] == max(signs.values()))


def words_for(entry: str, text: str) -> frozenset[str]:
    return frozenset[str]().union(*(language.words(entry) for language in shown_in(text)))


def in_any_language(*entries: str) -> str:
    """One regular expression for labels, to build others from. The entries must hold no named group."""
    return "|".join(f"(?:{language.source(entry)})" for entry in entries for language in languages())


def meaning_of(label: str, table: str) -> str | None:
    """The name of the table's entry that is this label, in any language."""
    label = composed(label).strip()
    entries = ((language, entry) for language in languages() for entry in language.table(table))
    found = (entry for language, entry in entries if language.pattern(entry).fullmatch(label))
    return next((entry.rpartition(".")[2] for entry in found), None)


def date_in_english(text: str) -> str:
    """The text with its months' names in English, and without what else a date parser would not know."""
    text = composed(text)
    for language in languages():
        text = language.pattern("dates.filler").sub("", text)
        text = language.pattern("dates.time").sub(lambda time: f"{time[1]}:{time[2] or '00'}", text)
        for month in language.table("dates.months"):
            text = language.pattern(month).sub(month.rpartition(".")[2].title(), text)
    return re.sub("[\xa0\u202f]", " ", text)


def composed(text: str) -> str:
    """Some systems write an accent as a sign of its own, after its letter."""
    return unicodedata.normalize("NFC", text)


def without_accents(text: str) -> str:
    return text if text.isascii() else composed(text).translate(_PLAIN)


@lru_cache(maxsize=64)
def _recent_languages_of(text: str, _known: tuple[Language, ...]) -> tuple[Language, ...]:
    return languages_of(text)


def _signs(text: str) -> dict[Language, int]:
    """How many different words of the text, outside its code, are each language's own."""
    prose = _CODE.sub(" ", composed(text[:SAMPLE_CHARACTERS]).lower().replace("’", "'"))
    words = set(re.findall(r"\b[^\W\d_]'(?=\w)|[^\W\d_]+", prose))
    accented = [word for word in words if not word.isascii()]

    def own(language: Language) -> set[str]:
        letters = set(language.literal("signs.letters"))
        return (words & language.words("signs.words")) | {word for word in accented if letters & set(word)}

    return {language: len(own(language)) for language in languages()}


def _as_typed(piece: str) -> str:
    """An accent may be missing or the wrong one. Escapes and sets stay as they are."""
    if base := _ACCENTED.get(piece):
        common = (letter for letter, its_base in _ACCENTED.items() if its_base == base and letter <= "ÿ")
        return f"[{base}{piece}{''.join(common)}]"
    return _AS_TYPED.get(piece, piece)


def _flattened(table: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in table.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{name}.")
        else:
            yield prefix + name, value
