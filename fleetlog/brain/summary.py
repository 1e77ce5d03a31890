"""The project summary that a new agent's context pack starts with."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from fleetlog.brain.decisions import Decision
from fleetlog.brain.git import tracked_files
from fleetlog.brain.prose import sentences, word_count
from fleetlog.formats.text import clip

SUMMARY_CHARACTERS = 2500
ABOUT_CHARACTERS = 700
FOLDERS_MAX = 10


def summarise(root: Path, readme: str, decisions: Sequence[Decision]) -> str:
    """What the README opens with, the layout, then as many standing decisions as fit: records first."""
    prose = (line for line in sentences(readme) if word_count(line) >= 4 and not line.startswith(("<", "[")))
    folders = Counter(path.partition("/")[0] for path in tracked_files(root) if "/" in path)
    layout = ", ".join(f"{clip(name, 40)}/ ({count:,})" for name, count in folders.most_common(FOLDERS_MAX))
    parts = (clip(" ".join(prose), ABOUT_CHARACTERS), layout and f"Folders (files): {layout}")
    summary = "\n\n".join(filter(None, parts))
    heading = "\n\nDecisions (brain_recall has their reasons):"
    for decision in sorted(decisions, key=lambda each: (each.is_record, each.lead.at), reverse=True):
        line = f"{heading}\n- {decision.lead.finding.title}"
        if len(summary) + len(line) > SUMMARY_CHARACTERS:
            break
        summary, heading = summary + line, ""
    return summary.strip()
