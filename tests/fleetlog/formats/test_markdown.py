import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fleetlog.formats.markdown import Section, split_front_matter, split_sections, with_front_matter
from fleetlog.formats.textfile import decode
from tests.fleetlog.awkward import metadata

GUIDE = """\
---
title: Guide
---
Opening words.

# Set **up**

## Linux

```sh
# not a heading

make
```

Mac
---
Use brew.

## Linux
Again.

## Never deploy on Fridays
## Later
"""


def test_sections_carry_their_trail_line_and_a_unique_part():
    assert split_sections(GUIDE) == [
        Section("_top", (), 4, "Opening words."),
        Section("set-up/linux", ("Set up", "Linux"), 10, "```sh\n# not a heading\n\nmake\n```"),
        Section("set-up/mac", ("Set up", "Mac"), 18, "Use brew."),
        Section("set-up/linux~2", ("Set up", "Linux"), 21, "Again."),
        Section(
            "set-up/never-deploy-on-fridays",
            ("Set up", "Never deploy on Fridays"),
            23,
            "Never deploy on Fridays",
        ),
    ]


def test_a_title_names_the_document_once():
    section = Section("x", ("Set up", "Linux"), 1, "")
    assert section.title("Manual") == "Manual › Set up › Linux"
    assert section.title("set-up") == "Set up › Linux"
    assert len(section._replace(trail=("x" * 400, "Linux")).title()) == 300


def test_a_long_section_is_split_between_blocks_and_never_inside_code():
    code = "```\n" + "line\n\n" * 30 + "```"
    sections = split_sections(f"# A\n\nFirst.\n\n{code}\n\n- one\n- two\n", max_characters=50)
    assert [(s.part, s.line, s.text) for s in sections] == [
        ("a", 3, "First."),
        ("a+1", 5, code),
        ("a+2", 68, "- one\n- two"),
    ]


def test_a_block_past_the_size_of_a_record_is_cut_to_fit():
    sections = split_sections("备" * 50_000)
    assert "".join(section.text for section in sections) == "备" * 50_000
    assert max(len(section.text.encode()) for section in sections) <= 64 * 1024


@pytest.mark.parametrize(
    ("header", "fields"),
    [
        (
            "at: 2026-03-02\ntime: 12:30\nn: 3\nzip: 010",
            {"at": "2026-03-02", "time": "12:30", "n": 3, "zip": "010"},
        ),
        ("globs: *.ts\nalwaysApply: true", {"globs": "*.ts", "alwaysApply": True}),
        (
            "description: Fix: it\nmetadata:\n  type: user",
            {"description": "Fix: it", "metadata": {"type": "user"}},
        ),
        ("a: &x [1]\nb: *x", {"a": [1], "b": "*x"}),
        ("a: !!bool maybe\nb: !!int [1]", {"a": "!!bool maybe", "b": "!!int [1]"}),
        ("name: fire\ndescription:\xa0Heat\xa0it", {"name": "fire", "description": "Heat it"}),
        ("on: .nan", {"on": ".nan"}),
    ],
)
def test_front_matter_is_read_as_json_even_when_it_is_not_quite_yaml(header, fields):
    document = split_front_matter(f"---\n{header}\n---\nBody")
    assert (document.fields, document.body) == (fields, "Body")


def test_prose_between_two_rules_is_not_front_matter():
    text = "---\nJust a thought.\n---\nMore."
    assert split_front_matter(text) == ({}, text, 1)


@settings(derandomize=True, deadline=None, max_examples=200)
@given(metadata)
def test_any_json_comes_back_from_front_matter(fields):
    assert split_front_matter(decode(with_front_matter(fields, "Body").encode()))[:2] == (fields, "\nBody\n")


LINES = ["", "# A", "## B", "word", "- item", "  more", "```", "> quote", "    code", "| a |", "1. one"]


@settings(derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(LINES), max_size=30), st.integers(1, 80))
def test_no_line_of_text_is_lost_or_repeated_and_parts_are_unique(lines, max_characters):
    sections = split_sections("\n".join(lines), max_characters=max_characters)
    kept = [line for section in sections for line in section.text.split("\n")]

    def text_only(lines):
        return [line for line in lines if line and not line.startswith("#")]

    assert text_only(kept) == text_only(lines)
    assert len({section.part for section in sections}) == len(sections)
