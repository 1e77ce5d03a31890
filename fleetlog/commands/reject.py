"""Turn down what an agent has proposed for a memory.

  fleetlog reject mem_never_push_k3f9x2 --reason "Releases need it"

A memory that is in force stays as it is. The proposer is told.
"""

import argparse

from fleetlog.owner import verdicts

configure = verdicts.configure


def run(args: argparse.Namespace) -> None:
    verdicts.settle(args, "reject")
