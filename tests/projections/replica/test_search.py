"""Which of a workspace's records are embedded next."""

from mcp_gateway.memory.rules.memories import remember
from projections.replica.search import Search
from tests.story import Story


def test_the_second_model_begins_with_the_records_that_called_for_it():
    notes = {f"old-{n}": f"The deploy of service {n} must wait for the tests to pass" for n in range(5)}
    notes["french"] = "Il ne faut jamais déployer le vendredi, car personne n'est de garde"
    story, search = Story(), Search()
    for key, content in notes.items():
        story.do(remember, id=key, content=content)
        search.reindex(story.state.memories[key])
    search.index.flush()
    search.become_multilingual()

    assert search.next_to_embed(2, is_second=False) == ["old-0", "old-1"]
    assert search.next_to_embed(2, is_second=True) == ["french"]
    search.attach("french", search.digests["french"], b"", is_second=True)
    assert search.next_to_embed(2, is_second=True) == ["old-0", "old-1"]
