"""Clients that are pickled, copied or forked."""

import asyncio
import copy
import pickle
import subprocess
import sys

import pytest

from fleetlog import AsyncClient, Client, Refused


def finished(result):
    return asyncio.run(result) if asyncio.iscoroutine(result) else result


def pickled(value):
    return pickle.loads(pickle.dumps(value))


@pytest.mark.parametrize("kind", [Client, AsyncClient])
@pytest.mark.parametrize("duplicate", [pickled, copy.copy, copy.deepcopy])
def test_a_copy_of_a_new_or_a_used_client_calls_as_its_own_agent(gateway, workspace, kind, duplicate):
    original = kind(gateway.url, workspace=workspace, agent="ana")
    for topic in ("new", "used"):
        twin = duplicate(original)
        assert twin.agent == "ana"
        twin.agent = "bo"
        assert finished(twin.claim_topic(topic))["holder"] == "bo"
        assert finished(original.claim_topic(f"other {topic}"))["holder"] == "ana"
        finished(twin.close())
    finished(original.close())


def test_a_refusal_can_be_sent_to_another_process():
    refusal = pickled(Refused({"code": "held", "message": "Bo has it.", "holder": "bo"}))
    assert (str(refusal), refusal.code, refusal.details["holder"]) == ("Bo has it.", "held", "bo")


FORKING = """
import os, sys
from fleetlog import Client

fleet = Client(sys.argv[1], workspace=sys.argv[2], agent="ana")
with fleet.holding("deploy"):
    if not os.fork():
        fleet.create_task("From the child")
        sys.exit()
    assert os.wait()[1] == 0
    print(len(fleet.get_board()["claims"]))
"""


def test_a_forked_child_leaves_its_parents_socket_and_topic_alone(proxy, workspace):
    accepted = []
    proxy.verify_request = lambda _, address: accepted.append(address) or True
    command = [sys.executable, "-c", FORKING, proxy.url, workspace]
    assert subprocess.check_output(command, text=True, timeout=60) == "1\n"
    assert len(accepted) == 2
