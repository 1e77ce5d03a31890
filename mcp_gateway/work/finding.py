"""Finding tasks by their words and meaning: for a query, and as near twins of a new one."""

from eventlog.events.tasks import ENDED, TaskStatus
from mcp_gateway.core.results import Result
from mcp_gateway.memory.finding import find_hits
from mcp_gateway.pipeline.call import Call
from mcp_gateway.work.extras import done_without
from mcp_gateway.work.rules.selection import GetTasks, matching
from projections.folds.tasks import Task
from projections.replica.searchable import document_of, is_task, search_key, task_id_of
from projections.search import RELEVANT, Document, alike
from projections.search.documents import Accept, Among

RANKED_MAX = 500
TWINS_LISTED = 3


class Twin(Result, frozen=True):
    id: str
    title: str
    status: TaskStatus
    assignee: str | None
    score: float


async def ranked(call: Call, command: GetTasks) -> list[Task]:
    """The tasks that pass the filters and bear on the query, the best first."""
    is_filtered = command.ready is not None or any(
        (command.status, command.assignee, command.tags, command.parent, command.workflow)
    )
    hits = await find_hits(
        call,
        [call.workspace],
        command.query or "",
        limit=min(command.offset + command.limit + 1, RANKED_MAX),
        accept=Among(set(map(search_key, matching(call.state, command)))) if is_filtered else is_task,
        with_tasks=True,
    )
    return [call.state.tasks[task_id_of(hit.document)] for hit in hits if hit.score >= RELEVANT]


async def open_twins(call: Call, task: Task) -> tuple[Twin, ...]:
    """Leaves out the task's parent and deps, which whoever made it knows of."""
    tasks, models, semantics = call.state.tasks, call.gateway.models, call.gateway.semantics
    known = {task.id, task.parent, *task.deps}
    others = (other for other in tasks.fill().held.values() if other.status not in ENDED)
    is_open = Among({search_key(other) for other in others if other.id not in known})
    if not is_open.ids or not (document := document_of(task)):
        return ()
    async with done_without(call, "Near twins of this task cannot be looked for just now."):
        # A retry has written nothing, and so has no vector at hand.
        is_second = models.second_reads(call.workspace, document.text)
        vector = call.vectors.get(models.tags[is_second] or "")
        vector = vector or await semantics.embed_one(document.title, document.text, is_second=is_second)
        found = await semantics.twins(call.workspace, task.title, vector, accept=is_open, is_second=is_second)
        found = found or await _alike_in_title(call, task.title, is_open, is_second)
        return tuple(
            Twin(twin.id, twin.title, twin.status, twin.responsible, round(score, 3))
            for other, score in found[:TWINS_LISTED]
            if (twin := tasks.get(task_id_of(other)))
        )
    return ()


async def _alike_in_title(
    call: Call, title: str, accept: Accept, is_second: bool
) -> list[tuple[Document, float]]:
    """A task's vector holds its description too, which can hide that two titles mean the same."""
    semantics = call.gateway.semantics
    if not call.gateway.models.embedder:
        return []
    hits = await semantics.search([call.workspace], title, limit=TWINS_LISTED, now=call.now, accept=accept)
    near = [hit.document for hit in hits if hit.score >= RELEVANT]
    blobs = []
    for text in (title, *(other.title for other in near)) if near else ():
        # One at a time, since several texts would wait behind an import's.
        if not (embedded := await semantics.embed_one(text, text, is_second=is_second)):
            return []
        blobs.append(embedded)
    cosines = alike(blobs[0], blobs[1:]) if blobs else {}
    return sorted(((near[place], cosine) for place, cosine in cosines.items()), key=lambda twin: -twin[1])
