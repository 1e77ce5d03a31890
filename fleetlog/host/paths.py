"""One name for a file or folder, however it was spelled and in whichever worktree.

The gateway does not know the disk. It compares names relative to the repository, where a closing slash makes
a folder.
"""

import contextlib
import json
import os
import re
from pathlib import Path
from urllib.parse import unquote, urlsplit

from fleetlog.connection import Json
from fleetlog.host.repository import find_repository

EVERYTHING = "**"
DRIVE_AFTER_SLASH = re.compile(r"^/([A-Za-z]:)(?=[/\\]|$)")  # As in Cursor's /c:/Users, and in URLs.
GIT_BASH_DRIVE = re.compile(r"^/([A-Za-z])(?=/)")


def native_path(spelling: str) -> Path:
    if spelling.startswith("file://"):
        spelling = unquote(urlsplit(spelling).path)
    spelling = DRIVE_AFTER_SLASH.sub(r"\1", spelling)
    if os.name == "nt":
        spelling = GIT_BASH_DRIVE.sub(r"\1:", spelling)
    return Path(spelling.replace("\\", "/"))


class PathNames:
    """For someone who works in `folder`."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder.resolve()
        self._repository = find_repository(folder)
        self._root = self._repository.root if self._repository else self._folder
        self._claimed: dict[str, str] = {}

    @property
    def root(self) -> Path:
        return self._root

    def of_file(self, spelling: str) -> str | None:
        """For what is known to be a path, from the folder. None if it is outside the repository."""
        return self._name(self._folder / native_path(spelling))

    def of_topic(self, topic: str) -> str:
        """What is no path in the repository stays as it is."""
        with contextlib.suppress(OSError, ValueError):
            if self._repository and (path := self._path_meant(topic)) and (name := self._name(path)):
                return f"{name}/" if topic.endswith(("/", "\\")) and not name.endswith(("/", "*")) else name
        return topic

    def in_arguments(self, operation: str, arguments: Json) -> Json:
        """The topic and the files among an operation's arguments, renamed."""
        renamed: Json = {}
        if isinstance(topic := arguments.get("topic_name"), str):
            # A folder may be made or removed while it is held. It is renewed and released under one name.
            renamed["topic_name"] = self._claimed.pop(topic, None) or self.of_topic(topic)
            if operation == "claim_topic":
                self._claimed[topic] = renamed["topic_name"]
        if files := _listed(arguments.get("files")):
            renamed["files"] = [self.of_topic(file) if isinstance(file, str) else file for file in files]
        return renamed

    def _path_meant(self, topic: str) -> Path | None:
        path = native_path(topic.strip())
        if not topic.strip():
            return None
        if path.is_absolute() or re.match(r"\.\.?([/\\]|$)", topic):
            return self._folder / path
        return next(
            (base / path for base in (self._root, self._folder) if (base / path.parts[0]).exists()), None
        )

    def _name(self, path: Path) -> str | None:
        path = path.resolve()
        holder = find_repository(path)
        is_ours = holder and self._repository and holder.git_folder == self._repository.git_folder
        root = holder.root if holder and is_ours else self._root
        if not path.is_relative_to(root):
            return None
        if path == root:
            return EVERYTHING
        return path.relative_to(root).as_posix() + "/" * path.is_dir()


def id_or_path(text: str) -> str:
    """For a command that takes any id. A bare word may be a skill's slug, even if a folder has that name."""
    return PathNames(Path()).of_topic(text) if re.search(r"[/\\]", text) else text


def _listed(value: object) -> list[object]:
    """Models also send a list as its JSON text, and one item without the list."""
    if isinstance(value, str):
        with contextlib.suppress(ValueError, RecursionError):
            if isinstance(decoded := json.loads(value), list):
                return decoded
        return [value] if value else []
    return value if isinstance(value, list) else []
