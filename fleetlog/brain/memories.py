"""Writes decisions to the gateway as memories, and forgets those whose sources are gone."""

import re
from collections.abc import Collection, Sequence
from pathlib import Path

from fleetlog.brain.decisions import UNDATED, Decision, Evidence
from fleetlog.brain.material import unique
from fleetlog.brain.terms import terms_in_code
from fleetlog.connection import Connection, Json
from fleetlog.formats.markdown import slug
from fleetlog.formats.text import clip, short_hash
from fleetlog.transfer.bulk import IngestReport, ingest, list_records

TERMS_MAX = 5
SOURCES_MAX = 50
LINKS_MAX = 50
QUOTE_CHARACTERS = 300


def write_decisions(
    connection: Connection, root: Path, repository_key: str, decisions: Sequence[Decision]
) -> IngestReport:
    prefix = f"{repository_key}/decision/"
    stored = {
        memory["origin"]: memory
        for memory in list_records(connection, "memories", fields=["id", "origin", "metadata"])
        if memory.get("origin", "").startswith(prefix)
    }
    origins = {decision: prefix + short_hash(decision.lead.key) for decision in decisions}
    ids = {
        decision: stored[origin]["id"] if origin in stored else _new_id(decision, origin, connection)
        for decision, origin in origins.items()
    }
    unproven = (item for decision in decisions for item in decision.evidence if item.source.kind != "commit")
    present = terms_in_code(root, (term for item in unproven for term in item.finding.terms))
    memories = []
    for decision, origin in origins.items():
        # A term that was once in the code stays on the memory, so that `check` can notice that it has gone.
        before = stored.get(origin, {}).get("metadata", {})
        terms = _code_terms(decision, present, before.get("terms_seen", ()))
        memories.append({"origin": origin, **_memory(decision, ids, terms, repository_key)})
    prune = [{"origin": origin, "keep": []} for origin in stored.keys() - origins.values()]
    return ingest(connection, {"prune": prune, "memories": memories}, defer_vectors=True)


def _new_id(decision: Decision, origin: str, connection: Connection) -> str:
    """Chosen here, so that decisions can link to each other before they exist."""
    words = re.findall(r"[a-z0-9]+", slug(decision.lead.finding.title))[:4]
    return "_".join(
        ["dec", *(word[:12] for word in words), short_hash(f"{connection.workspace} {origin}", 6)]
    )


def _code_terms(decision: Decision, present: Collection[str], seen_before: Sequence[str]) -> list[str]:
    """The decision's code terms. From a commit, only those that it added: the rest may match by chance."""
    terms: list[str] = []
    for source, finding, _ in decision.evidence:
        if source.kind == "commit":
            terms += finding.proven_terms
        else:
            terms += [term for term in finding.terms if term in present or term in seen_before]
    kept_first = sorted(unique(terms), key=lambda term: term not in seen_before)
    spellings = {term.casefold(): term for term in reversed(kept_first)}
    return [term for term in kept_first if spellings[term.casefold()] == term][:TERMS_MAX]


def _memory(decision: Decision, ids: dict[Decision, str], terms: list[str], repository_key: str) -> Json:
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
        "code_terms": terms,
        "sources": [_source(item) for item in reversed(by_passage.values())][:SOURCES_MAX],
        "metadata": metadata | {"terms_seen": terms},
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
