"""Only prose in another language counts as that language."""

from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from projections.search import Document, language_of
from projections.search.mixture import Mixture

FRENCH = "Ne jamais déployer le vendredi"


@pytest.mark.parametrize(
    "text",
    [
        FRENCH,
        "Comment lancer les tests ?",
        "On n'utilise pas `yarn install` dans ce depot",
        "L'équipe n'utilise pas l'option 'force' dans ce dépôt",
        "Le bouton « Payer » ne doit jamais être caché",
        "Wir veröffentlichen nicht am Freitag",
        "¿Dónde están las copias de seguridad?",
        "Yedekler otuz beş gün saklanır",
        "Резервная копия базы",
        "部署前必须备份数据库",
        "لا تنشر يوم الجمعة",
        "注意：部署前必须备份数据库",
        "使用 pnpm 而不是 yarn",
        "田中さん、金曜日はデプロイしないでください",
        "배포 전에 백업 필수",
    ],
)
def test_prose_in_another_language_is_seen(text):
    assert language_of(text) == "other"


@pytest.mark.parametrize(
    "text",
    [
        "Maria de la Cruz owns billing",
        "François Müller, Zoë Brontë",
        "São Paulo and Zürich regions",
        "田中太郎",
        "Reviewers: 田中太郎、山田花子、佐藤一郎",
        "王伟 李娜 张敏 刘洋",
        "김철수, 이영희, 박민수",
        "ジョン・スミス、マリア・ガルシア",
        "محمد علي، أحمد حسن، فاطمة الزهراء",
        "Owner: राहुल शर्मा",
        "What did Дмитрий Иванов decide?",
        "Supported locales: en, de, es, et, da, el",
        "del cache[la_key]; est = un(le, des)",
        'The button reads "Enregistrer les modifications de la page"',
        "```\n# Il ne faut pas toucher à ce fichier\n```",
        "Fix error 'Le mot de passe ne peut pas être vide'",
        "Fix error ‘Le fichier n’est pas dans le dossier’",
        "Fix error « Le fichier est introuvable dans le dossier »",
        "Fix label '请输入有效的电子邮件地址'",
        "raise ValueError('Le fichier est introuvable dans le dossier')",
        "git commit -m 'corrige le bug de la page d'accueil'",
        pytest.param(f'Update banner: "{(FRENCH + ". ") * 20}"', id="a quotation longer than what is read"),
        "josé garcía commits",
        "p95 latency 30 μs, σ 2 μs",
        "implement lt le ne eq operators",
        "add de es fr translations",
        "com port im client",
        "what does 无法连接到数据库服务器请稍后再试 mean",
        "Coup de grâce for the café résumé",
        "",
    ],
)
def test_names_code_and_quotations_are_no_evidence(text):
    assert language_of(text) != "other"


@given(st.text(st.characters(exclude_categories=())))
def test_no_text_counts_when_it_is_fenced_as_code(text):
    assert language_of(f"Run this:\n```\n{text.replace('`', '')}\n```") != "other"


@pytest.mark.parametrize(
    ("english", "french", "are_memories", "is_mixed"),
    [
        (0, 1, True, True),
        (15, 1, True, True),
        (500, 2, True, False),
        (500, 3, True, True),
        (95, 5, False, False),
        (80, 20, False, True),
    ],
)
def test_a_stray_text_in_a_large_english_workspace_is_not_enough(english, french, are_memories, is_mixed):
    def record(number, text):
        return Document(
            id=str(number), kind="fact", title="", text=text, at=datetime.now(UTC), is_memory=are_memories
        )

    mixture = Mixture()
    for number in range(english):
        mixture.add(record(number, "The build is slow"), "english")
    assert not mixture.needs_second_model()
    assert mixture.needs_second_model(record(-number, FRENCH) for number in range(1, french + 1)) == is_mixed
