"""French notes, and the statuses of imported decisions."""

import pytest

from fleetlog.transfer.importers import notes


def write(path, text):
    path.parent.mkdir(exist_ok=True)
    path.write_text(text, encoding="utf-8")
    return path


def statuses(held):
    return {memory["content"].splitlines()[-1]: memory["status"] for memory in held().values()}


def test_headings_give_types_and_months_give_dates(tmp_path, imported, held):
    log = """## Décisions passées
- [1er août 2026] On garde PostgreSQL.
## Lecons apprises
- [lundi 2\xa0fe\u0301vrier 2026 a\u0300 9h30]\xa0: Le cache masque les erreurs.
## Divers
- [2026-03-02] Le bureau ferme tôt.
"""
    imported(write(tmp_path / "memory.md", log))
    assert {each["content"]: (each["type"], each["occurred_at"][:16]) for each in held().values()} == {
        "On garde PostgreSQL.": ("decision", "2026-08-01T00:00"),
        "Le cache masque les erreurs.": ("feedback", "2026-02-02T09:30"),
        "Le bureau ferme tôt.": ("fact", "2026-03-02T00:00"),
    }


def test_properties_are_read_by_their_french_names(tmp_path, imported, held):
    head = "Titre: Gel\nauteur: Inès\nmots-clés: [prod]\ncréé le: 3 déc. 2025\ntype: Règle"
    imported(write(tmp_path / "note.md", f"---\n{head}\n---\nRien ne part le vendredi."))
    memory = held()["Gel"]
    assert (memory["type"], memory["tags"], memory["occurred_at"][:10]) == ("rule", ["prod"], "2025-12-03")
    assert memory["sources"][0]["author"] == "Inès"


def test_a_decision_has_the_status_that_it_states(tmp_path, fleetlog, held):
    write(tmp_path / "a.md", "---\ntype: décision\nstatut: Rejetée\n---\nMongo.")
    write(tmp_path / "b.md", "---\ntype: decision\nstatus: Au frigo\n---\nKafka.")
    write(tmp_path / "c.md", "---\nstatus: seedling\n---\nNo decision.")
    write(tmp_path / "adr/1.md", "# Files\n\n## Statut : Obsolète\n\n## Décision\n\nResque.")
    write(tmp_path / "DÉCISIONS.md", "# Journal\n## A\nStatut : refusé\n\nElm.\n## B\nStatut : acté\n\nVue.")
    status, _, errors = fleetlog("import", tmp_path)
    assert status == 0 and errors.count("not understood") == 1
    assert "b.md:1: The status “Au frigo” is not understood" in errors
    assert statuses(held) == {
        "Mongo.": "rejected",
        "Kafka.": "proposed",
        "No decision.": "current",
        "Resque.": "superseded",
        "Elm.": "rejected",
        "Vue.": "current",
    }


@pytest.mark.parametrize(("written", "status"), [("Rejetée", "rejected"), ("Au frigo", "proposed")])
def test_so_has_a_note_that_the_command_makes_a_decision(tmp_path, imported, held, written, status):
    imported("--type", "decision", write(tmp_path / "a.md", f"---\nstatut: {written}\n---\nMongo."))
    assert statuses(held) == {"Mongo.": status}


def test_importing_again_corrects_a_status_that_was_not_read(tmp_path, imported, held, monkeypatch):
    file = write(tmp_path / "a.md", "---\ntype: decision\nstatut: Rejetée\n---\nMongo.")
    with monkeypatch.context() as earlier:
        earlier.setattr(notes, "_statuses", lambda *_: [])
        imported(file)
    assert statuses(held) == {"Mongo.": "current"}
    assert imported(file) == {"memories": {"updated": 1}}
    assert statuses(held) == {"Mongo.": "rejected"}
    assert imported(file) == {"memories": {"unchanged": 1}}
