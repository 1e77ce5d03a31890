"""The operation table: everything that a gateway can be asked to do."""

from mcp_gateway import console
from mcp_gateway.admin import backup, doctor, settings, tokens, verify
from mcp_gateway.agents import attempts, directory, lifecycle
from mcp_gateway.audit import history, replay, showings, sql, timeline
from mcp_gateway.coordination import attention, ballots, board, claims, inbox, messages
from mcp_gateway.knowledge import observations, skills
from mcp_gateway.memory import (
    brain,
    browsing,
    context,
    deltas,
    graph,
    handoffs,
    hints,
    inspection,
    introduction,
    lookup,
    memories,
    recall,
    review,
)
from mcp_gateway.oversight import report, status
from mcp_gateway.pipeline.operation import OperationTable, tools_among
from mcp_gateway.transfer import ingest, listing
from mcp_gateway.work import leases, task_board, tasks, workflows

# In the order in which clients list the tools: those that start a run come first.
_FEATURES = (
    *(context, deltas, inbox, memories, recall, lookup, review, handoffs),
    *(claims, ballots, messages, board, tasks, leases, workflows, skills, observations, history, sql),
    *(ingest, listing, introduction, hints, settings, brain, tokens, replay, verify, doctor),
    *(lifecycle, attempts, directory, showings, status, report),
    *(attention, task_board, browsing, inspection, graph, timeline, console),
)

OPERATIONS: OperationTable = {
    operation.name: lifecycle.attended(operation) for feature in _FEATURES for operation in feature.OPERATIONS
}
TOOLS = tools_among(OPERATIONS)
# What is no operation: downloads, and the console's files.
ROUTES = [*sql.ROUTES, *backup.ROUTES, *console.ROUTES]
# What sets a feature's metrics when they are read.
MEASURES = [status.measure]
