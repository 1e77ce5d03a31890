"""The small files that the bridge and the hooks keep on the host."""

import contextlib
import json
import time
from pathlib import Path

from fleetlog.connection import Json, as_object
from fleetlog.formats.text import short_hash
from fleetlog.formats.textfile import write_whole
from fleetlog.host.seat import STATE_FOLDER

NOTES_KEPT_SECONDS = 30 * 24 * 3600


def state_folder() -> Path:
    return Path.home().joinpath(*STATE_FOLDER)


def state_path(*parts: str) -> Path:
    path = state_folder().joinpath(*parts)
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    return path


def digest(*parts: object, length: int = 16) -> str:
    return short_hash(json.dumps(parts, default=str), length)


def read_note(*key: object) -> Json:
    """A small record that is never the only copy of anything, so a missing or damaged one is empty."""
    try:
        note = json.loads(note_path(*key).read_bytes())
    except (OSError, ValueError):
        return {}
    return as_object(note)


def write_note(*key: object, **note: object) -> None:
    with contextlib.suppress(OSError):
        write_whole(note_path(*key), json.dumps(note).encode())


def note_path(*key: object, suffix: str = ".json") -> Path:
    return state_path("notes", f"{key[0]}-{digest(*key)}{suffix}")


def drop_old_notes() -> None:
    for path in (*state_path("notes").glob("*"), *state_path("conversations").glob("*")):
        with contextlib.suppress(OSError):
            if time.time() - path.stat().st_mtime > NOTES_KEPT_SECONDS:
                path.unlink()
