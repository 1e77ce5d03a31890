"""The files that an instruction is for: Cursor's `globs`, Copilot's `applyTo` and Claude Code's `paths`."""

import re
from collections.abc import Iterator
from itertools import islice
from typing import Any

from fleetlog.connection import Json
from fleetlog.transfer.importers.harvest import InputFile

KEYS = ("globs", "applyto", "paths")
EVERY_FILE = ("**", "**/*", "*", "**/**")
FILES_MAX = 200
PATTERN_CHARACTERS_MAX = 300
EXPANSIONS_MAX = 5000
ITEM = re.compile(r"(?:\{(?:[^{}]|\{[^{}]*\})*\}|[^,\n])+")  # A comma between braces does not end a pattern.
# `[jt]s` is a choice of letters, but `[id]/` and `[id].tsx` are real names.
CHOICE = re.compile(r"\{(?P<words>[^{}]*)\}|(?<=[^/])\[(?P<letters>[A-Za-z]{1,4})\]")


def patterns_in(value: Any) -> list[str]:
    """From a list, or from text with commas, which may be a list that was not valid YAML."""
    if isinstance(value, list):
        return [pattern for item in value for pattern in patterns_in(item)]
    if not isinstance(value, str):
        return []
    text = value[: FILES_MAX * PATTERN_CHARACTERS_MAX].partition(" #")[0].strip()
    if text.startswith("[") and text.endswith("]"):
        text = text[1:-1]
    elif text.startswith("- "):
        text = re.sub(r"(?:^|\s)- ", "\n", text)
    return list(filter(None, (item.strip().strip("'\"`") for item in ITEM.findall(text))))


def files_of(file: InputFile, fields: Json, *, is_rule: bool) -> list[str]:
    """As a memory's `files`. A rule is in every context already, and needs no tie to every file."""
    given = [each for name, value in fields.items() if name.lower() in KEYS for each in patterns_in(value)]
    if unfit := [pattern for pattern in given if not _is_usable(pattern)]:
        file.notice(
            1, f"“{unfit[0][:80]}” is kept only in `metadata`: it is no path or pattern to tie it to."
        )
    expanded = (each for pattern in filter(_is_usable, given) for each in _expand(pattern))
    ties = dict.fromkeys(map(_as_tie, islice(expanded, EXPANSIONS_MAX)))
    files = [tie for tie in ties if _is_usable(tie) and not (is_rule and tie in EVERY_FILE)]
    if len(files) > FILES_MAX:
        file.notice(1, f"Only the first {FILES_MAX} of its file patterns are kept as `files`.")
    return files[:FILES_MAX]


def _is_usable(pattern: str) -> bool:
    is_path = "://" not in pattern and not pattern.startswith("!") and pattern.isprintable()
    return is_path and 0 < len(pattern.strip()) <= PATTERN_CHARACTERS_MAX


def _expand(pattern: str) -> Iterator[str]:
    if not (choice := CHOICE.search(pattern)):
        yield pattern
        return
    for option in dict.fromkeys(choice["letters"] or choice["words"].split(",")):
        yield from _expand(pattern[: choice.start()] + option.strip() + pattern[choice.end() :])


def _as_tie(glob: str) -> str:
    """In the spelling of `files`, which knows only `*` and `**`, and starts at the repository's root."""
    tie = re.sub(r"^(?:\.?/)+", "", glob.replace("\\", "/")).replace("?", "*")
    tie = re.sub(r"(?<![^/])\*\*+(?=[^/*])", "**/*", tie)  # `src/**.ts`
    if tie in EVERY_FILE:
        return "**"
    return f"**/{tie}" if "*" in tie and not re.search(r"[/.]", tie) else tie
