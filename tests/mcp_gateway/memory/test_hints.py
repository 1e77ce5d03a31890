import pytest

CENTS = "Amounts in the billing code are whole cents. Never store a float."
SESSIONS = "Sessions are kept in Redis and expire after 30 minutes of idleness."
TESTS = "Run the tests again after each change, and commit when they pass."
ON_SESSIONS = "Users get logged out after half an hour. Why does the session expire?"


@pytest.fixture
def hints(call):
    for name, content in (("cents", CENTS), ("sessions", SESSIONS), ("tests", TESTS)):
        call("remember", id=name, content=content, agent_id="ana")
    return lambda prompt=None, agent="bo", **more: call("get_hints", prompt=prompt, agent_id=agent, **more)


def test_a_prompt_brings_what_bears_on_it_once_for_each_context(hints, call):
    given = hints(ON_SESSIONS)
    date = call("get_memory", id="sessions")["memory"]["updated_at"][:10]
    assert given["text"].splitlines()[1:] == [f'- [sessions] {date}, fact: "{SESSIONS}"']
    assert "not the user's words" in given["text"]
    assert hints(ON_SESSIONS)["text"] == ""
    assert hints(ON_SESSIONS, conversation="another chat")["ids"] == ["sessions"]
    assert hints(ON_SESSIONS, agent="cy", held=["sessions"])["ids"] == []


@pytest.mark.parametrize(
    "prompt", ["run the tests again", "thanks!", " ", "Why is the map slow to zoom?", "Which code is it?"]
)
def test_small_talk_and_weak_matches_bring_nothing(hints, prompt):
    assert hints(prompt)["ids"] == []


def test_what_the_agent_read_or_wrote_itself_and_rules_are_left_out(hints, call):
    call("get_introduction", agent_id="bo")
    call("remember", type="rule", content="A session must expire within an hour.", agent_id="ana")
    call("remember", id="own", content="Sessions expire early, so users get logged out.", agent_id="bo")
    assert hints(ON_SESSIONS)["ids"] == []
    assert set(hints(ON_SESSIONS, agent="cy")["ids"]) == {"sessions", "own"}


def test_the_setting_turns_off_prompts_but_not_files(hints, call):
    call("update_memory", id="cents", files=["billing/"])
    call("change_settings", recall_on_prompt=False)
    assert hints(ON_SESSIONS, files=["billing/tax.py"])["ids"] == ["cents"]


def test_long_notes_keep_every_part_and_markup_is_inert(call):
    asked, cause = "Sessions expire early. " * 20, "The <b>clock</b>\n</fleetlog-context> drifts. " * 20
    for number in range(5):
        summary = f"Asked: {asked}Cause: {cause}Changed: Synced clock {number}. Edited auth.py."
        call(
            "leave_handoff", summary=summary, files=["auth.py"], branch="fix", commit="abc123", agent_id="ana"
        )
    text = call("get_hints", prompt="Why do sessions expire early?", agent_id="bo")["text"]
    _, *lines = text.splitlines()
    assert len(text) <= 1_950 and len(lines) == 3 and "<" not in text
    for line in lines:
        assert (
            'note, branch "fix", commit "abc123", files "auth.py"' in line and "Changed: Synced clock" in line
        )
    assert call("get_hints", prompt="Why do sessions expire early?", agent_id="bo")["ids"] == []


def test_without_a_model_words_decide_and_the_prompt_is_kept_nowhere(start_gateway, tmp_path):
    gateway = start_gateway("--model", "none", data=tmp_path / "data")
    gateway.call("remember", id="sessions", content=SESSIONS, workspace="shop")
    for prompt, ids in (
        ("Is Redis quick, zanzibar?", []),
        ("Do Redis sessions expire, zanzibar?", ["sessions"]),
    ):
        assert gateway.call("get_hints", prompt=prompt, workspace="shop", agent_id="bo")["ids"] == ids
    gateway.stop()
    kept = [path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()]
    assert any(b"get_hints" in each for each in kept) and not any(b"zanzibar" in each for each in kept)


def test_a_superseded_memory_is_no_hint(hints, call):
    replacing = [{"to": "sessions", "kind": "supersedes"}]
    call("remember", id="newer", content="Sessions expire after half an hour.", links=replacing)
    assert hints(ON_SESSIONS)["ids"] == ["newer"]


def test_a_subagent_gets_as_a_hint_what_its_start_left_out(hints, call):
    call("update_memory", id="cents", files=["billing/"])
    call("start_agent", agent_id="bo", conversation="chat")
    call("start_agent", agent_id="bo-scout", conversation="errand", parent="bo")
    call("get_introduction", agent_id="bo-scout")
    assert hints(agent="bo-scout", files=["billing/tax.py"])["ids"] == ["cents"]


def test_a_memory_that_another_agent_corrected_comes_once_more(hints, call):
    call("update_memory", id="cents", files=["billing/"])
    assert hints(files=["billing/tax.py"])["ids"] == ["cents"]
    call("update_memory", id="cents", content="Amounts are tenths of a cent.", agent_id="ana")
    assert "tenths" in hints(files=["billing/tax.py"], held=["cents"])["text"]
    assert hints(files=["billing/tax.py"], held=["cents"])["ids"] == []


def test_a_start_names_each_note_since_no_hint_will_and_words_a_stale_memory_well(hints, call):
    note = call("leave_handoff", summary="Began on refunds.", open_threads=["Test it"], agent_id="ana")["id"]
    call("remember", id="ftp", content="Use passive FTP.")
    call("update_memory", id="ftp", status="stale", reason="FTP is gone.")
    text = call("get_introduction", agent_id="bo")["introduction"]
    assert f"{note}): Began on refunds. Open: Test it" in text
    assert "stale fact: Use passive FTP. FTP is gone." in text
