import random
from datetime import UTC, datetime

import pytest

from mcp_gateway.catalog import TOOLS
from projections.search import RELEVANT, SAME_COSINE, load_reranker

STEPS = ("builds an image", "runs the migrations", "needs an approval", "warms the cache", "pages on failure")
NOTES = [
    f"Deployment to {place} {step}" for place in ("staging", "production", "canary", "QA") for step in STEPS
]


def fill(shelf, **options):
    for number, note in enumerate(NOTES):
        shelf.add(f"note{number:02}", note, **options)
    return shelf


@pytest.mark.parametrize("model", [None, "default", "multilingual"])
def test_a_miss_looks_like_one_and_a_hit_does_not(new_shelf, model):
    shelf = fill(new_shelf(model))
    assert all(hit.score < RELEVANT for hit in shelf.search("banana bread"))
    assert [hit.score >= RELEVANT for hit in shelf.search("deployment")] == [True] * 10
    hits = shelf.search("Who must approve a production deployment?")
    assert hits[0].document.text == "Deployment to production needs an approval"
    scores = [hit.score for hit in hits]
    assert scores == sorted(scores, reverse=True)
    assert RELEVANT < scores[0] <= 1


def test_meaning_finds_what_shares_no_word(shelf):
    fill(shelf).add("money", "Money amounts are stored as integer cents, never floats")
    best = shelf.search("How should I represent prices?")[0]
    assert best.document.id == "money"
    assert best.score >= RELEVANT


def test_the_multilingual_model_answers_english_from_french(new_shelf):
    shelf = fill(new_shelf("multilingual"))
    shelf.add("french", "Les mots de passe doivent être changés tous les trois mois")
    best = shelf.search("How often should credentials be renewed?")[0]
    assert best.document.id == "french"
    assert best.score >= RELEVANT


def test_the_default_model_does_not_take_all_french_for_relevant(shelf):
    shelf.add("french", "Les mots de passe doivent être changés tous les trois mois")
    assert shelf.search("Quelle est la recette du pain aux bananes ?")[0].score < RELEVANT


def test_a_record_is_relevant_before_its_vector_comes(shelf):
    fill(shelf).add("fresh", "Ines rotated keys in May", embedded=False)
    best = shelf.search("When did Ines rotate the keys?")[0]
    assert best.document.id == "fresh"
    assert best.score >= RELEVANT


@pytest.mark.parametrize("model", [None, "default"])
def test_a_text_scores_the_same_in_a_big_and_a_tiny_index(new_shelf, model):
    big, tiny = fill(new_shelf(model)), new_shelf(model)
    for shelf in (big, tiny):
        shelf.add("same", "Roll back a deployment with helm")
    first, second = big.search("helm rollback of a deployment", tiny, limit=2)
    assert (first.index, second.index, first.score) == (0, 1, second.score)


@pytest.mark.parametrize(
    "lesser",
    [
        {"status": "stale"},
        {"status": "proposed"},
        {"status": "superseded"},
        {"at": datetime(2025, 1, 1, tzinfo=UTC)},
        {"links": 0},
    ],
)
def test_status_age_and_links_settle_a_tie(shelf, lesser):
    shelf.add("a", "Builds run on arm64", **{"links": 3} | lesser)
    shelf.add("b", "Builds run on arm64", links=3)
    assert shelf.ids("arm64") == ["b", "a"]


def test_a_reply_is_found_by_the_question_before_it(wordy):
    wordy.add("question", "Which database did you choose?", group="chat", position=4)
    wordy.add("reply", "Postgres, in the end.", group="chat", position=5)
    wordy.add("later", "See you tomorrow.", group="chat", position=9)
    wordy.add("elsewhere", "Good morning.", group="other", position=5)
    assert wordy.ids("database") == ["question", "reply"]
    assert wordy.ids("database", accept=lambda document: document.id != "reply") == ["question"]
    wordy.add("reply", "Postgres, in the end.", group="chat", position=20)
    assert wordy.ids("database") == ["question"]


@pytest.mark.parametrize(
    ("filler", "match", "query"),
    [
        ("Nothing of note here.\n", "Ines rotated the keys.", "key rotation"),
        ("今天天气很好", "必须备份", "备份"),
    ],
)
def test_a_snippet_shows_the_match(wordy, filler, match, query):
    wordy.add("long", filler * 200 + match + " " + filler * 200)
    [hit] = wordy.search(query)
    assert match in hit.snippet
    assert hit.snippet[0] == hit.snippet[-1] == "…"
    assert 250 < len(hit.snippet) <= 302


def test_a_reranker_prefers_the_answer_to_an_echo_of_the_question(shelf):
    pytest.importorskip("sentence_transformers", reason="needs the sentence-transformers extra")
    reranker = load_reranker("default", print)
    shelf.add("echo", "People like to work in the Berlin office.")
    shelf.add("answer", "The Berlin office has 42 employees.")
    query = "How many people work in the Berlin office?"
    assert shelf.ids(query) == ["echo", "answer"]
    assert shelf.ids(query, reranker=reranker) == ["answer", "echo"]
    assert all(hit.score < RELEVANT for hit in shelf.search("banana bread", reranker=reranker))


def test_asking_for_more_only_adds_to_the_end(shelf):
    chance = random.Random(0)
    words = ["cache", "deploy", "release", "backup", "schema", "token", "queue", "worker", "retry", "index"]
    for number in range(300):
        text = " ".join(chance.choices(words, k=chance.randint(2, 9)))
        shelf.add(f"p{number}", text, group=f"page{number // 30}", position=number)
    for query in ("cache token", "restore the backup", "worker retry queue"):
        longest = shelf.search(query, limit=50)
        assert len(longest) == 50
        for limit in (1, 8, 25, 41):
            assert shelf.search(query, limit=limit) == longest[:limit]


def test_one_word_in_common_does_not_beat_the_meaning_of_a_short_note(shelf):
    shelf.add("meant", "Sessions expire after thirty minutes without activity")
    shelf.add("chance", "Logs of each user are kept in the audit bucket")
    assert shelf.ids("How long may an idle user stay signed in?")[0] == "meant"


def test_models_are_told_the_threshold_that_the_code_uses():
    assert f"under {RELEVANT} is no match" in TOOLS["brain_recall"].description
    assert f"cosine of {SAME_COSINE}" in TOOLS["find_similar"].description
