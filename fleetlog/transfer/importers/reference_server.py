"""The MCP reference memory server's graph: an entity is a memory, and a relation is a link."""

from dataclasses import dataclass, field

from fleetlog.connection import Json
from fleetlog.formats.markdown import split_sections
from fleetlog.transfer.importers.harvest import (
    LINKS_MAX,
    InputFile,
    fingerprint,
    link_kind,
    shortened,
    tags_of,
    text_of,
)
from fleetlog.transfer.importers.json_rows import Row

NAME = "MCP reference memory server"


@dataclass
class Entity:
    line: int
    entity_type: str | None = None
    statements: list[str] = field(default_factory=list)
    links: list[Json] = field(default_factory=list)


def recognises(row: Json) -> bool:
    return row.get("type") in ("entity", "relation") or "entityType" in row or "relationType" in row


def read(file: InputFile, rows: list[Row]) -> None:
    entities: dict[str, Entity] = {}
    for line, row in sorted(rows, key=lambda row: _is_relation(row.fields)):
        with file.row(line):
            if _is_relation(row):
                _relate(entities, line, row)
            else:
                _describe(entities, line, row)
    for name, entity in entities.items():
        _add(file, name, entity)
    file.is_whole()


def _is_relation(row: Json) -> bool:
    return row.get("type") == "relation" or "relationType" in row


def _describe(entities: dict[str, Entity], line: int, row: Json) -> None:
    name = text_of(row, "name", required=True) or ""
    observations = row.get("observations") or []
    if not isinstance(observations, list) or any(isinstance(item, dict | list) for item in observations):
        raise ValueError("`observations` should be a list of texts.")
    entity = entities.setdefault(name, Entity(line, text_of(row, "entityType")))
    entity.statements += [str(item).strip() for item in observations if item is not None]


def _relate(entities: dict[str, Entity], line: int, row: Json) -> None:
    start, end = (text_of(row, name, required=True) or "" for name in ("from", "to"))
    relation = text_of(row, "relationType") or "relates to"
    # The server accepts a relation whose ends it has never heard of. It still says something.
    entity = entities.setdefault(start, Entity(line))
    entity.statements.append(f"{relation} {end}")
    entity.links.append({"to": shortened(end), "kind": link_kind(relation)})


def _add(file: InputFile, name: str, entity: Entity) -> None:
    lead = shortened(f"{name} ({entity.entity_type})" if entity.entity_type else name)
    items = ("- " + text.replace("\n", "\n  ") for text in dict.fromkeys(entity.statements) if text)
    pieces = [section.text for section in split_sections("\n".join(items))] or [""]
    for index, piece in enumerate(pieces):
        memory = {
            "origin": file.address.origin,
            "part": f"{fingerprint(name)}+{index}",
            "type": "fact",
            "title": shortened(f"{name} ({index + 1})" if index else name),
            "content": f"{lead}\n{piece}".strip(),
            "tags": tags_of(entity.entity_type),
            "links": [{"to": shortened(name), "kind": "relates"}] if index else entity.links[:LINKS_MAX],
            "sources": [{"ref": file.address.ref}],
        }
        file.add("memories", entity.line, memory)
