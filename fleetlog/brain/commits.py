"""Reads the newest commits, merges aside."""

import re
from collections.abc import Mapping
from datetime import UTC, datetime
from pathlib import Path

from fleetlog.brain.git import git, has_commits
from fleetlog.brain.material import TEXT_CHARACTERS_MAX, Material, Passage, Reading
from fleetlog.formats.text import clip

SHORT_HASH = 12
TRAILER = re.compile(r"^(?:[a-z-]+-by|change-id):.*\n?", re.IGNORECASE | re.MULTILINE)
REVERTED = re.compile(r"This reverts commit\s+([0-9a-f]{7,64})")


def read_commits(root: Path, limit: int | None, known: Mapping[str, str]) -> Reading:
    reading = Reading()
    if not has_commits(root):
        return reading
    hashes = git(root, "rev-list", "--no-merges", "HEAD", "--").split()
    reading.note_limit(len(hashes), limit, "commits (the oldest)", "commits")
    if git(root, "rev-parse", "--is-shallow-repository").strip() == "true":
        reading.left_out.append("the commits that this shallow clone lacks; run `git fetch --unshallow`")
    if new := [commit for commit in hashes[:limit] if commit not in known]:
        options = ("--no-walk=unsorted", "--stdin", "-z", "--encoding=UTF-8", "--format=%H%n%at%n%an%n%B")
        log = git(root, "log", *options, stdin="\n".join(new))
        reading.documents = [document for entry in log.split("\0")[:-1] if (document := _document(entry))]
    return reading


def _document(entry: str) -> Material | None:
    commit, seconds, author, message = entry.split("\n", 3)
    message = clip(TRAILER.sub("", message.replace("\r\n", "\n")).strip(), TEXT_CHARACTERS_MAX)
    if not message:
        return None
    passage = Passage("message", message, message.partition("\n")[0], author or None, commit_time(seconds))
    reverted = REVERTED.search(message)
    return Material(
        "commit", commit, commit[:SHORT_HASH], commit, (passage,), reverts=reverted[1] if reverted else ""
    )


def commit_time(unix_seconds: str) -> datetime | None:
    """None for the impossible dates that converted repositories hold."""
    try:
        return datetime.fromtimestamp(int(unix_seconds), UTC)
    except (ValueError, OverflowError, OSError):
        return None
