"""Moving out: a workspace as a folder of Markdown that `fleetlog import` reads back."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from fleetlog.connection import Connection, Json
from fleetlog.errors import FleetlogError
from fleetlog.formats import skill_files
from fleetlog.formats.markdown import split_front_matter, trimmed, with_front_matter
from fleetlog.formats.text import short_hash
from fleetlog.formats.textfile import read_text, write_whole
from fleetlog.transfer.bulk import list_records

MARK = "fleetlog"  # The key that says what kind of record a file or row holds.
MANIFEST = ".fleetlog-export"
RECORD_FILES = {"memories": ("memory", "content"), "tasks": ("task", "description")}  # Their mark and body.
OBSERVATION_FIELDS = ("id", "run_at", "agent_name", "category", "token", "content", "metadata")
# Worked out afresh by the gateway, so they would only make two exports differ.
PASSING_FIELDS = ("critical", "ready", "waiting_on", "lease_expires_at")
WINDOWS_DEVICE = re.compile(r"con|prn|aux|nul|(com|lpt)\d")


def export_markdown(connection: Connection, folder: Path) -> dict[str, int]:
    """Write the workspace into a new or empty folder, or over an earlier export. Returns the counts."""
    earlier = _earlier_export(folder)
    counts: Counter[str] = Counter()
    files: dict[str, list[str]] = {}
    # All of it first: an outage must leave the folder as it was.
    for kind, name, text in _pieces(connection):
        counts[kind] += 1
        files.setdefault(name, []).append(text)
    if not files and earlier:
        raise FleetlogError(
            f"This workspace is empty, so the export in {folder} was left alone. Check --workspace."
        )
    # Until the end the manifest lists old and new files, so that an interrupted export can be run again.
    _write(folder / MANIFEST, _manifest({*earlier, *files}))
    for name, texts in files.items():
        _write(folder / name, "".join(texts))
    for name in earlier - files.keys():
        _remove(folder, name)
    _write(folder / MANIFEST, _manifest(set(files)))
    return {kind: counts[kind] for kind in ("memories", "skills", "tasks", "observations")}


def export_skills(skills: list[Json], folder: Path, *, force: bool = False) -> list[Path]:
    """Write each skill as `folder/<slug>/SKILL.md`. A file that was edited stops it, unless `force`."""
    texts: dict[Path, str] = {}
    for skill in skills:
        path = folder / skill_files.folder_name(skill["slug"]) / skill_files.FILE_NAME
        if not path.exists():
            texts[path] = skill_files.render(skill)
            continue
        old = read_text(path)
        old_skill = skill_files.parse(old, path.parent.name)
        old_skill.setdefault("title", skill.get("title"))
        if skill_files.saved_fields(old_skill) == skill_files.saved_fields(skill):
            texts[path] = old
        elif force or skill_files.is_as_written(old):
            texts[path] = skill_files.render(skill, split_front_matter(old).fields)
        else:
            raise FleetlogError(
                f"{path} has text that the workspace lacks, so nothing was written. "
                "Import it first, or replace it with --force."
            )
    for path, text in texts.items():
        _write(path, text)
    return list(texts)


def record_markdown(kind: str, record: Json) -> str:
    mark, body_field = RECORD_FILES[kind]
    fields = {MARK: mark} | {
        name: value
        for name, value in record.items()
        if value not in (None, "", [], {}) and name not in PASSING_FIELDS
    }
    body = fields.get(body_field, "")
    # A text that a file would alter, by its line endings or the space around it, stays in the front matter.
    if body != trimmed(body) or skill_files.UNSAFE_CHARACTERS.search(body):
        return with_front_matter(fields, "")
    fields.pop(body_field, None)
    return with_front_matter(fields, body)


def _pieces(connection: Connection) -> Iterator[tuple[str, str, str]]:
    """Each record's kind, file and text."""
    for kind in RECORD_FILES:
        for record in list_records(connection, kind):
            yield kind, f"{kind}/{_file_stem(record['id'])}.md", record_markdown(kind, record)
    for skill in list_records(connection, "skills"):
        name = f"skills/{skill_files.folder_name(skill['slug'])}/{skill_files.FILE_NAME}"
        yield "skills", name, skill_files.render(skill)
    rows = [
        json.dumps(
            {MARK: "observation"} | {name: row.get(name) for name in OBSERVATION_FIELDS}, ensure_ascii=False
        )
        for row in list_records(connection, "observations")
    ]
    yield from (("observations", "observations.jsonl", row + "\n") for row in rows)


def _file_stem(id_: str) -> str:
    """Safe on every file system, also where letter case does not count."""
    stem = re.sub(r"[^a-z0-9_-]+", "-", id_.lower())[:100]
    if stem == id_ and not WINDOWS_DEVICE.fullmatch(stem):
        return stem
    return f"{stem}+{short_hash(id_, 8)}"


def _earlier_export(folder: Path) -> set[str]:
    if (folder / MANIFEST).is_file():
        return set(read_text(folder / MANIFEST).split())
    if folder.is_file() or (
        folder.is_dir() and any(not path.name.startswith(".") for path in folder.iterdir())
    ):
        raise FleetlogError(f"{folder} is neither empty nor an earlier export. Name a new folder.")
    return set()


def _manifest(names: set[str]) -> str:
    return "".join(f"{name}\n" for name in sorted(names))


def _write(path: Path, text: str) -> None:
    if not (path.is_file() and path.read_bytes() == text.encode()):
        write_whole(path, text.encode())


def _remove(folder: Path, name: str) -> None:
    path = folder / name
    if path.is_file() and folder.resolve() in path.resolve().parents:  # The manifest may have been edited.
        path.unlink()
        if path.parent != folder and not any(path.parent.iterdir()):
            path.parent.rmdir()
