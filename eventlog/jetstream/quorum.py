"""Telling a stream's leader from one that has been replaced and does not know it yet.

A leader that is cut off goes on answering reads for up to 20 seconds, though its peers may elect another
within 4. It cannot store a commit, but it can say that there is nothing newer. What gives it away is its
description of the stream, which says how long ago it heard from each peer.
"""

from typing import Any

# An idle leader hears from its peers every second or two, and they wait 4 before they call an election.
HEARD_WITHIN_NANOSECONDS = 3 * 10**9


def has_quorum(info: dict[str, Any]) -> bool:
    """Whether this answer to STREAM.INFO came from a leader that a majority still follows."""
    servers: int = info["config"]["num_replicas"]
    if servers == 1:
        return True
    group = info.get("cluster", {})
    peers = group.get("replicas", ())  # All but the server that answers.
    if not group.get("leader") or any(peer["name"] == group["leader"] for peer in peers):
        return False
    following = sum(peer["current"] and peer["active"] < HEARD_WITHIN_NANOSECONDS for peer in peers)
    return bool(1 + following > servers / 2)
