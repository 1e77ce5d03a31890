"""Claims and leases that a cancelled caller does not keep.

Cancelling a call closes its socket, and the gateway then stops waiting. But the gateway may have granted the
claim just before, with the reply still on its way, so a cancelled call is followed up:

1. The same request id is sent again, with no wait left. If the first request was carried out, the gateway
   has its reply. If it was not, this one is refused, or uses up the id so that the first can no longer land.
2. The history says how many calls took or renewed the claim. If any of them was not a cancelled call of this
   client, someone relies on the claim, and it stays.
3. Otherwise it is released by its fencing token. A task whose renewal crosses that release learns so from the
   ledger, and claims again.
"""

import asyncio

from fleetlog.client.asynchronous.cleanups import Cleanups
from fleetlog.client.asynchronous.connection import NO_WAIT, Send
from fleetlog.client.ledger import Ledger
from fleetlog.connection.call import Json, is_passing, with_request_id
from fleetlog.errors import Refused

CLAIMING_OPERATIONS = ("claim_topic", "claim_task")
RELEASE_POLL_SECONDS = 0.02
MAY_REMAIN = "A cancelled call may have left a claim, which lasts until its lease ends."


class Claims:
    def __init__(self, send: Send, cleanups: Cleanups) -> None:
        self._send, self._cleanups = send, cleanups
        self._ledger = Ledger()

    async def take(self, operation: str, arguments: Json, *, for_block: bool = False) -> Json:
        release = None
        if for_block:
            arguments = self._ledger.with_longest_lease(arguments)
        while True:
            arguments, sent = with_request_id(arguments), asyncio.Event()
            try:
                reply = await self._send(operation, arguments, sent=sent)
            except asyncio.CancelledError:
                if sent.is_set():
                    await self._cleanups.run(self._give_back(operation, arguments), if_it_fails=MAY_REMAIN)
                raise
            if reply["fencing_token"] is None:
                return reply
            if not (release := self._ledger.accept(reply, for_block=for_block, waited_for=release)):
                self._ledger.note_lease(reply, arguments)
                return reply
            while not release.is_set():  # Polled, because the release may run on another thread's loop.
                await asyncio.sleep(RELEASE_POLL_SECONDS)
            del arguments["request_id"]  # The gateway would answer the old id with the released claim.

    async def keep_longest_lease(self, claim: Json) -> None:
        while renewal := self._ledger.renewal_due(claim):
            claim["expires_at"] = (await self._send("claim_topic", renewal))["expires_at"]

    async def leave_block(self, claim: Json) -> None:
        if release := self._ledger.leave_block(claim):
            try:
                await self._release(claim)
            except asyncio.CancelledError:
                await self._cleanups.run(self._release_if_held(claim), if_it_fails=MAY_REMAIN, done=release)
                raise
            except Exception:
                release.set()
                raise
            release.set()

    async def leave_cancelled_block(self, claim: Json) -> None:
        if release := self._ledger.leave_block(claim):
            await self._cleanups.run(self._release_if_held(claim), if_it_fails=MAY_REMAIN, done=release)

    async def _give_back(self, operation: str, arguments: Json) -> None:
        reply = await self._lost_reply(operation, arguments)
        if reply is None or reply["fencing_token"] is None:
            return
        calls = 1 + await self._renewals(reply)
        if release := self._ledger.abandon(reply, arguments["request_id"], calls=calls):
            try:
                await self._release_if_held(reply)
            finally:
                release.set()

    async def _lost_reply(self, operation: str, arguments: Json) -> Json | None:
        try:
            return await self._send(operation, arguments, wait_ends=NO_WAIT)
        except Refused as refusal:
            if is_passing(refusal):
                raise
            return None

    async def _renewals(self, reply: Json) -> int:
        is_task = "task" in reply
        subject = reply["task"]["id"] if is_task else reply["topic_name"]
        query = {
            "workspace": reply["workspace"],
            "id": f"[{subject}]" if subject.startswith("[") else subject,  # One pair of brackets is dropped.
            "types": ["task_updated" if is_task else "claim_renewed"],
            "after": reply["fencing_token"],  # The number of the event that granted it.
            "peek": True,
        }
        history = await self._send("get_history", query)
        # Of a task's updates, only those by its holder touch the lease.
        renewals = [
            event for event in history["events"] if not is_task or "lease_expires_at" in event["data"]
        ]
        return len(renewals) + bool(history["more"])

    async def _release_if_held(self, reply: Json) -> None:
        try:
            await self._release(reply)
        except Refused as refusal:
            if refusal.code not in ("held", "conflict"):  # These say that another agent has it by now.
                raise

    async def _release(self, reply: Json) -> None:
        grant = {"workspace": reply["workspace"], "fencing_token": reply["fencing_token"]}
        if task := reply.get("task"):
            change = {"task_id": task["id"], "status": "pending", "agent_id": task["holder"]}
            await self._send("update_task", grant | change)
        else:
            topic = {"topic_name": reply["topic_name"], "agent_id": reply["holder"]}
            await self._send("release_topic", grant | topic)
