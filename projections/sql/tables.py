"""The tables that callers see. What is not named here never leaves the checkpoint."""

from dataclasses import KW_ONLY, dataclass

from eventlog.events.messages import EVERYONE
from projections.checkpoint import schema
from projections.folds.agents import Agent
from projections.folds.ballots import Ballot, Vote
from projections.folds.board import Post
from projections.folds.claims import Claim
from projections.folds.handoffs import Handoff
from projections.folds.memories import Memory, MemoryUse, MemoryVersion
from projections.folds.messages import Message
from projections.folds.observations import Observation
from projections.folds.showings import Showing
from projections.folds.skills import Skill, SkillVersion
from projections.folds.sources import Source
from projections.folds.table import Record
from projections.folds.tasks import Task, TaskHistory
from projections.folds.workflows import Workflow, WorkflowNode

# `snapshots` sets these variables.
OURS = "workspace = getvariable('workspace')"
BASE_N = "getvariable('base_n')"
BASE_AT = "getvariable('base_at')"
READY_IDS = """SELECT unnest(from_json(getvariable('ready_ids'), '["VARCHAR"]'))"""

_EVENT_SUBJECT = f"id IN (SELECT subject FROM events WHERE {OURS} AND n > {BASE_N})"
_MEMORY_INTERNALS = ("pruned", "before_forgotten", "before_superseded")
_LINK_SHAPE = '[{"to": "VARCHAR", "kind": "VARCHAR", "workspace": "VARCHAR"}]'
_LINKS = f"""(
    SELECT workspace, from_id, link.to AS to_id, link.kind,
        coalesce(link.workspace, workspace) AS to_workspace
    FROM (
        SELECT workspace, from_id, unnest(from_json(links, '{_LINK_SHAPE}')) AS link
        FROM (
            SELECT workspace, id AS from_id, links FROM memories WHERE status <> 'forgotten'
            UNION ALL SELECT workspace, slug, links FROM skills WHERE NOT forgotten
        )
        WHERE {OURS} AND links::VARCHAR <> '[]'
    )
)"""


@dataclass(frozen=True)
class SqlTable:
    name: str
    description: str
    columns: dict[str, str]
    _: KW_ONLY
    source: str = ""  # By default, the checkpoint's table of this name.
    public: str = "true"
    # For a table that may be large: a condition that every row changed since the base meets.
    recent: str | None = None
    key: tuple[str, ...] = ()  # Needed if `recent` can match a row that the base has too.

    def select(self, *, only_recent: bool) -> str:
        names = ", ".join(f'"{name}"' for name in self.columns)
        recent = self.recent if only_recent and self.recent else "true"
        return (
            f"SELECT {names} FROM {self.source or self.name} WHERE {OURS} AND ({self.public}) AND ({recent})"
        )


def _columns(kind: type[Record], *, without: tuple[str, ...] = ()) -> dict[str, str]:
    return {name: sql_type for name, sql_type in schema.columns(kind).items() if name not in without}


def _task_columns() -> dict[str, str]:
    """`ready` is worked out, not stored. It keeps its place, so that new columns come last."""
    stored = list(
        _columns(
            Task,
            without=("offered_n", "import_digest", "comment_digests", "started_by", "fixed_term", "tries"),
        ).items()
    )
    place = [name for name, _ in stored].index("occurred_at") + 1
    return dict([*stored[:place], ("ready", "BOOLEAN"), ("started_by", "VARCHAR"), *stored[place:]])


TABLES = (
    SqlTable(
        "events",
        "Every change, numbered by `n`. `subject` is the id, slug or topic that it is about, and `verified` "
        "says that a token vouched for `by`. With `ballot_n`, `by` proposed it and that ballot approved it.",
        _columns(schema.EventRow, without=("bookkeeping", "private_to", "request")),
        public="private_to IS NULL AND NOT bookkeeping",
        recent=f"n > {BASE_N}",
    ),
    SqlTable(
        "memories",
        "Each memory as it is now, in every `status`, `forgotten` too.",
        _columns(Memory, without=_MEMORY_INTERNALS),
        recent=f"updated_at >= {BASE_AT}",
        key=("id",),
    ),
    SqlTable(
        "memory_versions",
        "Each memory as it was after each change, which was the event `n`.",
        _columns(MemoryVersion, without=_MEMORY_INTERNALS),
        recent=f"updated_at >= {BASE_AT}",
        key=("id", "version"),
    ),
    SqlTable(
        "memory_uses",
        "When a memory was last read or kept in a review, and on how many days it was read.",
        _columns(MemoryUse, without=("distinct_from", "kept_at")),
        recent=f"last_used_at >= {BASE_AT}",
        key=("memory_id",),
    ),
    SqlTable(
        "links",
        "The links from memories and skills that are not forgotten.",
        dict.fromkeys(("from_id", "to_id", "kind", "to_workspace"), "VARCHAR"),
        source=_LINKS,
    ),
    SqlTable(
        "claims",
        "Each topic's latest claim: `held`, `released` or `lapsed`. Earlier ones are in `events`.",
        _columns(Claim),
    ),
    SqlTable(
        "ballots",
        "Ballots on memories. `verdicts` has each voter's last word.",
        _columns(Ballot, without=("proposer_verified", "last_vote", "left")),
    ),
    SqlTable("votes", "Every vote, changed ones too. `ballot_n` is its ballot's `n`.", _columns(Vote)),
    SqlTable(
        "tasks",
        "Each task as it is now. `ready` is pending with nothing to wait for. `holder` had the latest lease.",
        _task_columns(),
        source=f"(SELECT *, rowid, id IN ({READY_IDS}) AS ready FROM tasks)",
        recent=f"updated_at >= {BASE_AT} OR status = 'pending'",
        key=("id",),
    ),
    SqlTable(
        "task_history",
        "Every change and comment on a task, with its `status` afterwards.",
        _columns(TaskHistory),
        recent=f"n > {BASE_N}",
    ),
    SqlTable("workflows", "Each run of a workflow.", _columns(Workflow)),
    SqlTable("workflow_nodes", "Which task is which node of a run.", _columns(WorkflowNode)),
    SqlTable("skills", "Each skill's latest version.", _columns(Skill)),
    SqlTable("skill_versions", "Every version of each skill.", _columns(SkillVersion)),
    SqlTable(
        "observations",
        "Dated findings. `token` is their subject.",
        _columns(Observation),
        recent=_EVENT_SUBJECT,
        key=("id",),
    ),
    SqlTable(
        "sources",
        "Passages of docs, commits, pull requests, issues and conversations.",
        _columns(Source, without=("pruned",)),
        recent=_EVENT_SUBJECT,
        key=("id",),
    ),
    SqlTable("handoffs", "The notes that agents left for whoever came next.", _columns(Handoff)),
    SqlTable(
        "showings",
        "Which `version` of a record each agent was shown, by which operation, and after which event.",
        _columns(Showing, without=("n",)),
        recent=f"n > {BASE_N}",
    ),
    SqlTable("posts", "Posts on the board.", _columns(Post)),
    SqlTable(
        "messages",
        "Messages that were sent to everyone. Private ones are in no table.",
        _columns(Message),
        public=f"recipient = '{EVERYONE}'",
    ),
    SqlTable(
        "agents",
        "The agents that gave a name. If one announced a start: where it ran, its open `conversations`, "
        "and when it ended.",
        _columns(Agent, without=("lasting", "trusts_tools")),
    ),
)
