"""Code terms: the words of a decision that could name something in the code, and what counts as code."""

import fnmatch
import re
from collections.abc import Iterable

from fleetlog.brain.material import unique
from fleetlog.brain.prose import URL, filler_of, key_words
from fleetlog.brain.technologies import is_everyday, names_a_technology, spellings
from fleetlog.formats.text import FENCED_CODE

CANDIDATES_MAX = 24
# A name stays in these long after its code has gone: prose, and files that nobody writes or prunes by hand.
NOT_CODE_FILES = """
*.md *.markdown *.mdx *.mdc *.rst *.adoc *.asciidoc *README *CHANGELOG *CHANGES *HISTORY *NEWS *CHANGELOG.txt
*CHANGES.txt *README.txt *LICENSE *LICENSE.txt *NOTICE *.puml *.drawio *.mmd *.svg *.png *.jpg *.pdf *.map
*.min.js *.lock *.lockb *-lock.json *-lock.yaml *.lock.json *shrinkwrap.json *go.sum *.*ignore *.log
*doc/*.txt *docs/*.txt adr/* */adr/* adrs/* */adrs/* *decisions/*.txt *node_modules/* vendor/* */vendor/*
.yarn/*
"""
NOT_CODE = tuple(f":(exclude,icase){files}" for files in NOT_CODE_FILES.split())
CODE_ONLY = (".", *NOT_CODE)
NOT_CODE_PATH = re.compile("|".join(map(fnmatch.translate, NOT_CODE_FILES.split())), re.IGNORECASE)
# What a project is built from or runs on: dependencies, containers, CI, infrastructure and schemas.
STRUCTURAL_FILE = re.compile(
    r"(?:^|/)(?:package\.json|Gemfile|pyproject\.toml|setup\.(?:py|cfg)|Pipfile|go\.mod|Cargo\.toml|pom\.xml"
    r"|[\w.-]*requirements[\w/.-]*\.(?:txt|in)|composer\.json|mix\.exs|Package\.swift|CMakeLists\.txt|Procfile"
    r"|\w*\.?(?:Docker|Container|Jenkins)file[\w.]*|(?:docker-)?compose[\w.-]*\.ya?ml|environment\.yml|Podfile"
    r"|pubspec\.yaml|libs\.versions\.toml|deps\.edn|project\.clj|build\.sbt|tox\.ini|\.pre-commit-config\.yaml"
    r"|schema\.(?:rb|sql|prisma))$|\.(?:tf|bicep|gemspec|csproj|props|gradle|gradle\.kts)$"
    r"|(?:^|/)(?:\.github/workflows|\.circleci|\.gitlab-ci|\.travis|terraform|helm|charts|k8s|ansible|ci)[/.]"
)
COMMENT = re.compile(
    r"(?m)^[ \t]*(?:#(?!include|import|define|if|!|\[)|//|/\*|\*[ /]|<!--|-- |;;|\"\"\"|<%#|\{#).*"
    r"|[ \t](?:#|//) .*"
)

QUOTED = re.compile(r"`([^`\s]{3,80})`")
WORD = re.compile(r"[^\W_][\w./-]*[^\W_]")
IDENTIFIER = re.compile(
    r"[^\W\d].*_|.*[a-z]{2}[A-Z][a-z]|[\w./-]{2,}\.(?:py|rb|go|rs|[jt]sx?|tf|sh|ya?ml|toml|json)$"
)
COMPOUND = re.compile(r"[@.]?[^\W\d](?=.*(?:\w(?:[_./-]|::)[^\W\d]|[a-z][A-Z]))[\w./:-]+")
NAME = re.compile(r".*[A-Z]|[a-z].*\d")


def candidate_terms(text: str, *, chosen: str = "", dropped: str = "") -> tuple[str, ...]:
    """What was chosen, then whatever is written like code. What was dropped is meant to disappear."""
    picked = [word for word in WORD.findall(chosen) if word.casefold() not in filler_of(chosen)]
    names = picked if len(picked) == 1 else [word for word in picked if _is_name(word, picked, text)]
    prose = URL.sub("", FENCED_CODE.sub("", text))
    identifiers = [word for word in WORD.findall(prose) if len(word) <= 80 and _is_identifier(word)]
    quoted = [term.removesuffix("()").removeprefix("./").strip("/") for term in QUOTED.findall(prose)]
    gone = key_words(dropped)
    candidates = [
        *(name for name in names if not is_everyday(name) and name not in WORD.findall(dropped)),
        *(term for term in (*quoted, *identifiers) if is_distinctive(term) and not key_words(term) <= gone),
    ]
    by_spelling = {term.casefold(): term for term in reversed(candidates) if len(term) > 1}
    return unique(by_spelling.get(term.casefold(), "") for term in candidates)[:CANDIDATES_MAX]


def is_distinctive(term: str) -> bool:
    """`orders_db` is there because someone put it there. `error` is in any code, whatever was decided."""
    return bool(COMPOUND.fullmatch(term) or names_a_technology(term)) and not is_everyday(term)


def is_code(path: str) -> bool:
    return not NOT_CODE_PATH.match(path)


def without_comments(code: str) -> str:
    """As far as single lines show them, in any language."""
    return COMMENT.sub("", code)


def mentioned(code: str, terms: Iterable[str]) -> set[str]:
    """`jwt` is in `PyJWT` and `jwt_secret`, but `RDS` is not in `records`."""
    if not (terms := list(terms)):
        return set()
    texts = code.lower(), re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", "\0", code).lower()
    return {
        term for term in terms if any(_has_word(text, word) for word in spellings(term) for text in texts)
    }


def _is_identifier(word: str) -> bool:
    return bool(IDENTIFIER.match(word) or (re.search("[a-z][A-Z]", word) and names_a_technology(word)))


def _is_name(word: str, phrase: list[str], text: str) -> bool:
    if word.istitle() and word.isalpha():  # It may be capitalised only because it stands in a title.
        return len(phrase) <= 3 and word.lower() not in text
    return bool(NAME.match(word))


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
