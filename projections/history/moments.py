"""A workspace at one moment of its past, without folding the whole log.

SQL picks out which records matter and counts the rest. The records themselves come from their stored
versions, or from the usual fold over just their events.
"""

import asyncio
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import msgspec

from eventlog.events.catalog import tags_about
from eventlog.events.tasks import ENDED
from eventlog.format.commits import Stamp
from projections.checkpoint.file import Checkpoint
from projections.checkpoint.schema import EventRow
from projections.folds.ballots import Ballot
from projections.folds.claims import Claim
from projections.folds.memories import IN_FORCE, LIVE, MemoryVersion
from projections.folds.state import State
from projections.folds.tasks import Task
from projections.history import queries

IN_LIST = """IN (SELECT unnest(from_json(?, '["VARCHAR"]')))"""


# A topic may be named like a task or a memory, so a subject alone does not pick a record's events.
CLAIM_TAGS = tags_about("topic")
TASK_TAGS = tags_about("task", "workflow")
RECORD_TAGS = tags_about("record")


@dataclass(frozen=True)
class Moment:
    checkpoint: Checkpoint
    workspace: str
    at: datetime
    n: int  # The number of the last event by then.

    @classmethod
    async def find(cls, checkpoint: Checkpoint, workspace: str, at: datetime) -> "Moment":
        sql = 'SELECT coalesce(max(n), 0) FROM events WHERE workspace = ? AND "at" <= ?'
        parameters = [workspace, queries.sql_time(at)]
        [(n,)] = await checkpoint.read(lambda database: database.execute(sql, parameters).fetchall())
        return cls(checkpoint, workspace, at, n)

    @classmethod
    async def after_event(cls, checkpoint: Checkpoint, workspace: str, n: int) -> "Moment":
        """Finer than a time, since all the events of a commit have the same."""
        [event] = await checkpoint.select(EventRow, workspace, "n = ?", n)
        return cls(checkpoint, workspace, event.at, n)

    async def rules(self) -> list[MemoryVersion]:
        """The rules in force, oldest first."""
        ever_a_rule = "id IN (SELECT id FROM memory_versions WHERE workspace = $1 AND type = 'rule')"
        picked = await self._rows(
            f"""SELECT id, max(version) FROM memory_versions
            WHERE workspace = $1 AND n <= $2 AND {ever_a_rule} GROUP BY id""",
            self.n,
        )
        rules = [m for m in await self._versions(picked) if m.type == "rule" and m.status in IN_FORCE]
        return sorted(rules, key=lambda rule: (rule.created_at, rule.id))

    async def memories(self, limit: int) -> tuple[list[MemoryVersion], int]:
        """The live memories, less the rules in force, the last changed first; and how many there were."""
        picked = await self._rows(
            f"""SELECT id, max(version), count(*) OVER () FROM memory_versions
            WHERE workspace = $1 AND n <= $2 GROUP BY id
            HAVING arg_max(status IN {LIVE} AND NOT (type = 'rule' AND status IN {IN_FORCE}), version)
            ORDER BY max(updated_at) DESC, id LIMIT {limit:d}""",
            self.n,
        )
        found = {memory.id: memory for memory in await self._versions(picked)}
        return [found[row[0]] for row in picked], picked[0][2] if picked else 0

    async def claims(self) -> list[Claim]:
        """The claims held, the newest first."""
        held = await self._rows(
            """SELECT subject, max(n) FILTER (type = 'topic_claimed') FROM events
            WHERE workspace = $1 AND n <= $2 AND list_contains($3, type) GROUP BY subject
            HAVING arg_max(type, n) NOT IN ('topic_released', 'claim_lapsed')""",
            self.n,
            CLAIM_TAGS,
        )
        state = await self._fold(CLAIM_TAGS, dict(held))
        claims = [claim for claim in state.claims.by_expiry.rising() if claim.expires_at > self.at]
        return sorted(claims, key=lambda claim: -claim.fencing_token)

    async def ballots(self) -> tuple[State, list[Ballot]]:
        """The open ballots, the newest first, in a state that holds their memories."""
        voted_on = await self._rows(
            """SELECT memory_id, 0 FROM ballots
            WHERE workspace = $1 AND opened_at <= $2 AND closes_at > $2 AND coalesce(closed_at, $2) >= $2""",
            queries.sql_time(self.at),
        )
        state = await self._fold(RECORD_TAGS, dict(voted_on))
        return state, sorted(state.ballots.open.rising(), key=lambda ballot: -ballot.n)

    async def tasks(self, limit: int) -> tuple[State, list[Task], int, int]:
        """Open tasks first, then the last changed, in a state that holds their deps. Then two counts: of all
        tasks, and of open tasks."""
        picked = await self._rows(
            f"""SELECT task_id, count(*) OVER (), count(*) FILTER (NOT ended) OVER () FROM (
                SELECT task_id, max(n) AS last, arg_max(status, n) IN {ENDED} AS ended FROM task_history
                WHERE workspace = $1 AND n <= $2 GROUP BY task_id
            ) ORDER BY ended, last DESC, task_id LIMIT {limit:d}""",
            self.n,
        )
        ids = [row[0] for row in picked]
        state = await self._fold_tasks(ids)
        others = {dep for task_id in ids for dep in state.tasks[task_id].deps}
        if any(state.tasks[task_id].parent for task_id in ids):  # A child may wait for any unfinished task.
            others |= await self._unfinished_tasks()
        if any(other not in state.tasks for other in others):
            state = await self._fold_tasks({*ids, *others})
        total, still_open = picked[0][1:] if picked else (0, 0)
        return state, [state.tasks[task_id] for task_id in ids], total, still_open

    async def _unfinished_tasks(self) -> set[str]:
        rows = await self._rows(
            """SELECT task_id FROM task_history WHERE workspace = $1 AND n <= $2
            GROUP BY task_id HAVING arg_max(status, n) <> 'completed'""",
            self.n,
        )
        return {task_id for (task_id,) in rows}

    async def _fold_tasks(self, ids: Collection[str]) -> State:
        """One node's failure blocks others, so a run is folded whole."""
        runs = await self._rows(
            f"""SELECT workflow_id, task_id FROM workflow_nodes WHERE workspace = ? AND workflow_id IN
            (SELECT workflow_id FROM workflow_nodes WHERE workspace = ? AND task_id {IN_LIST})""",
            self.workspace,
            _as_json(ids),
        )
        return await self._fold(TASK_TAGS, dict.fromkeys([*ids, *(name for run in runs for name in run)], 0))

    async def _fold(self, tags: list[str], first_n_by_subject: dict[str, int]) -> State:
        state = State(self.workspace)
        if first_n_by_subject:
            rows = await self.checkpoint.select(
                EventRow,
                self.workspace,
                """n <= ? AND list_contains(?, type) AND EXISTS (
                    FROM json_each(?) AS wanted WHERE wanted.key = subject AND n >= wanted.value::BIGINT
                ) ORDER BY n""",
                self.n,
                tags,
                msgspec.json.encode(first_n_by_subject).decode(),
            )
            await asyncio.to_thread(_apply, state, rows)
        return state

    async def _versions(self, picked: Sequence[tuple[Any, ...]]) -> list[MemoryVersion]:
        if not picked:
            return []
        # Rows are found by their keys alone, so that only the wanted ones' texts are read.
        condition = f"""rowid IN (
            SELECT rowid FROM memory_versions WHERE workspace = ? AND version || ' ' || id {IN_LIST}
        )"""
        keys = _as_json([f"{row[1]} {row[0]}" for row in picked])
        return await self.checkpoint.select(MemoryVersion, self.workspace, condition, self.workspace, keys)

    async def _rows(self, sql: str, *parameters: object) -> list[Any]:
        """The first parameter of `sql` is the workspace."""
        given = [self.workspace, *parameters]
        return await self.checkpoint.read(lambda database: database.execute(sql, given).fetchall())


def _as_json(names: Collection[str]) -> str:
    return msgspec.json.encode(list(names)).decode()


def _apply(state: State, rows: list[EventRow]) -> None:
    for row in rows:
        state.apply(row.event, Stamp(row.n, row.at, row.by, row.verified, row.ballot_n))
