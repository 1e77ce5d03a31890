import pytest

from eventlog.jetstream.follower import Position
from projections.checkpoint.errors import CheckpointError
from projections.checkpoint.file import Checkpoint


@pytest.mark.anyio
@pytest.mark.parametrize(
    ("sql", "is_damaged"),
    [
        ("SELECT 1e30::BIGINT", False),
        ("SELECT 9223372036854775807 + 1", False),
        ("SELECT nothing FROM events", False),
        ("SELEKT", False),
        ("SELECT ?", False),
        ("DROP TABLE events; SELECT * FROM events", True),
    ],
)
async def test_a_faulty_query_does_not_condemn_the_file(tmp_path, sql, is_damaged):
    checkpoint = Checkpoint(tmp_path / "file.duckdb", "log", Position)
    await checkpoint.open()
    with pytest.raises(CheckpointError):
        await checkpoint.read(lambda database: database.execute(sql).fetchall())
    await checkpoint.close()
    assert checkpoint.is_damaged is is_damaged


@pytest.mark.anyio
async def test_a_query_that_outgrows_the_usual_memory_gets_more_and_gives_it_back(tmp_path):
    checkpoint = Checkpoint(tmp_path / "file.duckdb", "log", Position)
    await checkpoint.open()

    def ask(sql):
        return checkpoint.read(lambda database: database.execute(sql).fetchall())

    usual = await ask("SELECT current_setting('memory_limit')")
    assert await ask("SELECT len(list(range)) FROM range(40_000_000)") == [(40_000_000,)]
    assert await ask("SELECT current_setting('memory_limit')") == usual
    await checkpoint.close()
