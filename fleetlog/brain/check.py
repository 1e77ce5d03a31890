"""Compares each decision's code terms with the repository."""

from collections.abc import Collection

from fleetlog.brain.project import Project
from fleetlog.brain.terms import terms_in_code
from fleetlog.connection import Json
from fleetlog.errors import Refused
from fleetlog.transfer.bulk import list_records

EVIDENCE = "`git grep` no longer finds "
FIELDS = ("id", "title", "status", "version", "code_terms", "stale_reason", "metadata")


def check(project: Project, *, dry_run: bool = False) -> Json:
    """Mark stale what the code has left behind, and current again what it has come back to."""
    memories = [
        memory
        for memory in list_records(project.connection, "memories", fields=FIELDS)
        if _is_for_us_to_judge(memory, project.key)
    ]
    present = terms_in_code(project.root, (term for memory in memories for term in memory["code_terms"]))
    stale, restored = [], []
    for memory in memories:
        evidence = evidence_against(memory["code_terms"], present)
        was_stale = memory["status"] == "stale"
        has_changed = evidence != (memory.get("stale_reason") if was_stale else None)
        if has_changed and not dry_run and not _mark(project, memory, evidence):
            continue
        if evidence:
            stale.append(
                {"id": memory["id"], "title": memory["title"], "evidence": evidence, "new": not was_stale}
            )
        elif was_stale:
            restored.append({"id": memory["id"], "title": memory["title"]})
    workspace = project.connection.workspace
    return {"workspace": workspace, "checked": len(memories), "stale": stale, "restored": restored}


def evidence_against(terms: Collection[str], present: Collection[str]) -> str | None:
    """Half the terms are enough: a product's name tends to linger in a comment after its code has gone."""
    missing = [f"`{term}`" for term in terms if term not in present]
    if not missing or 2 * len(missing) < len(terms):
        return None
    left = ", ".join(f"`{term}`" for term in terms if term in present)
    return f"{EVIDENCE}{', '.join(missing)} in the code{f' (still there: {left})' if left else ''}."


def _is_for_us_to_judge(memory: Json, repository_key: str) -> bool:
    """What someone marked stale for a reason of their own stays so."""
    we_marked_it = memory["status"] == "stale" and memory.get("stale_reason", "").startswith(EVIDENCE)
    is_of_this_repository = memory.get("metadata", {}).get("repository", repository_key) == repository_key
    is_in_force = memory["status"] == "current" or we_marked_it
    return bool(memory.get("code_terms")) and is_of_this_repository and is_in_force


def _mark(project: Project, memory: Json, evidence: str | None) -> bool:
    try:
        project.connection.call(
            "update_memory",
            id=memory["id"],
            status="stale" if evidence else "current",
            reason=evidence or "Its code terms are in the code again.",
            expected_version=memory["version"],
        )
    except Refused as refusal:
        if refusal.code in ("conflict", "not_found"):
            return False  # Someone changed it just now. The next check sees what they made of it.
        raise
    return True
