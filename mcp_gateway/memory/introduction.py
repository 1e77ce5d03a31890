"""What a starting agent is given before it has asked for anything."""

from itertools import islice

from msgspec.structs import replace

from eventlog.format.names import GLOBAL
from mcp_gateway.core.arguments import Arguments
from mcp_gateway.core.results import Result, snippet
from mcp_gateway.core.views import MemoryView, title_from
from mcp_gateway.memory import deltas, handoffs
from mcp_gateway.memory.brain import BrainView, brain_view, project_summary, stale_decisions
from mcp_gateway.memory.context import always_in_context, kept_memories
from mcp_gateway.pipeline.call import Call
from mcp_gateway.pipeline.operation import Operation
from projections.folds.memories import Memory

LENGTH_MAX = 2500
MEMORIES = 15
OTHER_AGENTS = 6
STALE_DECISIONS = 3
OWN_LISTED = 5
OWN_WIDTH = 100


class GetIntroduction(Arguments, frozen=True, kw_only=True):
    """The rules, a short introduction and the context pack, as a client's start hook hands them to an
    agent. `own_note` adds the agent's own open threads, for one that has lost its context."""

    own_note: bool = False


class Introduction(Result, frozen=True):
    rules: list[MemoryView]
    profile: list[MemoryView]
    introduction: str
    pack: str
    settings: dict[str, bool]
    brain: BrainView
    own_work: str


async def get_introduction(call: Call, command: GetIntroduction) -> Introduction:
    await call.notes_settled()
    rules, state = always_in_context(call, "rule"), call.state
    kept = [memory for _, memory in islice(kept_memories([space.state for space in call.in_view]), MEMORIES)]
    stale = stale_decisions(state)
    # Corrections come first. A decision that the code has left behind comes next, however old it is.
    ranked = [*(memory for memory in kept if memory.type == "feedback"), *stale[:STALE_DECISIONS], *kept]
    memories = list({memory.id: memory for memory in ranked}.values())[:MEMORIES]
    notes = [
        note
        for note in handoffs.latest(state, call.now)
        if note.open_threads and (command.own_note or note.agent != call.agent)
    ]
    if (known := state.agents.get(call.agent)) and known.part == "subagent":
        memories, notes = [], []  # A hook gives it only the rules, so nothing else may count as shown.
    call.note_used((rule.workspace, rule.id) for rule in rules)
    profile, text = always_in_context(call, "profile"), introduction(memories, notes[:OTHER_AGENTS])
    deltas.begin_at_arrival(call)
    call.begin_context()
    call.note_shown(call.glimpse(entry.workspace, entry.id) for entry in (*rules, *profile))
    call.note_shown(
        call.glimpse(state.name if state.memories.get(memory.id) is memory else GLOBAL, memory.id)
        for memory in memories
        if f"[{memory.id}]" in text
    )
    call.note_shown(
        call.glimpse(state.name, note.id) for note in notes[:OTHER_AGENTS] if f"- {note.agent} (" in text
    )
    return Introduction(
        rules,
        profile,
        text,
        project_summary(state),
        state.settings.current(),
        replace(brain_view(state), state=None),
        _own_work(call),
    )


def _own_work(call: Call) -> str:
    """What the agent has in hand, which a resumed or compacted one may no longer know."""
    state, agent = call.state, call.agent
    assigned = sorted(state.tasks.open_for(agent), key=lambda task: (task.priority, task.n))
    tasks = {
        task.id: f"[{task.id}] {snippet(task.title, OWN_WIDTH)} ({task.status})"
        for task in (*state.tasks.in_hand_of(agent), *assigned)
    }
    topics = sorted(
        snippet(claim.topic_name, OWN_WIDTH)
        for claim in state.claims.held_by(agent)
        if claim.expires_at > call.now
    )
    lines = [_own_line("Your tasks", list(tasks.values())), _own_line("Your claims", topics)]
    if deltas.has_missed_changes(call):
        lines.append("Others have changed the memory since you last looked: get_delta says how.")
    return "\n".join(filter(None, lines))


def _own_line(heading: str, entries: list[str]) -> str:
    rest = f"; and {len(entries) - OWN_LISTED} more" if len(entries) > OWN_LISTED else ""
    return f"{heading}: {'; '.join(entries[:OWN_LISTED])}{rest}" if entries else ""


def introduction(memories: list[Memory], notes: list[handoffs.HandoffView]) -> str:
    """Every line is shortened alike until all fit, so that a long memory never pushes out an open thread."""
    for width in (400, 280, 200, 150, 110, 80, 60, 40):
        lines = ["Kept in memory:"] * bool(memories) + [_memory_line(memory, width) for memory in memories]
        lines += ["Left open by other agents:"] * bool(notes)
        for note in notes:
            threads = snippet("; ".join(note.open_threads), width * 2)
            summary = snippet(note.summary, width)
            lines.append(f"- {note.agent} ({note.at:%Y-%m-%d}, {note.id}): {summary} Open: {threads}")
        if len(text := "\n".join(lines)) <= LENGTH_MAX:
            return text
    return text[:LENGTH_MAX].rpartition("\n")[0]


def _memory_line(memory: Memory, width: int) -> str:
    kind: str = "correction" if memory.type == "feedback" else memory.type
    if memory.status == "stale":
        kind, text = f"stale {kind}", f"{memory.title.rstrip('.')}. {memory.stale_reason or ''}"
    elif memory.title == title_from(memory.content):
        text = memory.content
    else:
        text = f"{memory.title}: {memory.content}"
    return f"- [{memory.id}] {kind}: {snippet(text, width)}"


OPERATIONS = [Operation("get_introduction", GetIntroduction, Introduction, get_introduction, scope="read")]
