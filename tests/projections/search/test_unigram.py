"""Our tokenizer against the library's, on the multilingual model's own pieces."""

import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from tokenizers import Tokenizer

from projections.search.embedders import MULTILINGUAL_MODEL
from projections.search.hub import fetch_file
from projections.search.unigram import Unigram

PIECES = [
    "Ne jamais déployer",
    "l’équipe",
    "Straße",
    "部署前必须备份",
    "копия",
    "ﬁ½",
    "🚚🫠",
    "\U00013000",
    "get_user()",
]
PIECES += ["e\u0301", "ลำดับ", "▁", " ", "\n", "\xa0", "\u200b", "...", "2024"]


@pytest.fixture(scope="module")
def both():
    path = fetch_file(MULTILINGUAL_MODEL, "tokenizer.json", print)
    return Unigram(path), Tokenizer.from_file(path)


@given(st.lists(st.sampled_from(PIECES), max_size=12).map("".join))
@example("Les sauvegardes sont effacées. " * 50)
def test_it_gives_the_tokens_that_the_library_gives(both, text):
    ours, theirs = both
    assert ours.ids(text, 128) == theirs.encode(text).ids


@given(st.text())
def test_tokens_start_in_order_and_inside_the_text(both, text):
    starts = both[0].starts(text)
    assert starts == sorted(starts)
    assert all(0 <= start < len(text) for start in starts)
