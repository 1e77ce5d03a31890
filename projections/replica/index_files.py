"""A workspace's search index, kept in a file from a clean stop to the next start.

It only saves time. A file that is missing, damaged or of another moment is ignored, and the index is rebuilt.
"""

import shutil
import zlib
from hashlib import sha256
from importlib.metadata import version
from pathlib import Path

import msgspec
import structlog

from projections.replica.workspace import SavedSearch, Workspace

# Raise this when a record is made into other terms, or an index is saved another way.
FORMAT = 2
_CHECKSUM_BYTES = 4

log = structlog.get_logger()


class IndexFiles:
    def __init__(self, folder: Path, identity: str) -> None:
        """`identity` names the log and the model."""
        self._folder = folder
        releases = " ".join(map(version, ("fleetlog", "faiss-cpu", "tantivy")))
        self._identity = f"{identity} {FORMAT} {releases}"

    def save(self, workspace: Workspace) -> None:
        if not workspace.digests:
            return
        encoded = msgspec.msgpack.encode(workspace.saved_search())
        try:
            self._folder.mkdir(exist_ok=True)
            with self._path(workspace).open("wb") as file:
                file.writelines((_checksum(encoded), encoded))
        except OSError as error:
            log.warning("index_not_saved", error=error.strerror)

    def read(self, workspace: Workspace) -> SavedSearch | None:
        """What was saved when the workspace stood exactly where it does now."""
        try:
            stored = memoryview(self._path(workspace).read_bytes())
            if stored[:_CHECKSUM_BYTES] == _checksum(encoded := stored[_CHECKSUM_BYTES:]):
                return msgspec.msgpack.decode(encoded, type=SavedSearch)
        except (OSError, msgspec.DecodeError):
            pass
        return None

    def clear(self) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)

    def _path(self, workspace: Workspace) -> Path:
        moment = f"{self._identity} {workspace.sequence} {workspace.head.hash} {workspace.name}"
        return self._folder / sha256(moment.encode()).hexdigest()[:32]


def _checksum(encoded: bytes | memoryview) -> bytes:
    return zlib.crc32(encoded).to_bytes(_CHECKSUM_BYTES)
