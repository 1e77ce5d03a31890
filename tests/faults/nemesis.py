"""The faults, and the timing of what follows each."""

import random
import signal
import statistics
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from tests.faults.cluster import GATEWAYS, SERVERS
from tests.faults.load import OWN_WORKSPACES, Client


class Targets(NamedTuple):
    leader: str
    followers: list[str]
    gateway: str
    its_server: str


class Timing(NamedTuple):
    fault: str
    began: float
    # Until every gateway that the fault spared had a new write acknowledged. None where it spares none.
    failover_seconds: float | None
    # From the healing until both gateways had.
    recovery_seconds: float


# A fault returns the gateways that must go on taking writes while it lasts.


def kill_the_leader(cluster, targets):
    cluster.kill(targets.leader)
    return GATEWAYS


def stop_the_leader(cluster, targets):
    cluster.kill(targets.leader, signal.SIGTERM)
    return GATEWAYS


def pause_the_leader(cluster, targets):
    cluster.pause(targets.leader)
    return GATEWAYS


def cut_the_leader_off_from_its_peers(cluster, targets):
    """Gateways still reach it, and for a while it believes that it leads."""
    cluster.network.cut(targets.leader, off_from=targets.followers)
    return GATEWAYS


def cut_the_leader_off_from_all(cluster, targets):
    cluster.network.cut(targets.leader, off_from=targets.followers + GATEWAYS)
    return GATEWAYS


def kill_a_follower(cluster, targets):
    cluster.kill(targets.followers[0])
    return GATEWAYS


def pause_the_server_that_a_gateway_uses(cluster, targets):
    cluster.pause(targets.its_server)
    return GATEWAYS


def cut_off_the_server_that_a_gateway_uses(cluster, targets):
    """It still answers the gateway's pings, and nothing else."""
    cluster.network.cut(targets.its_server, off_from=_others(SERVERS, targets.its_server))
    return GATEWAYS


def kill_a_gateway(cluster, targets):
    cluster.kill(targets.gateway)
    return _others(GATEWAYS, targets.gateway)


def pause_a_gateway(cluster, targets):
    cluster.pause(targets.gateway)
    return _others(GATEWAYS, targets.gateway)


def lose_the_replies_to_a_gateway(cluster, targets):
    """Its commits land, and it does not hear so."""
    cluster.network.deafen(targets.gateway, to=SERVERS)
    return _others(GATEWAYS, targets.gateway)


def fill_the_disk_of_a_gateway(cluster, targets):
    cluster.disks[targets.gateway].fill()
    return GATEWAYS


def fill_the_disk_of_the_leader(cluster, targets):
    cluster.disks[targets.leader].fill()
    return []  # Whether a leader that cannot write steps down is up to NATS.


def kill_all_servers(cluster, targets):
    for server in SERVERS:
        cluster.kill(server)
    return []


def cut_all_servers_apart(cluster, targets):
    for server in SERVERS:
        cluster.network.deafen(server, to=_others(SERVERS, server))
    return []


SHORT_RUN = [
    kill_the_leader,
    pause_the_server_that_a_gateway_uses,
    cut_off_the_server_that_a_gateway_uses,
    kill_a_gateway,
    pause_a_gateway,
    lose_the_replies_to_a_gateway,
    fill_the_disk_of_a_gateway,
    fill_the_disk_of_the_leader,
]
FAULTS = [
    *SHORT_RUN,
    stop_the_leader,
    pause_the_leader,
    cut_the_leader_off_from_its_peers,
    cut_the_leader_off_from_all,
    kill_a_follower,
    kill_all_servers,
    cut_all_servers_apart,
]
# Sometimes past a lease, a consumer's life and a write's 15 seconds.
LONG_RUN_SECONDS = (2, 2, 5, 8, 18)
SHORT_RUN_SECONDS = (2, 3)


def _others(hosts, host):
    return [other for other in hosts if other != host]


def unleash(cluster, load, *, seed, count):
    """One fault at a time, every kind equally often. Yields the timing of each once it has healed."""
    chance = random.Random(seed)
    is_short = count <= len(SHORT_RUN)
    kinds, durations = (SHORT_RUN, SHORT_RUN_SECONDS) if is_short else (FAULTS, LONG_RUN_SECONDS)
    plan = [fault for _ in range(0, count, len(kinds)) for fault in chance.sample(kinds, len(kinds))]
    for fault in plan[:count]:
        leader = cluster.settled_leader()
        followers = chance.sample(_others(SERVERS, leader), 2)
        time.sleep(chance.uniform(0.5, 1.5))
        gateway = chance.choice(GATEWAYS)
        targets = Targets(leader, followers, gateway, cluster.server_of(gateway))
        began = load.now()
        spared = fault(cluster, targets)
        failover = _seconds_until_writes_work(load, spared, fault) if spared else None
        time.sleep(max(0, began + chance.choice(durations) - load.now()))
        cluster.heal()
        yield Timing(fault.__name__, began, failover, _seconds_until_writes_work(load, GATEWAYS, fault))


def _seconds_until_writes_work(load, gateways, fault):
    def write(gateway):
        note = {"workspace": OWN_WORKSPACES[0], "content": f"Probe {load.new_mark()}"}
        return Client(load, "probe").call("remember", insist=True, through=gateway, **note)

    started = load.now()
    with ThreadPoolExecutor() as pool:
        for gateway, call in zip(gateways, pool.map(write, gateways), strict=True):
            assert call.outcome == "ok", f"{gateway} takes no writes after {fault.__name__}: {call}"
    return load.now() - started


def table(timings):
    """Markdown, as docs/cluster.md shows it."""

    def spread(seconds):
        return "not timed" if None in seconds else f"{statistics.median(seconds):.1f} / {max(seconds):.1f}"

    by_fault = defaultdict(list)
    for timing in timings:
        by_fault[timing.fault].append(timing)
    lines = ["| Fault | Times | Failover, s | Recovery, s |", "|---|---|---|---|"]
    for fault, its in sorted(by_fault.items()):
        failover = spread([timing.failover_seconds for timing in its])
        recovery = spread([timing.recovery_seconds for timing in its])
        lines.append(f"| {fault.replace('_', ' ').capitalize()} | {len(its)} | {failover} | {recovery} |")
    return "\n".join(lines)
