"""Lending a worktree the files that `connect` wrote and nobody committed, out of git's sight.

Without them, the client would have neither hooks nor tools there. If git saw them, the agent would commit
them, and every worktree would seem to hold unfinished work.
"""

import contextlib
import json
import os
from hashlib import sha256
from pathlib import Path

from fleetlog.coding_clients import CLIENTS
from fleetlog.coding_clients.permissions import ALLOW_LISTS
from fleetlog.formats.textfile import write_whole
from fleetlog.worker.git import Git

FOLDER_PREFIX = "fleetlog-task-"  # Of each worktree, so that one line of git's settings can mean them all.
MARK = b"fleetlog"
CONNECTS_FILES = sorted(
    {
        file
        for each in CLIENTS.values()
        for file in (each.servers_file, each.hooks_file, each.instructions_file)
    }
    | {lists.file for lists in ALLOW_LISTS.values()}
)


def lend(source: Git, worktree: Git, own_folder: Path) -> None:
    """`own_folder` is the workers' folder inside the repository's git folder."""
    files = {
        name: content
        for name in CONNECTS_FILES
        if MARK in (content := _read(source.folder / name))
        if MARK not in _read(path := worktree.folder / name)
        if path.resolve() == worktree.folder.resolve() / name  # A link could lead anywhere.
    }
    tracked = worktree.paths("ls-files", "-z", "--", *CONNECTS_FILES)
    changed = worktree.paths("diff", "-z", "--name-only", "HEAD", "--", *CONNECTS_FILES)
    # What an earlier attempt wrote in such a file is its work.
    covering = [name for name in files if name in tracked and name not in changed]
    new = [name for name in files if name not in tracked and not (worktree.folder / name).exists()]
    if not (covering or new):
        return
    digests = {name: sha256(files[name]).hexdigest() for name in (*covering, *new)}
    write_whole(_record(worktree), json.dumps(_lent(worktree) | digests).encode())
    if covering:
        worktree.run("update-index", "--skip-worktree", "--", *covering)
    if any(worktree.ask("check-ignore", "--", name) is None for name in new):
        _ignore_in_worktrees(source, own_folder)
    for name in digests:
        (worktree.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (worktree.folder / name).write_bytes(files[name])


def take_back(worktree: Git) -> list[str]:
    """Returns the lent files that the agent has changed and git ignores. They stay, as its work."""
    if not (lent := _lent(worktree)):
        return []
    tracked, kept = worktree.paths("ls-files", "-z", "--", *lent), {}
    for name, digest in lent.items():
        path = worktree.folder / name
        is_untouched = sha256(_read(path)).hexdigest() == digest
        if name in tracked:
            worktree.run("update-index", "--no-skip-worktree", "--", name)
            if is_untouched:
                worktree.run("checkout-index", "--force", "--index", "--", name)
        elif is_untouched:
            path.unlink()
        elif path.exists():
            kept[name] = digest
    write_whole(_record(worktree), json.dumps(kept).encode())
    return list(kept)


def _ignore_in_worktrees(source: Git, own_folder: Path) -> None:
    """Not in `info/exclude`, which would also hide the files from the user, who may mean to commit them."""
    settings = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")
    users_own = source.ask("config", "--path", "core.excludesFile") or settings / "git" / "ignore"
    names = "".join(f"\n/{name}" for name in CONNECTS_FILES if MARK in _read(source.folder / name))
    ignored, included = own_folder / "ignore", own_folder / "config"
    write_whole(ignored, _read(source.folder / users_own) + names.encode() + b"\n")
    source.run("config", "--file", str(included), "core.excludesFile", str(ignored))
    condition = f"includeIf.gitdir:**/worktrees/{FOLDER_PREFIX}*.path"
    source.run("config", "--local", condition, f"{own_folder.name}/{included.name}")


def _record(worktree: Git) -> Path:
    return Path(worktree.run("rev-parse", "--absolute-git-dir")) / "fleetlog-lent.json"


def _lent(worktree: Git) -> dict[str, str]:
    lent: dict[str, str] = json.loads(_read(_record(worktree)) or "{}")
    return lent


def _read(path: Path) -> bytes:
    with contextlib.suppress(OSError):
        return path.read_bytes()
    return b""
