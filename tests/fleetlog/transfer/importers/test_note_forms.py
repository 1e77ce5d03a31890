"""Notes as note apps, sync tools and coding clients leave them."""

import gzip
import json

import pytest

from fleetlog.cli import main
from tests.fleetlog.transfer.importers.reading import problem_lines, read, records, write


def messages(harvest):
    return " ".join(notice.message for notice in harvest.notices)


def test_the_same_words_under_two_headings_or_in_two_notes_are_both_kept(tmp_path, imported, held):
    write(tmp_path / "Kilns.md", "## Gas: needs a flue?\nNo\n## Electric: is it cheap?\nNo")
    write(tmp_path / "Wheel.md", "No")
    assert imported(tmp_path, "--dry-run") == imported(tmp_path) == {"memories": {"created": 3}}
    assert imported(tmp_path) == {"memories": {"unchanged": 3}}
    assert {memory["content"] for memory in held().values()} == {"No"}


def test_what_two_clients_files_both_say_is_stored_once_in_any_order(tmp_path, imported, held):
    files = [
        write(tmp_path / name, "Be brief.\n## Build\nUse make.\n## Test\nUse tox.")
        for name in ("CLAUDE.md", "AGENTS.md")
    ]
    assert imported(*files, "--dry-run") == imported(*files) == {"memories": {"created": 3, "twin": 3}}
    assert sorted(held()) == ["AGENTS", "AGENTS › Build", "AGENTS › Test"]


def test_a_note_of_properties_alone_is_kept_and_embeds_are_passed_over_aloud(tmp_path):
    write(tmp_path / "Clay.md", "---\nfrom: [[Quarry]]\ncones: [6, 10]\nsold:\n---\n![[Stock.base#Clay]]\n")
    write(
        tmp_path / "Shelf.md",
        "## Photo\n![](shelf.png)\n## Later\n%% write this %%\n## Empty\n## Size\nTwo metres.",
    )
    harvest = read(tmp_path)
    assert records(harvest, "title", "content") == [
        ("Clay", "from: [[Quarry]]\ncones: 6, 10"),
        ("Shelf › Size", "Two metres."),
    ]
    assert "Passed over “Photo”, “Later”, “Empty”" in messages(harvest)


def test_a_rule_file_without_text_makes_no_rule(tmp_path):
    harvest = read(write(tmp_path / "a.mdc", "---\nalwaysApply: true\n---\n"))
    assert (harvest.found, messages(harvest)) == ([], "There is no text in this file.")


@pytest.mark.parametrize(
    "placeholder",
    [
        '"{{date}}"',
        "{{date:YYYY-MM-DD}}",
        '<% tp.date.now("YYYY") %>',
        "${CURRENT_YEAR}-01-01",
        "{date}",
        "YYYY-MM-DD",
        "{% now %}",
        "<today>",
        "TBD",
    ],
)
def test_a_templates_date_is_left_out_with_a_note(tmp_path, placeholder):
    harvest = read(
        write(
            tmp_path / "Day.md", f"---\ntitle: '{{{{title}}}}'\ncreated: {placeholder}\n---\nWhat was fired?"
        )
    )
    assert (records(harvest, "title", "occurred_at"), harvest.problems) == ([("Day", None)], [])
    assert "placeholder" in messages(harvest)


@pytest.mark.parametrize(
    "header", ["date: [[2026-03-02]]", "date: '[[2026-03-02]]'", "date: {{date}}\ncreated: 2026-03-02"]
)
def test_a_real_date_is_found_in_a_link_or_after_a_placeholder(tmp_path, header):
    assert records(read(write(tmp_path / "a.md", f"---\n{header}\n---\nFired.")), "occurred_at") == [
        "2026-03-02T00:00:00Z"
    ]


def test_a_wrong_date_is_still_a_problem(tmp_path):
    assert problem_lines(read(write(tmp_path / "a.md", "---\ndate: 2026-02-30\n---\nFired."))) == [1]


def test_a_second_header_is_read_and_prose_between_rules_is_not(tmp_path):
    first = "---\ntitle: kiln\ntype: note\npermalink: studio/kiln\n---\n\n"
    file = write(
        tmp_path / "a.md", f"{first}---\ntitle: Kiln care\ntype: rule\ntags: [heat]\n---\n\nVacuum it."
    )
    assert records(read(file), "type", "title", "content", "tags") == [
        ("rule", "Kiln care", "Vacuum it.", ["heat"])
    ]
    prose = "---\nWarning: hot\n---\nVacuum it."
    assert records(read(write(file, first + prose)), "content") == [prose]


def test_a_paragraph_above_a_rule_that_no_title_could_hold_stays_text(tmp_path):
    paragraph = "word " * 80 + "end"
    [content] = records(read(write(tmp_path / "a.md", f"{paragraph}\n---\nMore.")), "content")
    assert content == f"{paragraph}\n---\nMore."


def test_files_named_with_an_at_sign_are_read_if_they_are_notes_inside_the_folder(tmp_path):
    write(tmp_path / "private.md", "Not for the fleet.")
    folder = tmp_path / "studio"
    write(folder / ".crew/glaze.md", "Sieve it. See @more/steps.txt.")
    write(folder / ".crew/more/steps.txt", "Stir it.\n\n@../glaze.md")
    write(folder / ".env", "KEY=1")
    (folder / ".crew/link.md").symlink_to(tmp_path / "private.md")
    unread = "- @../private.md\n- @.crew/link.md\n- @gone.md\n- @.env"
    text = f"# A\n@.crew/glaze.md\n# B\n{unread}\n# C\n@ana\n# D\n`@.crew/x.md`"
    file = write(folder / "CLAUDE.md", text)
    for harvest in (read(file), read(folder)):
        assert records(harvest, "content") == [
            "@ana",
            "`@.crew/x.md`",
            "Sieve it. See @more/steps.txt.",
            "Stir it.\n\n@../glaze.md",
        ]
        assert [
            (notice.place.line, notice.message.split(": ")[1][:13]) for notice in harvest.notices[1:]
        ] == [(4, "it is outside"), (5, "it is outside"), (6, "there is no s"), (7, "it is not a n")]


@pytest.mark.parametrize(
    ("header", "memory_type"),
    [
        ("applyTo: '**'", "rule"),
        ("applyTo: **", "rule"),
        ("applyTo: ['*']", "rule"),
        ("applyto: 'docs/*, **/*'", "rule"),
        ("trigger: always_on", "rule"),
        ("applyTo: '**/*.py'", "project"),
    ],
)
def test_instructions_for_every_file_are_rules_and_keep_their_patterns(tmp_path, header, memory_type):
    write(tmp_path / ".github/instructions/glazing.instructions.md", f"---\n{header}\n---\nSieve twice.")
    [(found_type, title, metadata)] = records(read(tmp_path), "type", "title", "metadata")
    assert (found_type, title, list(metadata)) == (memory_type, "glazing", [header.partition(":")[0]])


@pytest.mark.parametrize("name", [".cursorrules", ".windsurfrules", ".clinerules"])
def test_a_dot_file_without_headings_is_titled_from_its_text(tmp_path, name):
    assert records(read(write(tmp_path / name, "- Prefer **small** commits.\n- Sign them.")), "title") == [
        "Prefer small commits."
    ]


def test_rules_are_given_in_their_files_order_after_any_edit_and_in_a_copy(
    tmp_path, imported, fleetlog, gateway, workspace
):
    def rules(name=workspace):
        return [rule["content"] for rule in gateway.call("get_context", workspace=name)["rules"]]

    def save(*steps):
        return write(
            tmp_path / "in/a.mdc",
            "---\nalwaysApply: true\n---\n" + "".join(f"## {step}\n{step}\n" for step in steps),
        )

    imported(save("Wedge", "Throw", "Fire"))
    assert rules() == ["Wedge", "Throw", "Fire"]
    assert imported(save("Buy", "Wedge", "Throw", "Dry", "Fire")) == {
        "memories": {"created": 2, "unchanged": 3}
    }
    assert rules() == ["Buy", "Wedge", "Throw", "Dry", "Fire"]
    imported(save(*(steps := ["Wedge", "Fire", "Buy", "Throw", "Dry"])))
    assert rules() == steps
    fleetlog("export", tmp_path / "out")
    assert (
        main(["import", str(tmp_path / "out"), "--url", gateway.url, "--workspace", f"{workspace}-copy"]) == 0
    )
    assert rules(f"{workspace}-copy") == steps


def test_rules_that_add_up_to_much_bring_a_warning(tmp_path, fleetlog):
    def warnings(name):
        file = write(tmp_path / name, "".join(f"# {n}\n{name} {'word ' * 400}\n" for n in range(3)))
        return json.loads(fleetlog("import", "--json", "--type", "rule", file)[1])["warnings"]

    assert warnings("a.md") == []
    assert "The rules come to 12 KB" in warnings("b.md")[0]


def test_notes_that_look_like_tasks_get_one_remark_and_decision_records_none(tmp_path):
    write(tmp_path / "jobs/1.md", "---\nid: J-1\nstatus: To Do\n---\nMend the wheel.")
    write(tmp_path / "jobs/2.md", "---\nStatus: Parked\nassignee: [@ida]\ndependencies: [J-1]\n---\nOil it.")
    write(tmp_path / "adr/1.md", "---\nid: 1\nstatus: accepted\n---\nUse gas.")
    [notice] = read(tmp_path).notices
    assert (notice.place.path.name, "look like tasks (2)" in notice.message) == ("jobs", True)


def test_an_observation_may_be_an_object_with_its_date(tmp_path):
    row = {
        "name": "Quarry",
        "entityType": "firm",
        "observations": [{"text": "Digs clay", "at": "2026-01-05"}, "Is near"],
        "version": 2,
    }
    assert records(read(write(tmp_path / "graph.jsonl", json.dumps(row))), "content", "metadata") == [
        ("Quarry (firm)\n- Digs clay (at: 2026-01-05)\n- Is near", {"version": 2})
    ]


def test_tags_past_the_limit_are_not_dropped_in_silence(tmp_path):
    harvest = read(write(tmp_path / "a.md", f"---\ntags: {[f't{n}' for n in range(60)]}\n---\nMany."))
    assert (len(records(harvest, "tags")[0]), messages(harvest)) == (
        50,
        "Only the first 50 of 60 tags are kept.",
    )


@pytest.mark.parametrize(
    "body",
    ["Knead well. " * 7000, "\n\n".join(f"{n}. Knead well." for n in range(1, 400))],
    ids=["long", "many steps"],
)
def test_a_long_skill_moves_in_and_out_whole(tmp_path, imported, fleetlog, call, body):
    write(tmp_path / "in/wedge/SKILL.md", f"---\nname: wedge\ndescription: Wedge clay\n---\n{body}")
    assert imported(tmp_path / "in") == {"skills": {"created": 1}}
    assert body.strip() in call("render_skill", slug="wedge")["markdown"]
    fleetlog("skills", "export", tmp_path / "out")
    assert imported(tmp_path / "out") == {"skills": {"unchanged": 1}}


def test_a_list_item_of_brackets_is_read(tmp_path):
    assert records(read(write(tmp_path / "a.md", "- " + "[" * 64_000)), "content") == ["- " + "[" * 64_000]


@pytest.mark.parametrize(("rows", "cause"), [(20_000, "rows cannot be read"), (8_000_000, "times its size")])
def test_a_small_file_that_unpacks_to_a_flood_of_rows_is_refused(tmp_path, rows, cause):
    [problem] = read(write(tmp_path / "a.json.gz", gzip.compress(b"[" + b"{}," * rows + b"{}]"))).problems
    assert cause in problem.message


def test_an_agent_that_may_not_write_memory_is_told_once_and_its_skills_come_in(
    tmp_path, fleetlog, call, held
):
    call("change_settings", agents_write_memory=False)
    write(tmp_path / "a.md", "# A\nOne.\n# B\nTwo.")
    write(tmp_path / "fire/SKILL.md", "Heat it.")
    status, _, errors = fleetlog("import", tmp_path, "--agent", "scout")
    assert (status, held(), list(held("skills"))) == (1, {}, ["fire"])
    assert (errors.count("only people write"), "refused: 2" in errors, "--agent" in errors) == (1, True, True)


def test_two_versions_of_one_record_do_not_take_turns(tmp_path, fleetlog, imported, held):
    old, new = (
        write(tmp_path / f"{day}.jsonl", json.dumps({"id": 1, "memory": day})) for day in ("01", "02")
    )
    assert f"{old}:1: Left out, as {new}:1 has another version" in fleetlog("import", new, old)[2]
    assert (imported(old, new), list(held())) == ({"memories": {"unchanged": 1}}, ["02"])
