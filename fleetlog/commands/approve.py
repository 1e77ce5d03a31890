"""Put into effect what an agent has proposed for a memory.

  fleetlog approve mem_never_push_k3f9x2

It settles the memory's open ballot, whatever the votes say. The log has who settled it.
"""

import argparse

from fleetlog.owner import verdicts

configure = verdicts.configure


def run(args: argparse.Namespace) -> None:
    verdicts.settle(args, "approve")
