"""Where Claude Code and Codex keep conversations, and what was said in theirs and in Copilot CLI's.

No format is documented as stable, so a line that is not understood is skipped.
"""

import errno
import json
import os
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime
from itertools import islice
from pathlib import Path
from typing import Literal, NamedTuple

from fleetlog.coding_clients.speech import ROLES, Role, spoken
from fleetlog.connection import Json, as_object

META_FLAGS = ("isMeta", "isSidechain", "isCompactSummary", "isApiErrorMessage")
TEXT_BLOCKS = ("text", "input_text", "output_text")
HEADER_LINES_MAX = 50
ROLLOUTS = [
    f"{folder}/**/rollout-*.jsonl{suffix}"
    for folder in ("sessions", "archived_sessions")
    for suffix in ("", ".zst")
]


class Turn(NamedTuple):
    role: Role
    text: str
    time: datetime | None


class Transcript(NamedTuple):
    client: Literal["claude", "codex"]
    path: Path

    @property
    def name(self) -> str:
        """The same once the file has been compressed or archived."""
        return f"{self.client}:{self.path.name.removesuffix('.zst').removesuffix('.jsonl')}"


def read_turns(path: Path) -> list[Turn]:
    """What the user and the assistant said, in order, without tool calls or injected text."""
    turns = []
    for line in _lines(path):
        if _opens_a_subagents_rollout(line):
            return []  # Its "user" is the agent that started it.
        if turn := _turn(line):
            turns.append(turn)
    return turns


def find_transcripts(roots: Sequence[Path]) -> list[Transcript]:
    """The conversations held in these folders or below them, newest first."""
    claude = Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home() / ".claude") / "projects"
    codex = Path(os.environ.get("CODEX_HOME") or Path.home() / ".codex")
    # Claude Code's folder names are lossy (`shop/api` and `shop-api` share one) and long ones are cut, so
    # they only narrow the search.
    prefixes = {re.sub(r"[^A-Za-z0-9]", "-", str(root))[:200] for root in roots}
    candidates = {Transcript("claude", path) for name in prefixes for path in claude.glob(f"{name}*/*.jsonl")}
    candidates |= {Transcript("codex", path) for pattern in ROLLOUTS for path in codex.glob(pattern)}
    # While Codex compresses a rollout there are two files, of which the plain one is whole.
    plain = {found.name for found in candidates if found.path.suffix != ".zst"}
    candidates -= {found for found in candidates if found.path.suffix == ".zst" and found.name in plain}
    ours = [found for found in candidates if _was_held_in(found.path, roots)]
    return sorted(ours, key=lambda found: (found.path.stat().st_mtime, found.path), reverse=True)


def _was_held_in(path: Path, roots: Iterable[Path]) -> bool:
    try:
        for line in islice(_lines(path), HEADER_LINES_MAX):
            folder = line.get("cwd") or as_object(line.get("payload")).get("cwd")
            if isinstance(folder, str):
                return any(Path(folder).resolve().is_relative_to(root.resolve()) for root in roots)
    except (OSError, ValueError):
        pass
    return False


def _lines(path: Path) -> Iterator[Json]:
    for line in _compressed_lines(path) if path.suffix == ".zst" else _plain_lines(path):
        try:
            yield as_object(json.loads(line))
        except (ValueError, RecursionError):
            continue  # The client may be writing the last line just now.


def _plain_lines(path: Path) -> Iterator[str]:
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        yield from file


def _compressed_lines(path: Path) -> Iterator[str]:
    if sys.version_info >= (3, 14):
        from compression import zstd
    else:
        from backports import zstd

    try:
        with zstd.open(path, "rt", encoding="utf-8-sig", errors="replace") as file:
            yield from file
    except (zstd.ZstdError, EOFError) as error:
        raise OSError(errno.EILSEQ, f"It cannot be decompressed ({error})") from error


def _opens_a_subagents_rollout(line: Json) -> bool:
    return line.get("type") == "session_meta" and "subagent" in as_object(
        as_object(line.get("payload")).get("source")
    )


def _turn(line: Json) -> Turn | None:
    match line.get("type"):
        case "response_item":  # Codex
            message = as_object(line.get("payload"))
            role = message.get("role")
            is_speech = role != "user" or _is_from_the_user(message)
        case "user.message" | "assistant.message" as kind:  # Copilot CLI
            message, role = as_object(line.get("data")), kind.partition(".")[0]
            is_speech = not line.get("agentId") and message.get("source") in (None, "user")
        case role:  # Claude Code
            message = as_object(line.get("message"))
            is_speech = not any(line.get(flag) for flag in META_FLAGS)
    if role not in ROLES or not is_speech:
        return None
    speaker: Role = "user" if role == "user" else "assistant"
    text = "\n\n".join(filter(None, (spoken(text, speaker) for text in _texts(message.get("content")))))
    return Turn(speaker, text, _time(line.get("timestamp"))) if text else None


def _is_from_the_user(message: Json) -> bool:
    """Newer versions of Codex record where each part of a message came from."""
    parts = as_object(message.get("internal_chat_message_metadata_passthrough")).get("content_item_metadata")
    if not parts or not isinstance(parts, list):
        return True
    return any(as_object(as_object(part).get("provenance")).get("type", "user") == "user" for part in parts)


def _texts(content: object) -> list[str]:
    if isinstance(content, str):
        return [content]
    blocks = [as_object(block) for block in content] if isinstance(content, list) else []
    texts = [block.get("text") for block in blocks if block.get("type") in TEXT_BLOCKS]
    return [text for text in texts if isinstance(text, str)]


def _time(stamp: object) -> datetime | None:
    try:
        time = datetime.fromisoformat(str(stamp))
    except ValueError:
        return None
    return time if time.tzinfo else time.replace(tzinfo=UTC)
