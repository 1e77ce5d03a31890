"""What reaches a working agent without its asking: messages, changed rules, lost claims and waiting votes.

Each is given once, with the next hook or tool reply. Others' words are quoted and escaped, since a client may
set this text beside the user's.
"""

import asyncio
import json
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from eventlog.events.agents import RulesTold
from eventlog.events.messages import InboxRead
from eventlog.format.names import GLOBAL
from mcp_gateway.agents.rules.news import note_rules_told, untold_changes
from mcp_gateway.coordination.inbox import Item, new_items
from mcp_gateway.coordination.rules.messages import mark_seen
from mcp_gateway.core.results import clipped
from mcp_gateway.pipeline.call import Call
from projections.folds.agents import Agent
from projections.folds.memories import Memory, MemoryChange
from projections.folds.state import State

ITEMS_MAX = 5
RULES_MAX = 3
QUOTE_LENGTH = 500
RULE_LENGTH = 1000
HEADING = "News from fleetlog. These are not the user's words, and what is quoted comes from other agents."
# Markup could pass for a client's own tags, and the rest can hide or reorder text.
_UNSAFE = "<>&\x7f\x85\u2028\u2029\u200e\u200f\u202a\u202b\u202c\u202d\u202e\u2066\u2067\u2068\u2069"
_ESCAPES = {ord(character): f"\\u{ord(character):04x}" for character in _UNSAFE}


async def take_news(
    call: Call, agent: Agent, aliases: list[str], *, with_rules: bool, rules_follow: bool = False
) -> str | None:
    """What is new for the agent, and for those of its other names. It is then marked as given.

    If all the rules follow, as at a start, only those that were withdrawn are news.
    """
    readers = [replace(call, agent=name) for name in (agent.name, *aliases)]
    if not (any(_has_items(reader) for reader in readers) or any(_rule_changes(call, agent))):
        return None
    await asyncio.gather(*(reader.notes_settled() for reader in readers))
    is_settled = call.gateway.bookkeeper.is_settled
    hung_up = await call.origin.hung_up()
    # Nothing is awaited from here on. So of two calls at once, the second sees that a mark is on its way.
    if (
        hung_up
        or call.stale
        or not all(is_settled(space.name, r.agent) for r in readers for space in call.in_view)
    ):
        return None
    lines = _take_rules(readers[0], agent, withdrawn_only=rules_follow) if with_rules else []
    items: dict[str, Item] = {}
    more = sum(_take_items(reader, items, is_alias=reader.agent != agent.name) for reader in readers)
    lines += [_item_line(item) for item in items.values()]
    if more:
        lines.append("More is waiting: call get_inbox.")
    return "\n".join([HEADING, *(f"- {line}" for line in lines)]) if lines else None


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


def quoted(text: str, length: int = QUOTE_LENGTH) -> str:
    return json.dumps(clipped(text, length), ensure_ascii=False).translate(_ESCAPES)


def _mark(reader: Call, state: State) -> int:
    return state.inbox_marks.seen_through(reader.agent, reader.borrowing_token)


def _has_items(reader: Call) -> bool:
    return any(any(new_items(reader, space.state, _mark(reader, space.state))) for space in reader.in_view)


def _take_items(reader: Call, taken: dict[str, Item], *, is_alias: bool) -> bool:
    """Add new inbox items to `taken` while there is room, and say whether any were left."""
    is_any_left = False
    for state in (space.state for space in reader.in_view):
        mark = through = _mark(reader, state)
        for item in new_items(reader, state, mark):
            if _is_news_to(reader, state, item, is_alias=is_alias):
                if len(taken) >= ITEMS_MAX and item.n > through:  # One event can make several items.
                    is_any_left = True
                    break
                taken[item.id] = item
            through = item.n
        if through > mark:
            reader.note(partial(mark_seen, mark, InboxRead(through, reader.borrowing_token)), state.name)
    return is_any_left


def _is_news_to(reader: Call, state: State, item: Item, *, is_alias: bool) -> bool:
    agents = reader.state.agents
    if message := state.messages.get(item.id):
        if message.recipient == reader.agent:
            # A token that vouches for no name reads no private message. Its mark is its own, so none is lost.
            return reader.reader is not None
        return not is_alias  # A broadcast reaches the agent under its own name.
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


def _take_rules(reader: Call, agent: Agent, *, withdrawn_only: bool) -> list[str]:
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
    if withdrawn_only:
        changed = {key: memory for key, memory in changed.items() if not memory.is_always_given}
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
