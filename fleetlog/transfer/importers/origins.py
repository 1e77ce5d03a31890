"""What a file is called in the log: the same from any working directory, worktree or clone.

In a repository that is its remote and its path there (`github.com/acme/shop:docs/README.md`). Elsewhere
it is the absolute path.
"""

from collections.abc import Collection, Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple

from fleetlog.host.repository import Repository, find_repository

LOCAL_CLONES_MAX = 8


class Address(NamedTuple):
    origin: str
    ref: str  # For people: the path in its repository, or else the whole path.


class Origins:
    """Names files. `known` are the workspace's origins, so that a file keeps the name that it came in by."""

    def __init__(self, known: Collection[str] = ()) -> None:
        self._known = known
        self._find_repository = cache(find_repository)
        self._prefixes = cache(_prefixes)

    def address(self, file: Path) -> Address:
        file = file.resolve()
        repository = self._find_repository(file.parent)
        # Everyone has a `CLAUDE.local.md` of their own at the same place in the repository.
        if repository is None or ".local." in file.name:
            return Address(_text(file), _text(file))
        ref = _text(file.relative_to(repository.root))
        names = [prefix + ref for prefix in self._prefixes(repository)]
        return Address(next((name for name in names if name in self._known), names[0]), ref)

    def vanished(self, folder: Path) -> Iterator[tuple[str, Path]]:
        """The known origins under `folder` whose files are gone, each with where its file was."""
        resolved = folder.resolve()
        prefixes = [_text(resolved).rstrip("/") + "/"]
        if repository := self._find_repository(resolved):
            inside = "".join(f"{_text(Path(name))}/" for name in resolved.relative_to(repository.root).parts)
            prefixes += [prefix + inside for prefix in self._prefixes(repository)]
        for origin in sorted(self._known):
            prefix = next(filter(origin.startswith, prefixes), None)
            if prefix and not _may_exist(file := folder / origin.removeprefix(prefix)):
                yield origin, file


def _prefixes(repository: Repository) -> list[str]:
    """What the origins in a repository may start with, the most widely shared first."""
    prefixes = [_text(repository.root) + "/"]
    for _ in range(LOCAL_CLONES_MAX):
        home = repository.git_folder.parent if repository.git_folder.name == ".git" else repository.git_folder
        prefixes.insert(0, _text(home) + "/")
        if (upstream := _local_upstream(repository)) is None:
            break
        repository = upstream
    if remote := repository.remote():
        prefixes.insert(0, f"{remote}:")
    return prefixes


def _local_upstream(repository: Repository) -> Repository | None:
    """The repository on this machine that this one was cloned from."""
    url = repository.origin_url()
    folder = repository.root / url.removeprefix("file://")
    return find_repository(folder) if url and (folder / ".git").exists() else None


def _may_exist(file: Path) -> bool:
    try:
        # A name that `_text` had to mend cannot be looked up again.
        return "\ufffd" in str(file) or file.exists()
    except OSError:
        return True


def _text(path: Path) -> str:
    return path.as_posix().encode(errors="surrogateescape").decode(errors="replace")
