"""The knowledge graph: memories, what they link to, and where they came from."""

import asyncio
import heapq
from collections import deque
from collections.abc import Iterator
from itertools import islice
from typing import Annotated

from msgspec import Meta

from mcp_gateway.core.arguments import Arguments, Id, Title
from mcp_gateway.core.records import require_record
from mcp_gateway.core.results import Result, snippet
from mcp_gateway.core.views import view
from mcp_gateway.memory.rules import links
from mcp_gateway.pipeline.call import Call
from mcp_gateway.pipeline.operation import Operation
from projections.folds.memories import Memory
from projections.folds.state import Openable, State

NODES_MAX = 2000
EDGES_MAX = 10_000
HOPS = 3
SOURCES_PER_MEMORY = 5
LABEL_LENGTH = 80


class GetGraph(Arguments, frozen=True, kw_only=True):
    """Up to `limit` nodes with their edges: linked memories, then the newest; or those `around` one.
    `matches` names those whose title, text or tags hold every word of `find`."""

    around: Id | None = None
    limit: Annotated[int, Meta(ge=1, le=NODES_MAX)] = NODES_MAX
    find: Title | None = None


class GraphNode(Result, frozen=True):
    id: str
    kind: str
    label: str
    status: str
    opens: str  # The record that a click shows.


class Edge(Result, frozen=True):
    source: str
    target: str
    kind: str


class Graph(Result, frozen=True):
    nodes: list[GraphNode]
    edges: list[Edge]
    more: bool
    matches: list[str] | None = None


async def get_graph(call: Call, command: GetGraph) -> Graph:
    state, shared, most = call.state, call.shared, command.limit + 1
    if command.around:
        home = shared if shared.find(command.around) and not state.find(command.around) else state
        records = list(islice(_around(state, shared, home, require_record(home, command.around)), most))
    else:
        foremost = await asyncio.to_thread(_foremost, list(state.memories.values()), most)
        records = [(state, memory) for memory in foremost]
    nodes: dict[str, GraphNode] = {}
    edges: dict[Edge, None] = {}
    more = False
    for home, record in records:
        own = _node(home, record)
        for node, kind in ((own, None), *_ends(home, shared, record)):
            if node.id not in nodes and len(nodes) == command.limit:
                more = True
                continue
            nodes.setdefault(node.id, node)
            if kind and own.id in nodes:
                edges[Edge(own.id, node.id, kind)] = None
    matches = None
    if command.find:
        shown = [(node.id, state.find(node.id) or shared.find(node.id)) for node in nodes.values()]
        matches = await asyncio.to_thread(_matching, shown, command.find.casefold().split())
    return Graph(list(nodes.values()), list(edges)[:EDGES_MAX], more or len(edges) > EDGES_MAX, matches)


def _matching(nodes: list[tuple[str, Openable | None]], words: list[str]) -> list[str]:
    """A source's node has no record, and its id holds its whole name."""

    def holds_words(node_id: str, record: Openable | None) -> bool:
        parts = (getattr(record, name, "") for name in ("title", "content", "text", "summary"))
        text = " ".join((node_id, *parts, *getattr(record, "tags", ()))).casefold()
        return all(word in text for word in words)

    return [node_id for node_id, record in nodes if holds_words(node_id, record)]


def _foremost(memories: list[Memory], most: int) -> list[Memory]:
    shown = (memory for memory in reversed(memories) if not memory.forgotten)
    return heapq.nlargest(most, shown, key=lambda m: (bool(m.links or m.sources), m.updated_at, m.id))


def _around(viewer: State, shared: State, home: State, start: Openable) -> Iterator[tuple[State, Openable]]:
    """Nearest first."""
    seen, frontier = {start.key}, deque([(home, start, 0)])
    while frontier:
        home, record, hops = frontier.popleft()
        yield home, record
        for near in links.neighbors(home, record, viewer=viewer, shared=shared) if hops < HOPS else ():
            if near.record.key not in seen:
                seen.add(near.record.key)
                frontier.append((near.state, near.record, hops + 1))


def _ends(home: State, shared: State, record: Openable) -> Iterator[tuple[GraphNode, str]]:
    """What a record points to. A file or commit is one node, however many of its passages are cited."""
    for near in links.targets(home, shared, getattr(record, "links", ())):
        yield _node(near.state, near.record), near.kind
    for source in record.sources[:SOURCES_PER_MEMORY] if isinstance(record, Memory) else ():
        passage, label = home.sources.get(source.id), snippet(source.ref, LABEL_LENGTH)
        opens = passage.id if passage and not passage.forgotten else record.key
        yield GraphNode(f"source {snippet(source.ref)}", "source", label, "current", opens), "source"


def _node(home: State, record: Openable) -> GraphNode:
    shown = record if isinstance(record, Memory) else view(home, record)
    return GraphNode(shown.id, shown.type, snippet(shown.title, LABEL_LENGTH), shown.status, shown.id)


OPERATIONS = [Operation("get_graph", GetGraph, Graph, get_graph, scope="read")]
