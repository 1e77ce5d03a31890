"""Where the work of an agent whose process is gone can be picked up."""

import socket
from pathlib import Path

from fleetlog.hooks.handoff import HandoffText, asked_in, some_of
from fleetlog.hooks.pieces import Piece
from fleetlog.host.conversations import branch_in, git_output

FILES_NAMED_MAX = 12


def uncommitted_files(root: Path, piece: Piece, since: float) -> list[str]:
    """Those that the agent edited, then any other that changed in its time, as a shell command's do."""
    status = git_output(str(root), "status", "--porcelain=v2", "-z", "--no-renames", "--untracked-files=all")
    fields_before_path = {"1": 8, "u": 10, "?": 1}
    changed = [
        line.split(" ", fields_before_path[line[0]])[-1]
        for line in (status or "").split("\0")
        if line[:1] in fields_before_path
    ]
    ours = [file for file in changed if file in piece.files or _has_changed(root / file, since)]
    return sorted(ours, key=lambda file: file not in piece.files)


def with_leftovers(
    note: HandoffText | None, piece: Piece, root: Path, files: list[str], *, was_working: bool
) -> HandoffText | None:
    """Only work that was cut off is an open thread. An idle agent may just have had its window closed."""
    if not (files or (was_working and (note or piece.request))):
        return note
    summary, threads = note or HandoffText(asked_in(piece), [])
    said = [summary, "Its process ended in the middle of the work." * was_working]
    if files:
        branch = branch_in(str(root))
        place = f"on {socket.gethostname()} in {root}" + (f", branch {branch}" if branch else "")
        said.append(f"Left uncommitted {place}: {some_of(files, FILES_NAMED_MAX)}.")
        if was_working:
            threads = [f"Finish or discard the uncommitted work {place}: {some_of(files)}", *threads[:5]]
    return HandoffText(" ".join(filter(None, said)), threads)


def _has_changed(path: Path, since: float) -> bool:
    try:
        return path.lstat().st_mtime >= since
    except OSError:
        return True  # It was deleted, nobody knows when.
