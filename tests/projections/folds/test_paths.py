import re
from itertools import product

import pytest
from hypothesis import given
from hypothesis import strategies as st

from projections.folds.paths import overlap

NAMES = ["a", "b", "ab", "ba", "aba", "bab", "abab", "aa", "bb", "abb", "aab"]
PATHS = ["/".join(names) for depth in (1, 2, 3) for names in product(NAMES, repeat=depth)]


@pytest.mark.parametrize(
    ("topic", "other", "expected"),
    [
        *[
            (wide, "src/types.py", True)
            for wide in ("src/*.py", "src/", "*.py", "**/types.py", "src/**", "**", "src/*", "./")
        ],
        *[
            (wide, "src/types.py", False)
            for wide in ("src/*.js", "lib/*.py", "src", "*", "/src/*.py", "src/*/*.py")
        ],
        ("src/*.py", "src/deep/a.py", False),
        ("src/*.py", "src/", True),
        ("src/*.py", "src/deep/", False),
        ("src/**/*.py", "src/deep/", True),
        ("src/test_*", "src/*.py", True),
        ("**/api/**/v1/**", "src/api/old/v1/a.py", True),
        ("**/api/**/v1/**", "src/v1/api/a.py", False),
        ("a/**/a", "a", False),
        ("**/api/**/*.py", "src/**/test_*", True),
        ("**/api/**/*.py", "src/**/*.js", False),
        ("deploy", "deploy/prod", False),
        ("app/[id]/page.tsx", "app/i/page.tsx", False),
        ("app/[id]/*.tsx", "app/[id]/page.tsx", True),
        ("https://example.org/*", "https://example.org/a", False),
    ],
)
def test_what_meets_what(topic, other, expected):
    assert overlap(topic, other) == overlap(other, topic) == expected


def covered_by(pattern):
    expression = re.escape(pattern).replace(r"\*\*/", "(?:[^/]+/)*").replace(r"\*", "[^/]*")
    return set(filter(re.compile(expression).fullmatch, PATHS))


patterns = st.tuples(
    st.sampled_from(["a", "a*", "*b", "a*a", "*", "**"]), st.sampled_from(["a*", "*b", "*a*", "b*b"])
).map("/".join)


@given(patterns, patterns, st.sampled_from(PATHS))
def test_patterns_meet_exactly_where_a_path_matches_both(pattern, other, path):
    assert overlap(pattern, path) == (path in covered_by(pattern))
    assert overlap(pattern, other) == bool(covered_by(pattern) & covered_by(other))
