"""One run of the brain: read, store, draw decisions, check them, and sum the project up."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict
from functools import partial

from fleetlog.brain.branches import Branches
from fleetlog.brain.check import check_against
from fleetlog.brain.code import Code
from fleetlog.brain.commits import read_commits
from fleetlog.brain.conversations import read_conversations
from fleetlog.brain.decisions import Decision, fold
from fleetlog.brain.docs import doc_paths, read_docs
from fleetlog.brain.extraction import extract
from fleetlog.brain.git import tracked_files
from fleetlog.brain.github import github_of, read_threads
from fleetlog.brain.limits import DEFAULT_LIMITS, Limits
from fleetlog.brain.material import MaterialKind, Reading
from fleetlog.brain.memories import write_decisions
from fleetlog.brain.passages import cut
from fleetlog.brain.project import Project
from fleetlog.brain.records import not_understood
from fleetlog.brain.store import BrainRecords, Source, mask_documents
from fleetlog.brain.summary import summarise
from fleetlog.brain.ties import Ties
from fleetlog.connection import Json
from fleetlog.llm.providers import Provider
from fleetlog.transfer.bulk import IngestReport

Tell = Callable[[str], None]
README_PASSAGES = 3
STORED_BETWEEN_REPORTS = 1000


def build(project: Project, given: Limits, provider: Provider | None, tell: Tell, *, only_new: bool) -> Json:
    """Limits that are not `given` are those of the last run, so a nightly refresh keeps to them."""
    limits = DEFAULT_LIMITS | project.repositories.get(project.key, {}).get("limits", {}) | given
    store = BrainRecords(project.connection, project.key)
    paths = doc_paths(project.root)
    readings = _read(project, store, paths, limits, tell, only_new=only_new)
    documents = [document for reading in readings.values() for document in reading.documents]
    documents, masked = mask_documents(project.connection, documents)
    code = Code(Branches(project.root))
    gone = _deleted_docs(code.branches, store.stamps("doc").keys() - set(paths))
    sent, stored = store.save([cut(project.root, document) for document in documents], gone, _reporter(tell))
    result: Json = {
        "workspace": project.connection.workspace,
        "read": {kind: len(reading.documents) for kind, reading in readings.items()},
        "passages": _changes(stored, "sources"),
        "masked": masked,
        "left_out": [note for reading in readings.values() for note in reading.left_out],
        "warnings": stored.warnings,
    }
    result["left_out"] += _refusals([source.ref for source in sent], stored.results["sources"])
    if provider:
        result["model"] = _ask_model(project, store, provider, limits["model_calls"], tell, result)

    tell("Drawing decisions")
    decisions = fold(store.sources())
    written = write_decisions(project.connection, code, project.key, decisions)
    result["warnings"] += _unknown_statuses(decisions)
    outcomes = written.results["memories"]
    result["left_out"] += _refusals([decision.lead.source.ref for decision in decisions], outcomes)
    result["check"], found_here = check_against(project, code)
    stale = {memory["id"] for memory in result["check"]["stale"]}
    statuses = [
        "stale" if outcome.get("id") in stale else decision.status
        for decision, outcome in zip(decisions, outcomes, strict=True)
    ]
    result["decisions"] = _changes(written, "memories") | {
        "total": len(decisions),
        "records": sum(decision.is_record for decision in decisions),
        "by_status": dict(Counter(statuses).most_common()),
    }
    standing = [decision for decision, status in zip(decisions, statuses, strict=True) if status == "current"]
    project.record(_summary(project, store, standing), limits, found_here)
    return result


def _read(
    project: Project, store: BrainRecords, paths: Sequence[str], limits: Limits, tell: Tell, *, only_new: bool
) -> dict[MaterialKind, Reading]:
    root = project.root
    github = github_of(project.repository.remote(), tell)
    readers: dict[MaterialKind, tuple[str, Callable[[int | None, Mapping[str, str]], Reading]]] = {
        "doc": ("files", partial(read_docs, root, paths)),
        "commit": ("commits", partial(read_commits, root)),
        "pull_request": ("pull_requests", partial(read_threads, github, "pull_request")),
        "issue": ("issues", partial(read_threads, github, "issue")),
        "conversation": ("conversations", partial(read_conversations, root)),
    }
    readings = {}
    for kind, (name, read) in readers.items():
        what = name.replace("_", " ")
        if limits[name] == 0:
            readings[kind] = Reading(left_out=[f"{what}: their limit is 0"])
        else:
            tell(f"Reading {what}")
            readings[kind] = read(limits[name], store.stamps(kind) if only_new else {})
    return readings


def _deleted_docs(branches: Branches, absent: set[str]) -> list[tuple[MaterialKind, str]]:
    """A file that only this checkout lacks is still everyone else's."""
    ties, tracked = Ties(branches), set(tracked_files(branches.root))
    return [("doc", path) for path in absent if path in tracked or not ties.is_awaited(path)]


def _ask_model(
    project: Project, store: BrainRecords, provider: Provider, calls_max: int | None, tell: Tell, result: Json
) -> Json:
    tally = asdict(extract(store, project.root, provider, calls_max, tell))
    if error := tally.pop("error"):
        result["warnings"].append(error)
    if tally["unread"]:
        result["left_out"].append(
            f"{tally['unread']:,} passages that the model has yet to read; refresh goes on"
        )
    return {"name": provider.name, **tally}


def _summary(project: Project, store: BrainRecords, decisions: Sequence[Decision]) -> str:
    def is_opening(source: Source) -> bool:
        is_readme = source.kind == "doc" and source.name.lower().partition(".")[0] == "readme"
        return is_readme and source.position < README_PASSAGES

    opening = sorted(
        filter(is_opening, store.sources()), key=lambda source: (len(source.name), source.position)
    )
    texts = [project.connection.call("get_memory", id=source.id)["memory"]["content"] for source in opening]
    return summarise(project.root, "\n\n".join(texts), decisions)


def _reporter(tell: Tell) -> Callable[[int, int], None]:
    reported = 0

    def report(done: int, total: int) -> None:
        nonlocal reported
        if done == total or done - reported >= STORED_BETWEEN_REPORTS:
            tell(f"Stored {done:,} of {total:,} passages")
            reported = done

    return report


def _changes(ingested: IngestReport, kind: str) -> Json:
    added, updated = ingested.count(kind, "created"), ingested.count(kind, "updated")
    return {"added": added, "updated": updated, "removed": len(ingested.forgotten)}


def _unknown_statuses(decisions: Sequence[Decision]) -> list[str]:
    leads = (decision.lead for decision in decisions if decision.status == "proposed")
    return [
        f"{source.name}: {not_understood(finding.written_status, finding.title)}"
        for source, finding, _ in leads
        if finding.is_status_unknown
    ]


def _refusals(refs: Sequence[str], results: Sequence[Json]) -> list[str]:
    pairs = zip(refs, results, strict=True)
    return [f"{ref}: {result['error']['message']}" for ref, result in pairs if result["outcome"] == "refused"]
