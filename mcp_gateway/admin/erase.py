"""Erasing a record: finding it, working out what to blank, and clearing away every other copy."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Annotated

from msgspec import Meta

from eventlog.events.ballots import BallotClosed
from eventlog.events.board import PostClosed
from eventlog.events.event import Event
from eventlog.format.chain import Chain
from eventlog.format.commits import (
    Commit,
    Head,
    Stamp,
    decode_commit,
    decode_event,
    encode,
    encode_event,
    extend,
    new_commit,
)
from eventlog.jetstream.clock import Clock
from eventlog.jetstream.reading import read_all
from eventlog.jetstream.stream import Stream
from eventlog.maintenance.erase import Blanking, copy_blanked, settle, vouchers
from eventlog.maintenance.store import Store
from mcp_gateway.admin.location import (
    AdminError,
    LogLocation,
    Say,
    reach,
    remove_old_generations,
    remove_projections,
)
from mcp_gateway.admin.losses import require_whole
from mcp_gateway.admin.quotations import Quotations
from mcp_gateway.core.arguments import Command, Id
from mcp_gateway.core.parsing import normalised, parse
from mcp_gateway.core.refusals import listed
from mcp_gateway.core.results import Result
from mcp_gateway.core.secrets import refuse_secrets
from projections.checkpoint.copies import SetAside
from projections.folds.agents import ANONYMOUS
from projections.folds.state import State

REASON_LENGTH_MAX = 1000


class Erase(Command, frozen=True, kw_only=True):
    id: Id
    reason: Annotated[str, Meta(max_length=REASON_LENGTH_MAX)] | None = None
    dry_run: bool = False


class Quotation(Result, frozen=True):
    workspace: str
    id: str


class EraseReport(Result, frozen=True):
    id: str
    workspace: str
    kinds: list[str]  # One id can be a memory's, a task's and a claim's topic at once.
    blanked: int
    dry_run: bool
    also_in: list[Quotation]
    survives: list[str]
    set_aside: list[str]  # Files that go too, since they may hold the text.


@dataclass
class Plan:
    blanking: Blanking
    digests: dict[int, str] = field(default_factory=dict)
    quotations: Quotations = field(default_factory=Quotations)


async def erase(location: LogLocation, arguments: dict[str, object], progress: Say) -> EraseReport:
    refuse_secrets([arguments.get("reason"), arguments.get("agent_id")], "The reason")
    command = parse(Erase, normalised(arguments), datetime.now(UTC))
    async with reach(location, progress, alone=not command.dry_run) as store:
        log = await store.log() if command.dry_run else await settle(store)
        if log.is_usable:  # An erase deletes every other copy, and one of them may be all that is left.
            await require_whole(location, log, otherwise="Nothing was erased.")
        through = await log.end()
        chain, states = await _replay(log, through)
        state = _holder(states, command, is_cut_off=not log.is_usable)
        plan = await _plan(log, through, state, command.id)
        if command.reason and plan.quotations.are_in(encode(command.reason)):
            raise AdminError("The reason stays in the log for good, and it quotes the text. Give another.")
        also_in = await _find_quotations(log, through, plan)
        set_aside = location.folder and SetAside.beside(location.folder.projections)
        files = [str(path) for path in set_aside.files()] if set_aside else []
        if not command.dry_run:
            if plan.digests or not log.is_usable:
                progress(f"Copying {chain.commits:,} commits without the text")
                closing = await _closing(store, log, state, chain.heads[state.name], command, plan)
                await copy_blanked(store, log, plan.blanking, closing, through=through)
            remove_projections(location)
            if set_aside:
                set_aside.clear()
            remove_old_generations(location, await store.log())
    kinds = kinds_of(state, command.id)
    survives = list(_survivors(location, kinds))
    return EraseReport(
        command.id, state.name, kinds, len(plan.digests), command.dry_run, also_in, survives, files
    )


def kinds_of(state: State, record_id: str) -> list[str]:
    tables = {
        "memory": state.memories,
        "source": state.sources,
        "handoff": state.handoffs,
        "observation": state.observations,
        "skill": state.skills,
        "task": state.tasks,
        "workflow": state.workflows,
        "message": state.messages,
        "post": state.posts,
        "claim": state.claims,
        "brain": state.brain,
    }
    return [kind for kind, table in tables.items() if record_id in table]  # type: ignore[operator]


async def _replay(log: Stream, through: int) -> tuple[Chain, list[State]]:
    chain, states = Chain(log.log_id), dict[str, State]()
    async for message in read_all(log, through=through):
        commit, entries, _ = chain.take(message.data)
        state = states[commit.workspace] = states.get(commit.workspace) or State(commit.workspace)
        for entry in entries:
            state.apply(entry.event, entry.stamp)
    chain.finish()
    return chain, list(states.values())


def _holder(states: list[State], command: Erase, *, is_cut_off: bool) -> State:
    holders = [state for state in states if kinds_of(state, command.id)]
    chosen = [state for state in holders if command.workspace in (None, state.name)]
    if len(chosen) == 1:
        return chosen[0]
    names = listed(sorted(state.name for state in holders))
    runs = [run.id for state in states for run in state.workflows.runs.rising(command.id)]
    if chosen:
        problem = f"{command.id!r} is in several workspaces: {names}. Say which with --workspace."
    elif holders:
        problem = f"{command.id!r} is not in {command.workspace!r}, but in: {names}."
    elif runs:
        problem = f"{command.id!r} is a workflow's name. Erase each run by its id: {listed(runs)}."
    else:
        problem = f"No record has the id {command.id!r}. `fleetlog recall` and `fleetlog log` show ids."
    unfinished = " An erase was cut off, and no gateway can start until one ends." if is_cut_off else ""
    raise AdminError(f"{problem} Nothing was erased.{unfinished}")


async def _plan(log: Stream, through: int, state: State, record_id: str) -> Plan:
    workflow = state.workflows.get(record_id)
    plan = Plan(Blanking(state.name, frozenset((record_id, *(workflow.task_ids if workflow else ())))))
    async for message in read_all(log, through=through):
        if (commit := decode_commit(message.data)).workspace != state.name:
            continue
        blank, digests = plan.blanking.commit(commit)
        plan.digests |= digests
        for before, after in zip(commit.events, blank.events, strict=True) if digests else ():
            plan.quotations.learn(decode_event(before).event, decode_event(after).event)
    return plan


async def _find_quotations(log: Stream, through: int, plan: Plan) -> list[Quotation]:
    found: dict[Quotation, None] = {}
    async for message in read_all(log, through=through if plan.digests else 0):
        if not plan.quotations.are_in(message.data):
            continue
        commit = decode_commit(message.data)
        if commit.workspace == plan.blanking.workspace:
            commit, _ = plan.blanking.commit(commit)
        for entry in map(decode_event, commit.events):
            if entry.event.subject and plan.quotations.are_in(bytes(entry.envelope.data)):
                found[Quotation(commit.workspace, entry.event.subject)] = None
    return list(found)


async def _closing(
    store: Store, log: Stream, state: State, head: Head, command: Erase, plan: Plan
) -> list[Commit]:
    """The commits that record the erase, and close the erased record's open ballot or post."""
    events: list[Event] = list(vouchers(command.id, plan.digests, command.reason)) if plan.digests else []
    if state.ballots.open_on(command.id):
        events.append(BallotClosed(command.id, "void"))
    if (post := state.posts.get(command.id)) and not post.closed_at:
        events.append(PostClosed(command.id))
    clock = Clock(store.client, replicas=log.replicas)
    await clock.synchronise()
    now, commits = max(clock.now(), state.at), []
    for event in events:
        stored = encode_event(event, Stamp(head.n + 1, now, command.agent_id or ANONYMOUS))
        commits.append(new_commit(log.log_id, state.name, head, [stored], []))
        head = extend(head, [decode_event(stored)])
    return commits


def _survivors(location: LogLocation, kinds: list[str]) -> Iterator[str]:
    yield "The id, which may hold the text's first words, and who acted on the record, when and how."
    yield "The `request_id` of each call that wrote it, so that a late retry cannot store the text again."
    yield "Backups and exports made before now, and copies on agents' hosts."
    if {"memory", "source", "task"} & set(kinds):
        yield "The file that it was imported from, if any. Importing that again may bring the text back."
    if {"task", "workflow"} & set(kinds):
        yield "The task's place in the queue, without a title. Cancel it if nobody should take it."
    if location.nats:
        yield "Other data folders' projections and set-aside copies, until each gateway next starts."
        yield "Any left-over.jsonl that `recover` wrote in another data folder."
        yield "The store of any NATS server that is down, until it rejoins."
    yield "Freed disk blocks, and snapshots of the disk."
