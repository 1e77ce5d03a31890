"""Finding the files under the paths that were named, and telling each one's format by its content."""

import csv
import gzip
import io
import os
import sqlite3
import zipfile
import zlib
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import IO, NamedTuple

from fleetlog.connection import Json
from fleetlog.errors import FleetlogError
from fleetlog.formats import skill_files
from fleetlog.formats.markdown import split_front_matter
from fleetlog.formats.textfile import NotText, decode
from fleetlog.transfer.importers import (
    beads,
    includes,
    mem0,
    memory_service,
    notes,
    observations,
    own_export,
    reference_server,
)
from fleetlog.transfer.importers.dates import DateOrder
from fleetlog.transfer.importers.harvest import Harvest, Harvested, HeldEntry, InputFile, Place, Remark
from fleetlog.transfer.importers.json_rows import JsonRows, Row, TooLarge, read_rows
from fleetlog.transfer.importers.origins import Origins
from fleetlog.transfer.importers.tables import read_csv, read_sqlite

FILE_BYTES_MAX = 256 * 1024 * 1024
# Real exports shrink by a factor of ten or so. What grows far more is refused before it fills the memory.
UNPACKED_TIMES_MAX = 100
UNPACKED_BYTES_FREE = 16 * 1024 * 1024
NOTE_ENDINGS = (".md", ".markdown", ".mdc", ".mdx", ".cursorrules", ".windsurfrules", ".clinerules")
JSON_ENDINGS = (".json", ".jsonl", ".ndjson")
TABLE_ENDINGS = (".csv", ".tsv", ".db", ".sqlite", ".sqlite3")
HIDDEN_FOLDERS_READ = (
    ".agents",
    ".beads",
    ".claude",
    ".clinerules",
    ".codex",
    ".cursor",
    ".github",
    ".windsurf",
)
FOLDERS_SKIPPED = ("node_modules", "site-packages", "__pycache__", "worktrees")
OPENMEMORY_ROWS = "memories.jsonl.gz"
UNKNOWN_FORMAT = (
    "This is not a format that fleetlog imports. It reads Markdown, a table with the columns "
    f"{', '.join(observations.COLUMNS)} (CSV, or `observations` in SQLite), and exports of the MCP reference "
    "memory server, mcp-memory-service, mem0 and Beads. For plain text, pass --as notes."
)


class RowFormat(NamedTuple):
    name: str
    recognises: Callable[[Json], bool]
    read: Callable[[InputFile, list[Row]], None]


ROW_FORMATS = [
    RowFormat(module.NAME, module.recognises, module.read)
    for module in (reference_server, beads, observations, memory_service, mem0)
]


@dataclass(frozen=True)
class Options:
    read_as: str | None = None  # `profile`, `notes` or `skills`.
    date_order: DateOrder | None = None
    profiles: frozenset[str] = frozenset()  # Origins that came in as a profile, and so stay one.
    entries: Mapping[str, Sequence[HeldEntry]] = field(default_factory=dict)  # By origin.


class _Unknown(Exception):
    """Worth a message for a file that was named, and none for one that merely lies in a folder."""


def gather(paths: Sequence[Path], origins: Origins, options: Options) -> Harvest:
    if missing := [str(path) for path in paths if not path.exists()]:
        raise FleetlogError(f"There is no {', '.join(missing)}. Nothing was imported.")
    harvest = Harvest()
    seen: set[Path] = set()
    roots: dict[Path, Path] = {}  # For each file, the folder that its `@path`s may not leave.

    def read(file: Path, root: Path, options: Options, *, is_from_folder: bool = False) -> None:
        if file.resolve() not in seen:  # `CLAUDE.md` is often a link to `AGENTS.md`.
            seen.add(file.resolve())
            roots[file] = root
            address = origins.address(file)
            entries = options.entries.get(address.origin, ())
            _read(InputFile(file, address, harvest, options.date_order, entries), options, is_from_folder)

    for path in sorted(paths, key=Path.resolve):  # The order in which they were named decides nothing.
        is_folder = path.is_dir()
        files = list(_walk(path, harvest, options)) if is_folder else [path]
        for file in files:
            read(file, path if is_folder else path.parent, options, is_from_folder=is_folder)
        # An empty folder is more likely a disk that is not mounted than a wish to forget everything.
        if is_folder and files and options.read_as != "skills":
            harvest.whole_origins |= {origin: Place(file) for origin, file in origins.vanished(path)}
    instructions = {file: root for file, root in roots.items() if notes.speaks_to_agents(file)}
    for file, root in includes.follow(instructions, harvest, NOTE_ENDINGS):
        read(file, root, options if _is_note(file) else replace(options, read_as="notes"))
    harvest.notices += _task_like_notes(harvest)
    return harvest


def _task_like_notes(harvest: Harvest) -> Iterator[Remark]:
    for folder, files in Counter(file.parent for file in harvest.task_like_notes).items():
        message = (
            f"Files here look like tasks ({files}), but are read as notes, which no agent can claim. "
            "Only a Beads export gives tasks."
        )
        yield Remark(Place(folder), message)


def _walk(folder: Path, harvest: Harvest, options: Options) -> Iterator[Path]:
    def complain(error: OSError) -> None:
        harvest.problems.append(Remark(Place(Path(error.filename)), f"{error.strerror}."))

    endings = (*NOTE_ENDINGS, *((".txt",) if options.read_as else (*JSON_ENDINGS, *TABLE_ENDINGS)))
    for parent, folders, names in os.walk(folder, onerror=complain):
        folders[:] = sorted(name for name in folders if _is_searched(Path(parent, name)))
        skill = next((name for name in names if _is_skill(name)), None)
        if skill and options.read_as in (None, "skills"):
            if folders or len(names) > 1:
                message = f"Only {skill} is imported from a skill's folder, not the files beside it."
                harvest.notices.append(Remark(Place(Path(parent)), message))
            folders.clear()
            yield Path(parent, skill)
        elif options.read_as != "skills":
            for file in (Path(parent, name) for name in sorted(names) if name.lower().endswith(endings)):
                if file.is_symlink() and folder.resolve() not in Path(os.path.realpath(file)).parents:
                    message = "Left out, as it links to outside the folder. Name it to import it."
                    harvest.notices.append(Remark(Place(file), message))
                elif file.is_file() and not file.name.startswith("._"):  # macOS leaves those beside files.
                    yield file


def _is_searched(folder: Path) -> bool:
    if folder.name.startswith("."):
        return folder.name in HIDDEN_FOLDERS_READ
    return folder.name not in FOLDERS_SKIPPED and not os.path.lexists(folder / "pyvenv.cfg")


def _is_skill(name: str) -> bool:
    return name.lower() == skill_files.FILE_NAME.lower()


def _read(file: InputFile, options: Options, is_from_folder: bool) -> None:
    try:
        _recognise(file, options)
    except (_Unknown, NotText) as error:
        if not is_from_folder or _is_note(file.path):
            file.problem(None, str(error) or UNKNOWN_FORMAT)
    except TooLarge as error:
        (file.notice if is_from_folder and not _is_note(file.path) else file.problem)(None, str(error))
    except OSError as error:
        file.problem(None, f"{error.strerror or error}.")
    except (sqlite3.Error, csv.Error, zipfile.BadZipFile, zlib.error, EOFError) as error:
        file.problem(None, f"This file cannot be read: {error}.")


def _is_note(path: Path) -> bool:
    return path.name.lower().endswith(NOTE_ENDINGS)


def _recognise(file: InputFile, options: Options) -> None:
    with file.path.open("rb") as stream:
        if stream.peek(16).startswith(b"SQLite format 3\0"):
            return _read_rows(file, read_sqlite(file.path))
        text = decode(_unpacked(_bounded(stream)))
    if options.read_as == "skills" or (_is_skill(file.path.name) and not options.read_as):
        file.is_format(skill_files.FILE_NAME)
        return _read_skill(file, text)
    if options.read_as or _is_note(file.path):
        return _read_markdown(file, text, options)
    if not text.strip():
        raise _Unknown("This file is empty.")
    if file.path.name.lower().endswith(JSON_ENDINGS) or text.lstrip().startswith(("{", "[")):
        return _read_rows(file, read_rows(text))
    return _read_rows(file, read_csv(text))


def _bounded(stream: IO[bytes] | gzip.GzipFile, bytes_max: int = FILE_BYTES_MAX) -> bytes:
    data = stream.read(bytes_max + 1)
    if len(data) > FILE_BYTES_MAX:
        raise TooLarge(f"This file holds more than {FILE_BYTES_MAX // 2**20} MiB. Split it.")
    if len(data) > bytes_max:
        raise TooLarge(f"This file unpacks to over {UNPACKED_TIMES_MAX} times its size. Unpack it yourself.")
    return data


def _unpacked(data: bytes) -> bytes:
    bytes_max = min(FILE_BYTES_MAX, max(UNPACKED_BYTES_FREE, UNPACKED_TIMES_MAX * len(data)))
    if data.startswith(b"PK\x03\x04"):
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            name = next((name for name in archive.namelist() if Path(name).name == OPENMEMORY_ROWS), None)
            if name is None:
                raise _Unknown(
                    "This is no OpenMemory backup. Unpack an archive, or save a spreadsheet as CSV."
                )
            data = _bounded(archive.open(name), bytes_max)
    if data.startswith(b"\x1f\x8b"):
        return _bounded(gzip.GzipFile(fileobj=io.BytesIO(data)), bytes_max)
    return data


def _read_skill(file: InputFile, text: str) -> None:
    # `save_skill` keeps what it is not given, so what a file no longer has must be given as empty.
    blanks: Json = {"description": "", "gotchas": []} | (
        {"links": []} if skill_files.is_as_written(text) else {}
    )
    skill = blanks | skill_files.parse(text, file.path.resolve().parent.name)
    file.harvest.found.append(Harvested("skills", skill, Place(file.path, 1)))


def _read_markdown(file: InputFile, text: str, options: Options) -> None:
    document = split_front_matter(text)
    if own_export.recognises(document):
        own_export.read(file, document)
    elif not options.read_as and mem0.is_plugin_export(file, text):
        file.is_format(mem0.NAME)
        mem0.read(file, list(mem0.plugin_rows(file, text)))
    else:
        was_profile = not options.read_as and file.address.origin in options.profiles
        notes.read(file, text, as_profile=options.read_as == "profile" or was_profile)


def _read_rows(file: InputFile, rows: JsonRows | None) -> None:
    if rows is None:
        raise _Unknown
    votes = Counter(
        next((each for each in ROW_FORMATS if each.recognises(row)), None) for _, row in rows.good
    )
    votes.pop(None, None)
    if not votes and rows.good:
        raise _Unknown
    if not votes and not file.path.name.lower().endswith(TABLE_ENDINGS):
        raise _Unknown(
            "Line {}: {}".format(*rows.broken[0]) if rows.broken else "There are no rows in this file."
        )
    for line, message in rows.broken:
        file.problem(line, message)
    for row_format, _ in votes.most_common(1):
        assert row_format is not None
        file.is_format(row_format.name)
        row_format.read(file, rows.good)
