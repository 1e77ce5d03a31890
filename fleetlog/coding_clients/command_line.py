"""The command that a client's entries run: how it is spelled for a shell, and how it is read back."""

import re
import shlex
import shutil
import sys
from pathlib import Path
from typing import NamedTuple

from fleetlog.host.background import python_module

OUR_HOOK = re.compile(r"""\bfleetlog(\.exe)?["']? hook\b""", re.IGNORECASE)
# Copilot denies a tool whose hook fails, as ours would for a colleague who has no fleetlog. This spelling
# means the same in sh and in every PowerShell.
NEVER_FAIL = "; exit 0"
OPTIONS = ("--url", "--workspace", "--agent", "--role")
TOOLS_OPTION = "--tools"  # For the MCP server alone.
PLAIN_WORD = re.compile(r"[\w./:=-]+", re.ASCII)


class Launch(NamedTuple):
    """How a client starts fleetlog, for its hooks and for its MCP server alike."""

    program: list[str]
    options: dict[str, str]

    @property
    def arguments(self) -> list[str]:
        return [
            word for option in OPTIONS if option in self.options for word in (option, self.options[option])
        ]

    @property
    def server_arguments(self) -> list[str]:
        tools = self.options.get(TOOLS_OPTION)
        return [*self.arguments, *([TOOLS_OPTION, tools] if tools else [])]

    def hook_line(self, client: str) -> str:
        first, *rest = self.program
        if _is_windows():
            first = first.replace("\\", "/")  # Git Bash would read a backslash as an escape.
        words = [first, *rest, "hook", client, *self.arguments]
        # On Windows, Claude Code runs hooks in Git Bash, and the other clients in PowerShell.
        return (
            _for_powershell(words) if _is_windows() and client != "claude" else shlex.join(words)
        ) + NEVER_FAIL

    @classmethod
    def from_hook_line(cls, line: str) -> "Launch | None":
        """None for a line that somebody has rewritten past recognition."""
        lexer = shlex.shlex(line.removeprefix("& ").removesuffix(NEVER_FAIL), posix=True)
        lexer.whitespace_split, lexer.commenters, lexer.escape = True, "", ""
        try:
            words = list(lexer)
            split = words.index("hook")
        except ValueError:
            return None
        arguments = words[split + 2 :]
        options = dict(zip(arguments[::2], arguments[1::2], strict=False))
        return cls(words[:split], {option: options[option] for option in OPTIONS if option in options})


def program() -> list[str]:
    """Plain `fleetlog` suits every clone, but a client does not look in a virtual environment."""
    found = shutil.which("fleetlog")
    in_environment = sys.prefix != sys.base_prefix and found and Path(found).is_relative_to(sys.prefix)
    if found and not in_environment:
        return ["fleetlog"]
    script = shutil.which("fleetlog", path=Path(sys.executable).parent)
    return [script] if script else python_module("fleetlog")


def _for_powershell(words: list[str]) -> str:
    line = " ".join(
        word if PLAIN_WORD.fullmatch(word) else "'" + word.replace("'", "''") + "'" for word in words
    )
    return f"& {line}" if line.startswith("'") else line


def _is_windows() -> bool:
    return sys.platform == "win32"
