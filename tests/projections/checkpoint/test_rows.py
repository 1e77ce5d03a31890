import duckdb
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from eventlog.jetstream.follower import Position
from projections.checkpoint import rows, schema
from projections.folds.records import Erasure
from tests.story import NOON


@settings(max_examples=25)
@given(st.lists(st.tuples(st.sampled_from("ab"), st.integers(0, 300)), max_size=30))
def test_rows_come_back_whole_and_in_the_order_asked_however_they_are_split(sizes):
    stored = [(name, Erasure(f"{n:02}", "ana", NOON, "x" * size)) for n, (name, size) in enumerate(sizes)]
    with pytest.MonkeyPatch.context() as patch, duckdb.connect() as database:
        patch.setattr(rows, "STATEMENT_BYTES", 200)
        database.execute(schema.create_table(Erasure))
        database.execute("CREATE TABLE checkpoint (sequence BIGINT, digest VARCHAR)")
        batch = rows.Batch()
        for name, row in stored:
            batch.put(name, row, None)
        batch.write(database, Position())

        assert sorted(rows.scan(database, Erasure), key=lambda pair: pair[1].id) == stored
        picked = rows.scan(database, Erasure, "WHERE strlen(reason) > ? ORDER BY id DESC", [75])
        assert list(picked) == [pair for pair in reversed(stored) if len(pair[1].reason) > 75]
        for ids in rows.row_ids(database, Erasure):
            sql = "SELECT coalesce(sum(row_bytes), 0) FROM erasures WHERE list_contains(?::BIGINT[], rowid)"
            assert database.execute(sql, [ids[1:]]).fetchone()[0] <= 200
