"""Read-only SQL over one workspace, the guide to its tables, and a download of them whole."""

import asyncio
import zipfile
from pathlib import Path
from typing import Annotated, Any
from weakref import WeakKeyDictionary

from msgspec import Meta
from starlette.background import BackgroundTask
from starlette.requests import Request
from starlette.responses import FileResponse, Response
from starlette.routing import Route

from mcp_gateway.audit.sql_examples import EXAMPLES
from mcp_gateway.core.arguments import FILLED, HIDDEN, Arguments, Limit, Text, described
from mcp_gateway.core.refusals import Refusal
from mcp_gateway.core.results import Budget, Result
from mcp_gateway.pipeline.call import Call
from mcp_gateway.pipeline.dispatch import dispatch
from mcp_gateway.pipeline.operation import Operation
from mcp_gateway.runtime.gateway import Gateway
from mcp_gateway.web.http import gateway_of, origin_of
from projections.checkpoint.file import Checkpoint
from projections.sql.messages import QueryFailed
from projections.sql.runner import Runner
from projections.sql.snapshots import Layer
from projections.sql.tables import TABLES

ROWS_MAX = 10_000
REPLY_BYTES_MAX = 4 * 2**20
SECONDS_MAX = 30

# A rebuilt checkpoint may be of another log, so it starts with no snapshots.
_runners: WeakKeyDictionary[Checkpoint, Runner] = WeakKeyDictionary()


class QuerySql(Arguments, frozen=True, kw_only=True):
    """One read-only DuckDB query over this workspace, to count, rank or join. Tables: events(n, type, at, by,
    subject, data), memories, tasks, claims, observations. SHOW TABLES and DESCRIBE give the rest."""

    sql: Annotated[Text, FILLED]
    limit: Limit = 200
    timeout_seconds: Annotated[
        float, Meta(ge=0.1, le=SECONDS_MAX), HIDDEN, described("The time that the query may take")
    ] = 10


class Rows(Result, frozen=True):
    columns: list[str]
    types: list[str]
    rows: list[list[Any]]
    more: bool


class GetSqlGuide(Arguments, frozen=True, kw_only=True):
    """The tables that `query_sql` reads, with their columns, and queries to start from."""


class Column(Result, frozen=True):
    name: str
    type: str


class TableGuide(Result, frozen=True):
    name: str
    description: str
    columns: list[Column]


class Example(Result, frozen=True):
    title: str
    sql: str


class SqlGuide(Result, frozen=True):
    tables: list[TableGuide]
    queries: list[Example]


async def query_sql(call: Call, command: QuerySql) -> Rows:
    try:
        answer = await _runner(call.gateway).query(
            call.checkpoint,
            call.state,
            command.sql,
            rows_max=min(command.limit, ROWS_MAX),
            bytes_max=min(Budget(command.max_tokens).left, REPLY_BYTES_MAX),
            seconds_max=command.timeout_seconds,
        )
    except QueryFailed as error:
        raise Refusal(error.failure.code, error.failure.message) from None
    if answer.more:
        way = "raise `limit`" if len(answer.rows) == command.limit < ROWS_MAX else "take fewer columns"
        call.warn(f"There are more rows: {way}, or go on with ORDER BY and OFFSET {len(answer.rows)}.")
    return Rows(answer.columns, answer.types, answer.rows, answer.more)


async def get_sql_guide(_: Call, __: GetSqlGuide) -> SqlGuide:
    tables = [
        TableGuide(table.name, table.description, [Column(*column) for column in table.columns.items()])
        for table in TABLES
    ]
    return SqlGuide(tables, [Example(*example) for example in EXAMPLES.items()])


async def download_tables(request: Request) -> Response:
    """Every table of one moment, as a zip of Parquet files."""
    layers: list[Layer] = []

    async def copy(call: Call, _: Arguments) -> Result:
        layers.append(await _runner(call.gateway).snapshots.copy(call.checkpoint, call.state))
        await asyncio.to_thread(_zip, layers[0])
        return Result()

    # As an operation, it is admitted, placed in a workspace and logged like any other read.
    operation = Operation("download_tables", Arguments, Result, copy, scope="read")
    await dispatch(gateway_of(request), operation, {}, origin_of(request))
    archive = _archive(layers[0])
    return FileResponse(archive, filename=archive.name, background=BackgroundTask(layers.clear))


def _archive(layer: Layer) -> Path:
    return layer.folder / "tables.zip"


def _zip(layer: Layer) -> None:
    with zipfile.ZipFile(_archive(layer), "w") as archive:
        for file in map(layer.file, layer.row_counts):
            archive.write(file, file.name)
            file.unlink()


def _runner(gateway: Gateway) -> Runner:
    checkpoint = gateway.replica.checkpoint
    if checkpoint not in _runners:
        _runners[checkpoint] = Runner(gateway.options.projections / "sql")
    return _runners[checkpoint]


OPERATIONS = [
    Operation("query_sql", QuerySql, Rows, query_sql, scope="read", group="audit"),
    Operation("get_sql_guide", GetSqlGuide, SqlGuide, get_sql_guide, scope="read"),
]
ROUTES = [Route("/tables.zip", download_tables)]
