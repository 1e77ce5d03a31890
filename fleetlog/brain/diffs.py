"""What a commit's own changes say about the decision that its message claims."""

from collections.abc import Collection, Sequence
from pathlib import Path

from fleetlog.brain.changes import Backing
from fleetlog.brain.git import git, git_if_held, paths_in, shallow_commits
from fleetlog.brain.prose import filler_of
from fleetlog.brain.technologies import spellings
from fleetlog.brain.terms import CODE_ONLY, STRUCTURAL_FILE, WORD, is_code, mentioned

PATHS_MAX = 200
FEW_FILES = 8


def backing_of(root: Path, commit: str, chosen: str, dropped: str) -> Backing:
    """Whether the commit really brings in what it chose, or takes out what it dropped."""
    arriving, leaving = _words(chosen) - _words(dropped), _words(dropped) - _words(chosen)
    paths = git(root, "show", "--format=", "--name-only", "--no-renames", "-z", commit, "--").split("\0")
    structural = [f":(literal){path}" for path in paths if STRUCTURAL_FILE.search(path)][:PATHS_MAX]
    if not structural:
        return Backing.NONE
    added, removed = _changed_lines(root, commit, structural)
    arrived = mentioned(added, arriving) - mentioned(removed, arriving)
    left = mentioned(removed, leaving) - mentioned(added, leaving)
    return Backing.CONFIRMED if arrived or left else Backing.STRUCTURAL


def terms_added_by(root: Path, commit: str, terms: Collection[str], dropped: str = "") -> tuple[str, ...]:
    """The terms that the commit wrote into the code more often than it took them out."""
    if not terms:
        return ()
    added, removed = _changed_lines(root, commit, CODE_ONLY)
    written = mentioned(added, terms)
    added, removed = added.lower(), removed.lower()

    def is_gain(term: str) -> bool:
        # To drop `pip-compile-multi` is not to take out `pip-compile`.
        return term in dropped.lower() or any(
            added.count(each) > removed.count(each) for each in spellings(term)
        )

    return tuple(term for term in terms if term in written and is_gain(term.lower()))


def files_changed_by(root: Path, commit: str) -> list[str] | None:
    """The code that the commit wrote, if it is a few files. None where this clone cannot tell."""
    if commit in shallow_commits(root) or not git(
        root, "rev-parse", "--verify", "--quiet", f"{commit}^{{commit}}"
    ):
        return None
    options = ("-r", "--root", "--no-commit-id", "--name-only", "--diff-filter=d")
    files = list(filter(is_code, paths_in(root, "diff-tree", *options, commit)))
    return files if len(files) <= FEW_FILES else []


def _words(phrase: str) -> set[str]:
    return {
        word for word in WORD.findall(phrase) if len(word) > 2 and word.casefold() not in filler_of(phrase)
    }


def _changed_lines(root: Path, commit: str, pathspecs: Sequence[str]) -> tuple[str, str]:
    # The commit may have been read on another host, and never been fetched to this one.
    options = ("--ignore-missing", "--format=", "--unified=0", "--no-ext-diff", "--no-textconv", "--no-color")
    lines = git_if_held(root, "log", "--no-walk", "--patch", *options, commit, "--", *pathspecs).split("\n")
    added, removed = ("\n".join(line for line in lines if line.startswith(sign)) for sign in "+-")
    return added, removed
