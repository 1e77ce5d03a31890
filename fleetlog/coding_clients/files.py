"""A project's configuration files: all are read and changed in memory, and only then saved."""

import codecs
import difflib
import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from fleetlog.errors import FleetlogError
from fleetlog.formats.textfile import write_whole

Parsed = TypeVar("Parsed")

MARKED_ENCODINGS = {
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
}


@dataclass
class EditedFile:
    """A file's text before and after. An empty text stands for no file."""

    root: Path
    name: str
    mark: bytes
    before: str
    after: str

    @classmethod
    def read(cls, root: Path, name: str) -> "EditedFile":
        raw = (root / name).read_bytes() if (root / name).exists() else b""
        mark = next((mark for mark in MARKED_ENCODINGS if raw.startswith(mark)), b"")
        # Bytes of a legacy encoding pass through as they are: we add only ASCII.
        text = raw[len(mark) :].decode(MARKED_ENCODINGS.get(mark, "utf-8"), errors="surrogateescape")
        return cls(root, name, mark, before=text, after=text)

    @property
    def change(self) -> str:
        if self.after == self.before:
            return "unchanged"
        return "updated" if self.before and self.after else "created" if self.after else "removed"

    def diff(self) -> list[str]:
        before, after = self.before.splitlines(), self.after.splitlines()
        return list(difflib.unified_diff(before, after, self.name, self.name, n=1, lineterm=""))

    def save(self) -> None:
        path = self.root / self.name
        if not self.after and not path.is_symlink():
            path.unlink()
            for folder in Path(self.name).parents[:-1]:
                if not any((self.root / folder).iterdir()) and not (self.root / folder).is_symlink():
                    (self.root / folder).rmdir()
            return
        path = path.resolve()  # CLAUDE.md is often a link to AGENTS.md, and must stay one.
        encoding = MARKED_ENCODINGS.get(self.mark, "utf-8")
        write_whole(path, self.mark + self.after.encode(encoding, errors="surrogateescape"))

    def can_be_saved(self) -> bool:
        path = (self.root / self.name).resolve()
        folder = next(folder for folder in path.parents if folder.exists())
        return (
            folder.is_dir() and os.access(folder, os.W_OK) and (not path.exists() or os.access(path, os.W_OK))
        )


class ProjectFiles:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.drafts: dict[str, EditedFile] = {}

    def read(self, name: str, parse: Callable[[str], Parsed]) -> Parsed:
        """What a file holds, with the changes made so far."""
        try:
            return parse((self.drafts.get(name) or EditedFile.read(self.root, name)).after)
        except ValueError as error:
            raise FleetlogError(
                f"{name} cannot be read: {str(error).rstrip('.')}. Nothing was changed: mend it first."
            ) from None

    def edit(self, name: str, change: Callable[[str], str]) -> None:
        changed = self.read(name, change)
        self.drafts.setdefault(name, EditedFile.read(self.root, name)).after = changed

    def save(self) -> None:
        changed = [draft for draft in self.drafts.values() if draft.change != "unchanged"]
        if locked := [draft.name for draft in changed if not draft.can_be_saved()]:
            raise FleetlogError(f"{', '.join(locked)} cannot be written, so nothing was changed.")
        for draft in changed:
            draft.save()
