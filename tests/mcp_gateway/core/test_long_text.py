"""What keeps long text cheap. The benchmark's part `text` measures the cost."""

import unicodedata
from itertools import groupby

import pytest
from hypothesis import given
from hypothesis import strategies as st

from eventlog.format.normal_forms import normal_form
from mcp_gateway.catalog import OPERATIONS
from mcp_gateway.core.refusals import Refusal, nearest
from mcp_gateway.pipeline.reading import read
from projections.search.terms import query_words
from tests.harness import refusal
from tests.story import NOON

MARKS = "\u0301\u0316\u0323\u0344\u0345\u0f71\u0f72\u0f73\u093e\uff9e\u3099\U0001d165\U0001d15e\u2260"
OUT_OF_ORDER = "a" + "\u0301" * 100_000 + "\u0316" * 100_000


@given(
    st.sampled_from(["NFC", "NFKD"]),
    st.lists(st.text(MARKS, min_size=32, max_size=50) | st.text("aệか\u1100\u1161 ", max_size=3), max_size=4),
)
def test_sorting_marks_first_changes_no_normal_form(form, pieces):
    text = "".join(pieces)
    assert normal_form(form, text) == unicodedata.normalize(form, text)


@pytest.fixture
def normalised_texts(monkeypatch):
    texts, normalize = [], unicodedata.normalize
    monkeypatch.setattr(
        unicodedata, "normalize", lambda form, text: texts.append(text) or normalize(form, text)
    )
    return texts


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("content", OUT_OF_ORDER),
        ("title", OUT_OF_ORDER),
        ("tags", [OUT_OF_ORDER]),
        ("links", [{"to": OUT_OF_ORDER}]),
        ("metadata", {OUT_OF_ORDER: 1}),
        ("metadata", f'{{"a": "{OUT_OF_ORDER}"}}'),
        ("expires", OUT_OF_ORDER),
        ("type", OUT_OF_ORDER),
    ],
    ids=lambda value: type(value).__name__,
)
def test_text_far_past_its_limit_is_refused_before_it_is_normalised(normalised_texts, name, value):
    with pytest.raises(Refusal, match=name):
        read(OPERATIONS["remember"], {"content": "x", name: value}, NOON)
    assert normalised_texts == []


@pytest.mark.parametrize("run", ["\u0301\u0316", "\u0f72\u0f73", "\uff9e\u0316\u0f74"])
def test_search_sorts_a_long_run_of_marks_before_unicodedata_sees_it(normalised_texts, run):
    query_words("a" + run * 2000)
    assert normalised_texts
    for text in list(normalised_texts):
        classes = [unicodedata.combining(part) for each in text for part in normal_form("NFKD", each)]
        runs = [list(run) for is_mark, run in groupby(classes, bool) if is_mark]
        assert all(run == sorted(run) for run in runs)


def test_a_limit_holds_for_the_text_in_nfc():
    sent = "\u1100\u1161\u11a8" * 21_000
    assert read(OPERATIONS["remember"], {"content": sent}, NOON).command.content == "각" * 21_000


def test_the_gateway_refuses_a_huge_run_of_marks_and_stores_a_legal_one(call):
    assert refusal(call, "brain_recall", query=OUT_OF_ORDER)["code"] == "too_large"
    rows = [{"origin": "notes", "content": OUT_OF_ORDER}]
    assert call("ingest", memories=rows)["memories"][0]["error"]["code"] == "too_large"
    stored = call("remember", content="a" + "\u0301" * 16_000 + "\u0316" * 16_000)
    content = call("get_memory", id=stored["id"])["memory"]["content"]
    assert content == "á" + "\u0316" * 16_000 + "\u0301" * 15_999


def test_the_nearest_name_is_found_among_many_long_ones():
    names = [f"{'ab' * 90}{number}" for number in range(1000)]
    assert nearest(f"{'ab' * 90}x731", names, most=1) == [names[731]]
    assert nearest("biulder", [*names, "builder"]) == ["builder"]
