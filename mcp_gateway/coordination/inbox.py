"""The inbox: an agent's messages, with the votes and tasks that wait for it, here and in `global`.

Every item has the number of the event that made it new, so one mark for each log says how far an agent
has read.
"""

import contextlib
import heapq
import time
from collections.abc import Iterable, Iterator
from datetime import datetime, timedelta
from functools import partial
from itertools import takewhile
from operator import attrgetter
from typing import Annotated, Literal

from msgspec import field
from msgspec.structs import replace

from eventlog.errors import LogError
from eventlog.events.messages import EVERYONE, OWNER, InboxRead, MessageKind, address
from eventlog.format.names import GLOBAL
from mcp_gateway.coordination.rules import ballots
from mcp_gateway.coordination.rules.messages import mark_seen
from mcp_gateway.core import bookkeeping
from mcp_gateway.core.arguments import Arguments, Name, WaitSeconds, described
from mcp_gateway.core.refusals import Refusal
from mcp_gateway.core.results import Budget, Result
from mcp_gateway.core.times import rfc3339
from mcp_gateway.memory.rules.voters import voter_on
from mcp_gateway.pipeline.call import Call
from mcp_gateway.pipeline.operation import Operation
from mcp_gateway.runtime.waits import Cue
from projections.folds.agents import ANONYMOUS, standing_changes
from projections.folds.ballots import Ballot
from projections.folds.messages import Message
from projections.folds.state import BEGINNING, Replacement, State
from projections.folds.tasks import Task

SEEN_SHOWN_FOR = timedelta(minutes=10)
BROADCASTS_BEFORE_JOINING = timedelta(days=1)

by_number = attrgetter("n")


class GetInbox(Arguments, frozen=True, kw_only=True):
    """Your messages, open votes, conflicts, tasks and lost claims. `wait_seconds` waits for a new one."""

    agent_id: Annotated[Name, described("Your name")] | None = None
    wait_seconds: WaitSeconds = 0
    all: bool = False


class Item(Result, frozen=True):
    id: str
    kind: Literal[MessageKind, "vote", "task"]
    sender: str = field(name="from")
    message: str
    at: datetime
    n: int
    seen: bool = False
    about: str | None = None
    memory_id: str | None = None
    approve: int | None = None
    reject: int | None = None
    needed: int | None = None
    task_id: str | None = None


class Inbox(Result, frozen=True):
    items: list[Item]
    more: bool = False


async def get_inbox(call: Call, command: GetInbox) -> Inbox:
    agent = call.agent
    if agent == ANONYMOUS:
        raise Refusal(
            "invalid",
            "An inbox needs to know who you are. Pass `agent_id`, or add `?agent=NAME` to the server's URL.",
        )
    if call.reader is None:
        raise Refusal(
            "forbidden", f"Only a token that is bound to {agent!r}, or an admin's, reads that inbox."
        )
    await call.notes_settled()
    await _join(call)
    marks = {space.name: await _mark(call, space.state) for space in call.in_view}

    def has_news() -> bool:
        return any(any(new_items(call, space.state, marks[space.name])) for space in call.in_view)

    await call.wait(has_news, time.monotonic() + command.wait_seconds, partial(_cues, call))
    budget, items, is_heard = Budget(command.max_tokens), list[Item](), not await call.origin.hung_up()
    states = [space.state for space in call.in_view]
    for state in states:
        new = budget.take(new_items(call, state, marks[state.name]), at_least_one=not items)
        items += new
        if new and is_heard:
            read = InboxRead(new[-1].n, call.borrowing_token)
            call.note(partial(mark_seen, marks[state.name], read), state.name, for_retry=True)
    for state in states:
        seen = _seen(call, state, marks[state.name], since=None if command.all else call.now - SEEN_SHOWN_FOR)
        items += budget.take((replace(item, seen=True) for item in seen), at_least_one=not items)
    call.warn_of_more(
        budget, "call again for new messages, use `get_tasks` for your tasks, or raise `max_tokens`"
    )
    return Inbox(sorted(items, key=lambda item: (item.at, item.n)), budget.more)


def _cues(call: Call) -> Iterator[Cue]:
    state, addresses = call.state, call.state.agents.addresses(call.agent)
    for space in call.in_view:
        yield from (Cue(("for", name), space.name, _arrivals) for name in _recipients(call))
    yield from (call.cue(standing_changes, name) for name in state.agents.above(call.agent))
    for task in (task for name in addresses for task in state.tasks.open_for(name)):
        # A task is new again when it becomes ready, which for a child can follow from almost any other.
        yield from (call.cue(_arrivals, ("task", each)) for each in ([None] if task.parent else task.deps))


def _arrivals(_: State, changes: list[Replacement]) -> Iterator[tuple[str, str | None]]:
    for record, _before in changes:
        match record:
            case Message():
                yield "for", record.recipient
            case Ballot(status="open"):
                yield "for", EVERYONE
            case Task():
                yield from (("task", record.id), ("task", None))
                if record.assignee:
                    yield "for", address(record.assignee)


async def _mark(call: Call, state: State) -> int:
    """The number after which items are new."""
    first_time = await call.first_note(int, state.name)
    return (
        state.inbox_marks.seen_through(call.agent, call.borrowing_token) if first_time is None else first_time
    )


async def _join(call: Call) -> None:
    """Record a new agent's presence, and wait for it: voter lists and the agent's workspace depend on it."""
    is_first_time = call.agent not in call.state.agents and not (call.stale or call.peek)
    if is_first_time and call.grant.may_write(call.workspace_name):
        with contextlib.suppress(LogError):
            await call.write_each([call.job(bookkeeping.note_presence)])


def new_items(call: Call, state: State, mark: int) -> Iterator[Item]:
    """Oldest first, so that a reply that is cut leaves no message behind the mark."""
    # No mark moves past broadcasts that are too old to show, and every hook would read through them.
    lists = [
        state.messages.sent_to(name, after=mark, since=None if name == call.agent else _broadcasts_from(call))
        for name in _recipients(call)
    ]
    messages = (
        # The owner may have answered a question from `status`, without reading this inbox.
        replace(item, seen=True) if call.agent == OWNER and state.messages.about(item.id) else item
        for item in _as_items(call, heapq.merge(*lists, key=by_number))
    )
    return heapq.merge(messages, (item for item in _standing(call, state) if item.n > mark), key=by_number)


def _seen(call: Call, state: State, mark: int, *, since: datetime | None) -> Iterator[Item]:
    """Messages first, from the newest back: other tools list votes and tasks too."""
    hidden_through = (
        state.inbox_marks.seen_through(call.agent, call.borrowing_token, before=since) if since else 0
    )
    lists = [_back_from(call, state, name, mark) for name in _recipients(call)]
    newest = heapq.merge(*lists, key=by_number, reverse=True)
    yield from _as_items(call, takewhile(lambda message: message.n > hidden_through, newest))
    yield from (item for item in _standing(call, state) if item.n <= mark)


def _back_from(call: Call, state: State, recipient: str, mark: int) -> Iterator[Message]:
    oldest = BEGINNING if recipient == call.agent else _broadcasts_from(call)
    return takewhile(lambda sent: sent.at >= oldest, state.messages.to.falling(recipient, below=mark + 1))


def _recipients(call: Call) -> list[str]:
    return list(dict.fromkeys([call.agent, *call.state.agents.addresses(call.agent), EVERYONE]))


def _broadcasts_from(call: Call) -> datetime:
    joined = known.first_seen_at if (known := call.state.agents.get(call.agent)) else call.now
    return joined - BROADCASTS_BEFORE_JOINING


def _as_items(call: Call, messages: Iterable[Message]) -> Iterator[Item]:
    agent = call.agent
    for sent in messages:
        if sent.has_expired(call.now):
            continue
        if sent.recipient == agent or (
            not call.state.agents.are_one(sent.sender, agent) and sent.at >= _broadcasts_from(call)
        ):
            yield Item(sent.id, sent.kind, sent.sender, sent.message, sent.at, sent.n, about=sent.about)


def _standing(call: Call, state: State) -> list[Item]:
    is_own = state.name == call.workspace_name
    votes = _votes(call, state) if is_own or call.grant.may_write(GLOBAL) else ()
    return sorted([*votes, *(_tasks(state, call.agent) if is_own else ())], key=by_number)


def _votes(call: Call, state: State) -> Iterator[Item]:
    for ballot in state.ballots.open.rising():
        voter = voter_on(ballot, call.agent, call.state, call.roster)
        if voter not in ballot.verdicts and (voter in (*ballot.voters, *ballot.left) or not ballot.named):
            tally = ballots.tally(ballot)
            yield Item(
                f"ballot_{ballot.n}_{ballot.memory_id}",
                "vote",
                ballot.opened_by,
                ballots.question(state, ballot),
                ballot.opened_at,
                ballot.n,
                memory_id=ballot.memory_id,
                approve=tally.approve,
                reject=tally.reject,
                needed=tally.needed,
            )


def _tasks(state: State, agent: str) -> Iterator[Item]:
    for task in (task for name in state.agents.addresses(agent) for task in state.tasks.open_for(name)):
        if task.is_for_a_role and task.worker not in (None, agent):
            continue
        is_ready = state.tasks.is_ready(task)
        if task.workflow and not is_ready and task.status != "in_progress":
            continue
        # A task counts as new again when it becomes ready, but not when the agent itself starts on it.
        offered = task.n if task.updated_by == agent and task.status != "pending" else task.offered_n
        n = state.tasks.offered_with(task).offered_n if is_ready else offered
        until = state.tasks.held_until(task)
        waiting = f"held until {rfc3339(until)}" if until else "waiting on others"
        standing = "ready" if is_ready else waiting if task.status == "pending" else task.status
        message = f"Your task [{task.id}] is {standing}: {task.title}"
        yield Item(task.id, "task", task.created_by, message, task.updated_at, n, task_id=task.id)


OPERATIONS = [Operation("get_inbox", GetInbox, Inbox, get_inbox, scope="read", group="memory")]
