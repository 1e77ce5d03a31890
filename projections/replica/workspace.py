"""One workspace's projections: its place in the log, its state and, while it is loaded, its search index.

There is one of these for every workspace, and it gives right answers whether it is loaded or not: what memory
lacks comes from the shelf. Loading only makes the answers quick.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime

from eventlog.events.tasks import SEARCH_PREFIX
from eventlog.format.commits import Commit, Head, Vector
from projections.checkpoint.schema import Summary, VectorRow
from projections.checkpoint.shelf import ShelfOf, ShelfReader
from projections.checkpoint.shelving import vector_table
from projections.folds.memories import IN_FORCE, Memory
from projections.folds.state import HELD, Replacement, State
from projections.folds.table import R, Record, Table, always
from projections.replica.search import SavedSearch, Search
from projections.replica.searchable import SEARCHABLE, document_of, is_task, reads_the_same
from projections.search import CHUNKER, Document, text_digest


@dataclass
class Surroundings:
    """What all the workspaces of a replica share."""

    shelf: ShelfReader
    models: tuple[str, str | None]
    saved_search: Callable[["Workspace"], SavedSearch | None]
    on_load: Callable[["Workspace"], None]
    in_memory: dict[str, "Workspace"]  # Those that hold any record, loaded or not.


class Workspace:
    def __init__(self, name: str, around: Surroundings, summary: Summary | None = None) -> None:
        self.name = name
        self.state = State(name, self)
        self.head = Head()
        self.sequence = 0  # The sequence of the workspace's last commit, which the next append must name.
        # `Summary` explains these.
        self.memory_count = self._unembedded = 0
        self.search_mark = ""
        self.wakes_at: datetime | None = None
        self._is_multilingual = False
        self._around = around
        self._is_on_shelf = summary is not None
        self._vectors: Table[VectorRow] | None = None
        self._search: Search | None = None
        self._loading: Iterator[None] | None = None
        self.is_loaded = False
        if summary:
            self.head, self.sequence = Head(summary.n, summary.hash), summary.sequence
            self.state.n, self.state.at, self.state.exists = summary.n, summary.at, summary.exists
            self.memory_count, self.wakes_at = summary.memories, summary.wakes_at
            self.search_mark, self._unembedded = summary.search_mark, summary.unembedded
            self._is_multilingual = summary.is_multilingual

    def summary(self) -> Summary:
        return Summary(
            *(self.name, self.head.n, self.head.hash, self.sequence, self.state.at, self.state.exists),
            *(self.memory_count, self.wakes_at, self.search_mark, self.unembedded, self.is_multilingual),
        )

    @property
    def unembedded(self) -> int:
        """The records that wait for either model. Unless the workspace is loaded, this is an estimate."""
        return self.search.count_unembedded() if self.is_loaded else self._unembedded

    @property
    def is_multilingual(self) -> bool:
        return self.search.is_multilingual if self.is_loaded else self._is_multilingual

    @property
    def search(self) -> Search:
        """A call has it loaded beforehand. For anyone else it is loaded on the spot, while all wait."""
        if not self.is_loaded:
            for _ in self.load_in_steps():
                pass
        assert self._search
        return self._search

    @property
    def vectors(self) -> Table[VectorRow]:
        if self._vectors is None:
            self._vectors = vector_table()
            self.lay_under(self._vectors, VectorRow)
        return self._vectors

    def vectors_of(self, key: str) -> list[VectorRow]:
        rows = (self.vectors.get(VectorRow.name_of(key, model)) for model in self._around.models if model)
        return [row for row in rows if row and self.has_vector(row)]

    def has_vector(self, vector: Vector | VectorRow) -> bool:
        """Whether the record has that model's vector of that very text."""
        return self.search.has_vector(vector.id, vector.digest, is_second=self._is_second(vector))

    def document(self, key: str) -> Document | None:
        is_of_a_task = key.startswith(SEARCH_PREFIX)
        record = (
            self.state.tasks.get(key.removeprefix(SEARCH_PREFIX)) if is_of_a_task else self.state.find(key)
        )
        return document_of(record) if record else None

    def lay_under(self, table: Table[R], kind: type[R]) -> None:
        table.lay_over(ShelfOf(self._around.shelf, self.name, kind), is_new=not self._is_on_shelf)
        if self.sequence:
            self._around.in_memory[self.name] = self

    def follow(self, commit: Commit, changes: Sequence[Replacement]) -> list[VectorRow]:
        """Bring the summary and the search index in step with a folded commit. Returns the vectors kept."""
        for record, replaced in changes:
            if type(record) in SEARCHABLE and not reads_the_same(record, replaced):
                self._follow_text(record, replaced)
                self.search_mark = commit.id
            elif type(record) in SEARCHABLE and self._search and not self.is_loaded:
                self._search.reindex(record)  # The index that is being built may miss a record that moves.
        kept = []
        for vector in commit.vectors:
            if vector.model not in self._around.models or vector.chunker != CHUNKER:
                continue
            document = self.document(vector.id)
            if document and text_digest(document.title, document.text) == vector.digest:
                kept.append(row := VectorRow.of(vector))
                self.vectors.set(row.name, row)
                self._follow_vector(row)
                self.search_mark = commit.id
        return kept

    def _follow_text(self, record: Record, replaced: Record | None) -> None:
        if isinstance(record, Memory):
            was_in_force = isinstance(replaced, Memory) and replaced.status in IN_FORCE
            self.memory_count += (record.status in IN_FORCE) - was_in_force
        if self._search:
            self._search.reindex(record)
        now, before = document_of(record), replaced and document_of(replaced)
        if now:
            is_new_text = not before or (before.title, before.text) != (now.title, now.text)
            self._unembedded += is_new_text and not is_task(now)

    def _follow_vector(self, row: VectorRow) -> None:
        if self._is_second(row):
            self._is_multilingual = True
        elif self._unembedded and not row.id.startswith(SEARCH_PREFIX):
            self._unembedded -= 1
        if self._search:
            self._search.attach(row.id, row.digest, row.data, is_second=self._is_second(row))

    def _is_second(self, vector: Vector | VectorRow) -> bool:
        return vector.model != self._around.models[0]

    def load_in_steps(self) -> Iterator[None]:
        """Commits may arrive between the steps, and anyone may finish them."""
        while not self.is_loaded:
            steps = self._loading = self._loading or self._load()
            try:
                next(steps, None)
            except Exception:
                self._loading = self._search = None
                raise
            yield

    def _load(self) -> Iterator[None]:
        assert not self.state.is_on_trial, "The index would keep what is then undone."
        for kind in HELD:
            if (table := self.state.table(kind)).rests is not always:
                yield from table.fill_in_steps()
        yield from self._restore_search()
        if not self._search:
            yield from self._build_search()
        assert self._search
        if self._is_multilingual:
            self._search.become_multilingual()
        self.is_loaded, self._loading = True, None
        self._around.on_load(self)

    def _restore_search(self) -> Iterator[None]:
        if not (saved := self._around.saved_search(self)):
            return
        mark, documents, search = self.search_mark, list[Document](), Search()
        for page in self._searchable():
            documents += filter(None, map(document_of, page))
            yield
        if mark == self.search_mark and search.restore(saved, documents):
            self._search = search

    def _build_search(self) -> Iterator[None]:
        search = self._search = Search()  # From here on, it also hears of each commit.
        for page in self._searchable():
            for record in page:
                search.reindex(record)
            yield
        for rows in self.vectors.pages():
            for row in rows:
                search.attach(row.id, row.digest, row.data, is_second=self._is_second(row))
            yield

    def _searchable(self) -> Iterator[list[Record]]:
        for kind in HELD:
            if kind in SEARCHABLE:
                yield from self.state.table(kind).pages()

    def unload(self) -> Search | None:
        """Returns the search index, if that was whole. `shed` then lets go of the records."""
        self._unembedded, self._is_multilingual = self.unembedded, self.is_multilingual
        search = self._search if self.is_loaded else None
        self.is_loaded, self._loading, self._search = False, None, None
        return search

    def shed(self, written: int, *, wholly: bool) -> None:
        """Let go of the resting records, or of all, that the shelf has by the batch `written`."""
        self._is_on_shelf = True
        self.state.shed(written, wholly=wholly)
        if self._vectors is not None:
            self._vectors.shed(written, wholly=wholly)
            if wholly and not self._vectors.has_changes:
                self._vectors = None
        if not self.state.tables and self._vectors is None:
            self._around.in_memory.pop(self.name, None)
