"""Three servers and two gateways under a mixed load, while they are killed, paused, cut off and filled up.

The load comes through the balancer, and the gateways drop every workspace that no call is using.

FLEETLOG_FAULTS sets the number of faults, and FLEETLOG_FAULT_SEED their order and the load. Timing is the
machine's, so a seed repeats the plan and not the interleaving. The history and logs stay in pytest's folder.
"""

import os
import shutil
import sys
from collections import Counter
from pathlib import Path

import msgspec
import pytest

from tests.faults import nemesis
from tests.faults.checker import History, broken_promises
from tests.faults.cluster import BALANCER, GATEWAYS, running_servers, wait_for
from tests.faults.load import Load, ending
from tests.faults.network import needs_namespaces

FAULT_COUNT = int(os.environ.get("FLEETLOG_FAULTS", len(nemesis.SHORT_RUN)))
SEED = int(os.environ.get("FLEETLOG_FAULT_SEED", 1))
UNCONDITIONAL = (sys.executable, Path(__file__).with_name("unconditional.py"))

pytestmark = needs_namespaces


def load_on(cluster, **pace):
    cluster.start_gateways()
    cluster.start_balancer()
    endpoints = {gateway: cluster.endpoint(gateway) for gateway in GATEWAYS}
    return Load(cluster.endpoint(BALANCER), endpoints, seed=SEED, **pace)


def ending_after_a_replay(cluster, gateway):
    cluster.kill(gateway)
    shutil.rmtree(cluster.folder / gateway / "projections")
    cluster.start(gateway)
    cluster.wait_until_healthy(gateway)
    return ending(cluster.endpoint(gateway))


@pytest.mark.timeout(200 + 60 * FAULT_COUNT)
def test_every_promise_holds_through_kills_pauses_partitions_and_full_disks(tmp_path):
    print(f"Seed {SEED}, {FAULT_COUNT} faults, kept in {tmp_path}")
    timings, drops = [], Counter()
    with running_servers(tmp_path, small_disks=True) as cluster:
        cluster.gateway_options = ("--memory", "0")
        load = load_on(cluster, pause_seconds=0.1, stray_share=0.5)
        with load.running():
            for timing in nemesis.unleash(cluster, load, seed=SEED, count=FAULT_COUNT):
                print(timing, flush=True)
                timings.append(timing)
                # The most in one life of each gateway, since a restart resets the count.
                drops |= {host: end.metric("dropped_workspaces") for host, end in load.endpoints.items()}
            cluster.wait_until_whole()
        load.wait_until_quiet()
        history = load.history()
        (tmp_path / "history.json").write_bytes(msgspec.json.encode(history))
        history.endings["a fresh replay"] = ending_after_a_replay(cluster, GATEWAYS[0])

    outcomes = Counter((call.operation, call.outcome) for call in history.calls)
    retried = sum(call.attempts > 1 for call in history.calls)
    print(f"{len(history.calls)} calls in {load.now():.0f} s, {retried} retried: {sorted(outcomes.items())}")
    print(f"Workspaces dropped: {dict(drops)}")
    print(nemesis.table(timings))
    assert broken_promises(history) == {}
    # An idle history would keep every promise.
    assert all(drops[gateway] > FAULT_COUNT for gateway in GATEWAYS)
    assert retried and outcomes["claim_topic", "held"]
    for operation in ("remember", "update_memory", "claim_topic", "release_topic", "get_delta"):
        assert outcomes[operation, "ok"] > FAULT_COUNT


def test_the_checker_fails_gateways_whose_appends_are_unconditional(tmp_path):
    with running_servers(tmp_path, fleetlog=UNCONDITIONAL) as cluster:
        load = load_on(cluster, pause_seconds=0.005, stray_share=1)
        with load.running():
            wait_for(lambda: not any(end.is_healthy() for end in load.endpoints.values()), "a collision")
            load.abandon()
        assert "all_gateways_end_equal" in broken_promises(load.history())


def test_without_the_hash_chain_as_well_it_sees_two_holders_and_one_version_given_twice(tmp_path):
    harm = {"a_topic_never_has_two_holders", "fencing_tokens_only_rise", "no_version_is_given_twice"}
    with running_servers(tmp_path, fleetlog=(*UNCONDITIONAL, "--unchained")) as cluster:
        load = load_on(cluster, pause_seconds=0.005, stray_share=1)
        with load.running():
            wait_for(lambda: harm <= broken_promises(History(list(load.calls), {})).keys(), harm)
            load.abandon()
