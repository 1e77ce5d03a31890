"""Finding records: by an id that a query names, by its words and meaning, and by their files."""

import re
from collections.abc import Sequence

from mcp_gateway.core.results import snippet
from mcp_gateway.pipeline.call import Call
from projections.folds.handoffs import Handoff
from projections.folds.memories import Memory
from projections.folds.state import State
from projections.replica.searchable import document_of, is_task
from projections.replica.workspace import Workspace
from projections.search import RELEVANT, Hit
from projections.search.documents import Accept, WithoutTasks
from projections.search.snippets import SNIPPET_CHARACTERS

# An id in brackets, or one that the gateway made. A chosen id such as `deploy` is also just a word.
_CITED = re.compile(r"\[([^\[\]\s]{1,300})\]|\b([a-z]{2,12}_\w{6,120})")


async def find_hits(
    call: Call,
    spaces: Sequence[Workspace],
    query: str,
    *,
    limit: int,
    accept: Accept | None,
    with_tasks: bool = False,
) -> list[Hit]:
    models, semantics = call.gateway.models, call.gateway.semantics
    if not with_tasks and any(space.state.tasks for space in spaces):
        accept = WithoutTasks(accept)
    call.warn(models.notice_query(spaces, query))
    ranked = await semantics.search(spaces, query, limit=limit, now=call.now, accept=accept)
    call.warn(models.shortfall(spaces))
    names = dict.fromkeys([query.strip(), *("".join(found) for found in _CITED.findall(query))])
    named = {
        (index, document.id): Hit(index, document, 1.0, snippet(document.text, SNIPPET_CHARACTERS))
        for name in names
        for index, space in enumerate(spaces)
        for record in (space.state.find(name), space.state.tasks.get(name))
        if record and (document := document_of(record))
        if accept is None or accept(document)
    }
    return [*named.values(), *(hit for hit in ranked if (hit.index, hit.document.id) not in named)][:limit]


async def find_with_few_tasks(
    call: Call, spaces: Sequence[Workspace], query: str, *, limit: int, accept: Accept | None
) -> list[Hit]:
    """Tasks are many and alike. Past a quarter of the places, they give way to all else that is relevant."""
    hits = await find_hits(call, spaces, query, limit=limit, accept=accept, with_tasks=True)
    tasks = [hit for hit in hits if is_task(hit.document)]
    relevant, assured = [hit for hit in tasks if hit.score >= RELEVANT], max(1, limit // 4)
    if tasks == relevant[:assured]:
        return hits
    others = await find_hits(call, spaces, query, limit=limit, accept=accept)
    places = max(assured, limit - sum(hit.score >= RELEVANT for hit in others))
    return sorted([*others, *relevant[:places]], key=lambda hit: -hit.score)[:limit]


def tied_to(call: Call, paths: Sequence[str]) -> list[tuple[State, Memory | Handoff]]:
    """The memories about these files, the closest first. Then the notes of work on them, newest first."""
    states = [space.state for space in call.in_view]
    memories = [(state, memory) for state in states for memory in state.memories.about(paths)]
    notes = sorted(call.state.handoffs.about(paths), key=lambda note: -note.n)
    return [*memories, *((call.state, note) for note in notes)]
