import json
from pathlib import Path

from projections.sql.tables import TABLES

RELEASED = json.loads(Path(__file__).with_name("released_columns.json").read_text())


def test_new_columns_come_last_so_that_select_star_keeps_its_order():
    columns = {table.name: " ".join(table.columns) for table in TABLES}
    assert [
        name for name, released in RELEASED.items() if not f"{columns[name]} ".startswith(f"{released} ")
    ] == []
