"""French wording, and what keeps it apart from English.

The sentences are model-written and model-labelled.
"""

import json
import shutil
import subprocess
import sys
import unicodedata
from pathlib import Path

import pytest

from fleetlog.brain.changes import Backing, in_change
from fleetlog.brain.decisions import are_twins
from fleetlog.brain.docs import as_markdown
from fleetlog.brain.naming import chosen_names
from fleetlog.brain.records import read_date, read_records, read_status
from fleetlog.brain.wording import in_prose, parse_choice
from fleetlog.coding_clients.transcripts import Turn
from fleetlog.hooks.corrections import corrections
from fleetlog.hooks.handoff import note_by_wording
from fleetlog.hooks.pieces import pieces_of
from fleetlog.hooks.threads import open_threads
from fleetlog.transfer.importers.dates import Dates
from projections import languages
from projections.subjects import subject_words

SENTENCES = json.loads(Path(__file__).with_name("french_sentences.json").read_text(encoding="utf-8"))
TYPINGS = {
    "as written": str,
    "no accents": languages.without_accents,
    "decomposed": lambda text: unicodedata.normalize("NFD", text),
    "typeset": lambda text: text.replace("'", "’").replace(" :", "\xa0:").replace(" ?", "\u202f?"),
    "capitals": str.upper,
}


def talk(*texts):
    return [Turn(("user", "assistant")[place % 2], text, None) for place, text in enumerate(texts)]


def lessons(said):
    return list(corrections(talk("Go", "OK.", said)))


def record_in(text, path="docs/adr/0007-base.md"):
    [found] = read_records(path, as_markdown(path, text.encode())).values()
    return found


@pytest.mark.parametrize("language", languages.languages(), ids=lambda language: language.name)
def test_every_entry_compiles_and_is_one_that_is_read(language):
    known = languages.languages()[0].entries
    for entry in language.entries:
        assert entry in known or entry.startswith(("parts.", "decisions.choices.", "dates.months.")), entry
        assert not language.pattern(entry).search("") or entry.startswith("parts."), entry
    used = {part for value in language.entries.values() for part in languages.PART.findall(str(value))}
    assert {f"parts.{part}" for part in used} <= language.entries.keys()


@pytest.mark.parametrize("typed", TYPINGS.values(), ids=TYPINGS)
@pytest.mark.parametrize(
    ("find", "wanted", "unwanted"),
    [
        (lessons, "standing", "one_off"),
        (lambda said: open_threads([said]), "open", "closed"),
        (in_prose, "decided", "undecided"),
    ],
)
def test_french_is_read_however_it_is_typed(find, wanted, unwanted, typed):
    found, false = (sum(bool(find(typed(said))) for said in SENTENCES[kind]) for kind in (wanted, unwanted))
    assert found / len(SENTENCES[wanted]) >= 0.8
    assert found / (found + false) >= 0.9


def test_a_correction_is_kept_in_the_users_words():
    said = "Non, n’utilise jamais yarn ici, on utilise toujours pnpm. Mets-le plutôt dans utils.py."
    assert lessons(said) == ["N'utilise jamais yarn ici, on utilise toujours pnpm."]
    assert lessons("No, on utilise pnpm dans ce projet") == ["On utilise pnpm dans ce projet"]


@pytest.mark.parametrize("typed", TYPINGS.values(), ids=TYPINGS)
@pytest.mark.parametrize(
    "said",
    ["merci, continue", "relance les tests", "Oui, vas-y !", "ça ne marche toujours pas", "c'est parfait"],
)
def test_small_talk_has_no_subject(said, typed):
    assert not subject_words(typed(said))


@pytest.mark.parametrize(
    "said", ["Build toujours cassé", "Erreur toujours présente", "On voit toujours le bug"]
)
def test_toujours_that_means_still_gives_no_order(said):
    assert not lessons(said)


def test_one_languages_words_mean_nothing_in_the_other():
    assert subject_words("comment parser") == {"comment", "parser"}
    assert subject_words("Comment marche la facturation ?") == {"facturation"}
    assert not open_threads(["Suite: 12 passed."])
    assert not lessons("Non-blocking calls are slow today")
    assert not lessons("Non, on a un souci dans use_cache et le run")
    assert parse_choice("Use EST instead of LE time") == ("EST", "LE time", "")


def test_a_note_has_the_cause_and_the_change_and_no_filler():
    report = """Parfait ! Voici un résumé de ce que j'ai fait :

**Cause\xa0:** `total()` arrondissait chaque ligne.

## Modifications
J'ai déplacé l'arrondi à la fin du calcul.

## Vérification
Tous les tests passent.

## Prochaines étapes
- Tester les avoirs

N'hésitez pas si vous avez des questions."""
    [piece] = pieces_of(talk("Bonjour ! Les totaux sont faux d'un centime.", report), {1: ["cart.py"]})
    assert note_by_wording(piece) == (
        "Asked: Les totaux sont faux d'un centime. Cause: `total()` arrondissait chaque ligne. "
        "Changed: J'ai déplacé l'arrondi à la fin du calcul. Edited cart.py.",
        ["Tester les avoirs"],
    )


def test_a_thread_is_closed_by_a_later_report():
    first = "Reste à faire :\n- Ajouter un index\n- Prévenir le support"
    assert open_threads([first, "J'ai ajouté l'index."]) == ["Prévenir le support"]
    assert open_threads([first, "Il ne reste plus rien à faire."]) == []


def test_a_follow_up_stays_in_its_piece_of_work():
    turns = talk(
        *("Ajoute les remboursements au panier", "Fait.", "Oui, et documente-le dans le guide utilisateur"),
        *("Fait.", "Autre chose : le panier perd ses remboursements à la connexion", "Corrigé."),
    )
    assert [len(piece.turns) for piece in pieces_of(turns, {})] == [4, 2]


@pytest.mark.parametrize(
    ("title", "choice"),
    [
        ("Utiliser Redis plutôt que Memcached pour les sessions", ("Redis", "Memcached", "les sessions")),
        ("Remplacement d'Axios par ky", ("ky", "Axios", "")),
        ("Migration du linter d'ESLint vers Biome", ("Biome", "ESLint", "linter")),
        ("Passer à pnpm", ("pnpm", "", "")),
        ("Abandon de Mailjet au profit de Brevo", ("Brevo", "Mailjet", "")),
        ("Ne plus utiliser Moment", ("", "Moment", "")),
        ("Ajoute la page de contact", None),
    ],
)
def test_a_choice_is_read_from_a_title(title, choice):
    assert parse_choice(title) == choice


def test_a_commit_decides_only_if_it_chooses_for_the_project():
    [found] = in_change(
        "build : remplace Jest par Vitest\n\nLes tests sont plus rapides avec les modules ES."
    )
    assert (found.chosen, found.dropped) == ("Vitest", "Jest")
    for subject in ("Corrige le tri", "Remplace le bouton par un lien", "Passe de Node 18 à Node 20"):
        assert not in_change(subject, backing=Backing.CONFIRMED)


def test_what_a_record_moves_away_from_is_not_watched():
    found = record_in("# Migration du linter frontend d'ESLint vers Biome\n\nStatut : accepté\n")
    assert {name for group in chosen_names(found, ()) for name in group} == {"Biome"}


def test_opposites_are_no_twins():
    said = "Nous avons décidé de {}publier les factures des clients chaque soir sur le serveur partagé."
    [one], [other] = in_prose(said.format("")), in_prose(said.format("ne pas "))
    assert are_twins(one, one) and not are_twins(one, other)


@pytest.mark.parametrize("typed", TYPINGS.values(), ids=TYPINGS)
@pytest.mark.parametrize(
    ("status", "writings"),
    [
        (
            "current",
            ["Accepté", "Acceptée", "✅ Validés", "Résolu.", "Adopté\nRemplace l'ADR 3", "Amendé par 9"],
        ),
        ("current", ["Partiellement remplacée par l'ADR 9", "Remplace le choix fait par l'ADR 3"]),
        (
            "proposed",
            [
                "Proposée",
                "En discussion\nAmende 3",
                "À l'étude",
                "Pas encore acceptée",
                "En cours",
                "Non actée",
            ],
        ),
        ("rejected", ["Rejetée", "Rejetés", "Non retenue", "~~Acceptée~~ Abandonnée", "Refusé le 3 mai"]),
        (
            "superseded",
            ["Remplacée", "Acceptée, puis remplacé par ADR-9", "Obsolète", "Dépréciée", "Caduque"],
        ),
        (None, ["Mise au frigo", "Parked", "Abgelehnt", "却下", "?"]),
    ],
)
def test_a_status_is_read_in_any_gender_and_number(status, writings, typed):
    assert {written: read_status(typed(written)) for written in writings} == dict.fromkeys(writings, status)


@pytest.mark.parametrize("typed", list(TYPINGS.values())[:4], ids=list(TYPINGS)[:4])
@pytest.mark.parametrize(
    "head",
    [
        "# 7. Utiliser MongoDB\n\nDate : 1er février 2024\n\n## État\n\nRejetée\n",
        "# ADR 7 : Utiliser MongoDB\n\n- **Statut :** Rejetée\n- **Date :** 1 févr. 2024\n",
        "# Décision 7 - Utiliser MongoDB\n\nDate : 2024-02-01\n\n## Statut : rejeté\n",
        "---\ntitre: Utiliser MongoDB\nstatut: rejetée\ndate: 2024-02-01\n---\n",
        "# Utiliser MongoDB\n\n| Statut | Date |\n|---|---|\n| Rejetée | 2024-02-01 |\n",
    ],
)
def test_a_records_fields_are_read(head, typed):
    found = record_in(
        typed(f"{head}\n## Contexte\n\nIl faut un stock.\n\n## Décision\n\nTout va dans Mongo.\n")
    )
    assert (found.title, found.status, found.chosen) == ("Utiliser MongoDB", "rejected", "MongoDB")
    assert (found.quote, found.reason) == ("Tout va dans Mongo.", "Il faut un stock.")
    assert found.date.date().isoformat() == "2024-02-01"


def test_records_name_each_other():
    def relations(status):
        found = record_in(f"# Base\n\n## Statut\n\n{status}\n")
        return found.status, found.supersedes, found.superseded_by, found.amends

    assert relations("Remplacée par l’[ADR 9](0009-x.md)") == ("superseded", (), ("0009-x",), ())
    assert relations("Acceptée\n\nRemplace les ADR 3 et 4") == ("current", ("3", "4"), (), ())
    assert relations("Acceptée. Complète la décision n° 2") == ("current", (), (), ("2",))


@pytest.mark.parametrize(
    "written", ["3 mars 2026", "mardi 3 mars 2026", "mar. 3 mars 2026", "le 3 MARS 2026"]
)
def test_a_date_is_read(written):
    assert Dates().read(written) == "2026-03-03T00:00:00Z"
    assert Dates().read(f"{written} à 14h05") == "2026-03-03T14:05:00Z"
    assert read_date(written).day == 3


def test_a_third_language_is_one_new_file(tmp_path, monkeypatch, request):
    for file in languages.FOLDER.glob("*.toml"):
        shutil.copy(file, tmp_path)
    (tmp_path / "german.toml").write_text(
        """
        signs.words = "wir nie immer bitte danke noch"
        subjects.empty = "danke weiter"
        corrections.objection = '^nein, '
        corrections.absolute = '^wir \\w+ (?:nie|immer) '
        threads.open = ["fehlt noch"]
        records.fields.status = "zustand"
        records.statuses.rejected = ["zurückgewiesen"]
        dates.months.march = ["märz"]
        """,
        encoding="utf-8",
    )
    assert read_status("Zurückgewiesen") is None
    monkeypatch.setattr(languages, "FOLDER", tmp_path)
    languages.languages.cache_clear()
    request.addfinalizer(languages.languages.cache_clear)

    assert lessons("Nein, wir benutzen nie yarn") == ["wir benutzen nie yarn"]
    assert open_threads(["Der Index fehlt noch."]) == ["Der Index fehlt noch."]
    assert not subject_words("danke, weiter")
    assert record_in("# Mongo\n\nZustand: Zuruckgewiesen\n").status == "rejected"
    assert Dates().read("3 März 2026") == "2026-03-03T00:00:00Z"
    assert lessons("No, we use pnpm.") and lessons("Non, on utilise pnpm.")


def test_a_hook_loads_no_phrases_until_it_reads_text():
    script = """
import sys, fleetlog.hooks.relay, fleetlog.hooks.answer
assert "projections.languages" not in sys.modules
import fleetlog.hooks.notes
assert sys.modules["projections.languages"].languages.cache_info().currsize == 0
"""
    subprocess.run([sys.executable, "-c", script], check=True)
