"""Whether the code holds a term: on the main branch, or in work that has yet to reach it."""

import re
import sys
from collections.abc import Collection, Iterable, Sequence
from functools import cached_property
from pathlib import Path

from fleetlog.brain.branches import Branches, Tree
from fleetlog.brain.git import git, is_partial_clone
from fleetlog.brain.manifests import MANIFESTS, packages_dropped, packages_in
from fleetlog.brain.technologies import spellings
from fleetlog.brain.terms import CODE_ONLY, STRUCTURAL_FILE, is_code, mentioned, without_comments

DOCUMENTS = (".md", ".rst", ".txt")  # A term may name one, though its text does not count.
IMPORT = re.compile(r"\s*(?:import|from|using|use|#include|extern crate)\b|.*\b(?:require\b|from ['\"])")
IMPORTED_MODULE = re.compile(
    r"(?m)(?:^(?:import|from) (?![\w{}, *]+ from )|\bfrom ['\"]|\brequire[ (]['\"])(?P<module>\w[\w-]*)"
)
MIGRATION = re.compile(r"(?:^|[/:])(?:migrations?|migrate|versions)/")


class Code:
    def __init__(self, branches: Branches) -> None:
        self.branches = branches
        self._last_changes: dict[str, str | None] = {}

    @cached_property
    def packages(self) -> set[str]:
        """What the project depends on, or once did."""
        trees = {self.branches.main_as_edited, self.branches.here}
        return self.once_declared.union(*(packages_in(_grep(tree, "", MANIFESTS, "-h")) for tree in trees))

    @cached_property
    def once_declared(self) -> set[str]:
        return packages_dropped(self.branches)

    def imported(self, words: Collection[str]) -> set[str]:
        """The words that the code imports from outside itself, for a project with no manifest to read."""
        tree = self.branches.main_as_edited
        ours = {step.partition(".")[0].lower() for path in tree.paths() for step in path.split("/")}
        lines = _grep(tree, "import \nrequire", CODE_ONLY, "-h")
        modules = {match["module"].lower() for match in IMPORTED_MODULE.finditer(lines)}
        return modules.intersection(words) - ours - sys.stdlib_module_names

    def on_main(self, terms: Iterable[str], libraries: Collection[str] = ()) -> set[str]:
        return _held(self.branches.main_as_edited, set(terms), libraries)

    def checked_out(self, terms: Iterable[str]) -> set[str]:
        """The terms that this work tree holds, where it is on another branch than main."""
        here = self.branches.here
        return set() if here == self.branches.main_as_edited else _held(here, set(terms), ())

    def unmerged(self, terms: Iterable[str], libraries: Collection[str] = ()) -> set[str]:
        """Of terms that main lacks, those that a branch or a work tree is bringing to it."""
        wanted, found = set(terms), set[str]()
        if not wanted:
            return found
        # Searching each branch is slow, so first see which of the terms any of them wrote.
        patches = self.branches.unmerged_history("--format=", "--patch", "--unified=0", "--", *CODE_ONLY)
        written = mentioned("\n".join(re.findall(r"(?m)^\+.*", patches)), wanted)
        for tree in self.branches.unmerged:
            if tree != self.branches.main_as_edited:
                held = _held(tree, (wanted if tree.on_disk else written) - found, libraries)
                found |= {term for term in held if self._is_new_in(tree, term, libraries)}
        return found

    def _is_new_in(self, tree: Tree, term: str, libraries: Collection[str]) -> bool:
        """A branch that only inherited the term from main does not bring it back."""
        if last_change := self.last_change(term):
            return self.branches.has_taken_in(tree, last_change)
        return not _held(self.branches.fork_of(tree), {term}, libraries)

    def last_change(self, term: str) -> str | None:
        """The last commit on main that wrote the term or took it out. None if this clone shows none."""
        if term not in self._last_changes and not is_partial_clone(self.branches.root):
            escaped = (re.sub(r"[][.*+?^$(){}|\\]", r"\\\g<0>", each) for each in spellings(term))
            word = f"(^|[^a-z])({'|'.join(escaped)})($|[^a-z])"
            log = self.branches.history("-1", "-i", f"-G{word}", "--format=%H", "-s", "--", *CODE_ONLY)
            self._last_changes[term] = log.strip() or None
        return self._last_changes.get(term)


def terms_in_code(root: Path, terms: Iterable[str]) -> set[str]:
    """The terms that the main branch's code, or a file's path, still holds."""
    return Code(Branches(root)).on_main(terms)


def _held(tree: Tree, terms: set[str], libraries: Collection[str]) -> set[str]:
    """A library's name lingers in old migrations and in strings, so it must be declared or imported."""
    terms = {term for term in terms if term.strip()}
    if not terms:
        return set()
    paths = tree.paths()
    patterns = "\n".join(each.partition("\n")[0] for term in terms for each in spellings(term))
    lines = [line.partition("\0")[::2] for line in _grep(tree, patterns, CODE_ONLY, "-z").split("\n")]
    prefix = "" if tree.on_disk else f"{tree.commit}:"
    structural = {
        path for path in {path for path, _ in lines} if STRUCTURAL_FILE.search(path.removeprefix(prefix))
    }
    in_use = "\n".join(text for path, text in lines if path in structural or _imports(path, text))
    anywhere = "\n".join([*filter(is_code, paths), *dict.fromkeys(text for _, text in lines)])
    documents = {
        term for term in terms if term.endswith(DOCUMENTS) and any(path.endswith(term) for path in paths)
    }
    return (
        documents
        | mentioned(without_comments(in_use), terms.intersection(libraries))
        | mentioned(without_comments(anywhere), terms.difference(libraries))
    )


def _imports(path: str, line: str) -> bool:
    return bool(IMPORT.match(line)) and not MIGRATION.search(path)


def _grep(tree: Tree, patterns: str, pathspecs: Sequence[str], *options: str) -> str:
    """The lines that hold one of the patterns. With no pattern, every line."""
    if not (tree.on_disk or tree.commit):
        return ""
    plain = ("-I", "-F", "-i", "--no-line-number", "--no-column", "--no-recurse-submodules")
    wanted = ("-f", "-") if patterns else ("-e", "")
    where = "--untracked" if tree.on_disk else tree.commit
    return git(tree.root, "grep", *plain, *options, *wanted, where, "--", *pathspecs, stdin=patterns)
