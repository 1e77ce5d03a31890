"""The MCP reference memory server's graph: an entity is a memory, and a relation is a link."""

import unicodedata
from dataclasses import dataclass, field

from fleetlog.connection import Json
from fleetlog.formats.markdown import split_sections
from fleetlog.transfer.importers.harvest import (
    InputFile,
    Target,
    fingerprint,
    link_kind,
    shortened,
    tags_of,
    text_of,
    without_blanks,
)
from fleetlog.transfer.importers.json_rows import Row

NAME = "MCP reference memory server"
ENTITY_FIELDS = ("type", "name", "entityType", "observations")
OBSERVATION_TEXTS = ("text", "content", "observation", "value", "fact")


@dataclass
class Entity:
    line: int
    entity_type: str | None = None
    statements: list[str] = field(default_factory=list)
    links: list[Json] = field(default_factory=list)
    metadata: Json = field(default_factory=dict)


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
    name, entity_type = _name(row, "name"), text_of(row, "entityType")
    observations = row.get("observations") or []
    if not isinstance(observations, list):
        raise ValueError("`observations` should be a list of texts.")
    statements = [_statement(item) for item in observations if item is not None]
    entity = entities.setdefault(name, Entity(line, entity_type))
    if entity_type not in (None, entity.entity_type):
        entity.statements.append(f"Also: {entity_type}")
    entity.statements += statements
    entity.metadata |= without_blanks({key: value for key, value in row.items() if key not in ENTITY_FIELDS})


def _name(row: Json, key: str) -> str:
    return " ".join(unicodedata.normalize("NFC", text_of(row, key, required=True) or "").split())


def _statement(observation: object) -> str:
    """Some forks of the server store an object, with a date or a source beside the text."""
    if not isinstance(observation, dict | list):
        return str(observation).strip()
    fields = without_blanks(observation) if isinstance(observation, dict) else {}
    key = next((key for key in OBSERVATION_TEXTS if key in fields), None)
    if key is None:
        raise ValueError("`observations` should be a list of texts, or of objects with a `text`.")
    details = ", ".join(f"{name}: {value}" for name, value in fields.items() if name != key)
    return f"{text_of(fields, key)} ({details})" if details else text_of(fields, key) or ""


def _relate(entities: dict[str, Entity], line: int, row: Json) -> None:
    start, end = _name(row, "from"), _name(row, "to")
    relation = text_of(row, "relationType") or "relates to"
    # The server accepts a relation whose ends it has never heard of. It still says something.
    entity = entities.setdefault(start, Entity(line))
    entity.statements.append(f"{relation} {end}")
    entity.links.append({"to": shortened(end), "kind": link_kind(relation)})


def _add(file: InputFile, name: str, entity: Entity) -> None:
    lead = shortened(f"{name} ({entity.entity_type})" if entity.entity_type else name)
    items = ("- " + text.replace("\n", "\n  ") for text in dict.fromkeys(entity.statements) if text)
    pieces = [section.text for section in split_sections("\n".join(items))] or [""]
    file.harvest.targets.append(Target(file.address.origin, f"{fingerprint(name)}+0", shortened(name)))
    for index, piece in enumerate(pieces):
        memory = {
            "origin": file.address.origin,
            "part": f"{fingerprint(name)}+{index}",
            "type": "fact",
            "title": shortened(f"{name} ({index + 1})" if index else name),
            "content": f"{lead}\n{piece}".strip(),
            "tags": tags_of(entity.entity_type),
            "links": [{"to": shortened(name), "kind": "relates"}] if index else entity.links,
            "metadata": entity.metadata,
            "sources": [{"ref": file.address.ref}],
        }
        file.add("memories", entity.line, memory)
