from datetime import UTC, datetime

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from projections.search import RELEVANT, mostly_not_english


@pytest.mark.parametrize(
    ("text", "query"),
    [
        ("Ines rotated keys in May", "When did Ines rotate the keys?"),
        ("部署前必须备份数据库", "备份"),
        ("部署前必须备份数据库", "库"),
        ("デプロイの前にバックアップする", "バックアップ"),
        ("배포 전에 데이터베이스를 백업하세요", "백업"),
        ("Резервная копия базы", "КОПИЯ"),
        ("डेटाबेस का बैकअप लें", "बैकअप"),
        ("Les clés sont renouvelées par Inès", "cles"),
        ("Le service est déployé par la CI", "déploiement"),
        ("Le service est déployé par la CI", "deployer"),
        ("Il faut relancer l’ordonnanceur", "ordonnanceur"),
        ("Redémarrer les nœuds un par un", "noeud"),
        ("getUserById returns None", "get_user_by_id"),
        ("see src/billing/invoice.py", "invoices"),
        ("The engine is written in C++", "c++"),
        ("The car is in the garage", "car"),
        ("Our AI budget is small", "AI"),
        ("The CA is ours", "de-duplicate CA"),
    ],
)
def test_words_alone_find_a_text(wordy, text, query):
    wordy.add("wanted", text)
    wordy.add("other", "Lunch is at noon, in room C")
    [hit] = wordy.search(query)
    assert hit.document.id == "wanted"
    assert hit.score >= RELEVANT


@pytest.mark.parametrize("query", ["What is the plan?", "Quelle est la recette de la tarte ?"])
def test_small_words_match_nothing(wordy, query):
    wordy.add("english", "What the tests need is a database")
    wordy.add("french", "La base de test est dans le conteneur")
    assert wordy.ids(query) == []


@pytest.mark.parametrize(
    "when", ["in May 2023", "on 8 May, 2023", "on May 8th, 2023", "le 8 mai 2023", "2023-05-08", "2023-05"]
)
def test_a_date_in_the_query_favours_the_records_of_that_time(wordy, when):
    wordy.add("june", "The outage was a full disk", at=datetime(2023, 6, 8, tzinfo=UTC))
    wordy.add("may", "The outage was a bad certificate", at=datetime(2023, 5, 8, tzinfo=UTC))
    assert wordy.ids(f"outage {when}") == ["may", "june"]


@settings(max_examples=100, deadline=None, derandomize=True)
@given(st.text(st.characters(exclude_categories=())))
@example('title:"a AND (b* OR -c)^2 \\ \0')
@example("half \ud83d pair")
@example("word " * 20_000)
def test_any_text_can_be_stored_and_asked(new_shelf, text):
    shelf = new_shelf("default")
    shelf.add("any", text[:1000], title=text[-20:], tags=(text[:5],))
    assert all(0 <= hit.score <= 1 for hit in shelf.search(text))


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        ([], False),
        (["Never deploy on Friday", "Builds run on arm64", "Les tests sont lents"], False),
        (["José owns billing", "Minimum OS version: 16"], False),
        (["Ne jamais déployer le vendredi", "Les tests sont lents", "Builds run on arm64"], True),
        (["Wir veröffentlichen nicht am Freitag"], True),
        (["Las pruebas son lentas"], True),
        (["部署前必须备份数据库"], True),
    ],
)
def test_a_workspace_is_mostly_not_english(texts, expected):
    assert mostly_not_english(iter(texts)) is expected


@pytest.mark.parametrize(
    ("when", "found"),
    [
        ("last week", "02-19"),
        ("Last Week", "02-19"),
        ("la semaine dernière", "02-19"),
        ("yesterday", "02-28"),
        ("hier", "02-28"),
        ("today", "03-01"),
        ("this month", "03-01"),
    ],
)
def test_a_time_counted_back_from_today_is_a_date(shelf, when, found):
    shelf.add(
        "01-10", "There was an outage last week, and another yesterday", at=datetime(2026, 1, 10, tzinfo=UTC)
    )
    for month, day in ((2, 19), (2, 28), (3, 1)):
        shelf.add(
            f"{month:02}-{day:02}",
            f"A full disk caused outage {day}",
            at=datetime(2026, month, day, tzinfo=UTC),
        )
    assert shelf.ids(f"outage {when}")[0] == found


def test_a_date_is_not_cut_out_of_another_word(wordy):
    for name, text in (("a", "Le café est froid"), ("b", "Le fichier est vide")):
        wordy.add(name, text, at=datetime(2026, 2, 28, tzinfo=UTC))
    assert wordy.ids("fichier hier")[0] == "b"


def test_last_week_is_two_words_where_no_record_is_of_that_week(wordy):
    wordy.add("said", "The outage was last week", at=datetime(2025, 1, 10, tzinfo=UTC))
    wordy.add("other", "The outage was long", at=datetime(2025, 6, 10, tzinfo=UTC))
    assert wordy.ids("outage last week") == ["said", "other"]
