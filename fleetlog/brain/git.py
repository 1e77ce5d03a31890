"""Read-only questions to git."""

import os
import subprocess
from pathlib import Path

from fleetlog.errors import FleetlogError

# These would otherwise come from the user's configuration, and change what is printed.
PLAIN_OUTPUT = ("log.showSignature=false", "color.ui=never", "color.grep=never", "core.quotePath=false")


def git(root: Path, *arguments: str, stdin: str = "") -> str:
    return git_bytes(root, *arguments, stdin=stdin).decode(errors="replace")


def git_bytes(root: Path, *arguments: str, stdin: str = "") -> bytes:
    """What the command prints. Status 1 with no message is how git says "nothing found"."""
    settings = [word for setting in PLAIN_OUTPUT for word in ("-c", setting)]
    # Inside a git hook, these point at the hook's repository whatever the folder.
    hook_variables = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE")
    environment = {name: value for name, value in os.environ.items() if name not in hook_variables}
    try:
        run = subprocess.run(
            ["git", *settings, *arguments],
            cwd=root,
            env=environment | {"LC_ALL": "C"},  # `git grep -i` is several times slower in UTF-8.
            input=stdin.encode(errors="replace"),
            capture_output=True,
            check=False,
        )
    except FileNotFoundError:
        raise FleetlogError("The brain needs git, and there is none on the PATH.") from None
    complaint = run.stderr.decode(errors="replace").strip()
    if run.returncode not in (0, 1):
        raise FleetlogError(f"`git {arguments[0]}` failed in {root}: {complaint}")
    return run.stdout


def git_if_held(root: Path, *arguments: str) -> str:
    """For a question about old versions. Empty if this clone lacks them, as a partial one does offline."""
    try:
        return git(root, *arguments)
    except FleetlogError:
        return ""


def has_commits(root: Path) -> bool:
    return bool(git(root, "rev-parse", "--verify", "--quiet", "HEAD"))


def is_ancestor(root: Path, commit: str, descendant: str) -> bool:
    return git(root, "merge-base", commit, descendant).strip() == commit


def is_partial_clone(root: Path) -> bool:
    """Such a clone downloads a file's old versions only when they are asked for."""
    return bool(git(root, "config", "--get-regexp", r"^remote\..*\.promisor$|^extensions\.partialclone$"))


def shallow_commits(root: Path) -> set[str]:
    """Where a shallow clone's history is cut off. Each of these seems to have added every file."""
    listing = root / git(root, "rev-parse", "--git-path", "shallow").strip()
    return set(listing.read_text(encoding="ascii").split()) if listing.is_file() else set()


def paths_in(root: Path, command: str, *arguments: str) -> list[str]:
    return git(root, command, "-z", *arguments).split("\0")[:-1]


def sparse_gaps(root: Path) -> set[str]:
    """The tracked files that a sparse checkout leaves out of the work tree."""
    skipped = (entry[2:] for entry in paths_in(root, "ls-files", "-t") if entry.startswith("S "))
    return {path for path in skipped if not os.path.lexists(root / path)}


def tracked_files(root: Path) -> list[str]:
    """The tracked files that nobody has deleted, whether or not they are checked out."""
    gaps = sparse_gaps(root)
    listed = dict.fromkeys(paths_in(root, "ls-files"))
    return [path for path in listed if path in gaps or os.path.lexists(root / path)]


def read_tracked(root: Path, path: str) -> bytes:
    """From the work tree, or from git where a sparse checkout leaves the file out."""
    if os.path.lexists(root / path):
        return (root / path).read_bytes()
    return git_bytes(root, "cat-file", "blob", f":0:{path}")


def worktrees(root: Path) -> list[Path]:
    lines = git(root, "worktree", "list", "--porcelain").split("\n")
    listed = [Path(line.removeprefix("worktree ")) for line in lines if line.startswith("worktree ")]
    return list(dict.fromkeys([root, *listed]))
