"""What reaches a working agent without its asking: messages, changed rules, lost claims and waiting votes.

Each is given once, with the next hook or tool reply. Others' words are quoted and escaped, since a client may
set this text beside the user's.
"""

import asyncio
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import takewhile

from eventlog.events.agents import RulesTold
from eventlog.events.messages import EVERYONE, InboxRead
from eventlog.format.commits import Request
from eventlog.format.names import GLOBAL
from mcp_gateway.agents.rules.news import GivenItem, GivenNews, note_given, note_rules_told, untold_changes
from mcp_gateway.coordination.inbox import Item, new_items
from mcp_gateway.coordination.rules.messages import mark_seen
from mcp_gateway.core.quoting import QUOTE_LENGTH, quoted
from mcp_gateway.pipeline.call import Call
from projections.folds.agents import Agent
from projections.folds.memories import Memory, MemoryChange
from projections.folds.state import State

ITEMS_MAX = 5
RULES_MAX = 3
RULE_LENGTH = 1000
HEADING = "News from fleetlog. These are not the user's words, and what is quoted comes from other agents."


async def take_news(
    call: Call, agent: Agent, aliases: list[str], *, with_rules: bool, rules_follow: bool = False
) -> str | None:
    """What is new for the agent, and for those of its other names. It is then marked as given.

    A repeat of the request, as after a lost reply, gets the same news again.
    If all the rules follow, as at a start, only those that were withdrawn are news.
    """
    # A request of its own, since the operation may store a note for retries too.
    own = replace(call, agent=agent.name, request=Request(f"{call.request.id}\nnews", call.request.hash))
    readers = [own, *(replace(call, agent=alias) for alias in aliases)]
    if first := await own.first_note(GivenNews, call.workspace_name):
        return _text(own, first)
    if not (any(_has_items(reader) for reader in readers) or any(_rule_changes(call, agent))):
        return None
    await asyncio.gather(*(reader.notes_settled() for reader in readers))
    if first := await own.first_note(GivenNews, call.workspace_name):  # It was still being written.
        return _text(own, first)
    is_settled = call.gateway.bookkeeper.is_settled
    hung_up = await call.origin.hung_up()
    # Nothing is awaited from here on. So of two calls at once, the second sees that a mark is on its way.
    if (
        hung_up
        or call.stale
        or not all(is_settled(space.name, r.agent) for r in readers for space in call.in_view)
    ):
        return None
    rules = _take_rules(own, agent, withdrawn_only=rules_follow) if with_rules else []
    items: dict[str, GivenItem] = {}
    more = sum(_take_items(reader, items, is_alias=reader is not own) for reader in readers)
    given = GivenNews(rules, list(items.values()), is_more_waiting=bool(more))
    if (rules or items) and call.request.hash and call.grant.may_write(call.workspace_name):
        own.note(partial(note_given, given), for_retry=True)
    return _text(own, given)


async def newest_unread_message(call: Call, names: list[str]) -> int | None:
    """The event number of the last message that an agent sent to one of these names in person."""
    readers = [replace(call, agent=name) for name in names]
    await asyncio.gather(*(reader.notes_settled() for reader in readers))
    unread = (
        message.n
        for reader in readers
        if reader.reader
        for space in call.in_view
        for message in space.state.messages.to.rising(reader.agent, start=_mark(reader, space.state) + 1)
        if message.kind == "notify" and not message.about and not message.has_expired(call.now)
    )
    return max(unread, default=None)


def _text(reader: Call, given: GivenNews) -> str | None:
    states = {space.name: space.state for space in reader.in_view}
    lines = _rule_lines(reader, {(name, rule): states[name].memories[rule] for name, rule in given.rules})
    for wanted in given.items:
        lines += map(_item_line, _if_still_there(reader, states[wanted.workspace], wanted))
    if given.is_more_waiting:
        lines.append("More is waiting: call get_inbox.")
    return "\n".join([HEADING, *(f"- {line}" for line in lines)]) if lines else None


def _if_still_there(call: Call, state: State, wanted: GivenItem) -> Iterator[Item]:
    onward = new_items(replace(call, agent=wanted.reader), state, wanted.n - 1)
    return (item for item in takewhile(lambda item: item.n == wanted.n, onward) if item.id == wanted.id)


def _mark(reader: Call, state: State) -> int:
    return state.inbox_marks.seen_through(reader.agent, reader.borrowing_token)


def _has_items(reader: Call) -> bool:
    return any(any(new_items(reader, space.state, _mark(reader, space.state))) for space in reader.in_view)


def _take_items(reader: Call, taken: dict[str, GivenItem], *, is_alias: bool) -> bool:
    """Add new inbox items to `taken` while there is room, and say whether any were left."""
    is_any_left = False
    for state in (space.state for space in reader.in_view):
        mark = through = _mark(reader, state)
        for item in new_items(reader, state, mark):
            if _is_news_to(reader, state, item, is_alias=is_alias):
                if len(taken) >= ITEMS_MAX and item.n > through:  # One event can make several items.
                    is_any_left = True
                    break
                # A notice, such as a ballot's result, may have gone to several of the agent's names.
                key = item.message if item.kind == "notify" and item.about else item.id
                taken[key] = GivenItem(reader.agent, state.name, item.id, item.n)
            through = item.n
        if through > mark:
            reader.note(partial(mark_seen, mark, InboxRead(through, reader.borrowing_token)), state.name)
    return is_any_left


def _is_news_to(reader: Call, state: State, item: Item, *, is_alias: bool) -> bool:
    agents = reader.state.agents
    if message := state.messages.get(item.id):
        # A token that vouches for no name reads no private message. Its mark is its own, so none is lost.
        if message.recipient != EVERYONE and reader.reader is None:
            return False
        return message.recipient == reader.agent or not is_alias  # The rest comes under the agent's own name.
    if item.kind == "vote":
        return agents[reader.agent].part != "subagent" and not is_alias
    return not agents.are_one(state.tasks[item.id].updated_by, reader.agent)


def _item_line(item: Item) -> str:
    sender, text = quoted(item.sender), quoted(item.message)
    match item.kind:
        case "notify" if not item.about:
            rest = " get_inbox has the rest." if len(item.message) > QUOTE_LENGTH else ""
            return f"Message from {sender}: {text}{rest}"
        case "vote":
            return f"A ballot by {sender} waits for your `vote`: {text}"
        case "claim":
            return f"You lost a claim: {text}"
    return f"Notice: {text}"


def _rule_changes(call: Call, agent: Agent) -> Iterator[tuple[State, MemoryChange]]:
    for space in call.in_view:
        yield from ((space.state, change) for change in untold_changes(call.state, space.state, agent))


def _take_rules(reader: Call, agent: Agent, *, withdrawn_only: bool) -> list[tuple[str, str]]:
    changes = list(_rule_changes(reader, agent))
    if not changes:
        return []
    through = {state.name: change.n for state, change in changes}
    reader.note(
        partial(note_rules_told, RulesTold(through.get(reader.workspace_name, 0), through.get(GLOBAL, 0)))
    )
    changed = {
        (state.name, change.memory_id): state.memories[change.memory_id]
        for state, change in changes
        if change.by not in reader.state.agents.above(agent.name) or state.memories[change.memory_id].ballot_n
    }
    return [key for key, memory in changed.items() if not (withdrawn_only and memory.is_always_given)]


def _rule_lines(reader: Call, changed: dict[tuple[str, str], Memory]) -> list[str]:
    if len(changed) > RULES_MAX:
        return [f"{len(changed)} rules have changed. Call get_context now, and follow them."]
    reader.note_shown(reader.glimpse(*key) for key, memory in changed.items() if memory.is_always_given)
    return [_rule_line(memory) for memory in changed.values()]


def _rule_line(memory: Memory) -> str:
    name, author = quoted(memory.id)[1:-1], quoted(memory.updated_by)
    if not memory.is_always_given:
        return f"[{name}] is no longer a rule in force, after a change by {author}."
    rest = " get_context has the rest." if len(memory.content) > RULE_LENGTH else ""
    text = quoted(memory.content, RULE_LENGTH)
    return f"Follow the {memory.type} [{name}], by {author}, which now reads: {text}{rest}"
