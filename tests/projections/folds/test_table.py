from hypothesis import given
from hypothesis import strategies as st

from projections.folds.table import Record, Table


class Row(Record, frozen=True):
    key_: str
    labels: tuple[str, ...]
    rank: int


letters = st.sampled_from("abc")
rows = st.builds(Row, letters, st.lists(letters, max_size=3).map(tuple), st.integers(0, 3))


@given(st.lists(rows, unique_by=lambda row: row.key), st.lists(st.tuples(rows, st.booleans())))
def test_indexes_always_agree_with_a_scan(loaded, steps):
    table = Table()
    labelled = table.lookup(lambda row: row.labels)
    ranked = table.ordered(lambda row: [(label, row.rank) for label in sorted(set(row.labels))])
    for row in loaded:
        table.set(row.key, row)
    assert list(table.values()) == loaded
    for row, remove in steps:
        table.set(row.key, None if remove and row.key in table else row)
        for label in "abc":
            scanned = sorted((row for row in table.values() if label in row.labels), key=lambda row: row.key)
            assert labelled(label) == scanned
            scanned.sort(key=lambda row: row.rank)
            assert list(ranked.rising(label)) == scanned
            assert list(ranked.falling(label, below=2)) == [row for row in reversed(scanned) if row.rank < 2]
            assert list(ranked.rising_from(lambda row: row.rank >= 2, label)) == list(
                ranked.rising(label, start=2)
            )
