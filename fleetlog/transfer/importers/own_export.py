"""What `fleetlog export` wrote, read back into any workspace."""

from fleetlog.connection import Json
from fleetlog.formats.markdown import MarkdownFile, trimmed
from fleetlog.transfer.exporters.folder import MARK, RECORD_FILES
from fleetlog.transfer.importers.harvest import Harvested, InputFile, objects_of, without_blanks

NAME = "fleetlog export"
ORIGIN = "fleetlog"
KINDS = {mark: kind for kind, (mark, _) in RECORD_FILES.items()}
INGESTED_FIELDS = {
    "memories": (
        *("id", "origin", "part", "type", "title", "content", "tags", "links", "status"),
        *("occurred_at", "expires", "metadata", "sources", "code_terms", "stale_reason", "superseded_by"),
        *("files", "position"),
    ),
    "tasks": (
        *("id", "title", "description", "status", "assignee", "priority", "tags", "parent", "deps"),
        *("author", "occurred_at", "metadata", "comments", "not_before"),
    ),
}


def recognises(document: MarkdownFile) -> bool:
    return str(document.fields.get(MARK)) in KINDS


def read(file: InputFile, document: MarkdownFile) -> None:
    file.is_format(NAME)
    kind = KINDS[document.fields[MARK]]
    body_field = RECORD_FILES[kind][1]
    with file.row(1):
        if body_field in document.fields and document.body.strip():
            raise ValueError(f"There is text both in `{body_field}` and under the front matter. Keep one.")
        exported = {body_field: trimmed(document.body)} | document.fields
        if not isinstance(exported.get("id"), str):
            raise ValueError("`id` is missing from the front matter, or is not text.")
        if not all(isinstance(id_, str) for id_ in (exported.get("parent") or "", *_list(exported, "deps"))):
            raise ValueError("`parent` and `deps` should be the ids of tasks.")
        file.add(kind, 1, _with_first_author(kind, ingested_fields(kind, exported), exported), exported)


def ingested_fields(kind: str, record: Json) -> Json:
    fields = without_blanks({name: record.get(name) for name in INGESTED_FIELDS[kind]})
    if kind == "memories":
        fields = {"origin": ORIGIN, "part": record["id"]} | fields if "origin" not in fields else fields
        fields["files"] = _list(record, "files")
        fields["links"] = [
            {"to": link.get("to"), "kind": link.get("kind", "relates")} if isinstance(link, dict) else link
            for link in _list(record, "links")
        ]
    return fields


def as_edit(kind: str, fields: Json) -> Json:
    """Give an edited memory the export's origin, so the edit is not taken for one in its original note."""
    return fields | {"origin": ORIGIN, "part": fields["id"]} if kind == "memories" else fields


def is_same_record(found: Harvested, held: Json) -> bool:
    """Whether the export was made of this very record, and not of one with the same id elsewhere."""
    return found.exported is not None and all(
        found.exported.get(name) == held.get(name) for name in ("created_at", "run_at")
    )


def _with_first_author(kind: str, fields: Json, exported: Json) -> Json:
    """The importer becomes the record's creator, so the first author and time are kept in other fields."""
    author, at = exported.get("created_by"), exported.get("created_at")
    if kind == "tasks":
        return {"author": author, "occurred_at": at} | fields
    sources = objects_of(fields, "sources")
    if not any(str(source.get("ref")).startswith(f"{ORIGIN}:") for source in sources):
        ref = f"{ORIGIN}:{exported.get('workspace')}"
        sources = [*sources, without_blanks({"ref": ref, "author": author, "at": at})]
    return {"occurred_at": at} | fields | {"sources": sources}


def _list(record: Json, name: str) -> list[object]:
    value = record.get(name) or []
    return value if isinstance(value, list) else [value]
