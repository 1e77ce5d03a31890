"""A repository's passages as the gateway holds them. Their metadata is all that the brain remembers."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import datetime

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from fleetlog.brain.material import Finding, Material, MaterialKind, Passage, Status
from fleetlog.connection import Connection, Json
from fleetlog.errors import FleetlogError
from fleetlog.formats.text import short_hash
from fleetlog.transfer.bulk import IngestReport, ingest, list_records

MASK_BATCH_CHARACTERS = 100_000
MASK_BATCH_TEXTS = 200


class Notes(Struct, frozen=True, omit_defaults=True):
    """A stored passage's metadata."""

    digest: str  # Of its text.
    stamp: str = ""  # The document's stamp. Only its last passage has it, and that passage is sent last.
    findings: tuple[Finding, ...] = ()
    model_findings: tuple[Finding, ...] | None = None  # None until a model has read it.
    trusted: bool = True
    status: Status = "current"
    reverts: str = ""


class Source(Struct, frozen=True, omit_defaults=True):
    origin: str  # repository/kind/name
    part: str
    kind: MaterialKind
    metadata: Notes
    position: int
    title: str = ""
    text: str = ""
    ref: str = ""
    author: str | None = None
    occurred_at: datetime | None = None
    id: str = ""

    @property
    def name(self) -> str:
        return self.origin.split("/", 2)[2]


class BrainRecords:
    def __init__(self, connection: Connection, repository_key: str) -> None:
        self.connection = connection
        self.repository_key = repository_key
        self.by_origin: dict[str, dict[str, Source]] = defaultdict(dict)
        for source in self.fetch(with_text=False):
            self.by_origin[source.origin][source.part] = source

    def fetch(self, *, with_text: bool) -> Iterator[Source]:
        fields = [name for name in Source.__struct_fields__ if with_text or name != "text"]
        for record in list_records(self.connection, "sources", fields=fields):
            is_ours = record.get("origin", "").startswith(f"{self.repository_key}/")
            if is_ours and (record.get("metadata") or {}).get("digest"):  # Erased passages have none.
                try:
                    yield msgspec.convert(record, Source)
                except msgspec.ValidationError as error:
                    # Skipping this passage would forget the decisions that rest on it.
                    raise FleetlogError(f"A newer fleetlog built this brain ({error}). Upgrade.") from None

    def sources(self) -> list[Source]:
        return [source for parts in self.by_origin.values() for source in parts.values()]

    def stamps(self, kind: MaterialKind) -> dict[str, str]:
        """The stamp that each document of this kind had when it was stored."""
        # An undated record is read again: it may have been committed since, or the clone deepened.
        lasts = (max(parts.values(), key=lambda s: s.position) for parts in self.by_origin.values() if parts)
        undated = {
            source.origin for source in self.sources() if any(map(_is_undated, source.metadata.findings))
        }
        return {
            last.name: "" if last.origin in undated else last.metadata.stamp
            for last in lasts
            if last.kind == kind
        }

    def save(
        self,
        documents: Sequence[Material],
        gone: Iterable[tuple[MaterialKind, str]],
        progress: Callable[[int, int], None],
    ) -> tuple[list[Source], IngestReport]:
        """Store what differs, and drop what the documents no longer hold. Returns what was sent."""
        wanted = {self._origin(kind, name): list[Source]() for kind, name in gone}
        for document in documents:
            origin = self._origin(document.kind, document.name)
            wanted[origin] = [
                self._source(origin, document, index) for index in range(len(document.passages))
            ]
        prune = []
        for origin, sources in wanted.items():
            parts = {source.part for source in sources}
            if self.by_origin[origin].keys() - parts:
                prune.append({"origin": origin, "keep": sorted(parts)})
                self.by_origin[origin] = {p: s for p, s in self.by_origin[origin].items() if p in parts}
        changed = [source for sources in wanted.values() for source in sources if self._differs(source)]
        return changed, self.send(changed, prune, progress)

    def send(
        self,
        sources: Sequence[Source],
        prune: Sequence[Json] = (),
        progress: Callable[[int, int], None] | None = None,
    ) -> IngestReport:
        records = {"prune": prune, "sources": [msgspec.to_builtins(replace(s, id="")) for s in sources]}
        ingested = ingest(self.connection, records, defer_vectors=True, progress=progress)
        for source, result in zip(sources, ingested.results["sources"], strict=True):
            if result["outcome"] != "refused":
                self.by_origin[source.origin][source.part] = replace(source, id=result["id"], text="")
        return ingested

    def _origin(self, kind: MaterialKind, name: str) -> str:
        return f"{self.repository_key}/{kind}/{name}"

    def _source(self, origin: str, document: Material, index: int) -> Source:
        passage = document.passages[index]
        digest = short_hash(passage.text)
        stored = self.by_origin[origin].get(passage.part)
        same_text = stored if stored and stored.metadata.digest == digest else None
        # A shallow clone cannot date a record that a full one could.
        dates = (
            (each.date for each in stored.metadata.findings if each.method == "record")
            if stored
            else iter(())
        )
        date = next(dates, None)
        notes = Notes(
            digest,
            document.stamp if index == len(document.passages) - 1 else "",
            tuple(replace(each, date=date) if _is_undated(each) else each for each in passage.findings),
            same_text.metadata.model_findings if same_text else None,
            passage.trusted,
            document.status,
            document.reverts,
        )
        # A file is dated by its last commit, but a passage that the commit left alone is as old as it was.
        at = same_text.occurred_at if same_text and document.kind == "doc" else None
        return Source(
            origin,
            passage.part,
            document.kind,
            notes,
            index,
            passage.title,
            passage.text,
            document.ref,
            passage.author,
            at or passage.at,
        )

    def _differs(self, source: Source) -> bool:
        stored = self.by_origin[source.origin].get(source.part)
        return not stored or any(
            getattr(stored, name) != getattr(source, name) for name in ("metadata", "position", "title")
        )


def _is_undated(finding: Finding) -> bool:
    return finding.method == "record" and finding.date is None


def mask(connection: Connection, texts: Sequence[str]) -> tuple[list[str], int]:
    """The texts with their credentials blanked out, and how many there were."""
    batches: list[list[str]] = []
    characters = 0
    for text in texts:
        characters += len(text)
        if not batches or characters > MASK_BATCH_CHARACTERS or len(batches[-1]) == MASK_BATCH_TEXTS:
            batches.append([])
            characters = len(text)
        batches[-1].append(text)
    replies = [connection.call("mask_secrets", texts=batch) for batch in batches]
    return [text for reply in replies for text in reply["texts"]], sum(r.get("masked", 0) for r in replies)


def mask_documents(connection: Connection, documents: Sequence[Material]) -> tuple[list[Material], int]:
    """Done before a text is cut or quoted, since half a key no longer looks like one."""
    passages = [passage for document in documents for passage in document.passages]
    titles = list({passage.title for passage in passages})
    masked_titles = dict(zip(titles, mask(connection, titles)[0], strict=True))
    texts, count = mask(connection, [passage.text for passage in passages])
    remaining = iter(texts)

    def masked(passage: Passage) -> Passage:
        return replace(passage, text=next(remaining), title=masked_titles[passage.title])

    return [
        replace(document, passages=tuple(map(masked, document.passages))) for document in documents
    ], count
