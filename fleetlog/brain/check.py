"""Compares memories with the repository: their code terms, and the files that they are tied to."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from fleetlog.brain.branches import Branches
from fleetlog.brain.code import Code
from fleetlog.brain.material import unique
from fleetlog.brain.project import Project
from fleetlog.brain.ties import Fate, Ties
from fleetlog.brain.watching import Watch
from fleetlog.connection import Json
from fleetlog.errors import Refused
from fleetlog.formats.text import clip
from fleetlog.transfer.bulk import list_records

TERMS_GONE = "`git grep` no longer finds "
FILES_GONE = "The main branch no longer has "
EVIDENCE_CHARACTERS = 600
FIELDS = ("id", "type", "title", "status", "version", "code_terms", "files", "stale_reason", "metadata")


class Checked(NamedTuple):
    report: Json
    found_here: list[str]  # The memories that name no repository, and whose code or files this one holds.


def check(project: Project, *, dry_run: bool = False) -> Json:
    """Mark stale what the code has left behind, and current again what it has come back to."""
    return check_against(project, Code(Branches(project.root)), dry_run=dry_run).report


def check_against(project: Project, code: Code, *, dry_run: bool = False) -> Checked:
    memories = [
        memory
        for memory in list_records(project.connection, "memories", fields=FIELDS)
        if _is_for_us_to_judge(memory, project.key)
    ]
    terms, ties = _Terms(code, memories), Ties(code.branches)
    fates = {tie: ties.fate(tie) for tie in {tie for memory in memories for tie in _ties(memory)}}
    report: Json = {"checked": 0, "stale": [], "restored": [], "moved": [], "unchecked": []}
    found_here = []
    for memory in memories:
        named = {"id": memory["id"], "title": memory["title"]}
        is_shared = project.shares_workspace and not _repository_of(memory)
        missing = terms.missing(memory, needs_proof=is_shared)
        states = {fates[tie].state for tie in _ties(memory)}
        evidence = _terms_evidence(memory, missing) or _files_evidence(memory, states)
        is_seen = bool(
            states & {"there", "moved"} or terms.present.intersection(memory.get("code_terms", ()))
        )
        was_stale = memory["status"] == "stale"
        if is_seen and not evidence and not _repository_of(memory):
            found_here.append(memory["id"])
        if not (evidence or is_seen) or (evidence and project.is_found_elsewhere(memory["id"])):
            # A shallow clone, say, does not show the deletion that made a memory stale. That is no return.
            if was_stale:
                report["stale"].append(named | {"evidence": memory["stale_reason"], "new": False})
            else:
                report["unchecked"].append(named | {"why": _why_unchecked(memory)})
            report["checked"] += was_stale
            continue
        if was_stale and not evidence and not _has_returned(memory, states):
            evidence = memory["stale_reason"]
        changes = _status_change(memory, evidence) | _moves(memory, fates, project)
        report["checked"] += 1
        if changes and not dry_run and not _update(project, memory, changes):
            continue
        if evidence:
            report["stale"].append(named | {"evidence": evidence, "new": not was_stale})
        elif was_stale:
            report["restored"].append(named)
        if "files" in changes:
            report["moved"].append(named | {"files": changes["files"]})
    return Checked({"workspace": project.connection.workspace} | report, found_here)


class _Terms:
    """All the memories' terms, looked for at once."""

    def __init__(self, code: Code, memories: Sequence[Json]) -> None:
        self.code = code
        terms = {term for memory in memories for term in memory.get("code_terms", ())}
        libraries = {name for memory in memories for name in Watch.stored_in(memory).libraries}
        self.present = code.on_main(terms, libraries)
        self.present |= code.unmerged(terms - self.present, libraries)

    def missing(self, memory: Json, *, needs_proof: bool) -> list[str]:
        """A term from another host's branch, or maybe from another repository, must be seen to have left."""
        unmerged = Watch.stored_in(memory).terms_unmerged
        return [
            term
            for term in memory.get("code_terms", ())
            if term not in self.present
            and (not (needs_proof or term in unmerged) or self.code.last_change(term))
        ]


def _terms_evidence(memory: Json, missing: Collection[str]) -> str | None:
    """What was chosen decides. Where that is not known, or an agent has set the terms, half of them do."""
    terms, watch = memory.get("code_terms", []), Watch.stored_in(memory)
    if watch.terms_chosen and terms == watch.terms_seen:
        is_undone = any(name in missing for name in watch.terms_chosen)
    else:
        is_undone = bool(missing) and 2 * len(missing) >= len(terms)
    left = _listed([term for term in terms if term not in missing])
    remark = f" (still there: {left})" if left else ""
    return f"{TERMS_GONE}{_listed(missing)} in the code{remark}." if is_undone else None


def _files_evidence(memory: Json, states: Collection[str]) -> str | None:
    return f"{FILES_GONE}{_listed(memory['files'])}." if states == {"gone"} else None


def _has_returned(memory: Json, states: Collection[str]) -> bool:
    """Files must be back on main itself."""
    is_for_files = memory["stale_reason"].startswith(FILES_GONE)
    return not (is_for_files and states) or "there" in states or "moved" in states


def _listed(names: Collection[str]) -> str:
    return clip(", ".join(f"`{name}`" for name in names), EVIDENCE_CHARACTERS)


def _repository_of(memory: Json) -> str | None:
    """Only the decisions that the brain drew say which repository they are of."""
    metadata = memory.get("metadata", {})
    return metadata.get("repository") if "terms_seen" in metadata else None


def _ties(memory: Json) -> list[str]:
    """A drawn decision's files say where it was made. It may well outlive them."""
    return [] if _repository_of(memory) else memory.get("files", [])


def _is_for_us_to_judge(memory: Json, repository_key: str) -> bool:
    """What someone marked stale for a reason of their own stays so."""
    we_marked_it = memory.get("stale_reason", "").startswith((TERMS_GONE, FILES_GONE))
    is_in_force = memory["status"] == "current" or (memory["status"] == "stale" and we_marked_it)
    is_about_code = (
        memory["type"] == "decision" or memory.get("code_terms") or memory.get("files") or we_marked_it
    )
    return is_in_force and bool(is_about_code) and _repository_of(memory) in (None, repository_key)


def _why_unchecked(memory: Json) -> str:
    if memory.get("code_terms") or _ties(memory):
        return "this clone does not show its code or files on the main branch"
    return "it names nothing that the code has held"


def _status_change(memory: Json, evidence: str | None) -> Json:
    if evidence == (memory["stale_reason"] if memory["status"] == "stale" else None):
        return {}
    if evidence:
        return {"status": "stale", "reason": evidence}
    is_for_files = memory["stale_reason"].startswith(FILES_GONE)
    reason = (
        "Its files are on the main branch again." if is_for_files else "Its code terms are in the code again."
    )
    return {"status": "current", "reason": reason}


def _moves(memory: Json, fates: dict[str, Fate], project: Project) -> Json:
    """A memory follows its files through a rename, unless another repository has files of those names."""
    files = list(unique(fates[tie].now_at or tie for tie in _ties(memory)))
    return {} if files == _ties(memory) or project.is_found_elsewhere(memory["id"]) else {"files": files}


def _update(project: Project, memory: Json, changes: Json) -> bool:
    changes = {"reason": "Its files were renamed."} | changes
    try:
        project.connection.call(
            "update_memory", id=memory["id"], expected_version=memory["version"], **changes
        )
    except Refused as refusal:
        if refusal.code in ("conflict", "not_found"):
            return False  # Someone changed it just now. The next check sees what they made of it.
        raise
    return True
