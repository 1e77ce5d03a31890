"""What hooks give an agent unasked: the records that bear on a prompt, and the memories tied to a file."""

from collections.abc import Callable
from typing import Annotated

from msgspec import Meta

from mcp_gateway.core.arguments import Arguments, Files, Ids, Text, Title, described
from mcp_gateway.core.results import Result
from mcp_gateway.memory.finding import tied_to
from mcp_gateway.memory.hint_text import Hint, hints_text
from mcp_gateway.pipeline.call import Call
from mcp_gateway.pipeline.operation import Operation
from projections.folds.memories import ALWAYS_IN_CONTEXT, IN_FORCE, Memory
from projections.replica.searchable import document_of
from projections.search import Document
from projections.search.documents import WithoutTasks

HINTS_MAX = 3
PROMPT_CHARACTERS_READ = 8_000


class GetHints(Arguments, frozen=True, kw_only=True):
    """Up to three memories, skills or notes that clearly bear on a prompt or are tied to files, as text for a
    hook to give. What the conversation holds already is left out. The prompt is neither logged nor stored."""

    prompt: Text | None = None
    files: Annotated[Files, described("Those being read or edited")] = ()
    held: Annotated[Ids, described("Ids that the conversation wrote or was given")] = ()
    conversation: Annotated[Title, Meta(description="Tells apart those that share an agent's name")] = ""


class Hints(Result, frozen=True):
    text: str
    ids: list[str]


async def get_hints(call: Call, command: GetHints) -> Hints:
    is_held = _held_test(call, command)
    found = [
        Hint(state, record)
        for state, record in tied_to(call, command.files)
        if (document := document_of(record)) and document.is_memory and _may_be_hint(document)
    ]
    found = [hint for hint in found if not is_held(hint)]
    if command.prompt and call.state.settings.is_on("recall_on_prompt"):
        # What is held keeps its place among the best, or asking twice would bring ever weaker matches.
        best = await _bearing_on(call, command.prompt[:PROMPT_CHARACTERS_READ])
        others = [hint for hint in best if not _is_own(call, hint)]
        found += [hint for hint in others[:HINTS_MAX] if not is_held(hint)]
    hints = list({(hint.state.name, hint.record.key): hint for hint in found}.values())[:HINTS_MAX]
    text, hints = hints_text(hints, call.now)

    glimpses = [call.glimpse(hint.state.name, hint.record.key) for hint in hints]
    call.note_shown(glimpses)
    call.note_used((hint.state.name, hint.record.key) for hint in hints)
    if not call.peek:
        shown = (each for each in glimpses if each in call.holdings.shown_at)
        call.holdings.hinted_in |= dict.fromkeys(shown, command.conversation)
    return Hints(text, [hint.record.key for hint in hints])


async def _bearing_on(call: Call, prompt: str) -> list[Hint]:
    spaces = call.in_view
    call.warn(call.gateway.models.notice_query(spaces, prompt))
    hits = await call.gateway.semantics.bearing_on(
        spaces, prompt, now=call.now, accept=WithoutTasks(_may_be_hint)
    )
    return [
        Hint(state, record)
        for hit in hits
        for state in [spaces[hit.index].state]
        if (record := state.find(hit.document.id)) and not record.forgotten
    ]


def _may_be_hint(document: Document) -> bool:
    if document.is_memory:
        return document.kind not in ALWAYS_IN_CONTEXT and document.status in IN_FORCE
    return document.kind in ("handoff", "skill")


def _held_test(call: Call, command: GetHints) -> Callable[[Hint], bool]:
    named, shown = set(command.held), call.holdings.held_by(command.conversation)
    versions_known = {each.id for each in shown}

    def is_held(hint: Hint) -> bool:
        key = hint.record.key
        if call.glimpse(hint.state.name, key) in shown or _is_own(call, hint):
            return True
        # A hook names ids without versions, and a memory that was corrected since must come again.
        return key in named and not (key in versions_known and isinstance(hint.record, Memory))

    return is_held


def _is_own(call: Call, hint: Hint) -> bool:
    """Whether the agent wrote it since its context began."""
    entry, since = hint.view(call.now), call.holdings.since
    return since is not None and entry.updated_by == call.agent and entry.updated_at >= since


OPERATIONS = [Operation("get_hints", GetHints, Hints, get_hints, scope="read")]
