"""What needs a person. Concerns are worked out from state each time, so one is gone as soon as its cause is.

A concern's key holds the number of the event that gave rise to it, and nothing but facts of the log. So it
stays the same for as long as the cause lasts, on every gateway, and a cause that comes again has a new one.
"""

from collections.abc import Iterable, Iterator
from datetime import datetime, timedelta
from shlex import quote

from eventlog.events.messages import OWNER
from mcp_gateway.coordination.rules import ballots
from mcp_gateway.core.refusals import listed
from mcp_gateway.core.results import snippet
from mcp_gateway.memory.rules.voters import absent_voters
from mcp_gateway.oversight.rules.concern import KINDS, NAMED, Concern
from mcp_gateway.oversight.rules.stalled_work import stalled_work
from mcp_gateway.work.rules.stalls import Outlook
from projections.folds.messages import Message
from projections.folds.state import State

SLOW_BALLOT = timedelta(days=1)


def concerns(outlook: Outlook, to_owner: Iterable[Message] | None = None) -> list[Concern]:
    """Those not dismissed, by kind and then oldest first.

    A message that is no concern never becomes one, so a caller who has asked before can leave those out.
    """
    messages = outlook.state.messages.to.rising(OWNER) if to_owner is None else to_owner
    found = [*_approvals(outlook), *_messages(outlook, messages), *stalled_work(outlook)]
    return sorted((each for each in found if each.key not in outlook.state.dismissals), key=place)


def may_gain_concerns(state: State) -> bool:
    """By the passing of time alone."""
    has_open_tasks = any(map(state.tasks.by_urgency.first, ("pending", "in_progress", "blocked")))
    return bool(has_open_tasks or state.claims.by_expiry.count() or state.ballots.open.count())


def place(concern: Concern) -> tuple[int, datetime, str]:
    return KINDS.index(concern.kind), concern.since, concern.key


def _approvals(outlook: Outlook) -> Iterator[Concern]:
    state = outlook.state
    for ballot in state.ballots.open.rising():
        if ballot.closes_at <= outlook.now or ballot is not state.ballots.open_on(ballot.memory_id):
            continue
        memory = state.memories[ballot.memory_id]
        to_come = set(ballot.waiting_for) - set(absent_voters(state, outlook.roster, outlook.now, ballot))
        if ballot.for_owner:
            why = "It waits for you"
        elif ballot.count("approve") + len(to_come) < ballots.needed(ballot):
            why = "Too few agents are there to approve it"
        elif outlook.now - ballot.opened_at > SLOW_BALLOT:
            why = f"It still waits for {listed(sorted(to_come), most=NAMED)}"
        else:
            continue
        is_change = ballot.proposal and memory.status != "proposed"
        wish = "proposes a change to" if is_change else "proposes" if ballot.proposal else "asks to ratify"
        yield Concern(
            key=f"approval-{ballot.n}",
            kind="approval",
            workspace=state.name,
            summary=f"{ballot.proposed_by} {wish} the {memory.type} [{memory.id}]. {why}.",
            since=ballot.opened_at,
            advice=f"fleetlog approve {quote(memory.id)}",
            subject=memory.id,
            agent=ballot.proposed_by,
            text=ballots.proposed_words(state, ballot),
            ballot_n=ballot.n,
            dismissible=not ballot.for_owner,
        )


def key_of(sent: Message) -> str:
    return f"{'rule' if sent.kind == 'rule' else 'question'}-{sent.n}"


def _messages(outlook: Outlook, to_owner: Iterable[Message]) -> Iterator[Concern]:
    state = outlook.state
    for sent in to_owner:
        if sent.kind == "rule":
            memory = state.memories.get(sent.about)
            yield Concern(
                key=key_of(sent),
                kind="rule_change",
                workspace=state.name,
                summary=sent.message,
                since=sent.at,
                advice=f"fleetlog why {quote(memory.id)}" if memory else "fleetlog config",
                subject=sent.about,
                text=snippet(memory.content) if memory else None,
            )
        elif _is_unanswered(state, sent) and not sent.has_expired(outlook.now):
            yield Concern(
                key=key_of(sent),
                kind="question",
                workspace=state.name,
                summary=f"{sent.sender} asks you.",
                since=sent.at,
                advice=f"fleetlog inbox reply {sent.id} TEXT",
                subject=sent.id,
                agent=sent.sender,
                text=sent.message,
            )


def _is_unanswered(state: State, sent: Message) -> bool:
    is_notice = sent.kind != "notify" or (sent.about and sent.about not in state.messages)
    return not (is_notice or sent.sender == OWNER or state.messages.about(sent.id))
