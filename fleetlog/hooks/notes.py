"""After a turn, in the background: remember the user's corrections, and leave a handoff note."""

import sys
import time
from collections.abc import Sequence
from pathlib import Path

from fleetlog.coding_clients.speech import ROLES, spoken
from fleetlog.coding_clients.transcripts import Turn, read_turns
from fleetlog.connection import Connection, Json
from fleetlog.hooks import handoff, journal
from fleetlog.hooks.corrections import corrections
from fleetlog.host import nightly
from fleetlog.host.background import log_failure
from fleetlog.host.state import digest, drop_old_notes, note_path, read_note, write_note
from fleetlog.llm.providers import ProviderError, chosen_provider

HANDOFF_PAUSE_SECONDS = 15 * 60
CORRECTIONS_AT_ONCE_MAX = 100
PATIENCE_SECONDS = 20
LOCK_WAIT_SECONDS = 600
TRANSCRIPT_LAG_SECONDS = 2


def write_notes(
    gateway: Connection, client: str, session: str, transcript: Path | None, *, at_once: bool, now: float
) -> None:
    """`at_once` is for a context about to be lost. What fails here is tried again after the next turn."""
    from filelock import FileLock

    key = ("written", client, session)
    with FileLock(note_path(*key, suffix=".lock"), timeout=LOCK_WAIT_SECONDS):
        written = read_note(*key)
        seen = journal.entries(client, session)
        turns = _conversation(transcript, seen)
        lessons = {digest(text.lower()): text for text in corrections(turns)}
        unsent = {part: text for part, text in lessons.items() if part not in written.get("corrections", ())}
        note = handoff.note_by_wording(turns, [file for entry in seen for file in entry.get("files", ())])
        rested = at_once or now - written.get("handoff_at", 0) >= HANDOFF_PAUSE_SECONDS
        if not rested or written.get("handoff") == digest(note):
            note = None
        if not unsent and not note:
            return

        # With the setting off, corrections are passed over for good, not saved up for later.
        may_write = gateway.call("get_settings")["settings"]["agents_write_memory"]
        if unsent and may_write:
            _remember(gateway, client, unsent)
        written["corrections"] = [*written.get("corrections", ()), *unsent]
        write_note(*key, **written)
        if note and may_write:
            summary, *threads = _masked(gateway, *_flat(_note_by_model(gateway, turns) or note))
            gateway.call("leave_handoff", summary=summary, open_threads=threads)
            write_note(*key, **written | {"handoff": digest(note), "handoff_at": now})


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


def _remember(gateway: Connection, client: str, lessons: dict[str, str]) -> None:
    """Through `ingest`, which masks credentials, and leaves alone a correction that was since forgotten."""
    source = {"ref": f"a conversation with {client}", "kind": "conversation", "author": "user"}
    memories = [
        {"origin": "corrections", "part": part, "type": "feedback", "content": text, "sources": [source]}
        for part, text in lessons.items()
    ]
    gateway.call("ingest", memories=memories[-CORRECTIONS_AT_ONCE_MAX:])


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
        write_notes(gateway, client, session, path, at_once=bool(at_once), now=time.time())
        nightly.start_if_due(gateway, Path(root))
    drop_old_notes()


if __name__ == "__main__":
    try:
        main(*sys.argv[1:])
    except Exception as error:
        log_failure("notes after a turn", error)
