"""Finding the records that are tied to a file."""

from collections.abc import Callable, Iterable
from typing import Generic

from projections.folds.paths import folders_above, is_pattern, names_file
from projections.folds.table import R, Table


class FileIndex(Generic[R]):
    def __init__(self, table: Table[R], files_of: Callable[[R], tuple[str, ...]]) -> None:
        self._files_of = files_of
        self._by_name = table.lookup(lambda record: [file.rstrip("/") for file in files_of(record)])
        self._under = table.lookup(
            lambda record: {folder for file in files_of(record) for folder in folders_above(file)}
        )
        self._by_kind = table.lookup(lambda record: {is_pattern(file) for file in files_of(record)})

    def __call__(self, paths: Iterable[str]) -> list[R]:
        """The closest ties first: the very path, then a folder above or a file under it, then patterns."""
        exact, wider, patterns = [], [], []
        for path in paths:
            exact += self._by_name(path.rstrip("/"))
            for folder in reversed(folders_above(path)):
                wider += self._by_name(folder.rstrip("/"))
            wider += self._under(path.rstrip("/") + "/")
            candidates = self._by_kind(True) + (self._by_kind(False) if is_pattern(path) else [])
            patterns += [
                record
                for record in candidates
                if any(names_file(file, path) for file in self._files_of(record))
            ]
        return list({record.key: record for record in (*exact, *wider, *patterns)}.values())
