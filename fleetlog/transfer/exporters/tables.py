"""A workspace's SQL tables as files for a notebook or a spreadsheet: whole, typed, and all of one moment."""

import glob
import http.client
import json
import shutil
import tempfile
import zipfile
from pathlib import Path
from typing import Literal

import duckdb

from fleetlog.connection import Connection
from fleetlog.errors import FleetlogError, Refused, Unreachable
from fleetlog.formats.spreadsheet import FORMULA_START

Format = Literal["duckdb", "parquet", "csv"]
DATABASE_NAME = "tables.duckdb"


def export_tables(connection: Connection, format: Format, destination: Path) -> list[Path]:
    """The files written: one DuckDB file, or a folder with a file for each table.

    Nothing at `destination` changes until all of them are ready.
    """
    if format == "duckdb" and destination.is_dir():
        destination /= DATABASE_NAME
    elif format != "duckdb" and destination.exists() and not destination.is_dir():
        raise FleetlogError(f"{destination} is a file. Give a folder, as each table gets a file of its own.")
    # On the destination's own file system, so that moving is one step.
    nearby = next(folder for folder in (destination, *destination.parents) if folder.is_dir())
    with tempfile.TemporaryDirectory(prefix=".fleetlog-", dir=nearby.absolute()) as scratch:
        tables = _download(connection, Path(scratch))
        try:
            if format == "duckdb":
                _require_replaceable(destination, tables)
                return [_move(_as_database(tables), destination)]
            files = [_as_csv(table) for table in tables] if format == "csv" else tables
        except duckdb.Error as error:
            raise FleetlogError(f"Nothing was written to {destination}. {error}") from None
        if destination.exists():
            return [_move(file, destination / file.name) for file in files]
        _move(files[0].parent, destination)
        return [destination / file.name for file in files]


def _download(connection: Connection, scratch: Path) -> list[Path]:
    response = connection.request("GET", "/tables.zip")
    try:
        if response.status != 200:
            raise Refused(json.loads(response.read())["error"])
        with (scratch / "tables.zip").open("w+b") as download:
            shutil.copyfileobj(response, download)
            with zipfile.ZipFile(download) as archive:
                return [Path(archive.extract(name, scratch / "tables")) for name in archive.namelist()]
    except (
        ConnectionError,
        TimeoutError,
        http.client.HTTPException,
        zipfile.BadZipFile,
        ValueError,
        KeyError,
    ):
        connection.close()
        raise Unreachable(
            f"The tables did not arrive whole from {connection.url}, so nothing was written. Try again."
        ) from None


def _require_replaceable(destination: Path, tables: list[Path]) -> None:
    if not (destination.exists() and destination.stat().st_size):
        return
    try:
        with duckdb.connect(destination, read_only=True) as database:
            held = database.execute("SELECT table_name FROM information_schema.tables").fetchall()
    except duckdb.Error:
        held = []
    if not held or not {name for (name,) in held} <= {table.stem for table in tables}:
        raise FleetlogError(
            f"{destination} is in use, or is more than an earlier export. Close it, or give another name."
        )


def _as_database(tables: list[Path]) -> Path:
    file = tables[0].with_name(DATABASE_NAME)
    with duckdb.connect(file) as database:
        for table in tables:
            database.execute(f"CREATE TABLE {_quoted(table.stem)} AS FROM {_rows_in(table)}")
    return file


def _as_csv(table: Path) -> Path:
    file, rows = table.with_suffix(".csv"), _rows_in(table)
    with duckdb.connect() as database:
        columns = database.execute(f"DESCRIBE FROM {rows}").fetchall()
        cells = ", ".join(f"{_cell(_quoted(name), kind)} AS {_quoted(name)}" for name, kind, *_ in columns)
        copy = f"COPY (SELECT {cells} FROM {rows}) TO ? (FORMAT csv, HEADER, FORCE_QUOTE *)"
        database.execute(copy, [str(file)]).fetchall()
    table.unlink()
    return file


def _cell(column: str, sql_type: str) -> str:
    if sql_type == "VARCHAR":
        return f"if(regexp_matches({column}, {_literal(FORMULA_START)}), '''' || {column}, {column})"
    if sql_type == "TIMESTAMP":
        return f"strftime({column}, '%Y-%m-%dT%H:%M:%S.%fZ')"
    return f"to_json({column})" if sql_type.endswith("[]") else column


def _move(source: Path, destination: Path) -> Path:
    destination.parent.mkdir(parents=True, exist_ok=True)
    return source.replace(destination)


def _rows_in(file: Path) -> str:
    """DuckDB would take the path for a pattern, and a folder named like `a=b` for a column."""
    return f"read_parquet({_literal(glob.escape(str(file)))}, hive_partitioning = false)"


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def _literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"
