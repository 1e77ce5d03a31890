"""What an agent was shown, and who was shown a record."""

from datetime import datetime

from eventlog.format.names import GLOBAL
from mcp_gateway.core.arguments import Arguments, Id, Limit, Name
from mcp_gateway.core.refusals import Refusal
from mcp_gateway.core.results import Result
from mcp_gateway.core.views import title_from, view
from mcp_gateway.pipeline.call import Call
from mcp_gateway.pipeline.identity import Home
from mcp_gateway.pipeline.operation import Operation
from projections.folds.handoffs import Handoff
from projections.folds.showings import Showing
from projections.folds.state import State
from projections.history import showings

SHOWINGS_MAX = 5000


class GetShowings(Arguments, frozen=True, kw_only=True):
    """What `agent` was shown, or who was shown the record `id`: the latest `limit`, oldest first. For a
    record of `global`, in every workspace that the caller may read."""

    agent: Name | None = None
    id: Id | None = None
    limit: Limit = 200


class ShowingView(Result, frozen=True):
    id: str
    version: int
    from_workspace: str
    agent: str
    workspace: str
    via: str
    at: datetime
    after_n: int
    title: str = ""  # Of that version.
    status: str = ""  # Of the record now.
    current_version: int = 1
    tasks: tuple[str, ...] = ()  # For a record's showings: what that agent then worked on.
    files: tuple[str, ...] = ()


class Showings(Result, frozen=True):
    showings: list[ShowingView]
    more: bool


async def get_showings(call: Call, command: GetShowings) -> Showings:
    if not (command.agent or command.id):
        raise Refusal("invalid", "Give an `agent`, or a record's `id`.")
    names = [call.workspace_name]
    if command.id and call.workspace_name == GLOBAL:
        names = [GLOBAL, *(name for name in call.gateway.replica.workspaces if call.grant.sees(name))]
    await call.gateway.bookkeeper.write_now(names)
    limit = min(command.limit, SHOWINGS_MAX)
    rows = await showings.showings(
        call.checkpoint,
        names,
        agent=command.agent,
        record=(call.workspace_name, command.id) if command.id else None,
        limit=limit + 1,
    )
    shown = rows[:limit][::-1]
    titles = await showings.version_titles(
        call.checkpoint, {(row.from_workspace, row.id) for _, row in shown}
    )
    work = await showings.work_after(call.checkpoint, shown) if command.id else {}
    views = [
        _view(call, workspace, row, titles, work.get((workspace, row.agent, row.after_n), ((), ())))
        for workspace, row in shown
    ]
    return Showings(views, len(rows) > limit)


def _view(
    call: Call, workspace: str, row: Showing, titles: dict[tuple[str, str, int], str], work: showings.Work
) -> ShowingView:
    home = call.gateway.replica.workspace(row.from_workspace).state
    occasion = row.id, row.version, row.from_workspace, row.agent, workspace, row.via, row.at, row.after_n
    if (record := home.find(row.id)) is None:  # It was in `global`, whose log was restored from before that.
        return ShowingView(*occasion)
    now = view(home, record)
    title = now.title if row.version == now.version else titles.get((home.name, row.id, row.version), "")
    if isinstance(record, Handoff):
        title = title_from(title)
    return ShowingView(*occasion, title, now.status, now.version, *work)


def _holds(state: State, command: GetShowings, _: str) -> bool:
    return bool(state.find(command.id) if command.id else command.agent in state.agents)


OPERATIONS = [
    Operation(
        "get_showings",
        GetShowings,
        Showings,
        get_showings,
        scope="read",
        home=Home(_holds, id_argument="id", reaches_global=True),
    )
]
