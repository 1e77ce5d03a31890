"""The concerns of many workspaces, at a cost that follows those in use."""

import asyncio
import time
from collections.abc import Iterable
from datetime import datetime
from typing import NamedTuple
from weakref import WeakKeyDictionary

from eventlog.events.messages import OWNER
from mcp_gateway.oversight.rules.concern import Concern
from mcp_gateway.oversight.rules.concerns import concerns, key_of, may_gain_concerns, place
from mcp_gateway.runtime.gateway import Gateway
from mcp_gateway.work.rules.stalls import Outlook
from projections.folds.messages import Message
from projections.replica.workspace import Workspace

STEP_SECONDS = 0.005
# Without a commit, only time changes a workspace's concerns, and less often the longer it has been quiet. So
# those of one that is not loaded are kept for this share of that time.
KEPT_FOR_SHARE = 0.05


class Finding(NamedTuple):
    sequence: int
    good_until: datetime | None  # None if only a commit can change it.
    concerns: list[Concern]
    n: int
    to_owner: list[Message]  # Those of the first `n` events' messages that were still concerns.


_findings = WeakKeyDictionary[Workspace, Finding]()


async def survey(gateway: Gateway, workspaces: Iterable[Workspace]) -> list[Concern]:
    found, paused_at = list[Concern](), time.monotonic()
    for workspace in list(workspaces):
        found += _concerns_of(gateway, workspace)
        if time.monotonic() - paused_at > STEP_SECONDS:
            await asyncio.sleep(0)
            paused_at = time.monotonic()
    return sorted(found, key=place)


def _concerns_of(gateway: Gateway, workspace: Workspace) -> list[Concern]:
    known, state = _findings.get(workspace), workspace.state
    is_current = known and known.sequence == workspace.sequence and not workspace.is_loaded
    if known and is_current and (known.good_until is None or gateway.clock.now() < known.good_until):
        return known.concerns
    now, roster = gateway.clock.now(), gateway.roster(workspace.name)
    still_open, read_through = (known.to_owner, known.n) if known else ([], 0)
    to_owner = [*still_open, *state.messages.sent_to(OWNER, after=read_through)]
    found = concerns(Outlook(state, roster, now), to_owner) if state.exists else []
    keys = {concern.key for concern in found}
    still_open = [sent for sent in to_owner if key_of(sent) in keys]
    quiet_since = max(
        [state.at, roster.listening_since or now, *(heard.at for heard in roster.heard.values())]
    )
    good_until = now + KEPT_FOR_SHARE * (now - quiet_since) if found or may_gain_concerns(state) else None
    _findings[workspace] = Finding(workspace.sequence, good_until, found, state.n, still_open)
    if not workspace.is_loaded:
        gateway.replica.shed(workspace)
    return found
