"""A table of observations: `run_at, agent_name, category, token, content, metadata`."""

import re
from collections import Counter

from fleetlog.connection import Json
from fleetlog.transfer.exporters.folder import MARK
from fleetlog.transfer.importers.dates import Dates
from fleetlog.transfer.importers.harvest import InputFile, fingerprint, text_of, without_blanks
from fleetlog.transfer.importers.json_rows import DECODER, Row

NAME = "observations"
COLUMNS = ("run_at", "agent_name", "category", "token", "content", "metadata")
NULLS = ("NULL", "\\N")  # How database tools write an absent value into a CSV file.


def column_name(heading: object) -> str:
    """`Run At`, `run-at` and `runAt` are all `run_at`."""
    letters = re.sub(r"[\W_]", "", str(heading)).lower()
    return next((name for name in COLUMNS if name.replace("_", "") == letters), str(heading).strip())


def recognises(row: Json) -> bool:
    names = set(map(column_name, row))
    return "content" in names and bool(names & {"run_at", "agent_name"})


def read(file: InputFile, rows: list[Row]) -> None:
    rows = [Row(line, {column_name(name): value for name, value in row.items()}) for line, row in rows]
    dates = Dates(file.date_order, (row.get("run_at") for _, row in rows))
    repeats: Counter[str] = Counter()
    for line, row in rows:
        with file.row(line):
            observation = (
                {name: row.get(name) for name in COLUMNS} if MARK in row else _observation(row, dates)
            )
            repeats[key := fingerprint(repr(observation))] += 1
            observation["part"] = str(repeats[key]) if repeats[key] > 1 else None
            file.add("observations", line, observation, row if MARK in row else None)


def _observation(row: Json, dates: Dates) -> Json:
    row = {name: None if name != "content" and value in NULLS else value for name, value in row.items()}
    others = {name: value for name, value in row.items() if name.lower() not in (*COLUMNS, "id", "")}
    return {
        "content": text_of(row, "content", required=True),
        "run_at": dates.read(row.get("run_at")),
        "agent_name": text_of(row, "agent_name"),
        "category": text_of(row, "category"),
        "token": text_of(row, "token"),
        "metadata": without_blanks(others) | _metadata(row.get("metadata")),
    }


def _metadata(cell: object) -> Json:
    if isinstance(cell, str):
        try:
            cell = DECODER.decode(cell) if cell.strip() else None
        except (ValueError, RecursionError):
            return {"text": str(cell).strip()}
    if cell is None:
        return {}
    return cell if isinstance(cell, dict) else {"value": cell}
