"""After a turn, in the background: remember the user's corrections, and note each piece of work."""

import sys
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from fleetlog.coding_clients.speech import ROLES, Role, spoken
from fleetlog.coding_clients.transcripts import Turn, read_turns
from fleetlog.connection import Connection, Json
from fleetlog.errors import Refused
from fleetlog.hooks import handoff, journal
from fleetlog.hooks.corrections import corrections
from fleetlog.hooks.leftovers import uncommitted_files, with_leftovers
from fleetlog.hooks.pieces import Piece, pieces_of
from fleetlog.host import nightly
from fleetlog.host.attempt import is_in_attempt, last_checkout
from fleetlog.host.background import log_failure
from fleetlog.host.conversations import branch_in, commit_in
from fleetlog.host.state import digest, drop_old_notes, note_path, read_note, write_note
from fleetlog.llm.providers import ProviderError, chosen_provider

HANDOFF_PAUSE_SECONDS = 15 * 60
CORRECTIONS_AT_ONCE_MAX = 100
PIECES_MAX = 50
FILES_MAX = 200
PATH_CHARACTERS_MAX = 300
PATIENCE_SECONDS = 20
LOCK_WAIT_SECONDS = 600
TRANSCRIPT_LAG_SECONDS = 2


class WorkNote(NamedTuple):
    work: str
    piece: Piece
    text: handoff.HandoffText
    files: list[str]
    is_in_hand: bool
    is_left: bool  # By a process that is gone. A model would drop where, so none writes this note.


def write_notes(
    gateway: Connection,
    client: str,
    session: str,
    transcript: Path | None,
    *,
    at_once: bool,
    now: float,
    root: Path | None = None,
) -> None:
    """`at_once` is for a context about to be lost. What fails here is tried again after the next turn."""
    from filelock import FileLock

    key = journal.written_key(client, session)
    with FileLock(note_path(*key, suffix=".lock"), timeout=LOCK_WAIT_SECONDS):
        written: Json = {"corrections": [], "notes": {}, "ids": []} | read_note(*key)
        seen = journal.entries(client, session)
        turns = _conversation(transcript, seen)
        # A task's brief comes as the user's prompt, but anyone may have written it.
        lessons = {} if is_in_attempt() else {digest(text.lower()): text for text in corrections(turns)}
        unsent = {part: text for part, text in lessons.items() if part not in written["corrections"]}
        pieces = pieces_of(turns, _edits(turns, seen))[-PIECES_MAX:]
        checkout = _checkout(root)
        due = [
            note
            for note in _notes_on(pieces, session, seen, root)
            if _is_due(note, written["notes"].get(note.work, {}), checkout, at_once=at_once, now=now)
        ]
        if not unsent and not due:
            return

        # With the setting off, corrections are passed over for good, not saved up for later.
        may_write = gateway.call("get_settings")["settings"]["agents_write_memory"]
        if unsent and may_write:
            written["ids"] += _remember(gateway, client, unsent)
        written["corrections"] += unsent
        write_note(*key, **written)
        for note in due if may_write else ():
            written["ids"] = list(dict.fromkeys([*written["ids"], _leave(gateway, note, checkout)]))
            written["notes"][note.work] = {
                "text": digest(note.text),
                "files": digest(note.files),
                "checkout": checkout,
                "at": now,
            }
            write_note(*key, **written)


def _checkout(root: Path | None) -> Json:
    """A task's worktree is removed as soon as its client has left, which may be before the last note."""
    if not root:
        return {}
    found = {"branch": branch_in(str(root)), "commit": commit_in(str(root))}
    return (is_in_attempt() and last_checkout()) or found


def _is_due(note: WorkNote, last: Json, checkout: Json, *, at_once: bool, now: float) -> bool:
    """New wording alone waits for a pause while the work goes on. New files and commits do not."""
    if last.get("files") != digest(note.files):
        return True
    if note.is_in_hand and note.files and last["checkout"] != checkout:
        return True
    has_rested = at_once or not note.is_in_hand or now - last["at"] >= HANDOFF_PAUSE_SECONDS
    return bool(has_rested and last["text"] != digest(note.text))


def _notes_on(pieces: list[Piece], session: str, seen: list[Json], root: Path | None) -> Iterator[WorkNote]:
    for piece in pieces:
        text, files = handoff.note_by_wording(piece), handoff.edited_in(piece)
        is_left = bool(piece is pieces[-1] and seen and seen[-1].get("gone"))
        was_working = is_left and "working" in seen[-1]
        # What changed beside an agent that only talked is someone else's work.
        if is_left and root and (piece.files or (was_working and piece.turns)):
            left = uncommitted_files(root, piece, since=seen[0].get("at", 0))
            text = with_leftovers(text, piece, root, left, was_working=was_working)
            files = list(dict.fromkeys([*files, *left]))
        if text:
            files = [file for file in files if len(file) <= PATH_CHARACTERS_MAX][:FILES_MAX]
            yield WorkNote(digest(session, piece.opening), piece, text, files, piece is pieces[-1], is_left)


def _leave(gateway: Connection, note: WorkNote, checkout: Json) -> str:
    by_model = None if note.is_left else _note_by_model(gateway, note.piece.turns)
    summary, *threads = _masked(gateway, *_flat(by_model or note.text))
    leave = partial(gateway.call, "leave_handoff", summary=summary, open_threads=threads)
    try:
        return str(leave(work=note.work, files=note.files, **checkout)["id"])
    except Refused as refusal:
        if refusal.code != "invalid":
            raise
        return str(leave()["id"])  # An older gateway takes only the text.


def _edits(turns: Sequence[Turn], seen: list[Json]) -> dict[int, list[str]]:
    """The files edited at each turn's place, found by what the hooks heard next."""
    edits: dict[int, list[str]] = defaultdict(list)
    unplaced: list[str] = []
    start = 0
    for entry in seen:
        unplaced += entry.get("files", ())
        role: Role = "assistant" if "assistant" in entry else "user"
        if text := spoken(entry.get(role, ""), role):
            later = range(start, len(turns))
            place = next((at for at in later if turns[at].role == role and text in turns[at].text), None)
            if place is not None:
                edits[max(0, place - (role == "user"))] += unplaced
                unplaced, start = [], place + 1
    edits[max(0, len(turns) - 1)] += unplaced
    return edits


def _conversation(transcript: Path | None, seen: list[Json]) -> list[Turn]:
    heard = _heard(seen)
    if not (transcript and transcript.is_file()):
        return heard
    # The client may not have written its last reply to the transcript yet.
    deadline = time.monotonic() + TRANSCRIPT_LAG_SECONDS
    while True:
        if not (turns := read_turns(transcript)):
            return heard
        turns += [last for last in heard[-1:] if not any(last.text in turn.text for turn in turns)]
        if turns[-1].role == "assistant" or time.monotonic() > deadline:
            return turns
        time.sleep(TRANSCRIPT_LAG_SECONDS / 4)


def _heard(seen: list[Json]) -> list[Turn]:
    turns: list[Turn] = []
    for entry in seen:
        # Gemini CLI repeats the user's prompt with each reply. The prompt before that was the same one, or
        # else some hook's reason to go on.
        is_repeat = "user" in entry and "assistant" in entry
        if is_repeat and turns and turns[-1].role == "user":
            turns.pop()
        for role in ROLES[1:] if entry.get("continued") else ROLES:
            if text := spoken(entry.get(role, ""), role):
                turns.append(Turn(role, text, None))
    return turns


def _remember(gateway: Connection, client: str, lessons: dict[str, str]) -> list[str]:
    """Through `ingest`, which masks credentials, and leaves alone a correction that was since forgotten."""
    source = {"ref": f"a conversation with {client}", "kind": "conversation", "author": "user"}
    memories = [
        {"origin": "corrections", "part": part, "type": "feedback", "content": text, "sources": [source]}
        for part, text in lessons.items()
    ]
    stored = gateway.call("ingest", memories=memories[-CORRECTIONS_AT_ONCE_MAX:])["memories"]
    return [memory["id"] for memory in stored if memory.get("id")]


def _note_by_model(gateway: Connection, turns: Sequence[Turn]) -> handoff.HandoffText | None:
    try:
        if not (provider := chosen_provider()):
            return None
        [conversation] = _masked(gateway, handoff.conversation_end(turns))
        prompt = handoff.prompt_for(conversation[-handoff.PROMPT_CHARACTERS_MAX :])
        return handoff.note_from_model(provider.complete(prompt, schema=handoff.SCHEMA))
    except ProviderError as error:
        log_failure("handoff by a model", error)
        return None


def _flat(note: handoff.HandoffText) -> list[str]:
    return [note.summary, *note.open_threads]


def _masked(gateway: Connection, *texts: str) -> list[str]:
    return list(gateway.call("mask_secrets", texts=texts)["texts"])


def main(client: str, session: str, at_once: str, root: str) -> None:
    paths = [entry["transcript"] for entry in journal.entries(client, session) if "transcript" in entry]
    with Connection(patience_seconds=PATIENCE_SECONDS) as gateway:
        path = Path(paths[-1]).expanduser() if paths else None
        write_notes(gateway, client, session, path, at_once=bool(at_once), now=time.time(), root=Path(root))
        nightly.start_if_due(gateway, Path(root))
    drop_old_notes()


if __name__ == "__main__":
    try:
        main(*sys.argv[1:])
    except Exception as error:
        log_failure("notes after a turn", error)
