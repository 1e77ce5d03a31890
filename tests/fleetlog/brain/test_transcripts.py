import os
import sys
from datetime import UTC, datetime

import pytest

from fleetlog.coding_clients.speech import MESSAGE_WAITS
from fleetlog.coding_clients.transcripts import Turn, find_transcripts, read_turns
from tests.fleetlog.brain.scratch import append_lines, claude_line, codex_line, talk_to_claude, talk_to_codex

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd


def said(tmp_path, *lines):
    return [turn.text for turn in read_turns(append_lines(tmp_path / "talk.jsonl", lines))]


def test_a_turn_has_its_role_text_and_time(tmp_path):
    path = append_lines(
        tmp_path / "talk.jsonl", [claude_line("user", "Hello"), codex_line("assistant", "Hi")]
    )
    assert read_turns(path) == [
        Turn("user", "Hello", datetime(2026, 3, 1, 10, tzinfo=UTC)),
        Turn("assistant", "Hi", datetime(2026, 3, 2, 10, tzinfo=UTC)),
    ]


def test_claude_codes_tool_calls_and_meta_lines_are_not_speech(tmp_path):
    blocks = [{"type": "thinking", "thinking": "Hm"}, {"type": "text", "text": "Done"}, {"type": "tool_use"}]
    assert said(
        tmp_path,
        {"type": "summary", "summary": "Earlier"},
        claude_line("user", [{"type": "tool_result", "content": "42 passed"}]),
        *(
            claude_line("user", "Noise", **{flag: True})
            for flag in ("isMeta", "isSidechain", "isCompactSummary")
        ),
        claude_line("user", "<command-name>/clear</command-name>"),
        claude_line("assistant", blocks),
    ) == ["Done"]


def test_codexs_instructions_and_echoes_are_not_speech(tmp_path):
    assert said(
        tmp_path,
        codex_line("developer", "Be careful"),
        codex_line("user", "<environment_context>\n<cwd>/</cwd>\n</environment_context>"),
        codex_line("user", "# AGENTS.md instructions for /shop\n\nRun the tests"),
        codex_line("user", "Add a cart"),
        {"type": "event_msg", "payload": {"type": "user_message", "message": "Add a cart"}},
    ) == ["Add a cart"]


def test_what_our_hooks_injected_is_skipped_even_when_cut_short(tmp_path):
    assert said(
        tmp_path,
        claude_line("user", "<fleetlog-context>\nRules\n</fleetlog-context>\nAdd a cart"),
        codex_line("user", "<fleetlog-context>\nRules that were cut sh"),
        claude_line("user", "What is <fleetlog-context> for?"),
    ) == ["Add a cart", "What is <fleetlog-context> for?"]


def test_lines_of_any_other_shape_and_a_cut_last_line_are_skipped(tmp_path):
    odd = [
        [1],
        None,
        {"type": "user"},
        {"type": "user", "message": "x"},
        claude_line("user", [7, {"type": "text"}]),
    ]
    path = append_lines(tmp_path / "talk.jsonl", [*odd, claude_line("user", "Kept", timestamp=5)])
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes() + b'{"type": "user", "mess\xff')
    assert read_turns(path) == [Turn("user", "Kept", None)]


def test_only_this_projects_transcripts_are_found_newest_first(tmp_path):
    shop = tmp_path / "shop"
    ours = [
        talk_to_claude(shop, "a"),
        talk_to_codex(shop, "b"),
        talk_to_claude(shop / "api", "c", session="s2"),
    ]
    talk_to_claude(tmp_path / "shop-api", "a namesake's, in the same folder as that of shop/api")
    talk_to_codex(tmp_path / "other", "another's", session="s3")
    for age, path in enumerate(ours):
        os.utime(path, (1000 - age, 1000 - age))
    assert [found.path for found in find_transcripts([shop])] == ours


@pytest.mark.parametrize(
    "injected",
    [
        '<subagent_notification>\n{"status": "No, never use npm."}\n</subagent_notification>',
        '<hook_prompt hook_run_id="stop:1">Always lint.</hook_prompt>',
        "<skill>\n<name>ship</name>\n```\nmake\n```\nAlways tag.\n</skill>",
        "<user_shell_command>\n<command>ls</command>\n</user_shell_command>",
        "<tag-of-next-year>Never rebase.</tag-of-next-year><another_one>Ever.</another_one>",
        MESSAGE_WAITS,
    ],
)
def test_text_that_nobody_said_is_known_by_its_shape(tmp_path, injected):
    lines = [injected, f"{injected}\nAdd a cart", f"Add a cart\n\n{injected}"]
    assert said(tmp_path, *(codex_line("user", line) for line in lines)) == ["Add a cart"] * 2


def test_tags_that_the_user_talks_about_are_speech(tmp_path):
    texts = [
        "No, use <my-button>Buy</my-button> here.",
        "Fix this:\n```\n<p>Hi</p>\n```",
        "<br>\n" * 50_000 + "x",
    ]
    assert said(tmp_path, *(claude_line("user", text) for text in texts)) == texts


def test_codex_says_what_came_from_the_user_and_a_subagents_rollout_has_none(tmp_path):
    def line(text, origin):
        made = codex_line("user", text)
        parts = {"content_item_metadata": [{"provenance": {"type": origin}}]}
        made["payload"]["internal_chat_message_metadata_passthrough"] = parts
        return made

    assert said(tmp_path, line("Always lint.", "harness"), line("Add a cart", "user")) == ["Add a cart"]
    opening = {"type": "session_meta", "payload": {"source": {"subagent": {"thread_spawn": {}}}}}
    assert read_turns(append_lines(tmp_path / "sub.jsonl", [opening, line("Never rebase.", "user")])) == []


def test_copilots_subagents_and_its_own_prompts_are_not_speech(tmp_path):
    assert said(
        tmp_path,
        {"type": "user.message", "data": {"content": "Add a cart", "transformedContent": "Noon. Add a cart"}},
        {"type": "user.message", "agentId": "sub", "data": {"content": "Never rebase."}},
        {"type": "assistant.message", "agentId": "sub", "data": {"content": "Looked."}},
        {"type": "user.message", "data": {"content": "Always lint.", "source": "system"}},
        {"type": "assistant.message", "data": {"content": "Added it."}},
    ) == ["Add a cart", "Added it."]


def test_a_rollout_is_the_same_conversation_once_archived_and_compressed(tmp_path):
    plain = talk_to_codex(tmp_path / "shop", "Add a cart")
    [before], turns = find_transcripts([tmp_path / "shop"]), read_turns(plain)
    home = next(folder for folder in plain.parents if folder.name == "sessions").parent
    packed = home / "archived_sessions" / f"{plain.name}.zst"
    packed.parent.mkdir()
    packed.write_bytes(zstd.compress(plain.read_bytes()))
    assert find_transcripts([tmp_path / "shop"]) == [before]
    plain.unlink()
    [after] = find_transcripts([tmp_path / "shop"])
    assert (after.name, read_turns(after.path)) == (before.name, turns)
    packed.write_bytes(packed.read_bytes()[:-5])
    with pytest.raises(OSError, match="cannot be decompressed"):
        read_turns(packed)
