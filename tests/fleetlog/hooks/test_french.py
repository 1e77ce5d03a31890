"""A French conversation, through the hook command and a real gateway."""

import pytest

from tests.fleetlog.agents import Agent
from tests.harness import eventually

pytestmark = pytest.mark.usefixtures("own_host")


def test_a_french_correction_and_open_thread_reach_the_next_agent(connect, call_in_shop):
    def records(kind):
        return call_in_shop("list_records", kind=kind)["records"]

    shop = connect("claude")
    first = Agent("claude", shop)
    first.start()
    first.turn("Ajoute les remboursements au panier", "J'ai ajouté les remboursements avec yarn.")
    first.turn("Non, mets-le plutôt dans utils.py", "C'est fait.")
    first.turn(
        "Non, n’utilise jamais yarn ici, on utilise toujours pnpm",
        "J'ai remplacé yarn par pnpm.\n\nReste à faire\xa0:\n- Tester les remboursements partiels",
    )
    first.compact()
    eventually(lambda: records("memories") and any(note["open_threads"] for note in records("handoffs")))

    lesson = "N'utilise jamais yarn ici, on utilise toujours pnpm"
    assert [(memory["type"], memory["content"]) for memory in records("memories")] == [("feedback", lesson)]
    given = Agent("claude", shop).start()
    assert lesson in given and "Tester les remboursements partiels" in given
