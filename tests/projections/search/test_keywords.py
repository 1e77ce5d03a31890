"""Queries of a few bare words."""

import pytest

from projections.search import embed_query, language_of_query, search
from tests.projections.search.conftest import NOW


@pytest.mark.parametrize(
    ("query", "verdict"),
    [
        ("backup retention", "english"),
        ("sauvegardes courriels", None),
        ("dépôt fermé", None),
        ("Ne jamais déployer le vendredi", "other"),
    ],
)
def test_bare_words_are_english_if_the_english_model_knows_them(shelf, query, verdict):
    assert language_of_query(shelf.embedder, query) == verdict


def test_a_second_model_changes_nothing_between_english_words_and_english_notes(shelf):
    shelf.add("money", "Money amounts are stored as integer cents")
    shelf.add("lunch", "The canteen opens at noon")
    query = "price format"
    shelf.index.put_vector("lunch", shelf.blob(query), is_second=True)  # It would swear by this one.
    vector = embed_query(shelf.embedder, query)

    def found(language):
        return search([shelf.index], query, vector, limit=2, now=NOW, second=vector, language=language)

    assert found(None)[0].document.id == "lunch"
    assert found(language_of_query(shelf.embedder, query)) == shelf.search(query)


@pytest.mark.parametrize("query", ["commit", "committing", "commiter"])
def test_an_english_word_finds_the_french_verb_made_of_it(wordy, query):
    wordy.add("tests", "Toujours lancer les tests avant de commiter")
    assert wordy.ids(query) == ["tests"]
