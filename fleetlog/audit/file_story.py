"""One file's story: the decisions and other memories about it, the notes of work on it, and its commits."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path

from fleetlog.brain.commits import SHORT_HASH, TRAILER, commit_time
from fleetlog.brain.git import git_if_held, read_tracked, shallow_commits
from fleetlog.brain.terms import is_code, mentioned, without_comments
from fleetlog.brain.ties import covered
from fleetlog.connection import Connection, Json
from fleetlog.errors import FleetlogError
from fleetlog.formats.text import clip, one_line
from fleetlog.host.paths import PathNames
from fleetlog.host.repository import find_repository
from fleetlog.terminal.output import indented, local_time
from fleetlog.transfer.bulk import list_records
from projections.folds.paths import is_pattern, is_wide

COMMITS_MAX = 1000
COMMITS_SHOWN = 20
RECALLED_MAX = 100
NAMES_MAX = 20
PATH_CHARACTERS_MAX = 300
REASON_CHARACTERS = 600
CODE_BYTES_MAX = 1_000_000
MARGIN = " " * 6
MEMORY_FIELDS = (
    *("id", "type", "title", "status", "content", "metadata", "sources", "code_terms"),
    *("occurred_at", "created_at", "stale_reason"),
)


def file_story(gateway: Connection, name: str, folder: Path) -> Json | None:
    """For someone in `folder`. None if there is no such file, never was, and nothing is tied to the name."""
    names = PathNames(folder)
    path = names.of_topic(name.strip())
    if not (path and path.isprintable() and len(path) <= PATH_CHARACTERS_MAX):
        return None
    root, is_inside = names.root, not path.startswith("/") and ".." not in path.split("/")
    has_git = is_inside and find_repository(root) is not None
    commits = _commits(root, path) if has_git else []
    former = list(dict.fromkeys(each["path"] for each in commits if each.get("path", path) != path))
    paths = [path, *former][:NAMES_MAX]
    recalled = gateway.call("brain_recall", files=paths, limit=RECALLED_MAX, max_tokens=100_000, peek=True)
    gateway.workspace = gateway.workspace or recalled["workspace"]
    exists = is_inside and os.path.lexists(root / path)
    # A memory about every file does not make a mistyped id one.
    is_named = any(path in found.get("files", ()) for found in recalled["results"])
    if not (exists or commits or is_named):
        return None
    return {
        "id": path,
        "kind": "file",
        "workspace": gateway.workspace,
        "exists": exists,
        "former_paths": former,
        "memories": _memories(
            gateway, recalled["results"], paths, commits, _code(root, path) if has_git else ""
        ),
        "notes": [_note(gateway, found) for found in recalled["results"] if found["kind"] == "handoff"],
        "commits": commits[:COMMITS_SHOWN],
        "more_commits": len(commits) > COMMITS_SHOWN,
        "more": bool(recalled.get("more")),
    }


def file_lines(story: Json) -> Iterator[str]:
    noun = "files" if is_wide(story["id"]) else "file"
    yield f"The {noun} {story['id']}, in workspace {story['workspace']}."
    if story["former_paths"]:
        yield f"It was called {', '.join(story['former_paths'])}."
    if not (story["exists"] or is_pattern(story["id"])):
        yield "It is not in this work tree."
    decisions = [memory for memory in story["memories"] if memory["type"] == "decision"]
    sections = {
        "Decisions": map(_memory_lines, decisions),
        "Other memories": (_memory_lines(memory) for memory in story["memories"] if memory not in decisions),
        "Notes": map(_note_lines, story["notes"]),
        "Commits": map(_commit_lines, story["commits"]),
    }
    for title, entries in sections.items():
        if lines := [line for entry in entries for line in entry]:
            yield from ("", title, *lines)
    if story["more_commits"]:
        yield "  These are the latest. `git log --follow` has them all."
    if story["more"]:
        yield f"Only the {RECALLED_MAX} closest of the memories and notes tied to it are shown."
    if not (story["memories"] or story["notes"] or story["commits"]):
        yield "Nothing is recorded about it."


def _commits(root: Path, path: str) -> list[Json]:
    """Newest first. Git follows only a single file through its renames."""
    pathspec = f":(glob){path if '/' in path else f'**/{path}'}" if is_pattern(path) else f":(literal){path}"
    follow = () if is_wide(path) else ("--follow", "--name-only")
    options = ("--no-merges", f"-{COMMITS_MAX}", "--encoding=UTF-8", "--format=%x00%H%x00%at%x00%an%x00%B")
    # Each entry is an empty field, the four of the format, and then the file's name at that commit.
    log = git_if_held(root, "log", "-z", *options, *follow, "--", pathspec)
    fields = iter((log or git_if_held(root, "log", "-z", *options, "--", pathspec)).split("\0")[:-1])
    commits = list[Json]()
    for field in fields:
        if field:
            commits[-1]["path"] = field.lstrip("\n")
            continue
        commit, seconds, author, message = (next(fields) for _ in range(4))
        subject, _, body = TRAILER.sub("", message).strip().partition("\n")
        at = commit_time(seconds)
        reason = clip(body.strip(), REASON_CHARACTERS)
        commits.append(
            {
                "commit": commit,
                "at": at and at.isoformat(),
                "author": author,
                "subject": subject,
                "reason": reason,
            }
        )
    # Where a shallow clone is cut off, one commit seems to have written every file.
    cut_off = shallow_commits(root) if commits else set()
    return [each for each in commits if each["commit"] not in cut_off]


def _code(root: Path, path: str) -> str:
    with contextlib.suppress(OSError, FleetlogError):
        if is_code(path) and not is_wide(path):
            return without_comments(read_tracked(root, path)[:CODE_BYTES_MAX].decode(errors="replace"))
    return ""


def _memories(
    gateway: Connection, tied: list[Json], paths: list[str], commits: list[Json], code: str
) -> list[Json]:
    """Those tied to the file, then those that point at it in another way. `link` says how."""
    held = {memory["id"]: memory for memory in list_records(gateway, "memories", fields=MEMORY_FIELDS)}
    terms = {term for memory in held.values() for term in memory.get("code_terms", ())}
    in_code = mentioned("\n".join([*paths, code]), terms)
    hashes = {commit["commit"][:SHORT_HASH] for commit in commits}

    def link_of(memory: Json) -> str | None:
        refs = [source["ref"].partition("#")[0] for source in memory.get("sources", ())]
        if commit := next((ref for ref in refs if ref[:SHORT_HASH] in hashes), None):
            return f"made in commit {commit}, which changed it"
        if any(any(covered(path, refs)) for path in paths):
            return "drawn from it"
        named = [f"`{term}`" for term in memory.get("code_terms", ()) if term in in_code]
        return f"it mentions {', '.join(named)}" if named else None

    rows = {}
    for found in tied:
        if found["kind"] != "handoff":
            # A memory of `global` is not among this workspace's records.
            stand_in = found | {"type": found["kind"], "content": found["snippet"], "created_at": found["at"]}
            rows[found["id"]] = _row(held.get(found["id"], stand_in), "tied to it")
    pointing = (
        _row(memory, link)
        for memory in held.values()
        if memory["id"] not in rows and (link := link_of(memory))
    )
    return [
        *rows.values(),
        *sorted(pointing, key=lambda row: (row["status"] == "current", row["at"]), reverse=True),
    ]


def _row(memory: Json, link: str) -> Json:
    reason = memory.get("metadata", {}).get("reason")
    text = reason if reason and isinstance(reason, str) else memory["content"].removeprefix(memory["title"])
    return {
        name: memory[name] for name in ("id", "type", "title", "status", "stale_reason") if name in memory
    } | {
        "at": memory.get("occurred_at") or memory["created_at"],
        "link": link,
        "reason": clip(text.lstrip(".:").strip(), REASON_CHARACTERS),
    }


def _note(gateway: Connection, found: Json) -> Json:
    note = gateway.call("get_memory", id=found["id"], peek=True)["memory"]
    return {"id": found["id"], "at": found["at"], "agent": note["created_by"], "summary": note["content"]}


def _memory_lines(memory: Json) -> Iterator[str]:
    status = "" if memory["status"] == "current" else f"{memory['status']}; "
    yield f"  [{memory['id']}] {one_line(memory['title'], 100)} ({status}{memory['link']})"
    yield from indented("\n".join(filter(None, (memory["reason"], memory.get("stale_reason")))), MARGIN)


def _note_lines(note: Json) -> Iterator[str]:
    yield f"  {local_time(note['at'])}  {note['agent']} [{note['id']}]"
    yield from indented(clip(note["summary"], REASON_CHARACTERS), MARGIN)


def _commit_lines(commit: Json) -> Iterator[str]:
    when = local_time(commit["at"]) if commit["at"] else "undated"
    yield f"  {when}  {commit['commit'][:SHORT_HASH]}  {commit['author']}: {one_line(commit['subject'], 100)}"
    yield from indented(commit["reason"], f"{MARGIN}> ")
