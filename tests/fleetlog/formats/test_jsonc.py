import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fleetlog.formats import jsonc

VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text('a"\\/*{},é\n'),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text("ab/"), inner, max_size=3),
    max_leaves=8,
)
OBJECTS = st.dictionaries(st.text("ab/"), VALUES, max_size=4)
INDENTS = st.sampled_from([None, 2, 4, "\t"])


@given(OBJECTS, VALUES, INDENTS)
def test_dropping_what_was_put_gives_back_the_same_characters(document, value, indent):
    text = json.dumps(document, indent=indent)
    changed = jsonc.put(text, ["ours", "list", 0], value)
    assert json.loads(changed) == document | {"ours": {"list": [value]}}
    assert jsonc.drop(changed, ["ours", "list", 0]) == text


@given(OBJECTS.filter(bool), INDENTS, st.data())
def test_any_member_can_be_dropped(document, indent, data):
    key = data.draw(st.sampled_from(sorted(document)))
    changed = jsonc.drop(json.dumps(document, indent=indent), [key])
    assert json.loads(changed) == {name: value for name, value in document.items() if name != key}


@pytest.mark.parametrize(
    "text",
    [
        '{\n  // mine\n  "a": "http://b" // and this\n}\n',
        '{\r\n\t"a": "http://b", /* a trailing comma */\r\n}',
        '/* top */ {"a": /* } */ "http://b"}',
    ],
)
def test_comments_and_trailing_commas_survive(text):
    changed = jsonc.put(text, ["servers", "ours"], {"x": 1})
    assert jsonc.loads(changed) == {"a": "http://b", "servers": {"ours": {"x": 1}}}
    assert jsonc.drop(changed, ["servers", "ours"]) == text


def test_a_closing_brace_is_not_pulled_into_a_comment():
    assert jsonc.loads(jsonc.drop('{"a": 1, // note\n "b": 2}', ["b"])) == {"a": 1}


@pytest.mark.parametrize("text", ['{"a" 1}', '{"a": 1', "{a: 1}", '{"a": 1 "b": 2}', "{} {}", "[,]", "/* x"])
def test_broken_json_is_refused_by_line(text):
    with pytest.raises(ValueError, match="line 2"):
        jsonc.loads("\n" + text)
