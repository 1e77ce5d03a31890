"""Any language works with no flag and no PyTorch, and English alone costs nothing more."""

import os
import re
import shutil
import socket
import sys
from pathlib import Path

import psutil
import pytest

from projections.replica.index_files import RECORDS_MIN
from tests.harness import eventually

# The gateway, as if the extra were not installed.
WITHOUT_PYTORCH = [
    sys.executable,
    "-c",
    "import sys; sys.modules.update(torch=None, sentence_transformers=None, safetensors=None); "
    "from fleetlog.cli import main; sys.exit(main())",
]
ENGLISH = {
    "money": "Money amounts are stored as integer cents, never floats",
    "owner": "José Müller owns `src/le_service.py`",
    "down": "When the gateway is down, stop and wait for the person on call",
    "stop": "A hard failure of the gateway must stop the MCP client",
}
FRENCH = {
    "backups": "Les sauvegardes sont effacées au bout de trente jours",
    "restart": "Le serveur redémarre chaque lundi",
    "invoices": "Les factures partent en fin de mois",
}


def store(gateway, memories):
    return [gateway.call("remember", id=name, content=text) for name, text in memories.items()]


def best(gateway, query):
    return gateway.call("brain_recall", query=query, peek=True)["results"][0]["id"]


def unembedded(gateway):
    return float(re.search(rb"^fleetlog_unembedded_records (.*)", gateway.request("/metrics")[1], re.M)[1])


def settle(gateway):
    eventually(lambda: "warnings" not in gateway.call("brain_recall", query="anything at all"), seconds=240)


def has_loaded_the_second_model(gateway):
    return any("multilingual" in mapped.path for mapped in psutil.Process(gateway.process.pid).memory_maps())


def test_a_mixed_workspace_is_searched_in_either_language_across_restarts(start_gateway):
    gateway = start_gateway(command=WITHOUT_PYTORCH)
    assert not any("warnings" in reply for reply in store(gateway, ENGLISH))
    assert best(gateway, "How should I represent prices?") == "money"
    assert not has_loaded_the_second_model(gateway)

    said = [reply.get("warnings", []) for reply in store(gateway, FRENCH)]
    assert [len(warnings) for warnings in said] == [1, 0, 0]
    assert "now also uses a multilingual model" in said[0][0]
    assert best(gateway, "sauvegardes") == "backups", "Search goes on meanwhile."
    gateway.call(
        "remember",
        id="mcp",
        type="rule",
        title="MCP Hard Stop",
        content="Si le serveur ne répond pas, arrête tout.",
    )
    gateway.call("remember", id="terse", content="Déploiement interdit vendredi")
    settle(gateway)
    assert has_loaded_the_second_model(gateway)
    gateway.call("create_task", title="Ajouter des tests pour la page de connexion")
    assert "similar" not in gateway.call("create_task", title="Ajouter des tests pour la page de paiement")

    def check():
        assert unembedded(gateway) == 0
        assert best(gateway, "How long do we keep backups?") == "backups"
        assert best(gateway, "Quand la machine est-elle redémarrée ?") == "restart"
        assert best(gateway, "Comment faut-il enregistrer les sommes d'argent ?") == "money"
        assert best(gateway, "How should I represent prices?") == "money"
        assert best(gateway, "Can we ship on a Friday?") == "terse"
        first, second, *_ = gateway.call("find_similar", content="MCP hard stop rule when gateway is down")[
            "results"
        ]
        assert first["id"] == "mcp"
        assert first["score"] < second["score"], "A title moves the order, and leaves the cosine."
        [twin, *_] = gateway.call(
            "find_similar", content="Les sauvegardes sont supprimées après trente jours"
        )["results"]
        assert (twin["id"], twin["score"] > 0.8) == ("backups", True)

    filler = [
        {"origin": "a file", "part": str(n), "content": f"This is line {n}"} for n in range(RECORDS_MIN)
    ]
    gateway.call("ingest", memories=filler)  # So that the index is worth saving.
    settle(gateway)
    check()
    commits = gateway.call("verify_log")["commits"]
    for keeps in ("the indexes", "the checkpoint", "only the log"):
        gateway.stop()
        if keeps != "the indexes":
            shutil.rmtree(gateway.data / "projections" / ("indexes" if keeps == "the checkpoint" else ""))
        gateway.start()
        assert unembedded(gateway) == 0, keeps
    settle(gateway)
    check()
    verdict = gateway.call("verify_log")
    assert verdict["problems"] == []
    assert verdict["commits"] <= commits + 1, "Only the uses of memories may have been written since."


def test_a_question_in_another_language_brings_the_model_to_its_own_workspace_alone(start_gateway):
    gateway = start_gateway()
    store(gateway, ENGLISH)
    gateway.call("create_task", id="keys", title="Rotate the signing keys")
    gateway.call("remember", workspace="other", content="The office plants are watered on Mondays")
    for words in ("sauvegardes", "dépôt fermé"):
        assert "ask in a whole sentence" in gateway.call("brain_recall", query=words)["warnings"][0]
    for words in ("backup retention", "José Müller", "get_user_by_id"):
        assert "warnings" not in gateway.call("brain_recall", query=words)
    first = gateway.call("brain_recall", query="¿Cómo se guardan las cantidades de dinero?")
    assert "A query is not in English" in first["warnings"][0]
    assert unembedded(gateway) == len(ENGLISH) + 1
    settle(gateway)
    assert best(gateway, "¿Cómo se guardan las cantidades de dinero?") == "money"
    assert best(gateway, "Il faut renouveler les clés de signature") == "keys"
    assert gateway.request("/backup")[1].count(b"paraphrase-multilingual") == len(ENGLISH) + 1


def test_a_fixed_model_stays_alone_and_says_what_that_costs(start_gateway):
    gateway = start_gateway("--model", "default")
    assert "Serve without `--model`" in store(gateway, FRENCH)[0]["warnings"][0]
    assert best(gateway, "Quand est-ce que les factures partent ?") == "invoices"
    assert (unembedded(gateway), has_loaded_the_second_model(gateway)) == (0, False)

    gateway.options, gateway.command = ["--model", "multilingual"], WITHOUT_PYTORCH
    settle(gateway.restart())
    assert best(gateway, "How long do we keep backups?") == "backups"


@pytest.mark.parametrize("is_english_cached", [True, False])
def test_offline_french_is_found_by_its_words_and_the_reply_says_why(
    start_gateway, gateway, tmp_path, is_english_cached
):
    cache, english = tmp_path / "hub", "models--Xenova--all-MiniLM-L6-v2"
    cache.mkdir()
    if is_english_cached:
        usual = Path(os.environ.get("HF_HUB_CACHE") or Path(os.environ["HF_HOME"], "hub"))
        (cache / english).symlink_to(usual / english)
    with socket.socket() as dead_hub:
        dead_hub.bind(("127.0.0.1", 0))
        offline = start_gateway(
            env={"HF_HUB_CACHE": str(cache), "HF_ENDPOINT": f"http://127.0.0.1:{dead_hub.getsockname()[1]}"}
        )
        store(offline, FRENCH)

        def reply():
            return offline.call("brain_recall", query="Combien de temps garde-t-on une sauvegarde ?")

        eventually(lambda: "could not be downloaded" in str(reply()["warnings"]))
        assert reply()["results"][0]["id"] == "backups"
        assert "words" in str(reply()["warnings"])
