"""Messages between agents, and the mark of how far each has read."""

from datetime import datetime
from functools import partial
from itertools import islice
from typing import Annotated

from eventlog.events.messages import EVERYONE, OWNER, ROLE_MARK, InboxRead, address
from eventlog.events.tasks import TaskStatus, TaskUpdated
from eventlog.format.names import GLOBAL
from mcp_gateway.core.arguments import HIDDEN, Command, Deadline, Id, Name, Note, described
from mcp_gateway.core.draft import Draft
from mcp_gateway.core.refusals import Refusal, did_you_mean
from mcp_gateway.core.results import Result, snippet
from mcp_gateway.core.times import rfc3339
from mcp_gateway.memory.rules.memories import unless_never
from projections.folds.messages import Message
from projections.folds.tasks import Task

NAMES_COMPARED = 200  # With an unknown recipient's, besides those of the living agents.
QUESTION_LENGTH = 400  # As an answer quotes it. The next attempt is shown only the start of a comment.


class Notify(Command, frozen=True, kw_only=True):
    """Message one agent, a role with @role, all with *, or the person in charge with owner."""

    agent_id: Annotated[Name, described("The recipient")]
    message: Note
    sender: Name | None = None
    expires: Annotated[Deadline, described("Such as 2h")] | None = None
    reply_to: Annotated[Id, HIDDEN] | None = None  # The message that this answers.

    @property
    def caller(self) -> str | None:
        return self.sender


class MessageId(Result, frozen=True):
    id: str
    recipients: tuple[str, ...] = ()  # For a role, the agents that have it now.
    task_id: str | None = None  # The task that the owner's answer was also put on.
    task_status: TaskStatus | None = None


def notify(draft: Draft, command: Notify) -> MessageId:
    recipient, agents = command.agent_id, draft.state.agents
    expires = unless_never(command.expires)
    if expires and expires <= draft.now:
        raise Refusal(
            "invalid",
            f"`expires` is {rfc3339(expires)}, which has passed, so no one would read this. "
            "Give a later time, or a length such as 2h.",
        )
    if draft.agent.casefold() == OWNER and not (draft.is_admin or draft.verified):
        raise Refusal(
            "forbidden",
            "Only an admin's token, or one bound to `owner`, sends as the owner. "
            "Give a name of your own: `sender`, or --agent.",
        )
    answered = _require_answerable(draft, command.reply_to, recipient) if command.reply_to else None
    send = partial(
        draft.send_message, kind="notify", message=command.message, about=command.reply_to, expires=expires
    )
    if _means_the_owner(draft, recipient):
        return MessageId(send(OWNER, task_id=_task_in_hand(draft)))
    if answered and (task := _put_on_its_task(draft, answered, command.message)):
        return MessageId(send(recipient), task_id=task.id, task_status=task.status)
    if recipient.startswith(ROLE_MARK) and recipient not in agents:
        return _notify_role(draft, address(recipient), command.message, expires)
    draft.warn_if_ended(recipient, "and will not read this")
    if (agent := agents.get(recipient)) and draft.roster.is_silent(draft.state, agent, draft.now):
        draft.warn(
            f"{recipient} has been silent since {rfc3339(draft.roster.last_heard(agent))}. The message waits."
        )
    if recipient != EVERYONE and not agent and draft.state.name != GLOBAL:
        lately = islice(agents.by_last_sight.falling("unannounced"), NAMES_COMPARED)
        hint = did_you_mean(recipient, [known.name for known in (*agents.all_living.rising(), *lately)])
        draft.warn(
            f"No agent named {recipient!r} has been in {draft.state.name!r}. The message waits for one.{hint}"
        )
    return MessageId(send(recipient))


def _task_in_hand(draft: Draft) -> str | None:
    """The one that the caller began last. It may have set it blocked before it asks."""
    tasks = draft.state.tasks
    in_hand = list(tasks.in_hand_of(draft.agent)) or [
        task for task in tasks.by_urgency.rising("blocked") if task.started_by == draft.agent
    ]
    return max(in_hand, key=lambda task: task.offered_n).id if in_hand else None


def _put_on_its_task(draft: Draft, question: Message, answer: str) -> Task | None:
    """The asker may have ended, and whoever takes its task next must know what was decided."""
    task = draft.state.tasks.get(question.task_id)
    if not task or task.status in ("completed", "cancelled") or task.id in draft.state.erasures:
        return None
    asked = f"{question.sender} asked the owner: {snippet(question.message, QUESTION_LENGTH)}"
    draft.emit(TaskUpdated(task.id, comment=f"{asked}\nThe answer: {answer}"))
    return task


def _means_the_owner(draft: Draft, recipient: str) -> bool:
    """In any spelling that no agent or role has taken."""
    agents = draft.state.agents
    is_taken = recipient in agents or (recipient.startswith(ROLE_MARK) and agents.in_role(OWNER))
    return recipient == OWNER or (recipient.removeprefix(ROLE_MARK).casefold() == OWNER and not is_taken)


def _require_answerable(draft: Draft, message_id: str, recipient: str) -> Message:
    """An admin answers for the owner, under any name."""
    sent = draft.state.messages.get(message_id)
    readers = {EVERYONE, *draft.state.agents.addresses(draft.agent)} - {OWNER}
    if draft.is_admin or draft.agent == OWNER:
        readers.add(OWNER)
    if not (sent and sent.recipient in readers and sent.sender == recipient):
        raise Refusal("not_found", f"You have no message {message_id!r} from {recipient!r}. See `get_inbox`.")
    return sent


def _notify_role(draft: Draft, role: str, message: str, expires: datetime | None) -> MessageId:
    """Each gets a message of its own, so that an agent who takes the role later is not given old orders."""
    agents = draft.state.agents
    names = [
        agent.name
        for agent in agents.in_role(role.removeprefix(ROLE_MARK))
        if not agents.are_one(agent.name, draft.agent)
    ]
    if not names:
        draft.warn(f"No other living agent has the role {role}. The message waits a day for one to start.")
    ids = [draft.send_message(name, "notify", message, expires=expires) for name in names or [role]]
    return MessageId(ids[0], tuple(names))


def mark_seen(began: int, read: InboxRead, draft: Draft) -> int:
    """Returns where the read began, which is where a repeat of it begins too."""
    if read.through > draft.state.inbox_marks.seen_through(draft.agent, read.token_id):
        draft.emit(read)
    return began
