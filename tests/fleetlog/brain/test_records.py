import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fleetlog.brain.docs import as_markdown
from fleetlog.brain.records import read_date, read_records, read_status
from tests.fleetlog.brain.scratch import record

WHY = "Orders need transactions."
WHAT = "We store orders in PostgreSQL."
NYGARD = record("7. Use PostgreSQL", "Proposed", WHAT, WHY)
FORMS = {
    "nygard.md": NYGARD,
    "windows.md": ("\ufeff" + NYGARD.replace("\n", "\r\n")).encode(),
    "utf-16.md": NYGARD.encode("utf-16"),
    "shouted.md": NYGARD.replace("Status", "STATUS:").replace("Proposed", "**PROPOSED**"),
    "madr-4.md": "---\nstatus: proposed\ndate: 2023-04-05\n---\n# Use PostgreSQL\n\n"
    f"## Context and Problem Statement\n\n{WHY}\n\n## Decision Outcome\n\n{WHAT}\n",
    "madr-2.md": "# Use PostgreSQL\n\n* Status: proposed <!-- accepted later? -->\n* Date: 2023-04-05\n\n"
    f"## Context and Problem Statement\n\n{WHY}\n\n## Decision Outcome\n\n{WHAT}\n",
    "labels.md": "# ADR-007: Use PostgreSQL\n\n**Status:** Proposed\n**Date**: 5 April 2023\n\n"
    f"**Why:** {WHY}\n\n**Decision:** {WHAT}\n",
    "rows.md": "# ADR 7 - Use PostgreSQL\n\n| | |\n|---|---|\n"
    "| Status | Proposed |\n| Date | April 5, 2023 |\n\n"
    f"## Background\n\n{WHY}\n\n## Solution\n\n{WHAT}\n",
    "columns.md": "# Use PostgreSQL\n\n| Status | Date |\n|---|---|\n| Proposed | 2023/04/05 |\n\n"
    f"## 1. Rationale\n\n{WHY}\n\n## 2. Decision\n\n{WHAT}\n",
    "flat.md": f"# Use PostgreSQL\nDate: 2023-04-05\n# Status: Proposed\n"
    f"# Context\n{WHY}\n# Decision\n{WHAT}\n",
    "sphinx.rst": "==============\nUse PostgreSQL\n==============\n\n:Date: 2023-04-05\n\nStatus\n******\n\n"
    f"Proposed\n\nContext\n*******\n\n{WHY}\n\nDecision\n********\n\n{WHAT}\n",
    "asciidoc.adoc": "= 7. Use PostgreSQL\n\nDate: 2023-04-05\n\n== Status\n\nProposed\n\n"
    f"== Context\n\n{WHY}\n\n== Decision\n\n{WHAT}\n",
}


def only(text, path="docs/adr/0007-x.md"):
    [finding] = read_records(path, text).values()
    return finding


@pytest.mark.parametrize("name", FORMS)
def test_every_form_of_a_record_reads_the_same(tmp_path, name):
    content = FORMS[name]
    (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    found = only(as_markdown(name, (tmp_path / name).read_bytes()), f"adr/0007-{name}")
    assert (found.title, found.status, found.quote, found.reason) == ("Use PostgreSQL", "proposed", WHAT, WHY)
    assert (found.number, found.date.date().isoformat()) == ("7", "2023-04-05")


@pytest.mark.parametrize(
    ("written", "status"),
    [
        ("", "current"),
        ("✅ Approved on 20/11/2022", "current"),
        ("Accepted. Supersedes ADR-3", "current"),
        ("Accepted\n\nAmended by [9](0009-x.md)", "current"),
        ("Partly superseded", "current"),
        ("Accepted, partially superseded by ADR-9", "current"),
        ("- 2022-01-03 proposed\n- 2022-02-01 accepted", "current"),
        ("Pending", "proposed"),
        ("on hold", "proposed"),
        ("Proposed; will be accepted after the trial", "proposed"),
        ("Not accepted", "rejected"),
        ("~~Accepted~~ Withdrawn", "rejected"),
        ("Accepted\n\nSuperceded by ADR-9", "superseded"),
        ("Accepted, then replaced by 9", "superseded"),
        ("Deprecated", "superseded"),
    ],
)
def test_a_status_is_read_as_it_was_meant(written, status):
    assert read_status(written) == status


@pytest.mark.parametrize(
    ("status", "named"),
    [
        ("Superseded by [Use 2 queues](./0012-use%20queues.md)", ("0012-use queues",)),
        ("superseded by ADR-0012", ("12",)),
        ("Superseded by #12 and #13", ("12", "13")),
        ("Superseded by\n[ADR 12](0012-queues.md)", ("0012-queues",)),
        ("Superseded by [[0012-queues]] on 2024-03-01", ("0012-queues",)),
        ("Superseded on 2024-03-01 by ADR 12", ("12",)),
    ],
)
def test_a_successor_is_named_by_file_or_number(status, named):
    assert only(record("Use a queue", status)).superseded_by == named


def test_a_supersession_counts_only_if_it_is_of_the_whole_record():
    found = only(record("Ranges", decision="**These ranges have been superseded by [9](0009-x.md).**"))
    assert (found.status, found.superseded_by) == ("current", ())
    found = only(record("Ranges", context="This ADR in part supersedes [3](0003-x.md)."))
    assert (found.supersedes, found.amends) == ((), ("0003-x",))
    assert only("---\nsupersedes: [3, 4]\n---\n# Ranges\n\nWider.").supersedes == ("3", "4")


def test_a_status_in_an_example_is_not_the_records_own():
    assert only("# Add a status\n\nLike so:\n\n```\nstatus: rejected\n```\n").status == "current"


def test_madrs_chosen_option_and_a_y_statements_goal_give_the_reason():
    madr = only('# Search\n\n## Decision Outcome\n\nChosen option: "Lunr", because it needs no server.\n')
    assert (madr.chosen, madr.reason, madr.terms) == ("Lunr", "it needs no server.", ("Lunr",))
    y = only(
        "# Search\n\nIn the context of docs, we decided for Lunr, to achieve offline use, accepting size."
    )
    assert y.reason == "to achieve offline use, accepting size."


def test_a_log_in_one_file_holds_a_record_for_each_heading():
    log = (
        "# Decisions\n\nNewest last.\n\n## Template\n\nCopy this.\n\n"
        "## 2023-01-09: Use REST\n\nStatus: superseded\n\nIt is known to all.\n\n"
        "## ADR-2: Use gRPC\n\n### Why\n\nStreams.\n\n### Decision\n\nServices speak gRPC.\n"
    )
    rest, grpc = read_records("DECISIONS.md", log).values()
    assert (rest.title, rest.status, rest.date.year) == ("Use REST", "superseded", 2023)
    assert (grpc.title, grpc.status, grpc.reason, grpc.number) == ("Use gRPC", "current", "Streams.", "2")


@pytest.mark.parametrize(
    "name", ["README.md", "index.md", "template.md", "adr-template.md", "0000-template.md"]
)
def test_an_index_or_template_is_no_record(name):
    assert read_records(f"docs/adr/{name}", NYGARD) == {}


@pytest.mark.parametrize("name", ["0009-use-templates.md", "0009-template-engine.md", "0009-empty-carts.md"])
def test_a_record_about_templates_is_one(name):
    assert read_records(f"docs/adr/{name}", NYGARD)


def test_outside_a_records_folder_it_takes_the_form_to_make_one():
    assert only(NYGARD, "docs/storage.md").title == "Use PostgreSQL"
    assert read_records("README.md", "# Shop\n\n## Status\n\nBeta\n") == {}


@pytest.mark.parametrize(
    ("written", "day"),
    [("20/11/2015", "2015-11-20"), ("20200924-x", "2020-09-24"), ("01/02/2024", None), ("2024-13-45", None)],
)
def test_a_date_is_never_guessed(written, day):
    found = read_date(written)
    assert (found and found.date().isoformat()) == day


@settings(derandomize=True, deadline=None, max_examples=150)
@given(st.lists(st.sampled_from([*NYGARD.split("\n"), "---", "```", "| Status |", "Supersedes"]) | st.text()))
def test_any_text_reads_as_at_most_one_record_with_a_title(lines):
    findings = list(read_records("adr/0001-x.md", "\n".join(lines)).values())
    assert len(findings) <= 1
    assert all(finding.title for finding in findings)
