import pytest
from hypothesis import given
from hypothesis import strategies as st

from fleetlog.coding_clients.transcripts import Turn
from fleetlog.hooks.corrections import corrections
from fleetlog.hooks.handoff import note_by_wording, note_from_model
from fleetlog.hooks.introduction import opening_text
from fleetlog.hooks.pieces import pieces_of
from fleetlog.hooks.prose import sentences


def talk(*texts):
    return [Turn("assistant" if place % 2 else "user", text, None) for place, text in enumerate(texts)]


def note_on(turns, files=()):
    return note_by_wording(pieces_of(turns, {0: files})[-1])


@pytest.mark.parametrize(
    ("said", "lesson"),
    [
        ("No, don’t use npm here. We use pnpm. Carry on.", "Don't use npm here. We use pnpm."),
        ("That's wrong: migrations live in db/changes.", "migrations live in db/changes."),
        ("no use tabs in Makefiles", "Use tabs in Makefiles"),
        ("Looks good. From now on, sign your commits.", "From now on, sign your commits."),
        ("Please never force-push to main!", "Please never force-push to main!"),
        ("Stop adding docstrings to tests", "Stop adding docstrings to tests"),
        ("Use httpx instead of requests.", "Use httpx instead of requests."),
        ("Actually, we use UTC, not local time.", "Actually, we use UTC, not local time."),
        ("I told you to keep commits small.", "I told you to keep commits small."),
    ],
)
def test_a_correction_is_kept_in_the_users_words(said, lesson):
    assert list(corrections(talk("Fix the build", "Done.", said))) == [lesson]


@pytest.mark.parametrize(
    "said",
    [
        "No.",
        "No, thanks, that is all.",
        "No, that is fine.",
        "No, it is still failing.",
        "No tests are failing on my machine.",
        "Never mind, go on.",
        "Don't worry about the docs.",
        "Don't use the cache for now.",
        "No, don't commit yet.",
        "Why do we never use tabs?",
        "The job never finishes on CI.",
        "Now add a test.",
        "It prints this:\n```\nNever use this flag in production.\n```",
        "> Always run the linter.\n\nFix that sentence's typo",
        "Never use tabs. " + "A long brief. " * 200,
    ],
)
def test_other_talk_is_no_correction(said):
    assert list(corrections(talk("Fix the build", "Done.", said))) == []


def test_the_first_request_describes_the_task_unless_it_is_meant_to_last():
    assert list(corrections(talk("Write a parser. Don't use regular expressions."))) == []
    assert list(corrections(talk("Remember that staging is shared."))) == ["Remember that staging is shared."]


@pytest.mark.parametrize(
    ("report", "threads"),
    [
        (
            "Added it.\n\n## Next steps\n- Add an index\n2. Tell ops\n\nAlso:\n- a list",
            ["Add an index", "Tell ops"],
        ),
        ("Added it.\n- [x] Write it\n- [ ] Test it", ["Test it"]),
        ("Added it. I still need to update the docs.", ["I still need to update the docs."]),
        ("Added it. The cache is not wired up yet.", ["The cache is not wired up yet."]),
        ("Added it. Still to do: refunds.", ["refunds."]),
        ("Added it. **Remaining:**\n* Refunds", ["Refunds"]),
        ("Added it.\nNext steps: none", []),
        ("Added it. It skips orders that are not paid yet.", []),
        ("Added it. This handles carts not yet saved.", []),
        ("Added it. Nothing is left to do.", []),
        ("Added it.\n```\n# TODO: x\n```", []),
    ],
)
def test_open_threads_are_read_as_agents_write_them(report, threads):
    note = note_on(talk("Add the orders table", report))
    assert note.open_threads == threads
    assert note.summary.startswith("Asked: Add the orders table. Added it.")


def test_a_thread_stays_open_until_a_later_report_closes_it():
    turns = talk(
        *("Add the orders table", "Added it.\nTODO:\n- Update the changelog\n- Index the customer column"),
        *("No, use UUIDs", "Switched to UUIDs."),
        *("Go on", "I updated the changelog."),
    )
    assert len(note_on(turns[:4]).open_threads) == 2
    assert note_on(turns, ["a.sql", "b.md", "a.sql"]) == (
        "Asked: Add the orders table. Added it. Switched to UUIDs. I updated the changelog. "
        "Edited a.sql, b.md.",
        ["Index the customer column"],
    )


def test_shortening_never_leaves_half_a_word():
    note = note_on(talk("Go", "word " * 62 + "secret" * 7))
    assert note.summary.endswith("word…")


PIECES = st.sampled_from(
    ["- ", "[ ] ", "TODO", ": ", "\n", "# ", "```", "No, ", "never use", ". ", "x y" * 50]
)


@given(st.lists(st.lists(PIECES | st.text(max_size=5), max_size=30).map("".join), max_size=6))
def test_any_conversation_gives_a_note_within_the_limits(texts):
    assert all(corrections(talk(*texts)))
    if note := note_on(talk(*texts)):
        assert 0 < len(note.summary) <= 2_000
        assert len(note.open_threads) <= 6
        assert all(note.open_threads)


def test_a_models_note_is_held_to_the_limits_or_dropped():
    threads = ", ".join(f'"thread {n}"' for n in range(9))
    note = note_from_model(f'Here: {{"summary": "{"It went well. " * 9}", "open_threads": [7, {threads}]}}')
    assert (len(sentences(note.summary)), len(note.open_threads)) == (4, 6)
    assert note_from_model("I cannot help.") is note_from_model('{"summary": 3}') is None


@pytest.mark.parametrize("letter", ["x", "备"])
@pytest.mark.parametrize("rule_count", [2, 40, 900])
def test_rules_come_whole_or_as_titles_with_an_order_and_always_within_the_cap(letter, rule_count):
    rules = [{"id": f"r{n}", "title": f"Rule {n}", "content": letter * 300} for n in range(rule_count)]
    given = {"workspace": "shop", "rules": rules, "profile": [], "settings": {"context_pack": True}}
    given |= {"introduction": "Kept\n" + f"{letter * 99}\n" * 24, "pack": letter * 2_500}
    text = opening_text(given, "ana", 9_500)
    assert len(text.encode()) <= 9_500
    assert text.index("[r0] Rule 0") < text.index("Kept")
    assert ("Call get_context" in text) == (f"Rule 1: {letter * 300}" not in text) == (rule_count > 2)


def test_a_models_note_is_found_after_thinking_that_holds_braces():
    reply = '<think>It wants {summary}.</think>{"summary": "Fixed the cart.", "open_threads": []}'
    assert note_from_model(reply) == ("Fixed the cart.", [])


@pytest.mark.parametrize(
    "opening", ["No, we use uv here, not pip.", "No. We use uv here.", "From now on, use uv."]
)
def test_the_request_is_found_behind_an_opening_correction(opening):
    note = note_on(talk(f"{opening} Add the orders table.", "Added it."))
    assert note.summary == "Asked: Add the orders table. Added it."


REPORTS = [
    """Perfect! I've successfully fixed the bug. Here's a summary of what was done:

## Root Cause
`total()` rounded each line.

## The Fix
Rounded once, in `total()`, like this:
```python
exact = sum(lines)
return round(exact)
```

## Testing
- Wrote a script that adds up 100 carts
- All 12 tests pass ✓

The fix is minimal and safe. Let me know if you need more!""",
    "**Issue**: `total()` rounded each line.\n\n**Solution**: Rounded once, in `total()`.\n**Tests**: 12.",
]


@pytest.mark.parametrize("report", REPORTS)
@pytest.mark.parametrize(
    "asked",
    [
        "Totals are a cent off",
        "Solve the following ticket:\n  id: 81\n  its_title: Totals are a cent off\nDetails\nx = total()",
    ],
)
def test_a_note_has_the_request_the_cause_the_change_and_the_files_and_no_filler(asked, report):
    assert note_on(talk(asked, report), ["cart.py"]).summary == (
        "Asked: Totals are a cent off. Cause: `total()` rounded each line. "
        "Changed: Rounded once, in `total()`. Edited cart.py."
    )


def test_a_cause_that_the_report_leaves_out_is_taken_from_what_was_said_on_the_way():
    said = [
        "I see the issue! It fails because the lock is taken twice. Let me fix it.",
        "Removed the inner lock.",
    ]
    turns = [*talk("The export hangs"), *(Turn("assistant", text, None) for text in said)]
    assert note_on(turns, ["export.py"]).summary == (
        "Asked: The export hangs. Cause: It fails because the lock is taken twice. "
        "Changed: Removed the inner lock. Edited export.py."
    )


def test_small_talk_leaves_no_note():
    assert note_on(talk("hi", "Hello! How can I help?", "thanks", "You're welcome!")) is None


@pytest.mark.parametrize(
    ("prompt", "count"),
    [
        ("yes, go on", 1),
        ("Thanks! Run the tests again and commit.", 1),
        ("No, keep amounts as integers", 1),
        ("Write a changelog entry for it", 1),
        ("Refunds should also send an email", 1),
        ("Thanks! Now speed up the image upload.", 2),
        ("The login page crashes in Safari when it loads", 2),
        ("Unrelated: the checkout logo is blurry", 2),
        ("把登录页面翻译成德语", 2),
    ],
)
def test_only_an_unrelated_request_starts_a_new_piece_of_work(prompt, count):
    assert len(pieces_of(talk("Add refunds to the checkout", "Added them.", prompt), {})) == count


@pytest.mark.parametrize(
    "reply",
    [
        "Understood, I'll use pnpm.",
        "Got it — I will use pnpm.",
        "Will do!",
        "Glad I could help.",
        "Sorry about that. I apologize for the confusion.",
        "OK, I won't use npm.",
    ],
)
def test_an_acknowledgement_stays_out_of_the_note(reply):
    turns = talk("Totals are a cent off", "Rounded once, at the end.", "From now on always use pnpm.", reply)
    assert note_on(turns, ["cart.py"]).summary == (
        "Asked: Totals are a cent off. Rounded once, at the end. Edited cart.py."
    )


def test_the_first_fix_outlasts_a_later_small_change():
    fix = "It crashed because the field had no default. I gave it an empty one."
    turns = talk("The login form crashes", fix, "Yes, go on", "Sure thing! Added a label.")
    assert "Changed: I gave it an empty one. Added a label." in note_on(turns, ["login.tsx"]).summary
