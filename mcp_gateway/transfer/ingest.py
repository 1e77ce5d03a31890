"""Writing in bulk, for importers and the project brain."""

import asyncio
from collections.abc import Callable
from datetime import datetime
from typing import Annotated, Any

from msgspec import Meta, Struct, field

from mcp_gateway.core.arguments import Arguments, Command
from mcp_gateway.core.draft import Draft
from mcp_gateway.core.parsing import parse
from mcp_gateway.core.refusals import Refusal
from mcp_gateway.core.results import Result
from mcp_gateway.core.secrets import Masker
from mcp_gateway.knowledge.rules.skills import SaveSkill
from mcp_gateway.pipeline.call import Call
from mcp_gateway.pipeline.operation import Operation
from mcp_gateway.runtime.writer import Outcome
from mcp_gateway.transfer.rules import knowledge, memories, parts, sources, tasks
from mcp_gateway.transfer.rules.items import ItemResult

RECORDS_MAX = 500
RECORDS_PER_STEP = 50  # Between steps the event loop serves other calls.

# In the order in which they are stored, so that each can refer to those before it.
KINDS: dict[str, tuple[type[Struct], Callable[[Draft, Any], ItemResult]]] = {
    "match": (parts.MatchItem, parts.match),
    "prune": (sources.PruneItem, sources.prune),
    "sources": (sources.SourceItem, sources.import_source),
    "memories": (memories.MemoryItem, memories.import_memory),
    "skills": (SaveSkill, knowledge.import_skill),
    "tasks": (tasks.TaskItem, tasks.import_task),
    "observations": (knowledge.ObservationItem, knowledge.import_observation),
}

Items = Annotated[tuple[Any, ...], Meta(max_length=RECORDS_MAX)]


class Ingest(Command, frozen=True, kw_only=True):
    """Store many records. Each stands or falls alone, and sending it again changes nothing."""

    prune: Items = ()
    sources: Items = ()
    memories: Items = ()
    skills: Items = ()
    tasks: Items = ()
    observations: Items = ()
    match: Items = ()
    dry_run: bool = False
    defer_vectors: bool = False


class MaskSecrets(Arguments, frozen=True, kw_only=True):
    """Blank the credentials out of texts, before they go to a language model."""

    texts: Annotated[
        tuple[Annotated[str, Meta(extra={"may_be_blank": True})], ...], Meta(max_length=10_000)
    ] = ()


class Ingested(Result, frozen=True):
    prune: list[ItemResult]
    sources: list[ItemResult]
    memories: list[ItemResult]
    skills: list[ItemResult]
    tasks: list[ItemResult]
    observations: list[ItemResult]
    masked: int
    match: list[ItemResult] = field(default_factory=list)


class Masked(Result, frozen=True):
    texts: list[str]
    masked: int


async def ingest(call: Call, command: Ingest) -> Ingested:
    given = [(name, place, item) for name in KINDS for place, item in enumerate(getattr(command, name))]
    if len(given) > RECORDS_MAX:
        raise Refusal(
            "too_large",
            f"That is {len(given)} records, and the limit is {RECORDS_MAX} a request. Send them in parts.",
        )
    masker, now = Masker(), call.now
    rules = await asyncio.to_thread(
        lambda: [_rule(name, place, masker.mask(item), now) for name, place, item in given]
    )
    jobs = [call.job(rule) for rule in rules]

    outcomes: list[Outcome] = []
    if command.dry_run:
        await call.catch_up()
        outcomes = call.gateway.writer.preview(call.workspace_name, jobs)
    for start in range(len(outcomes), len(jobs), RECORDS_PER_STEP):
        step = jobs[start : start + RECORDS_PER_STEP]
        if not command.defer_vectors:
            await call.embed(step)
        outcomes += await call.write_each(step)
        call.notice_language(outcomes[start:])

    results: dict[str, list[ItemResult]] = {name: [] for name in KINDS}
    for (name, _, _), outcome in zip(given, outcomes, strict=True):
        if isinstance(outcome.error, Refusal):
            outcome.result = ItemResult("refused", error=outcome.error.as_json())
        elif outcome.error:
            raise outcome.error
        results[name].append(outcome.result)
        for warning in outcome.draft.warnings:
            call.warn(warning)
    return Ingested(**results, masked=masker.masked)


def _rule(name: str, place: int, item: Any, now: datetime) -> Callable[[Draft], ItemResult]:
    kind, rule = KINDS[name]
    try:
        parsed = parse(kind, item, now, inside=f"{name}[{place}]")
    except Refusal as refusal:
        refused = ItemResult("refused", error=refusal.as_json())
        return lambda _: refused
    return lambda draft: rule(draft, parsed)


async def mask_secrets(_: Call, command: MaskSecrets) -> Masked:
    masker = Masker()
    return Masked(await asyncio.to_thread(masker.mask, command.texts), masker.masked)


OPERATIONS = [
    Operation("ingest", Ingest, Ingested, ingest, scope="write", masks_secrets=True),
    Operation("mask_secrets", MaskSecrets, Masked, mask_secrets, scope="read", whole_gateway=True),
]
