import duckdb
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from eventlog.jetstream.follower import Position
from projections.checkpoint import rows, schema
from projections.checkpoint.schema import VectorRow


@settings(max_examples=25)
@given(st.lists(st.tuples(st.sampled_from("ab"), st.integers(0, 300)), max_size=30))
def test_rows_come_back_whole_and_in_the_order_asked_however_they_are_split(sizes):
    stored = [
        (name, VectorRow(f"{n:02}", f"{n:02}", "model", "digest", bytes(size)))
        for n, (name, size) in enumerate(sizes)
    ]
    with pytest.MonkeyPatch.context() as patch, duckdb.connect() as database:
        patch.setattr(rows, "STATEMENT_BYTES", 200)
        database.execute(schema.create_table(VectorRow))
        database.execute("CREATE TABLE checkpoint (sequence BIGINT, digest VARCHAR)")
        batch = rows.Batch()
        for name, row in stored:
            batch.append(name, row)
        batch.write(database, Position())

        assert sorted(rows.scan(database, VectorRow), key=lambda pair: pair[1].id) == stored
        picked = rows.scan(database, VectorRow, "WHERE strlen(data) > ? ORDER BY id DESC", [100])
        assert list(picked) == [pair for pair in reversed(stored) if len(pair[1].data) > 75]
        for ids in rows.row_ids(database, VectorRow):
            sql = "SELECT coalesce(sum(strlen(data)), 0) FROM vectors WHERE list_contains(?::BIGINT[], rowid)"
            assert database.execute(sql, [ids[1:]]).fetchone()[0] <= 200
