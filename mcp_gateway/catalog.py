"""The operation table: everything that a gateway can be asked to do."""

from mcp_gateway import console
from mcp_gateway.admin import doctor, settings, tokens, verify
from mcp_gateway.audit import history, replay, sql, timeline
from mcp_gateway.coordination import attention, ballots, board, claims, inbox, messages
from mcp_gateway.core.refusals import Refusal, did_you_mean
from mcp_gateway.knowledge import observations, skills
from mcp_gateway.memory import (
    browsing,
    context,
    deltas,
    graph,
    handoffs,
    inspection,
    introduction,
    lookup,
    memories,
    recall,
    review,
)
from mcp_gateway.pipeline.operation import Operation
from mcp_gateway.transfer import ingest, listing
from mcp_gateway.work import leases, tasks, workflows

# In the order in which clients list the tools: those that start a run come first.
_FEATURES = (
    *(context, deltas, inbox, memories, recall, lookup, review, handoffs),
    *(claims, ballots, messages, board, tasks, leases, workflows, skills, observations, history, sql),
    *(ingest, listing, introduction, settings, tokens, replay, verify, doctor),
    *(attention, browsing, inspection, graph, timeline, console),
)

OPERATIONS: dict[str, Operation] = {
    operation.name: operation for feature in _FEATURES for operation in feature.OPERATIONS
}
TOOLS: dict[str, Operation] = {name: operation for name, operation in OPERATIONS.items() if operation.group}


def find(name: str, among: dict[str, Operation]) -> Operation:
    if name not in among:
        raise Refusal("not_found", f"There is no tool {name[:64]!r}.{did_you_mean(name[:64], among)}")
    return among[name]
