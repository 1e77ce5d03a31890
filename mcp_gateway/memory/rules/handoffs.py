"""Leaving a note for whoever comes next, and closing the threads that others left open."""

from collections import defaultdict
from typing import Annotated

from msgspec import Meta

from eventlog.events.handoffs import HandoffLeft, ThreadsClosed
from mcp_gateway.core.arguments import FILLED, HIDDEN, Command, Files, Name, Note, Title, cited_id, described
from mcp_gateway.core.draft import Draft, readable_id
from mcp_gateway.core.records import differences
from mcp_gateway.core.refusals import Refusal, listed
from mcp_gateway.core.results import Result
from projections.folds.state import State

THREADS_MAX = 6
CLOSES_MAX = 20


class LeaveHandoff(Command, frozen=True, kw_only=True):
    """Before you stop, say what you did and what is left open (up to 6 threads). It replaces your earlier
    threads."""

    summary: Annotated[Note, FILLED] | None = None
    open_threads: Annotated[tuple[Note, ...], Meta(max_length=THREADS_MAX)] = ()
    closes: Annotated[
        tuple[Note, ...],
        Meta(max_length=CLOSES_MAX),
        described("Anyone's threads that are done: their words, or a note's id"),
    ] = ()
    # Hooks know these. `work` names a piece of work, whose one note is brought up to date.
    work: Annotated[Title, HIDDEN] | None = None
    files: Annotated[Files, HIDDEN] = ()
    branch: Annotated[Title, HIDDEN] | None = None
    commit: Annotated[Name, HIDDEN] | None = None


class HandoffId(Result, frozen=True):
    id: str


def leave_handoff(draft: Draft, command: LeaveHandoff) -> HandoffId:
    closed = _close_threads(draft, command.closes)
    if command.summary:
        return HandoffId(_write_note(draft, command, command.summary))
    if command.open_threads or not closed:
        raise Refusal("invalid", "`summary` is required, and cannot be empty, unless you only pass `closes`.")
    return HandoffId(closed[0])


def _write_note(draft: Draft, command: LeaveHandoff, summary: str) -> str:
    state, agent = draft.state, draft.state.agents.get(draft.agent)
    if command.work:
        note_id = readable_id("note", "", f"{state.name}\n{draft.agent}\n{command.work}")
    else:
        note_id = draft.new_id("note", summary)
    before = state.handoffs.get(note_id)
    note = HandoffLeft(
        note_id,
        summary,
        tuple(thread for thread in command.open_threads if not (before and thread in before.closed_threads)),
        command.files,
        command.branch or (agent.branch if agent else None),
        command.commit,
        of_one_work=bool(command.work),
    )
    if before and before.forgotten:
        draft.warn(f"[{note_id}], the note of this work, is forgotten, so nothing was written to it.")
    elif not before or differences(before, note.given()):
        draft.emit(note)
    return note_id


def _close_threads(draft: Draft, wanted: tuple[str, ...]) -> list[str]:
    """Returns the ids of the notes that held them."""
    positions: dict[str, set[int]] = defaultdict(set)
    for words in wanted:
        note_id, found = _find_threads(draft.state, words)
        positions[note_id].update(found)
    for note_id, found in positions.items():
        if found:
            draft.emit(ThreadsClosed(note_id, tuple(sorted(found))))
    return list(positions)


def _find_threads(state: State, words: str) -> tuple[str, set[int]]:
    if note := state.handoffs.get(cited_id(" ".join(words.split()))):
        return note.id, set(range(len(note.open_threads)))
    sought = _plain(words).rstrip("…")
    matches = [
        (note.id, position, _plain(thread) == sought)
        for note in state.handoffs.newest()
        for position, thread in enumerate(note.open_threads)
        if sought and sought in _plain(thread)
    ]
    whole = [match for match in matches if match[2]][:1]
    if len(whole or matches) == 1:
        [(note_id, position, _)] = whole or matches
        return note_id, {position}
    if matches:
        notes = listed(dict.fromkeys(f"[{note_id}]" for note_id, _, _ in matches), most=5)
        raise Refusal("conflict", f"Several open threads hold those words, in {notes}. Quote more of one.")
    raise Refusal("not_found", "No open thread holds those words. `brain_recall` with no query lists them.")


def _plain(text: str) -> str:
    return " ".join(text.casefold().split())
