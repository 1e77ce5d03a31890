"""What a commit's own changes say about the decision that its message claims."""

import re
from collections.abc import Collection, Sequence
from pathlib import Path

from fleetlog.brain.changes import Backing
from fleetlog.brain.git import git
from fleetlog.brain.prose import FILLER
from fleetlog.brain.terms import CODE_ONLY, WORD, mentioned

# What a project is built from or runs on: dependencies, containers, CI, infrastructure and schemas.
STRUCTURAL_FILE = re.compile(
    r"(?:^|/)(?:package\.json|Gemfile|pyproject\.toml|setup\.(?:py|cfg)|Pipfile|go\.mod|Cargo\.toml|pom\.xml"
    r"|requirements[\w/.-]*\.(?:txt|in)|composer\.json|mix\.exs|Package\.swift|CMakeLists\.txt|Procfile"
    r"|\w*\.?(?:Docker|Container|Jenkins)file[\w.]*|(?:docker-)?compose[\w.-]*\.ya?ml"
    r"|schema\.(?:rb|sql|prisma))$|\.(?:tf|bicep|gemspec|csproj|gradle|gradle\.kts)$"
    r"|(?:^|/)(?:\.github/workflows|\.circleci|\.gitlab-ci|\.travis|terraform|helm|charts|k8s|ansible|ci)[/.]"
)
PATHS_MAX = 200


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


def terms_added_by(root: Path, commit: str, terms: Collection[str]) -> tuple[str, ...]:
    """The terms that the commit wrote into the code more often than it took them out."""
    if not terms:
        return ()
    added, removed = _changed_lines(root, commit, CODE_ONLY)
    written = mentioned(added, terms)
    added, removed = added.lower(), removed.lower()
    return tuple(t for t in terms if t in written and added.count(t.lower()) > removed.count(t.lower()))


def _words(phrase: str) -> set[str]:
    return {word for word in WORD.findall(phrase) if len(word) > 2 and word.casefold() not in FILLER}


def _changed_lines(root: Path, commit: str, pathspecs: Sequence[str]) -> tuple[str, str]:
    # The commit may have been read on another host, and never been fetched to this one.
    options = ("--ignore-missing", "--format=", "--unified=0", "--no-ext-diff", "--no-textconv", "--no-color")
    lines = git(root, "log", "--no-walk", "--patch", *options, commit, "--", *pathspecs).split("\n")
    added, removed = ("\n".join(line for line in lines if line.startswith(sign)) for sign in "+-")
    return added, removed
