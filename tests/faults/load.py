"""The mixed load: clients write, claim and follow deltas through the balancer, and record what they see."""

import itertools
import random
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial

from tests.faults.calls import NEVER_SENT, NO_REPLY
from tests.faults.checker import Call, History
from tests.faults.cluster import wait_for

# The balancer gives two to each gateway, by turns.
OWN_WORKSPACES = ("fleet", "docs", "café", "web")
WORKSPACES = (*OWN_WORKSPACES, "global")
CLAIMED_IN = OWN_WORKSPACES[:2]
LEASE_SECONDS = 4
# An impatient client leaves attempts behind in a slow gateway. A patient one hears how they ended.
PATIENCE_SECONDS = (1, 3, 20)
GIVE_UP_SECONDS = 90


class Load:
    def __init__(self, balancer, endpoints, *, seed, pause_seconds, stray_share):
        """Stray calls are routed as any workspace, so that the two gateways go on racing for each."""
        self.balancer = balancer
        self.stray_share = stray_share
        self.endpoints = endpoints
        self.calls = []
        self._seed = seed
        self._pause_seconds = pause_seconds
        self._epoch = time.monotonic()
        self._numbers = itertools.count()
        self._memories = []
        self._stop_writing = threading.Event()
        self._stop_following = threading.Event()
        self._abandoned = threading.Event()

    def now(self):
        return time.monotonic() - self._epoch

    @contextmanager
    def running(self):
        """Followers start before the first write and finish after the last."""
        with ThreadPoolExecutor(max_workers=16) as pool:
            try:
                following = []
                for number, workspace in enumerate(OWN_WORKSPACES):
                    client = Client(self, f"follower-{number}")
                    cursor = client.call("get_delta", workspace=workspace, since="1h").result["cursor"]
                    following.append(pool.submit(self._follow, client, workspace, cursor))
                writing = [pool.submit(self._write, Client(self, f"writer-{number}")) for number in range(4)]
                writing += [
                    pool.submit(self._claim, Client(self, f"claimer-{number}")) for number in range(4)
                ]
                yield self
                for stop, clients in ((self._stop_writing, writing), (self._stop_following, following)):
                    stop.set()
                    for client in clients:
                        client.result()
            finally:
                self.abandon()

    def abandon(self):
        """Stop now, and leave calls unsettled."""
        for stop in (self._abandoned, self._stop_writing, self._stop_following):
            stop.set()

    def wait_until_quiet(self):
        """A lease that was left to lapse would change the log between two looks at it."""
        endpoint = next(iter(self.endpoints.values()))
        boards = [partial(endpoint.result, "get_board", workspace=workspace) for workspace in CLAIMED_IN]
        wait_for(lambda: not any(board()["claims"] for board in boards), "all leases to end")

    def history(self):
        return History(self.calls, {gateway: ending(each) for gateway, each in self.endpoints.items()})

    def new_mark(self):
        return f"mark{next(self._numbers)}"

    def _rest(self, client):
        time.sleep(client.random.uniform(0, 2 * self._pause_seconds))

    def _write(self, client):
        while not self._stop_writing.is_set():
            if self._memories and client.random.random() < 0.8:
                # An append that ran twice, or on a stale text, shows in the text for good.
                workspace, memory = client.random.choice(self._memories[-3:])
                client.call("update_memory", workspace=workspace, id=memory, append=self.new_mark())
            else:
                workspace = client.random.choice(WORKSPACES)
                created = client.call("remember", workspace=workspace, content=f"Note {self.new_mark()}")
                if created.outcome == "ok":
                    self._memories.append((workspace, created.result["id"]))
            self._rest(client)

    def _claim(self, client):
        while not self._stop_writing.is_set():
            topic = {"workspace": client.random.choice(CLAIMED_IN), "topic_name": "deploy"}
            claim = client.call("claim_topic", **topic, ttl_seconds=LEASE_SECONDS)
            self._rest(client)
            if claim.outcome == "ok":
                if client.random.random() < 0.01:
                    self._stop_writing.wait(LEASE_SECONDS + 1)
                token = claim.result["fencing_token"]
                client.call("release_topic", insist=True, **topic, fencing_token=token)

    def _follow(self, client, workspace, cursor):
        while not self._abandoned.is_set():
            is_last_round = self._stop_following.is_set()
            limit = client.random.choice((2, 50))
            page = client.call("get_delta", insist=True, workspace=workspace, cursor=cursor, limit=limit)
            if page.outcome != "ok":
                return
            cursor = page.result["cursor"]
            if not page.result["more"]:
                if is_last_round and not page.result.get("stale"):
                    return
                self._rest(client)
                self._rest(client)


class Client:
    def __init__(self, load, name):
        self.random = random.Random(f"{load._seed} {name}")
        self._load = load
        self._name = name

    def call(self, operation, *, insist=False, through=None, **arguments):
        """Retry under one request id, through the balancer or one gateway, until the outcome is known.

        `unavailable` settles it only if no earlier attempt may have landed, and not with `insist`.
        """
        load = self._load
        sent = arguments | {"agent_id": self._name, "request_id": f"{self._name}-{next(load._numbers)}"}
        call = Call(self._name, operation, arguments, load.now(), 0, "unknown", {}, attempts=0)
        in_doubt = False
        while load.now() < call.started + GIVE_UP_SECONDS and not load._abandoned.is_set():
            endpoint = load.endpoints[through] if through else load.balancer
            is_stray = self.random.random() < load.stray_share
            routed_as = self.random.choice(OWN_WORKSPACES) if is_stray else arguments["workspace"]
            seconds = max(PATIENCE_SECONDS) if through else self.random.choice(PATIENCE_SECONDS)
            code, body = endpoint.call(operation, sent, seconds=seconds, routed_as=routed_as)
            call.attempts += 1
            in_doubt |= code in (NO_REPLY, "outcome_unknown")
            unsettled = code in (NEVER_SENT, NO_REPLY, "outcome_unknown")
            if not (unsettled or (code == "unavailable" and (in_doubt or insist))):
                call.outcome, call.result = code, body
                break
            time.sleep(0.1)
        call.finished = load.now()
        load.calls.append(call)
        return call


def ending(endpoint):
    """All that a gateway says about the load's workspaces, or None if it cannot say. It is asked once."""
    held = {"memories": {}, "events": []}
    try:
        for workspace in WORKSPACES:
            for page in _pages(
                endpoint, "list_records", lambda page: page["after"], workspace, kind="memories"
            ):
                held["memories"] |= {each["id"]: each | {"workspace": workspace} for each in page["records"]}
            for page in _pages(endpoint, "get_history", lambda page: page["events"][-1]["n"], workspace):
                held["events"] += page["events"]
    except AssertionError as error:
        print(f"No whole answer: {error}")
        return None
    return held


def _pages(endpoint, operation, last_of, workspace, **arguments):
    after = None
    while True:
        page = endpoint.result(operation, workspace=workspace, after=after, limit=200, **arguments)
        assert not page.get("stale"), f"{operation} is stale"
        yield page
        if not page["more"]:
            return
        after = last_of(page)
