"""The branch and commit where a task's work is, so that the next agent can find it."""

from typing import Annotated, Any

from mcp_gateway.core.arguments import HIDDEN, Command, Name, Title
from mcp_gateway.core.draft import Draft
from projections.folds.state import State
from projections.folds.tasks import Task


class FromCheckout(Command, frozen=True, kw_only=True):
    """A command whose sender's host says where its work tree stands."""

    incidental = ("branch", "commit")

    branch: Annotated[Title, HIDDEN] | None = None
    commit: Annotated[Name, HIDDEN] | None = None


def checkout_of(draft: Draft, command: FromCheckout, under_way: Task | None = None) -> dict[str, Any]:
    """The `branch` and `commit` for an event, or nothing if the attempt that is `under_way` has them already.

    An agent's start gives only a branch, as its commit is from before the work. It never replaces a commit.
    """
    known = (under_way.branch, under_way.commit) if under_way else (None, None)
    branch, commit = command.branch or None, command.commit or None
    if not (branch or commit or known[1]):
        branch = announced_branch(draft.state, draft.agent)
    return {"branch": branch, "commit": commit} if (branch or commit) and (branch, commit) != known else {}


def announced_branch(state: State, name: str) -> str | None:
    """The branch that the host last reported for this agent, or for one that it belongs to."""
    agents = map(state.agents.living, state.agents.above(name))
    return next((agent.branch for agent in agents if agent and agent.branch), None)
