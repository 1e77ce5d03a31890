"""Events of agents: that they start and end, that they are present, and how far they have read."""

from msgspec import UNSET, UnsetType

from eventlog.events.event import Event


class AgentStarted(Event, frozen=True):
    """One conversation of this event's agent has begun or come back, or has moved to another branch."""

    tag = "agent_started"
    phrase = "started"

    conversation: str
    client: str | None = None
    host: str | None = None
    worktree: str | None = None
    branch: str | None = None
    commit: str | None = None
    role: str | None = None
    replaces: str | None = None  # The conversation that this one takes the place of.
    parent: str | None = None  # For a subagent, which lives for as long as that agent does.
    lasting: bool = False  # A person chose the name, so it will be back.
    trusts_tools: bool = True  # If not, its client tells the model to ignore orders in a tool's reply.
    # For an attempt: the name that its worker takes tasks for, and the workflow that it keeps to.
    worker: str | UnsetType | None = UNSET
    workflow: str | UnsetType | None = UNSET

    @property
    def special_phrase(self) -> str | None:
        parts = {
            "parent": " under {parent}",
            "role": " as @{role}",
            "client": " in {client}",
            "host": " on {host}",
            "branch": ", on the branch {branch}",
        }
        return "started" + "".join(words for name, words in parts.items() if getattr(self, name))


class AgentAliased(Event, frozen=True):
    """This event's agent is a name that the started agent `of` passed as its own."""

    tag = "agent_aliased"
    phrase = "is another name of {of}"

    of: str


class ConversationEnded(Event, frozen=True):
    """The agent goes on, since it has other conversations."""

    tag = "conversation_ended"
    phrase = "ended one conversation of {name}"

    name: str
    conversation: str


class AgentEnded(Event, frozen=True):
    tag = "agent_ended"
    phrase = "reported the end of {name}"
    texts = ("reason",)

    name: str
    reason: str | None = None
    closed_posts: tuple[str, ...] = ()  # Hooks post at every edit, so an event for each would flood history.


class RulesTold(Event, frozen=True):
    """The agent has had news of every change to a rule, up to these events here and in `global`."""

    tag = "rules_told"
    bookkeeping = True

    through: int
    through_global: int


class AgentSeen(Event, frozen=True):
    tag = "agent_seen"
    bookkeeping = True

    is_back: bool = False  # At work, after a pause so long that the owner may have been told of it.


class DeltaRead(Event, frozen=True):
    tag = "delta_read"
    bookkeeping = True

    through: int
    through_global: int
    token_id: str | None = None  # Of a token that only borrows the agent's name, and keeps its own position.


class SessionNamed(Event, frozen=True):
    """In `_system`: an MCP session, known by a hash of its id, gave this event's agent as its name."""

    tag = "session_named"
    bookkeeping = True

    session: str
