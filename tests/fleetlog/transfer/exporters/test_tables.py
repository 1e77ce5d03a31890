import csv
import http.server
import json
import threading

import duckdb
import pytest

from fleetlog.connection import Connection
from fleetlog.errors import FleetlogError, Refused
from fleetlog.transfer.exporters.tables import export_tables
from projections.sql.tables import TABLES

TEXTS = ["=SUM(A1)", "+1", "-2", "@home", "＝1", 'Plain, "quoted"\nand 日本語']


@pytest.fixture
def connection(gateway, workspace):
    with gateway.connect(workspace=workspace) as connection:
        for text in TEXTS:
            connection.call("remember", content=text, tags=["a b", "c"], metadata={"k": 1})
        yield connection


def test_a_duckdb_file_holds_every_table_with_its_types(connection, tmp_path):
    [file] = export_tables(connection, "duckdb", tmp_path / "it's [a]=b" / "shop.duckdb")
    with duckdb.connect(file) as database:
        for table in TABLES:
            assert {
                row[0]: row[1] for row in database.execute(f"DESCRIBE {table.name}").fetchall()
            } == table.columns
        assert {text for (text,) in database.execute("SELECT content FROM memories").fetchall()} == set(TEXTS)


def test_parquet_files_are_whole_past_the_limits_of_a_query(connection, tmp_path):
    passages = [{"origin": str(n), "kind": "doc", "text": f"{n} " + "." * 50_000} for n in range(100)]
    for part in (passages[:50], passages[50:]):
        connection.call(
            "ingest", tasks=[{"id": p["origin"], "title": "t", "description": p["text"]} for p in part]
        )
    files = export_tables(connection, "parquet", tmp_path / "out")
    assert files == [tmp_path / "out" / f"{table.name}.parquet" for table in TABLES]
    whole = "SELECT count(*) FROM read_parquet(?) WHERE ready AND length(description) > 50000"
    assert duckdb.execute(whole, [str(tmp_path / "out" / "tasks.parquet")]).fetchall() == [(100,)]


def test_no_csv_cell_is_a_formula(connection, tmp_path):
    folder = tmp_path / "it's [a]=b"
    folder.mkdir()
    export_tables(connection, "csv", folder)
    with (folder / "memories.csv").open(newline="", encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    assert {row["content"] for row in rows} == {*(f"'{text}" for text in TEXTS[:-1]), TEXTS[-1]}
    assert (json.loads(rows[0]["tags"]), json.loads(rows[0]["metadata"])) == (["a b", "c"], {"k": 1})
    assert rows[0]["created_at"].endswith("Z")
    assert {file.suffix for file in folder.iterdir()} == {".csv"}


def test_an_earlier_export_is_replaced_but_no_other_file(connection, tmp_path):
    [file] = export_tables(connection, "duckdb", tmp_path)
    connection.call("remember", content="Later.")
    export_tables(connection, "duckdb", file)
    with duckdb.connect(file) as database:
        assert database.execute("SELECT count(*) FROM memories").fetchall() == [(len(TEXTS) + 1,)]
        database.execute("CREATE TABLE my_work AS SELECT 1")
    (notes := tmp_path / "notes.txt").write_text("Mine.")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    for kind, destination in (("duckdb", file), ("duckdb", notes), ("csv", notes)):
        with pytest.raises(FleetlogError, match=destination.name):
            export_tables(connection, kind, destination)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_a_refusal_writes_nothing(gateway, tmp_path):
    with gateway.connect(workspace="no such/name") as connection, pytest.raises(Refused):
        export_tables(connection, "csv", tmp_path / "out")
    assert not list(tmp_path.iterdir())


def test_a_download_that_is_cut_off_writes_nothing(gateway, workspace, tmp_path):
    _, whole = gateway.request(f"/tables.zip?workspace={workspace}")

    class CuttingProxy(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.send_header("Content-Length", str(len(whole)))
            self.end_headers()
            self.wfile.write(whole[: len(whole) // 2])

    with http.server.HTTPServer(("127.0.0.1", 0), CuttingProxy) as proxy:
        threading.Thread(target=proxy.handle_request).start()
        with pytest.raises(FleetlogError, match="did not arrive whole"):
            export_tables(Connection(f"127.0.0.1:{proxy.server_port}"), "parquet", tmp_path / "out")
    assert not list(tmp_path.iterdir())
