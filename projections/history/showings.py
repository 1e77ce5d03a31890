"""Reading who was shown what, and what they did next."""

from collections.abc import Collection, Sequence

import msgspec

from projections.checkpoint.file import Checkpoint
from projections.checkpoint.rows import scan
from projections.folds.showings import Showing

WORK_LISTED_MAX = 20
_OCCASIONS = '[{"workspace": "VARCHAR", "agent": "VARCHAR", "after_n": "BIGINT", "since": "TIMESTAMP"}]'

Work = tuple[tuple[str, ...], tuple[str, ...]]  # The ids of tasks, and files.


async def showings(
    checkpoint: Checkpoint,
    workspaces: Sequence[str],
    *,
    agent: str | None,
    record: tuple[str, str] | None,
    limit: int,
) -> list[tuple[str, Showing]]:
    """Newest first, each with the workspace that it happened in. `record` is a workspace and an id."""
    clause = f"""WHERE workspace IN (SELECT unnest($1::VARCHAR[])) AND agent = coalesce($2, agent)
        AND from_workspace = coalesce($3, from_workspace) AND id = coalesce($4, id)
        ORDER BY "at" DESC, n DESC, id DESC LIMIT {limit:d}"""
    parameters = [list(workspaces), agent, *(record or (None, None))]
    return await checkpoint.read(lambda database: list(scan(database, Showing, clause, parameters)))


async def version_titles(
    checkpoint: Checkpoint, records: Collection[tuple[str, str]]
) -> dict[tuple[str, str, int], str]:
    """By workspace, id and version. A note's summary stands for its title."""
    sql = """
        WITH versions AS (
            SELECT workspace, id, version, title FROM memory_versions
            UNION ALL SELECT workspace, slug, version, title FROM skill_versions
            UNION ALL SELECT workspace, subject,
                row_number() OVER (PARTITION BY workspace, subject ORDER BY n),
                coalesce(data ->> 'summary', '')
            FROM events WHERE type = 'handoff_left'
        )
        FROM versions
        WHERE workspace || ' ' || id IN (SELECT unnest(from_json(?, '["VARCHAR"]')))"""
    keys = msgspec.json.encode([" ".join(record) for record in records]).decode()
    rows = await checkpoint.read(lambda database: database.execute(sql, [keys]).fetchall())
    return {(workspace, record_id, version): title for workspace, record_id, version, title in rows}


async def work_after(
    checkpoint: Checkpoint, shown: Sequence[tuple[str, Showing]]
) -> dict[tuple[str, str, int], Work]:
    """The tasks and files that each agent changed in the day after it was shown something.

    By the workspace, the agent and `after_n`.
    """
    sql = f"""
        WITH shown AS (
            SELECT unnest(from_json(?, '{_OCCASIONS}'), recursive := true)
        ), deeds AS (
            SELECT workspace, "by" AS agent, n, "at", task_id AS task, NULL AS file FROM task_history
            UNION ALL SELECT workspace, agent, n, "at", NULL, unnest(files) FROM posts WHERE kind = 'editing'
            UNION ALL SELECT workspace, agent, n, "at", NULL, unnest(files) FROM handoffs
        )
        SELECT workspace, agent, after_n,
            coalesce(list(DISTINCT task ORDER BY task) FILTER (task IS NOT NULL), [])[:{WORK_LISTED_MAX}],
            coalesce(list(DISTINCT file ORDER BY file) FILTER (file IS NOT NULL), [])[:{WORK_LISTED_MAX}]
        FROM shown JOIN deeds USING (workspace, agent)
        WHERE n > after_n AND "at" < since + INTERVAL 1 DAY
        GROUP BY ALL"""
    occasions = [
        {"workspace": name, "agent": row.agent, "after_n": row.after_n, "since": row.at}
        for name, row in shown
    ]
    encoded = msgspec.json.encode(occasions).decode()
    rows = await checkpoint.read(lambda database: database.execute(sql, [encoded]).fetchall())
    return {(name, agent, n): (tuple(tasks), tuple(files)) for name, agent, n, tasks, files in rows}
