"""Reads the tracked files that explain a project, decision records first."""

import re
from collections.abc import Mapping, Sequence
from datetime import datetime
from pathlib import Path, PurePosixPath

from fleetlog.brain.commits import commit_time
from fleetlog.brain.git import (
    git,
    git_if_held,
    has_commits,
    paths_in,
    read_tracked,
    shallow_commits,
    tracked_files,
)
from fleetlog.brain.material import TEXT_CHARACTERS_MAX, Material, Passage, Reading
from fleetlog.brain.records import is_record_path, with_values_below
from fleetlog.coding_clients.protocol import blank_protocol
from fleetlog.formats.text import short_hash
from fleetlog.formats.textfile import NotText, decode
from projections.languages import languages

SUFFIXES = (".md", ".markdown", ".mdx", ".rst", ".adoc", ".asciidoc", ".txt")
WELL_KNOWN = ("readme", "architecture", "design", "contributing", "claude", "agents", "changelog")
DOC_FOLDERS = {"doc", "docs", "documentation"}
NOT_OURS = re.compile(r"node_modules|vendor|third[_-]party|(.*[_-])?(tests?|fixtures)_*|testdata")
FILE_BYTES_MAX = TEXT_CHARACTERS_MAX
PATHS_PER_COMMAND = 200
FILE_MODE = "100"  # How git's mode begins for a plain file.
RST_RULE = re.compile(r"""([=\-~^#*+"'`])\1{2,}\s*""")


def doc_paths(root: Path) -> list[str]:
    """The most telling first, so that a limit costs the least."""
    ranked = [(rank, path.count("/"), path) for path in tracked_files(root) if (rank := _rank(path))]
    # A link may lead out of the repository, to a file that is nobody else's business.
    staged = (entry.partition("\t") for entry in paths_in(root, "ls-files", "--stage"))
    links = {path for mode, _, path in staged if not mode.startswith(FILE_MODE)}
    return [
        path for *_, path in sorted(ranked) if path not in links and (root / path).resolve() == root / path
    ]


def read_docs(root: Path, paths: Sequence[str], limit: int | None, known: Mapping[str, str]) -> Reading:
    reading = Reading()
    reading.note_limit(len(paths), limit, "files", "files")
    texts = {}
    for path in paths[:limit]:
        try:
            if len(data := read_tracked(root, path)) > FILE_BYTES_MAX:
                reading.left_out.append(f"{path}: larger than {FILE_BYTES_MAX // 1000} kB")
            else:
                texts[path] = as_markdown(path, data)
        except (OSError, NotText):
            reading.left_out.append(f"{path}: not readable as text")
    # A file is read again when the phrases change, since they may now tell its status better.
    phrases = short_hash("".join(language.text for language in languages()))
    stamps = {path: short_hash(phrases + text) for path, text in texts.items()}
    changed = [path for path in texts if known.get(path) != stamps[path]]
    changed_at = _last_changes(root, changed)
    for path in changed:
        whole = Passage("", texts[path], path, at=changed_at.get(path))
        reading.documents.append(Material("doc", path, path, stamps[path], (whole,)))
    return reading


def as_markdown(path: str, data: bytes) -> str:
    """The text, with the headings of reStructuredText and AsciiDoc in Markdown's spelling."""
    text = with_values_below(blank_protocol(decode(data)))
    if path.lower().endswith((".adoc", ".asciidoc")):
        return re.sub(r"(?m)^(={1,6}) ", lambda marks: "#" * len(marks[1]) + " ", text)
    return _with_markdown_headings(text) if path.lower().endswith(".rst") else text


def added_at(root: Path, path: str) -> datetime | None:
    """When the file was first committed, under whatever name. A shallow clone may not know."""
    if not has_commits(root):
        return None
    options = ("--format=%H %at", "--", f":(literal){path}")
    log = (git_if_held(root, "log", "--follow", *options) or git(root, "log", *options)).split()
    return commit_time(log[-1]) if log and log[-2] not in shallow_commits(root) else None


def _rank(path: str) -> int | None:
    file = PurePosixPath(path.lower())
    folders = file.parts[:-1]
    well_known = file.stem in WELL_KNOWN
    is_text = file.suffix in SUFFIXES or (
        well_known and not file.suffix and path.rpartition("/")[2].isupper()
    )
    if not is_text or any(NOT_OURS.fullmatch(folder) for folder in folders):
        return None
    if well_known and not folders:
        return 1
    if is_record_path(path):
        return 2
    if DOC_FOLDERS.intersection(folders) and not file.stem.startswith("requirements"):
        return 3
    return 4 if well_known else None


def _last_changes(root: Path, paths: Sequence[str]) -> dict[str, datetime | None]:
    changed_at: dict[str, datetime | None] = {}
    cut_off = shallow_commits(root)
    for start in range(0, len(paths) if has_commits(root) else 0, PATHS_PER_COMMAND):
        pathspecs = [f":(literal){path}" for path in paths[start : start + PATHS_PER_COMMAND]]
        log = git(root, "log", "--format=%x00%H%n%at", "--name-only", "--no-renames", "--", *pathspecs)
        for entry in log.split("\0")[1:]:
            commit, seconds, *files = entry.split("\n")
            for file in files:
                changed_at.setdefault(file, None if commit in cut_off else commit_time(seconds))
    return changed_at


def _with_markdown_headings(text: str) -> str:
    """In reStructuredText, a heading's depth is the order in which its style of underline first appears."""
    lines = text.split("\n")
    styles: list[tuple[str, bool]] = []
    for index in range(1, len(lines)):
        heading, rule = lines[index - 1].strip(), RST_RULE.fullmatch(lines[index])
        if rule and heading and not RST_RULE.fullmatch(heading):
            overlined = index > 1 and lines[index - 2] == lines[index]
            if (rule[1], overlined) not in styles:
                styles.append((rule[1], overlined))
            depth = min(styles.index((rule[1], overlined)) + 1, 6)
            lines[index - 1], lines[index] = f"{'#' * depth} {heading}", ""
            if overlined:
                lines[index - 2] = ""
    return "\n".join(lines)
