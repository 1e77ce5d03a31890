"""The files that a shell command shows to an agent. Codex has no other way to read one."""

import contextlib
import shlex
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path

from fleetlog.connection import Json

READERS = {
    "cat",
    "sed",
    "head",
    "tail",
    "nl",
    "less",
    "more",
    "bat",
    "awk",
    "grep",
    "rg",
    "type",
    "get-content",
}
SHELLS = {"sh", "bash", "zsh", "pwsh", "powershell"}
SEPARATORS = "();|&\n"
COMMAND_CHARACTERS_MAX = 2_000  # A longer one is writing a file or running a script.


def files_shown(tool_input: Json, folder: Path) -> list[str]:
    """Nothing is run or expanded, so a file that a variable or a wildcard names is missed."""
    command = tool_input.get("command") or tool_input.get("cmd")
    line = shlex.join(map(str, command)) if isinstance(command, list) else str(command or "")
    folder /= str(tool_input.get("workdir") or tool_input.get("dir_path") or "")
    found: list[str] = []
    with contextlib.suppress(ValueError):  # A quotation is left open.
        found += map(str, _files_in(line[:COMMAND_CHARACTERS_MAX], folder))
    return found


def _files_in(line: str, folder: Path) -> Iterator[Path]:
    lexer = shlex.shlex(line, posix=True, punctuation_chars=SEPARATORS + "<>")
    lexer.whitespace, lexer.whitespace_split = " \t\r", True
    for is_separator, words in groupby(lexer, lambda word: bool(word) and not word.strip(SEPARATORS)):
        program, *arguments = words
        name = Path(program).stem.lower()
        if is_separator or not arguments:
            continue
        if name == "cd":
            folder /= arguments[-1]
        elif name in SHELLS:
            yield from _files_in(arguments[-1], folder)
        elif name in READERS:
            for before, word in zip([program, *arguments], arguments, strict=False):
                if not before.startswith(">") and _is_file(folder / word):
                    yield folder / word


def _is_file(path: Path) -> bool:
    try:
        return path.is_file()
    except OSError:
        return False  # A pattern for grep or sed may be too long for a name.
