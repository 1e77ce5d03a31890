"""What release 0.1.0 of the client chose by hand, and users' code relies on. Nothing new belongs here.

Without an entry, a tool's required arguments are positional and the others are keywords, a type has the name
of the gateway's class, and a choice among words is a `str`, so that the gateway can add a word.
"""

# Each tool's result type, then its positional parameters. `?` marks one that may be left out.
METHODS = {
    "get_context": "Context query?",
    "get_delta": "Delta",
    "get_inbox": "Inbox",
    "remember": "Remembered content",
    "brain_remember": "Remembered text",
    "update_memory": "Versioned id",
    "forget": "Versioned id",
    "brain_recall": "Recalled query?",
    "find_similar": "Similar content",
    "get_memory": "Opened id",
    "get_stale_memories": "StaleMemories",
    "leave_handoff": "Created summary",
    "claim_topic": "Claimed topic_name",
    "release_topic": "Released topic_name",
    "vote": "Tally memory_id verdict",
    "notify": "Created agent_id message",
    "post_to_board": "Posted kind text?",
    "get_board": "Board",
    "create_task": "TaskCreated title",
    "update_task": "TaskUpdated task_id",
    "get_tasks": "Tasks task_id?",
    "claim_task": "TaskClaimed task_id?",
    "create_workflow_dag": "WorkflowCreated name nodes?",
    "get_workflow": "Workflow name?",
    "save_skill": "SkillSaved slug",
    "render_skill": "Skill slug?",
    "log_observation": "Created content",
    "get_observations": "Observations",
    "get_history": "History id?",
    "query_sql": "Rows sql",
}

# The names of inner types, each with one place where it appears: `Type.key` or `tool.argument`.
INNER_TYPES = {
    "Memory": "Opened.memory",
    "Link": "Memory.links",
    "Neighbor": "Opened.neighbors",
    "StaleMemory": "StaleMemories.memories",
    "Handoff": "Context.handoffs",
    "Change": "Delta.changes",
    "Match": "Similar.results",
    "Hit": "Recalled.results",
    "OpenThread": "Recalled.open_threads",
    "Task": "Tasks.tasks",
    "TaskChange": "Tasks.history",
    "Node": "WorkflowCreated.nodes",
    "Observation": "Observations.observations",
    "Event": "History.events",
    "NewNode": "create_workflow_dag.nodes",
    "Step": "save_skill.steps",
}

# Places that keep their released type. A more exact one would fail code that passes `mypy --strict` today:
# a TypedDict is no `dict`, and takes only literal keys.
KEPT_TYPES = {
    "Inbox.items": "list[Json]",
    "Board.posts": "list[Json]",
    "Board.agents": "list[Json]",
    "Board.claims": "list[Json]",
    "Board.ballots": "list[Json]",
    "Memory.sources": "list[Json]",
    "Task.dep_comments": "list[Json]",
    "Workflow.workflows": "list[Json]",
    "Skill.skills": "list[Json]",
    "TaskChange.comment": "str",
}

# What a list of objects also takes as an item.
ALSO_TAKES = {
    "remember.links": "Link",
    "update_memory.links": "Link",
    "remember.sources": "Json",
    "update_memory.sources": "Json",
}

# Choices that were released as a `Literal`.
LITERALS = {"vote.verdict", "Change.change", "Tally.status"}

# Always sent, but missing from the released types, so code that builds one of those may leave them out.
NOT_REQUIRED = {
    "Change.workspace",
    "Hit.workspace",
    "Neighbor.workspace",
    "Neighbor.via",
    "TaskChange.task_id",
    "Rows.types",
}

# The gateway now does without these, but code that reads the released types counts on them.
REQUIRED = {"NewNode.task"}
