"""Code terms: the words of a decision that name something in the code, and whether the code has them."""

import re
from collections.abc import Iterable
from pathlib import Path

from fleetlog.brain.git import git, tracked_files
from fleetlog.brain.material import unique
from fleetlog.brain.prose import FILLER, URL, key_words
from fleetlog.brain.technologies import names_a_technology
from fleetlog.formats.text import FENCED_CODE

CANDIDATES_MAX = 24
# A decision's own record mentions its terms for ever, so prose does not count as code.
PROSE_FILES = ("*.md", "*.markdown", "*.mdx", "*.rst", "*.adoc", "*.asciidoc", "*README", "*CHANGELOG")
PROSE_IN_FOLDERS = tuple(f"*{folder}/*.txt" for folder in ("doc", "docs", "adr", "adrs", "decisions"))
CODE_ONLY = (".", *(f":(exclude,icase){files}" for files in (*PROSE_FILES, *PROSE_IN_FOLDERS)))

QUOTED = re.compile(r"`([^`\s]{3,80})`")
WORD = re.compile(r"[^\W_][\w./-]*[^\W_]")
IDENTIFIER = re.compile(
    r"[^\W\d].*_|.*[a-z]{2}[A-Z][a-z]|[\w./-]{2,}\.(?:py|rb|go|rs|[jt]sx?|tf|sh|ya?ml|toml|json)$"
)
NAME = re.compile(r".*[A-Z]|[a-z].*\d")
# These are in every repository, whatever was decided.
COMMON_WORDS = """
api apis app apps aws http https url urls json yaml true false null none nil not main master default test
tests data file files name type code github git adr id ids new option
"""
EVERYWHERE = frozenset(COMMON_WORDS.split())


def candidate_terms(text: str, *, chosen: str = "", dropped: str = "") -> tuple[str, ...]:
    """What was chosen, then whatever is written like code. What was dropped is meant to disappear."""
    picked = [word for word in WORD.findall(chosen) if word.casefold() not in FILLER]
    names = picked if len(picked) == 1 else [word for word in picked if _is_name(word, picked, text)]
    prose = URL.sub("", FENCED_CODE.sub("", text))
    identifiers = [word for word in WORD.findall(prose) if len(word) <= 80 and _is_identifier(word)]
    quoted = [term.removesuffix("()").removeprefix("./").strip("/") for term in QUOTED.findall(prose)]
    gone = key_words(dropped)
    by_spelling = {
        term.casefold(): term
        for term in reversed([*names, *quoted, *identifiers])
        if len(term) >= 3 and term.casefold() not in EVERYWHERE and not key_words(term) <= gone
    }
    in_order = unique(by_spelling.get(term.casefold(), "") for term in [*names, *quoted, *identifiers])
    return in_order[:CANDIDATES_MAX]


def terms_in_code(root: Path, terms: Iterable[str]) -> set[str]:
    """The terms that the work tree's code, or a file's path, still holds."""
    wanted = {term for term in terms if term.strip()}
    paths = "\n".join(tracked_files(root, *CODE_ONLY))
    found = mentioned(paths, wanted) | {term for term in wanted if _is_file(root, term)}
    if patterns := "\n".join(term.strip().partition("\n")[0] for term in wanted - found):
        options = ("-I", "-F", "-i", "-h", "--no-line-number", "--no-column", "--no-recurse-submodules")
        lines = git(root, "grep", *options, "--untracked", "-f", "-", "--", *CODE_ONLY, stdin=patterns)
        found |= mentioned(lines, wanted - found)
    return found


def _is_identifier(word: str) -> bool:
    return bool(IDENTIFIER.match(word) or (re.search("[a-z][A-Z]", word) and names_a_technology(word)))


def _is_name(word: str, phrase: list[str], text: str) -> bool:
    if word.istitle() and word.isalpha():  # It may be capitalised only because it stands in a title.
        return len(phrase) <= 3 and word.lower() not in text
    return bool(NAME.match(word))


def _is_file(root: Path, term: str) -> bool:
    """A term may name a document, whose text does not count."""
    return term.endswith((".md", ".rst", ".txt")) and bool(tracked_files(root, f"*{term}"))


def mentioned(code: str, terms: Iterable[str]) -> set[str]:
    """`jwt` is in `PyJWT` and `jwt_secret`, but `RDS` is not in `records`."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", "\0", code).lower()
    lowered = code.lower()
    return {
        term for term in terms if any(_has_word(text, term.strip().lower()) for text in (lowered, spaced))
    }


def _has_word(text: str, word: str) -> bool:
    start = text.find(word)
    while start >= 0:
        end = start + len(word)
        joined_before = word[0].isalpha() and text[start - 1 : start].isalpha()
        joined_after = word[-1].isalpha() and text[end : end + 1].isalpha()
        if not (joined_before or joined_after):
            return True
        start = text.find(word, start + 1)
    return False
