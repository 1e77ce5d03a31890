from tests.harness import refusal

SCANNER = {
    "slug": "run-scanner",
    "title": "Run the market scanner",
    "steps": [
        {"text": "Start it for {{token}}", "command": "scan --token {{token}} '${{ env.X }}'"},
        "Read the report",
    ],
    "gotchas": ["It stalls without a VPN"],
}


def test_a_skill_renders_with_its_parameters_and_its_memories_as_they_are_now(call):
    call("remember", content="The threshold is 5M", id="threshold")
    call("save_skill", **SCANNER, links=["threshold"])
    call("update_memory", id="threshold", content="The threshold is 8M")
    assert call("render_skill", slug="run-scanner", params={"token": "\\1{{x}}"})["markdown"] == (
        "# Run the market scanner\n\n"
        "1. Start it for \\1{{x}}\n```\nscan --token \\1{{x}} '${{ env.X }}'\n```\n2. Read the report\n\n"
        "## Gotchas\n- It stalls without a VPN\n\n"
        "## Linked memories\n- [threshold] The threshold is 8M\n"
    )
    assert "token" in call("render_skill", slug="run-scanner")["warnings"][0]


def test_every_change_is_a_version_and_saving_the_same_is_none(call):
    assert [call("save_skill", **SCANNER)["version"] for _ in range(2)] == [1, 1]
    assert call("save_skill", slug="run-scanner", content="Use the dashboard")["version"] == 2
    assert "Read the report" in call("render_skill", slug="run-scanner", version=1)["markdown"]
    assert "Read the report" not in call("render_skill", slug="run-scanner")["markdown"]
    assert "'run-scanner'" in refusal(call, "render_skill", slug="run-scaner")["message"]
    assert refusal(call, "save_skill", slug="empty")["code"] == "invalid"


def test_context_finds_a_skill_from_a_question(call):
    call("save_skill", **SCANNER)
    call("remember", content="Invoices go out on the first of the month")
    assert [
        (m["id"], m["type"]) for m in call("get_context", query="How do I run the scanner?")["memories"]
    ] == [("run-scanner", "skill")]


def test_a_workspace_falls_back_on_globals_skill_and_never_overwrites_it(start_gateway):
    call = start_gateway("--model", "none").call
    call("save_skill", workspace="global", slug="release", content="The fleet's way")
    assert call("render_skill", workspace="shop", slug="release")["workspace"] == "global"
    assert call("save_skill", slug="release", content="Our way")["workspace"] == "default"
    assert "Our way" in call("render_skill", slug="release")["markdown"]
    assert [skill["workspace"] for skill in call("render_skill")["skills"]] == ["default"]


def test_observations_filter_by_subject_category_agent_and_time(call):
    rows = [
        ("SOL", "price", "scout", "2026-03-01T10:00"),
        ("SOL", "news", "scout", "2026-03-02T10:00"),
        ("ETH", "price", "owl", "2026-03-03"),
    ]
    for n, (token, category, agent, run_at) in enumerate(rows):
        call(
            "log_observation",
            content=str(n),
            token=token,
            category=category,
            agent_id=agent,
            run_at=run_at,
            metadata={"n": n},
        )

    def found(**filters):
        return "".join(seen["content"] for seen in call("get_observations", **filters)["observations"])

    assert [found(), found(token="sol"), found(token="SOL", category="price"), found(agent_name="owl")] == [
        "210",
        "10",
        "0",
        "2",
    ]
    assert [found(since="2026-03-02"), found(until="2026-03-02"), found(limit=1, offset=1)] == [
        "21",
        "10",
        "1",
    ]
    assert call("get_observations", limit=1)["observations"][0]["metadata"] == {"n": 2}


def test_a_linked_memory_is_shown_with_a_title_of_its_own(call):
    call("remember", id="seal", title="Never on Fridays", content="The van is away.")
    call("remember", id="plain", content="Wear gloves.")
    call("save_skill", slug="deliver", content="Load the van.", links=["seal", "plain"])
    linked = "- [seal] Never on Fridays: The van is away.\n- [plain] Wear gloves.\n"
    assert call("render_skill", slug="deliver")["markdown"].endswith(linked)
