# Generated from the operation table by `python -m ops.generate`. Do not edit.
"""The shapes of arguments and results. They are plain dictionaries, and times are RFC 3339 text in UTC."""

from typing import Any, Literal, NotRequired, TypedDict

from fleetlog.client.arguments import When
from fleetlog.connection import Json


class Result(TypedDict):
    workspace: str
    warnings: NotRequired[list[str]]
    more: NotRequired[bool]
    stale: NotRequired[bool]


class Link(TypedDict):
    to: str
    kind: str
    workspace: NotRequired[str]


class Memory(TypedDict):
    id: str
    workspace: str
    type: str
    title: str
    content: str
    tags: list[str]
    status: str
    version: int
    created_by: str
    created_at: str
    updated_by: str
    updated_at: str
    links: list[Link]
    critical: NotRequired[bool]
    occurred_at: NotRequired[str]
    expires: NotRequired[str]
    metadata: NotRequired[Json]
    sources: NotRequired[list[Json]]
    code_terms: NotRequired[list[str]]
    stale_reason: NotRequired[str]
    superseded_by: NotRequired[str]
    files: NotRequired[list[str]]
    ballot_n: NotRequired[int]
    score: NotRequired[float]
    age_days: NotRequired[int]
    linked_from: NotRequired[str]
    truncated: NotRequired[bool]


class Handoff(TypedDict):
    id: str
    agent: str
    summary: str
    open_threads: list[str]
    at: str
    files: NotRequired[list[str]]
    branch: NotRequired[str]
    commit: NotRequired[str]


class Context(Result):
    rules: list[Memory]
    profile: list[Memory]
    memories: list[Memory]
    handoffs: list[Handoff]
    cursor: str
    pack: NotRequired[str]


class Change(TypedDict):
    id: str
    change: Literal["created", "deleted", "updated"]
    type: str
    title: str
    summary: str
    by: str
    at: str
    workspace: NotRequired[str]


class Delta(Result):
    changes: list[Change]
    cursor: str


class Inbox(Result):
    items: list[Json]


class LinkInput(TypedDict):
    to: str
    kind: NotRequired[str]


class SourceInput(TypedDict):
    ref: str
    kind: NotRequired[str]
    id: NotRequired[str]
    author: NotRequired[str]
    at: NotRequired[When]
    quote: NotRequired[str]


class Match(TypedDict):
    id: str
    title: str
    score: float


class Remembered(Result):
    id: str
    version: int
    created: bool
    similar: list[Match]
    proposed: NotRequired[bool]


class Versioned(Result):
    id: str
    version: int
    proposed: NotRequired[bool]


class Hit(TypedDict):
    id: str
    kind: str
    title: str
    snippet: str
    status: str
    score: float | None
    at: str
    source: str
    workspace: NotRequired[str]
    superseded_by: NotRequired[str]
    files: NotRequired[list[str]]


class OpenThread(TypedDict):
    thread: str
    agent: str
    handoff_id: str
    at: str


class Recalled(Result):
    results: list[Hit]
    open_threads: NotRequired[list[OpenThread]]


class Similar(Result):
    results: list[Match]


class Neighbor(TypedDict):
    id: str
    workspace: NotRequired[str]
    type: str
    title: str
    snippet: str
    status: str
    kind: str
    direction: str
    depth: int
    via: NotRequired[str]


class Opened(Result):
    memory: Memory
    neighbors: list[Neighbor]


class StaleMemory(TypedDict):
    id: str
    type: str
    title: str
    snippet: str
    status: str
    reason: str
    last_used_at: str | None


class StaleMemories(Result):
    memories: list[StaleMemory]


class Created(Result):
    id: str


class Claimed(Result):
    topic_name: str
    holder: str
    since: str
    expires_at: str
    fencing_token: int


class Released(Result):
    released: bool


class Tally(Result):
    memory_id: str
    status: Literal["approved", "open", "rejected", "void"]
    approve: int
    reject: int
    abstain: int
    needed: int
    waiting_for: list[str]


class MessageId(Result):
    id: str
    recipients: NotRequired[list[str]]
    task_id: NotRequired[str]
    task_status: NotRequired[str]


class Posted(Result):
    id: str | None


class Board(Result):
    posts: list[Json]
    agents: list[Json]
    claims: list[Json]
    ballots: list[Json]


class TaskChange(TypedDict):
    task_id: NotRequired[str]
    n: int
    at: str
    by: str
    change: str
    status: str
    fields: NotRequired[list[str]]
    comment: NotRequired[str]
    author: NotRequired[str | None]
    occurred_at: NotRequired[str | None]
    branch: NotRequired[str | None]
    commit: NotRequired[str | None]


class Task(TypedDict):
    id: str
    title: str
    description: str
    status: str
    assignee: str | None
    priority: int
    tags: list[str]
    parent: str | None
    deps: list[str]
    ready: bool
    workflow: str | None
    created_by: str
    created_at: str
    updated_at: str
    holder: NotRequired[str]
    lease_expires_at: NotRequired[str]
    waiting_on: NotRequired[list[str]]
    author: NotRequired[str]
    occurred_at: NotRequired[str]
    metadata: NotRequired[Json]
    dep_comments: NotRequired[list[Json]]
    history: NotRequired[list[TaskChange]]
    branch: NotRequired[str]
    commit: NotRequired[str]
    not_before: NotRequired[str]


class Twin(TypedDict):
    id: str
    title: str
    status: str
    assignee: str | None
    score: float


class TaskCreated(Result):
    id: str
    task: Task
    similar: NotRequired[list[Twin]]


class TaskUpdated(Result):
    task: Task
    unblocked: list[str]
    fencing_token: NotRequired[int]


class Comment(TypedDict):
    by: str
    at: str
    text: str


class Attempt(TypedDict):
    agent: str
    started_at: str
    ended_at: str
    outcome: str
    ended_by: NotRequired[str]
    branch: NotRequired[str]
    commit: NotRequired[str]
    later_branch: NotRequired[str]
    comments: NotRequired[list[Comment]]


class Parent(TypedDict):
    id: str
    title: str
    description: str


class Tasks(Result):
    tasks: list[Task]
    history: NotRequired[list[TaskChange]]
    attempts: NotRequired[list[Attempt]]
    parent: NotRequired[Parent]


class RelatedMemory(TypedDict):
    id: str
    workspace: str
    type: str
    title: str
    snippet: str
    status: str
    at: str


class TaskClaimed(Result):
    task: Task | None
    fencing_token: int | None
    attempts: NotRequired[list[Attempt]]
    parent: NotRequired[Parent]
    memories: NotRequired[list[RelatedMemory]]


class NewNode(TypedDict):
    id: str
    task: str
    deps: NotRequired[list[str]]
    assignee: NotRequired[str]
    retries: NotRequired[int]
    title: NotRequired[str]
    description: NotRequired[str]
    priority: NotRequired[int]
    tags: NotRequired[list[str]]
    parent: NotRequired[str]
    metadata: NotRequired[Json]
    not_before: NotRequired[When]


class Node(TypedDict):
    id: str
    task_id: str
    status: str
    ready: bool
    task: NotRequired[str]
    deps: NotRequired[list[str]]
    assignee: NotRequired[str]
    retries_left: NotRequired[int]
    not_before: NotRequired[str]
    holder: NotRequired[str]


class WorkflowCreated(Result):
    id: str
    run: int
    nodes: list[Node]


class Workflow(Result):
    id: NotRequired[str]
    name: NotRequired[str]
    run: NotRequired[int]
    status: NotRequired[str]
    counts: NotRequired[dict[str, int]]
    started_by: NotRequired[str]
    started_at: NotRequired[str]
    stuck: NotRequired[str]
    nodes: NotRequired[list[Node]]
    mermaid: NotRequired[str]
    workflows: NotRequired[list[Json]]


class Step(TypedDict):
    text: str
    command: NotRequired[str]


class SkillSaved(Result):
    slug: str
    version: int


class Skill(Result):
    slug: NotRequired[str]
    version: NotRequired[int]
    markdown: NotRequired[str]
    skills: NotRequired[list[Json]]


class Observation(TypedDict):
    id: str
    run_at: str
    agent_name: str
    category: str | None
    token: str | None
    content: str
    metadata: Json


class Observations(Result):
    observations: list[Observation]


class Wording(TypedDict):
    before: str
    subject: str
    after: str
    deed_to_it: str
    subject_kind: NotRequired[str]
    set_to: NotRequired[list[str]]
    rewritten: NotRequired[list[str]]
    remark: NotRequired[str]
    excerpt: NotRequired[str]


class Event(TypedDict):
    n: int
    type: str
    at: str
    by: str
    data: Json
    verified: NotRequired[bool]
    ballot_n: NotRequired[int]
    truncated: NotRequired[bool]
    wording: NotRequired[Wording]
    title: NotRequired[str]


class History(Result):
    events: list[Event]


class Rows(Result):
    columns: list[str]
    types: NotRequired[list[str]]
    rows: list[list[Any]]
