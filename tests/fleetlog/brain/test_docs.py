from fleetlog.brain.docs import as_markdown


def test_a_page_that_only_mentions_the_marks_of_connect_is_read_whole():
    text = "It opens with `<!-- fleetlog:start -->`.\n\nNever edit it.\n\nIt ends at `<!-- fleetlog:end -->`."
    assert as_markdown("setup.md", text.encode()) == text
