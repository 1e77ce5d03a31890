"""Who is working, idle or ended, on what and where."""

from datetime import datetime, timedelta
from itertools import islice, takewhile

from mcp_gateway.coordination.rules.board import EDITING_FOR
from mcp_gateway.core.arguments import Arguments, Limit, Name
from mcp_gateway.core.results import Budget, Result
from mcp_gateway.core.roster import Activity, Roster
from mcp_gateway.pipeline.call import Call
from mcp_gateway.pipeline.operation import Operation
from projections.folds.agents import Agent, Agents

RECENT = timedelta(days=1)
ORDER: tuple[Activity, ...] = ("working", "idle", "unannounced", "ended")
SHOWN_MAX = 20


class ListAgents(Arguments, frozen=True, kw_only=True):
    """The living agents, and then the others of the last day, or `all`. With `name`, only that one."""

    all: bool = False
    name: Name | None = None
    limit: Limit = 50


class TaskInHand(Result, frozen=True):
    id: str
    title: str


class ListedAgent(Result, frozen=True):
    name: str
    status: Activity
    last_heard_at: datetime
    tasks: list[TaskInHand]
    claims: list[str]
    editing: list[str]
    silent: bool = False
    role: str | None = None
    client: str | None = None
    host: str | None = None
    worktree: str | None = None
    branch: str | None = None
    commit: str | None = None
    started_at: datetime | None = None
    ended_at: datetime | None = None
    part: str | None = None
    belongs_to: tuple[str, ...] = ()


class AgentList(Result, frozen=True):
    agents: list[ListedAgent]
    more: bool


async def list_agents(call: Call, command: ListAgents) -> AgentList:
    roster, now, budget = call.roster, call.now, Budget(command.max_tokens)
    if command.name:
        agents = list(filter(None, [call.state.agents.get(command.name)]))
    else:
        agents = [
            agent
            for agent in _last_heard(call.state.agents, roster, command.limit + 1)
            if command.all or agent.conversations or now - roster.last_heard(agent) < RECENT
        ]
    agents.sort(
        key=lambda agent: (
            ORDER.index(roster.activity(agent, now)),
            now - roster.last_heard(agent),
            agent.name,
        )
    )
    listed = budget.take((_listed(call, agent) for agent in agents), command.limit)
    call.warn_of_more(budget, "raise `limit`")
    return AgentList(listed, budget.more)


def _last_heard(agents: Agents, roster: Roster, count: int) -> list[Agent]:
    """The living, and at least the first `count` of each other kind."""
    found = list(agents.all_living.rising())
    heard_after = []
    for kind in ("unannounced", "ended"):
        some = list(islice(agents.by_last_sight.falling(kind), count))
        found += some
        heard_after += [last.last_seen_at for last in some[count - 1 :]]
    if heard_after:  # What was heard is not in the log, and may put another among the first.
        since = min(heard_after)
        found += filter(None, (agents.get(name) for name, heard in roster.heard.items() if heard.at >= since))
    return list({agent.name: agent for agent in found}.values())


def _listed(call: Call, agent: Agent) -> ListedAgent:
    state, roster, now = call.state, call.roster, call.now
    posts = takewhile(lambda post: now - post.at <= EDITING_FOR, state.posts.edits_by.falling(agent.name))
    files = dict.fromkeys(file for post in posts for file in post.files)
    whereabouts = (
        "role",
        "client",
        "host",
        "worktree",
        "branch",
        "commit",
        "started_at",
        "ended_at",
        "part",
        "belongs_to",
    )
    return ListedAgent(
        agent.name,
        roster.activity(agent, now),
        roster.last_heard(agent),
        [TaskInHand(task.id, task.title) for task in state.tasks.in_hand_of(agent.name)[:SHOWN_MAX]],
        [claim.topic_name for claim in state.claims.held_by(agent.name)[:SHOWN_MAX]],
        list(files)[:SHOWN_MAX],
        silent=roster.is_silent(state, agent, now) or roster.is_cut_off(agent, now),
        **{name: getattr(agent, name) for name in whereabouts},
    )


OPERATIONS = [Operation("list_agents", ListAgents, AgentList, list_agents, scope="read")]
