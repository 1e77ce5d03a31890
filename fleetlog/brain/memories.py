"""Writes decisions to the gateway as memories, and forgets those whose sources are gone."""

import re
import unicodedata
from collections.abc import Sequence
from pathlib import Path

from fleetlog.brain.code import Code
from fleetlog.brain.decisions import UNDATED, Decision, Evidence
from fleetlog.brain.diffs import files_changed_by
from fleetlog.brain.material import unique
from fleetlog.brain.watching import Watch, choose_watches
from fleetlog.connection import Connection, Json
from fleetlog.formats.markdown import slug
from fleetlog.formats.text import clip, short_hash
from fleetlog.transfer.bulk import IngestReport, ingest, list_records

FILES_MAX = 20
PATH_CHARACTERS_MAX = 300
SOURCES_MAX = 50
LINKS_MAX = 50
QUOTE_CHARACTERS = 300

_ACCENT = re.compile("[\u0300-\u036f]")


def write_decisions(
    connection: Connection, code: Code, repository_key: str, decisions: Sequence[Decision]
) -> IngestReport:
    prefix = f"{repository_key}/decision/"
    stored = {
        memory["origin"]: memory
        for memory in list_records(connection, "memories", fields=["id", "origin", "content", "metadata"])
        if memory.get("origin", "").startswith(prefix)
    }
    origins = {decision: prefix + short_hash(decision.lead.key) for decision in decisions}
    ids = {
        decision: stored[origin]["id"] if origin in stored else _new_id(decision, origin, connection)
        for decision, origin in origins.items()
    }
    earlier = {decision: Watch.stored_in(stored.get(origin, {})) for decision, origin in origins.items()}
    watches = choose_watches(code, earlier)
    memories = []
    for decision, origin in origins.items():
        memory = _memory(decision, ids, watches[decision], repository_key)
        # New terms would count as a new version of the source, and replace what an agent wrote.
        if _was_added_to(stored.get(origin), memory["content"]):
            memory = _memory(decision, ids, earlier[decision], repository_key)
        memories.append({"origin": origin, "files": _files(code.branches.root, decision), **memory})
    prune = [{"origin": origin, "keep": []} for origin in stored.keys() - origins.values()]
    return ingest(connection, {"prune": prune, "memories": memories}, defer_vectors=True)


def _new_id(decision: Decision, origin: str, connection: Connection) -> str:
    """Chosen here, so that decisions can link to each other before they exist."""
    title, suffix = slug(decision.lead.finding.title), short_hash(f"{connection.workspace} {origin}", 6)
    plain = _ACCENT.sub("", unicodedata.normalize("NFKD", title)).replace("œ", "oe")
    folded, unfolded = _id_from(plain, suffix), _id_from(title, suffix)
    # Older logs have ids cut at each accent. Only its id keeps a forgotten or erased decision from returning.
    is_used = folded != unfolded and connection.call("get_history", id=unfolded, limit=1)["events"]
    return unfolded if is_used else folded


def _id_from(title: str, suffix: str) -> str:
    return "_".join(["dec", *(word[:12] for word in re.findall(r"[a-z0-9]+", title)[:4]), suffix])


def _was_added_to(stored: Json | None, content: str) -> bool:
    return stored is not None and stored["content"] != content and content in stored["content"]


def _files(root: Path, decision: Decision) -> list[str] | None:
    """Its record, and what its commits changed. None leaves the files that a fuller clone has found."""
    files = []
    for source, finding, _ in decision.evidence:
        if finding.method == "record":
            files.append(source.name)
        elif source.kind == "commit":
            if (changed := files_changed_by(root, source.name)) is None:
                return None
            files += changed
    return [path for path in unique(files) if len(path) <= PATH_CHARACTERS_MAX][:FILES_MAX]


def _memory(decision: Decision, ids: dict[Decision, str], watch: Watch, repository_key: str) -> Json:
    lead = decision.lead
    reason = next(filter(None, (item.finding.reason for item in decision.evidence)), "")
    related = {
        "supersedes": decision.supersedes,
        "relates": decision.amends,
        "contradicts": decision.contradicts,
    }
    links = [{"to": ids[other], "kind": kind} for kind, others in related.items() for other in others]
    by_passage = {(item.source.origin, item.source.part): item for item in reversed(decision.evidence)}
    metadata = {"reason": reason, "method": lead.finding.method, "repository": repository_key}
    memory = {
        "id": ids[decision],
        "type": "decision",
        "title": lead.finding.title,
        "content": _content(decision, reason),
        "status": decision.status,
        "links": links[:LINKS_MAX],
        "code_terms": watch.terms_seen,
        "sources": [_source(item) for item in reversed(by_passage.values())][:SOURCES_MAX],
        "metadata": metadata | watch.as_metadata(),
    }
    return memory if lead.at == UNDATED else memory | {"occurred_at": lead.at.isoformat()}


def _content(decision: Decision, reason: str) -> str:
    source, finding, _ = decision.lead
    lines = [finding.title]
    if decision.is_record:
        lines.append(finding.quote)
    if reason:
        lines.append(f"Why: {reason}")
    if finding.written_status:
        lines.append(f"Status in its record: {finding.written_status}")
    if decision.reverted_by:
        lines.append(f"Reverted in commit {decision.reverted_by.ref}.")
    lines.append(f"From {'commit ' if source.kind == 'commit' else ''}{source.ref}")
    return "\n\n".join(filter(None, lines))


def _source(item: Evidence) -> Json:
    source = item.source
    fields = {
        "ref": source.ref,
        "kind": source.kind,
        "id": source.id,
        "author": source.author,
        "at": None if item.at == UNDATED else item.at.isoformat(),
        "quote": clip(item.finding.quote, QUOTE_CHARACTERS),
    }
    return {name: value for name, value in fields.items() if value}
