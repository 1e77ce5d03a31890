"""When each workspace next has a lease or a ballot run out, so that none need be looked at before then."""

from datetime import datetime
from itertools import takewhile

from sortedcontainers import SortedList

from projections.replica.workspace import Workspace


class Alarms:
    """An alarm may ring early, as after a lease was renewed, but never late."""

    def __init__(self) -> None:
        self._times: SortedList[tuple[datetime, str]] = SortedList()

    def no_later_than(self, workspace: Workspace, moment: datetime) -> None:
        if workspace.wakes_at is None or moment <= workspace.wakes_at:
            self.set(workspace, moment)

    def set(self, workspace: Workspace, moment: datetime | None) -> None:
        if workspace.wakes_at:
            self._times.discard((workspace.wakes_at, workspace.name))
        workspace.wakes_at = moment
        if moment:
            self._times.add((moment, workspace.name))

    def ringing(self, now: datetime) -> list[str]:
        """The names of the workspaces, the most overdue first."""
        return [name for _, name in takewhile(lambda alarm: alarm[0] <= now, self._times)]
