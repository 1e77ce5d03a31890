"""Reads the Claude Code and Codex conversations held in any of the repository's worktrees."""

from collections.abc import Mapping
from itertools import groupby
from pathlib import Path

from fleetlog.brain.git import worktrees
from fleetlog.brain.material import TEXT_CHARACTERS_MAX, Material, Passage, Reading
from fleetlog.coding_clients.transcripts import Turn, find_transcripts, read_turns
from fleetlog.formats.text import clip


def read_conversations(root: Path, limit: int | None, known: Mapping[str, str]) -> Reading:
    reading = Reading()
    transcripts = find_transcripts(worktrees(root))
    reading.note_limit(len(transcripts), limit, "conversations (the oldest)", "conversations")
    for transcript in transcripts[:limit]:
        name, path = transcript.name, transcript.path
        try:
            stamp = str(path.stat().st_size)  # A transcript only grows.
            turns = [] if known.get(name) == stamp else read_turns(path)
        except OSError as error:
            reading.left_out.append(f"{path}: {error.strerror}")
            continue
        if turns:
            reading.documents.append(Material("conversation", name, name, stamp, _passages(turns)))
    return reading


def _passages(turns: list[Turn]) -> tuple[Passage, ...]:
    """An assistant speaks in scraps between its tool calls. Joined, they are worth finding."""
    title = turns[0].text.partition("\n")[0]
    passages = []
    for index, (role, run) in enumerate(groupby(turns, lambda turn: turn.role)):
        said = list(run)
        text = clip("\n\n".join(turn.text for turn in said), TEXT_CHARACTERS_MAX)
        passages.append(Passage(f"turn-{index + 1}", text, clip(title, 2000), role, said[0].time))
    return tuple(passages)
