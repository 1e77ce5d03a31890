"""Which of the user's orders are kept for later agents, and how a person goes through them."""

import json
from pathlib import Path

import pytest

from fleetlog.coding_clients.transcripts import Turn
from fleetlog.hooks.corrections import corrections
from tests.fleetlog.agents import Agent
from tests.harness import eventually, run_fleetlog

# Model-labelled. The wording rules were tuned on the orders at even places only.
ORDERS = json.loads(Path(__file__).with_name("orders.json").read_text())


def is_kept(said):
    turns = [Turn("user", "Fix the build", None), Turn("assistant", "Done.", None), Turn("user", said, None)]
    return any(corrections(turns))


@pytest.mark.parametrize("half", [0, 1])
def test_standing_orders_are_kept_and_orders_for_the_work_in_hand_are_not(half):
    standing, one_off = (ORDERS[kind][half::2] for kind in ("standing", "one_off"))
    found, false = sum(map(is_kept, standing)), sum(map(is_kept, one_off))
    assert found / len(standing) >= 0.8
    assert found / (found + false) >= 0.9


@pytest.mark.parametrize(
    "order", ["put it in utils.py instead", "call it total", "don't touch that file", "it always fails there"]
)
@pytest.mark.parametrize("opening", ["", "No, ", "That's wrong. ", "I told you, "])
def test_an_order_that_points_at_one_thing_is_not_kept(opening, order):
    assert not is_kept(opening + order)


def test_what_was_captured_is_listed_until_it_is_kept_or_forgotten(
    connect, call_in_shop, gateway, client_process
):
    root = connect("claude")

    def review(*arguments):
        ran = run_fleetlog("review", "--url", gateway.url, *arguments, cwd=root)
        assert ran.returncode == 0, ran.stderr
        return ran.stdout

    call_in_shop("remember", type="feedback", content="Stored on purpose.")
    agent = Agent("claude", root, client_process())
    agent.start()
    for said in ("No, we use pnpm.", "No, call it total instead.", "Never skip a test."):
        agent.turn(said, "Done.")
    eventually(lambda: len(call_in_shop("get_review", new=True)["items"]) == 2)
    ids = {item["content"]: item["id"] for item in json.loads(review("--new", "--json"))["items"]}
    assert set(ids) == {"We use pnpm.", "Never skip a test."}

    review("--keep", ids["We use pnpm."])
    listed = review("--new")
    assert ("Captured" in listed, "Never skip" in listed, "pnpm" in listed) == (True, True, False)
    review("--forget", ids["Never skip a test."])
    assert "Nothing to review" in review("--new")


@pytest.mark.parametrize(
    ("said", "is_standing"),
    [
        ("Remember to always run mypy before pushing.", True),
        ("Pense à toujours lancer le linter avant de pousser.", True),
        ("N'oublie pas de mettre à jour le changelog à chaque PR.", True),
        ("Remember to close the issue.", False),
        ("N'oublie pas de fermer le ticket.", False),
    ],
)
def test_a_reminder_is_kept_if_it_holds_every_time(said, is_standing):
    assert is_kept(said) == is_standing
