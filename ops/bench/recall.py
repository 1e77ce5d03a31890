"""What search finds: the evidence for questions about conversations, and exact search's nearest vectors."""

from collections.abc import Awaitable, Callable

import nats
import numpy as np

from eventlog.embedded import EmbeddedServer
from eventlog.format.commits import decode_commit
from eventlog.jetstream.reading import read_all
from eventlog.jetstream.stream import Stream
from ops.bench.client import Client, operate
from ops.bench.corpus import Conversation
from ops.bench.peers import RESULTS, BasicMemory
from ops.bench.processes import Server, gateway, resident_megabytes
from ops.bench.report import Report, table
from ops.bench.setting import RECORDS_PER_REQUEST, Setting, say
from ops.bench.stats import Timings, elapsed, recall
from projections import search
from projections.search.blobs import unpack
from projections.search.vectors import VectorIndex

VECTORS = 100_000
VECTOR_QUERIES = 500
VECTORS_ASKED = 32  # The fewest that the gateway ever asks its index for.
OTHER_MODELS = {"multilingual": ("--model", "multilingual"), "default, reranked": ("--reranker", "default")}

# Stores a conversation in a workspace, and gives the record's id for each turn's.
Storing = Callable[[Server, str, Conversation], Awaitable[dict[str, str]]]


async def remembered(server: Server, workspace: str, conversation: Conversation) -> dict[str, str]:
    async with server.agent(workspace=workspace) as agent:
        return {
            turn.id: (await agent.call("remember", content=turn.text))["id"] for turn in conversation.turns
        }


async def ingested(server: Server, workspace: str, conversation: Conversation) -> dict[str, str]:
    """As the project brain stores a transcript: a session's turns in order, each with its time."""
    sources = [
        {"origin": f"session {turn.at}", "part": turn.id, "position": position, "kind": "conversation"}
        | {"text": turn.text, "occurred_at": turn.at}
        for position, turn in enumerate(conversation.turns)
    ]
    ids = []
    for start in range(0, len(sources), RECORDS_PER_REQUEST):
        some = sources[start : start + RECORDS_PER_REQUEST]
        reply = await operate(server.port, "ingest", workspace=workspace, sources=some)
        ids += [each["id"] for each in reply["sources"]]
    return dict(zip((turn.id for turn in conversation.turns), ids, strict=True))


async def _evidence_recall(setting: Setting, server: Server, store: Storing) -> tuple[float, Timings]:
    answers, timings = [], Timings([])

    async def ask(agent: Client, question: str, wanted: frozenset[str], ids: dict[str, str]) -> None:
        results = (await agent.call("brain_recall", query=question, limit=RESULTS))["results"]
        found = {result["id"] for result in results}
        answers.append((wanted, {turn for turn in wanted if ids.get(turn) in found}))

    for number, conversation in enumerate(setting.conversations):
        ids = await store(server, workspace := f"{store.__name__}-{number}", conversation)
        async with server.agent(workspace=workspace) as agent:
            for each in conversation.questions:
                timings.milliseconds.append(await elapsed(ask(agent, each.question, each.evidence, ids)))
    return recall(answers), timings


async def evidence(setting: Setting, report: Report) -> None:
    async with gateway(setting.scratch("fleetlog")) as server:
        for what, store, goal in (
            ("Evidence recall@10, each turn through `remember`", remembered, 0.693),
            ("The same, ingested as conversations", ingested, 0.785),
        ):
            score, _ = await _evidence_recall(setting, server, store)
            report.add(what, f"{score:.3f}", str(goal), score >= goal)


async def models(setting: Setting, report: Report) -> None:
    rows = []
    for name, options in ({"default": ()} | OTHER_MODELS).items():
        say(f"Measuring the model: {name}")
        async with gateway(setting.scratch("fleetlog"), *options) as server:
            score, timings = await _evidence_recall(setting, server, ingested)
            cost = f"{server.ready_seconds:.1f}", f"{resident_megabytes(server.pid):,.0f}"
            rows.append((name, f"{score:.3f}", str(timings), *cost))
    report.tables.append(table(("Model", "Recall@10 as conversations", "Search", "Ready, s", "MB"), rows))


async def peer_evidence(setting: Setting, report: Report) -> None:
    """A peer is credited with a turn if its reply holds that turn's text."""
    for peer in setting.peers:
        if isinstance(peer, BasicMemory):
            continue  # It would take half an hour to store the turns.
        answers = []
        for conversation in setting.conversations:
            texts = {turn.id: turn.text.strip() for turn in conversation.turns}
            async with peer.open(setting.scratch("peer"), purpose="recall") as memory:
                for text in texts.values():
                    await memory.store(text)
                for each in conversation.questions:
                    reply = (await memory.search(each.question)).text
                    answers.append((each.evidence, {id for id, text in texts.items() if text in reply}))
        report.add(f"Evidence recall@10 of {peer.name}", f"{recall(answers):.3f}")


async def approximate(setting: Setting, report: Report) -> None:
    """The gateway's own vector index, given the log's vectors, against a plain matrix product."""
    index, ids, rows = VectorIndex(), [], []
    for id, blob in (await _logged_vectors(setting)).items():
        index.put(id, row := unpack(blob)[1])
        ids.append(id)
        rows.append(row)
    index.settle()
    matrix, embedder, answers = np.concatenate(rows, dtype=np.float32), search.load_embedder(None, say), []
    for query in setting.corpus.queries(setting.scaled(VECTOR_QUERIES)):
        vector = search.embed_query(embedder, query)
        exact = {ids[row] for row in np.argsort(-(matrix @ vector))[:RESULTS]}
        found, scores, _ = index.top(vector, VECTORS_ASKED)
        answers.append((exact, {found[place] for place in np.argsort(-scores)[:RESULTS]}))
    score = recall(answers)
    what = f"Approximate against exact recall@10, {len(ids):,} vectors"
    report.add(what, f"{score:.3f}", "0.98", score >= 0.98)


async def _logged_vectors(setting: Setting) -> dict[str, bytes]:
    data = setting.scratch("fleetlog", copy_of=await setting.memories(setting.scaled(VECTORS)))
    async with EmbeddedServer(data / "nats", progress=say) as log, await nats.connect(log.url) as client:
        return {
            vector.id: vector.data
            async for message in read_all(await Stream.open(client))
            for vector in decode_commit(message.data).vectors
        }
