"""Real conversations and later issues, played through the hooks: who is told of related work."""

import json
import random
import re
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from fleetlog.coding_clients.command_line import program
from fleetlog.host.seat import STATE_FOLDER
from ops.bench.client import Json, operate
from ops.bench.corpus import BenchError
from ops.bench.peers import Peer
from ops.bench.processes import WORKSPACE, Server, environment, gateway
from ops.bench.report import Report, table
from ops.bench.setting import Setting, ingest, say
from ops.bench.unrelated import OTHER_PROJECTS, SMALL_TALK

TOP = 3
CROWD = 3_000
SAMPLE = 30
WRITING_SECONDS = 120
HINTED_ID = re.compile(r"^- \[(\S+)\]", re.MULTILINE)
# Written apart from the wording by which hooks drop filler, and wider.
FILLER = re.compile(
    r"successfully|\bhere(?:'s| is| are) (?:a |the |what)|summary of|\b(?:perfect|great|excellent)!"
    r"|\blet me\b|(?:fixed|resolved) the (?:bug|issue)\.|patch (?:has been|was|is) (?:saved|generated)"
    r"|fix is (?:minimal|complete)",
    re.IGNORECASE,
)


class Outcome(NamedTuple):
    """A mark for each prompt. Those at even places were tuned on, and the others held out."""

    told: list[bool]
    quiet_on_talk: list[bool]
    quiet_on_others: list[bool]

    def cells(self) -> list[str]:
        return [f"{sum(half)} of {len(half)}" for marks in self for half in (marks[::2], marks[1::2])]


class Host:
    """This process stands for Claude Code, and runs the command that `connect` would write."""

    def __init__(self, home: Path, server: Server) -> None:
        self._home, self._root, self._sessions = home, home / "project", 0
        self._state = home.joinpath(*STATE_FOLDER)
        place = ["--url", f"http://127.0.0.1:{server.port}", "--workspace", WORKSPACE]
        self._command = [*program(), "hook", "claude", *place]
        self._variables = environment({"HOME": str(home), "FLEETLOG_HOOK_WAIT_SECONDS": "30"})
        git = ["git", "-C", str(self._root), "-c", "user.name=Bench", "-c", "user.email=bench@example.com"]
        self._root.mkdir()
        for step in (["init", "-q", "-b", "main"], ["commit", "-q", "--allow-empty", "-m", "Start"]):
            subprocess.run([*git, *step], check=True, env=self._variables)

    def play(self, conversation: Json) -> str:
        """Gives the name of its agent."""
        session, lines = conversation["id"], conversation["lines"]
        transcript = self._home / f"{session}.jsonl"
        name = re.findall(r"You are (\S+),", self._hook(session, "SessionStart", source="startup"))
        self._hook(session, "UserPromptSubmit", prompt=lines[0]["message"]["content"])
        for file in conversation["edited"]:
            self._hook(session, "PreToolUse", tool_name="Edit", tool_input={"file_path": file})
        transcript.write_text("".join(json.dumps(line) + "\n" for line in lines))
        self._hook(session, "Stop", transcript_path=str(transcript))
        self._hook(session, "SessionEnd")
        return str(name[0])

    def hints_for(self, prompt: str) -> list[str]:
        """In a conversation of its own."""
        self._sessions += 1
        text = self._hook(f"asking-{self._sessions}", "UserPromptSubmit", prompt=prompt)
        if len(text) > 2_000:
            raise BenchError(f"A prompt was given {len(text):,} characters.")
        return HINTED_ID.findall(text)

    def leave(self) -> None:
        """With no conversation on file, the watcher leaves."""
        deadline = time.monotonic() + WRITING_SECONDS
        while any(self._state.glob("notes/watcher-*.json")) and time.monotonic() < deadline:
            for path in self._state.glob("conversations/*"):
                path.unlink(missing_ok=True)
            time.sleep(0.1)

    def _hook(self, session: str, event: str, **fields: object) -> str:
        payload = {"session_id": session, "cwd": str(self._root), "hook_event_name": event, **fields}
        ran = subprocess.run(
            self._command, input=json.dumps(payload), env=self._variables, capture_output=True, text=True
        )
        log = self._state / "hooks.log"
        if failure := ran.stderr or (log.exists() and log.read_text()):  # A hook that fails is silent too.
            raise BenchError(f"A hook went wrong: {failure}")
        return str(json.loads(ran.stdout or "{}").get("hookSpecificOutput", {}).get("additionalContext", ""))


async def hints(setting: Setting, report: Report) -> None:
    if setting.issues is None:
        raise BenchError("This part needs --issues, a file of conversations and later issues.")
    data = json.loads(setting.issues.read_bytes())
    issues = [task for task in data["tasks"] if task["related"]]
    outcomes: dict[str, Outcome] = {}
    async with gateway(setting.scratch("fleetlog")) as server:
        host = Host(setting.scratch("home"), server)
        try:
            host.hints_for("Hello")  # An open conversation keeps one watcher for all the rest.
            played = {host.play(conversation): conversation["id"] for conversation in data["conversations"]}
            notes = await _notes(server, len(played))
            origins = {note["id"]: played[note["agent"]] for note in notes}

            def ask(prompt: str) -> list[str]:
                return [origins.get(id, id) for id in host.hints_for(prompt)]

            say("Asking")
            outcomes["fleetlog"] = ours = _judge(issues, ask)
            if setting.text:
                crowd = setting.corpus.memories(setting.scaled(CROWD))
                await ingest(server, crowd)
                outcomes[f"fleetlog, with {len(crowd):,} other memories"] = _judge(issues, ask)
        finally:
            host.leave()

    quiet = ours.quiet_on_talk + ours.quiet_on_others
    filled = [bool(FILLER.search(note["summary"])) for note in notes]
    _add_share(report, "Issues told of related work", ours.told, "70% or more", lambda share: share >= 0.7)
    _add_share(report, "Unrelated prompts given nothing", quiet, "90% or more", lambda share: share >= 0.9)
    _add_share(report, "Notes that hold filler", filled, "under 5%", lambda share: share < 0.05)
    report.add(
        "Notes; those with open threads", f"{len(notes)}; {sum(bool(n['open_threads']) for n in notes)}"
    )
    sample = random.Random(0).sample(notes, min(SAMPLE, len(notes)))
    (setting.work / "notes-to-read.txt").write_text("\n\n".join(note["summary"] for note in sample))

    records = {"\n".join([note["summary"], *note["files"]]): origins[note["id"]] for note in notes}
    try:
        for peer in setting.peers:
            outcomes[f"{peer.name}, top {TOP}"] = await _judge_peer(setting, peer, records, issues)
    finally:
        kinds = ("Issues told", "Small talk given nothing", "Other projects given nothing")
        header = ["", *(f"{kind}, {half}" for kind in kinds for half in ("tuned", "held out"))]
        report.tables.append(table(header, ([name, *each.cells()] for name, each in outcomes.items())))


async def _notes(server: Server, expected: int) -> list[Json]:
    """They are written in the background."""
    deadline = time.monotonic() + WRITING_SECONDS
    while True:
        listed = await operate(server.port, "list_records", workspace=WORKSPACE, kind="handoffs", limit=1000)
        if len(listed["records"]) >= expected or time.monotonic() > deadline:
            return sorted(listed["records"], key=lambda note: note["summary"])
        time.sleep(0.5)


def _judge(issues: Sequence[Json], ask: Callable[[str], Sequence[str]]) -> Outcome:
    return Outcome(
        [not set(issue["related"]).isdisjoint(ask(issue["prompt"])) for issue in issues],
        [not ask(prompt) for prompt in SMALL_TALK],
        [not ask(prompt) for prompt in OTHER_PROJECTS],
    )


async def _judge_peer(
    setting: Setting, peer: Peer, records: Mapping[str, str], issues: list[Json]
) -> Outcome:
    say(f"Asking {peer.name}")
    data, found = setting.scratch(peer.environment.name), {}
    # A peer's answer is text, in which a record is known by its letters and digits.
    marks = {_letters(text.partition("\n")[0])[:200]: origin for text, origin in records.items()}
    async with peer.open(data, purpose="recall") as memory:
        for text in records:
            await memory.store(text)
        for prompt in (*(issue["prompt"] for issue in issues), *SMALL_TALK, *OTHER_PROJECTS):
            answer = _letters((await memory.search(prompt)).text)
            found[prompt] = [
                marks[mark] for mark in sorted(filter(answer.count, marks), key=answer.index)[:TOP]
            ]
    return _judge(issues, found.__getitem__)


def _letters(text: str) -> str:
    return re.sub(r"[^A-Za-z0-9]", "", text)


def _add_share(
    report: Report, what: str, marks: list[bool], target: str, is_met: Callable[[float], bool]
) -> None:
    share = sum(marks) / max(1, len(marks))
    report.add(what, f"{sum(marks)} of {len(marks)}: {share:.0%}", target, is_met(share))
