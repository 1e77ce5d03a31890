"""A workspace's search index, kept in a file from when it is dropped to when it is next loaded.

It only saves time. A file that is missing, damaged or of another moment is ignored, and the index is rebuilt.
"""

import shutil
import zlib
from hashlib import sha256
from importlib.metadata import version
from pathlib import Path

import msgspec
import structlog

from projections.replica.search import SavedSearch, Search
from projections.replica.workspace import Workspace

# Raise this when a record is made into other terms, or an index is saved another way.
FORMAT = 3
RECORDS_MIN = 100  # A smaller index is built as soon as it is read.
_CHECKSUM_BYTES = 4

log = structlog.get_logger()


class IndexFiles:
    def __init__(self, folder: Path, identity: str) -> None:
        """`identity` names the log and the model."""
        self._folder = folder
        releases = " ".join(map(version, ("fleetlog", "faiss-cpu", "tantivy")))
        self._identity = f"{identity} {FORMAT} {releases}"

    def is_worth_saving(self, search: Search) -> bool:
        return len(search.digests) >= RECORDS_MIN

    def save(self, name: str, mark: str, search: Search) -> None:
        """`mark` is the workspace's `search_mark`. Nothing may change `search` meanwhile."""
        path, label = self._path(name), self._label(name, mark)
        if _starts_with(path, label):
            return
        encoded, draft = msgspec.msgpack.encode(search.saved()), path.with_suffix(".new")
        try:
            self._folder.mkdir(exist_ok=True)
            with draft.open("wb") as file:
                file.writelines((label, _checksum(encoded), encoded))
            draft.replace(path)
        except OSError as error:
            draft.unlink(missing_ok=True)
            log.warning("index_not_saved", error=error.strerror)

    def read(self, workspace: Workspace) -> SavedSearch | None:
        """What was saved, if nothing that search finds has changed since."""
        path, label = self._path(workspace.name), self._label(workspace.name, workspace.search_mark)
        if not _starts_with(path, label):
            return None
        try:
            stored = memoryview(path.read_bytes())[len(label) :]
            if stored[:_CHECKSUM_BYTES] == _checksum(encoded := stored[_CHECKSUM_BYTES:]):
                return msgspec.msgpack.decode(encoded, type=SavedSearch)
            path.unlink()
        except (OSError, msgspec.DecodeError):
            pass
        return None

    def clear(self) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)

    def _path(self, name: str) -> Path:
        return self._folder / sha256(name.encode()).hexdigest()[:32]

    def _label(self, name: str, mark: str) -> bytes:
        return sha256(f"{self._identity} {mark} {name}".encode()).digest()


def _starts_with(path: Path, label: bytes) -> bool:
    try:
        with path.open("rb") as file:
            return file.read(len(label)) == label
    except OSError:
        return False


def _checksum(encoded: bytes | memoryview) -> bytes:
    return zlib.crc32(encoded).to_bytes(_CHECKSUM_BYTES)
