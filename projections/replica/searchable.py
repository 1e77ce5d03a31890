"""How each kind of record looks to search."""

from eventlog.events.tasks import SEARCH_PREFIX
from projections.folds.handoffs import Handoff
from projections.folds.memories import Memory
from projections.folds.observations import Observation
from projections.folds.skills import Skill
from projections.folds.sources import Source
from projections.folds.table import Record
from projections.folds.tasks import Task
from projections.search import Document
from projections.search.documents import TASK

SEARCHABLE: frozenset[type[Record]] = frozenset({Memory, Handoff, Observation, Skill, Source, Task})


def search_key(record: Record) -> str:
    key: str = record.key
    return SEARCH_PREFIX + key if isinstance(record, Task) else key


def is_task(document: Document) -> bool:
    return document.kind == TASK


def task_id_of(document: Document) -> str:
    return document.id.removeprefix(SEARCH_PREFIX)


def reads_the_same(record: Record, before: Record | None) -> bool:
    """Whether this is a task of which nothing that search knows has changed, as after most of its events."""
    return (
        isinstance(record, Task)
        and isinstance(before, Task)
        and (record.title, record.description, record.tags) == (before.title, before.description, before.tags)
    )


def document_of(record: Record) -> Document | None:
    """None for a record that search must not find."""
    match record:
        case Memory() if record.status not in ("forgotten", "rejected") and record.content:
            return Document(
                id=record.id,
                kind=record.type,
                title=record.title,
                text=record.content,
                tags=record.tags,
                status=record.status,
                by=record.created_by,
                at=record.dated,
                links=len(record.links),
                is_memory=True,
            )
        case Source(forgotten=False):
            return Document(
                id=record.id,
                kind=record.kind,
                title=record.title,
                text=record.text,
                tags=record.tags,
                by=record.author or record.stored_by,
                at=record.occurred_at or record.stored_at,
                group=record.imported.origin if record.imported and record.position is not None else None,
                position=record.position or 0,
            )
        case Handoff(forgotten=False):
            text = "\n".join((record.summary, *record.open_threads, *record.files))
            return Document(id=record.id, kind="handoff", title="", text=text, by=record.agent, at=record.at)
        case Observation(forgotten=False):
            return Document(
                id=record.id,
                kind="observation",
                title="",
                text=record.content,
                tags=tuple(filter(None, (record.token, record.category))),
                by=record.agent_name,
                at=record.run_at,
            )
        case Skill(forgotten=False):
            return Document(
                id=record.slug,
                kind="skill",
                title=record.title,
                text=record.text,
                tags=(record.slug,),
                by=record.updated_by,
                at=record.updated_at,
            )
        case Task() if record.title or record.description:
            return Document(
                id=search_key(record),
                kind=TASK,
                title=record.title,
                text=f"{record.title}\n{record.description}".strip(),
                tags=record.tags,
                by=record.author or record.created_by,
                at=record.occurred_at or record.created_at,
            )
    return None
