"""Whether handling text stays linear on long runs of one class of character, in processor time."""

import time
from contextlib import suppress
from itertools import count

import psutil

from mcp_gateway.core.arguments import KIB, TEXT_BYTES_MAX
from ops.bench.client import Refused, operate
from ops.bench.corpus import BenchError
from ops.bench.processes import Server, gateway
from ops.bench.report import Report, table
from ops.bench.setting import Setting
from projections.search import load_embedder

LONG_BYTES = TEXT_BYTES_MAX - 2 * KIB
OVERSIZED_BYTES = 3 * KIB * KIB
FACTOR = 4  # Between the long text and the short one. Quadratic work would cost 16 times as much.
GROWTH_MAX = 6
ROUNDS = 4

# A text is a run of each of its pieces, one after the other.
RUNS = {
    "Prose, to compare with": ("The cache is emptied on each deploy. ",),
    "Marks, out of order": ("\u0301", "\u0316"),
    "Tibetan vowel signs": ("\u0f72\u0f71",),
    "Half-width voicing, marks": ("\uff9e\u0316",),
    "Ligatures": ("\ufdfa",),
    "Hangul jamo": ("\u1100\u1161\u11a8",),
    "Han": ("漢",),
    "Emoji": ("\U0001f600",),
    "One letter": ("a",),
    "Mixed case": ("aA",),
    "Digits": ("1",),
    "Spaces": (" ",),
    "Line breaks": ("\n",),
    "Brackets": ("[",),
    "Open links": ("[[a|",),
    "Braces": ("{",),
    "Backticks": ("[[", "`"),
    "Markup": ("#>*-",),
    "Commas": (",",),
    "Backslashes": ("\\",),
    "Starts of keys": ("-----BEGIN PRIVATE KEY-----", "sk-eyJ"),
    "Starts of URLs": ("://a:",),
}

_workspaces = (f"text-{number}" for number in count())


async def text(setting: Setting, report: Report) -> None:
    embedder, rounds = load_embedder(None, lambda _: None), min(ROUNDS, setting.scaled(ROUNDS))
    rows, growths, refusals = [], {}, {}
    async with gateway(setting.scratch("fleetlog"), "--model", "none") as server:
        await _handle(server, "A first round loads what the gateway imports lazily.")
        for name, pieces in RUNS.items():
            short, long = _run_of(pieces, LONG_BYTES // FACTOR), _run_of(pieces, LONG_BYTES)
            short_ms, _ = await _cost(server, short, rounds)
            long_ms, loop_ms = await _cost(server, long, rounds)
            growths[name] = long_ms / short_ms
            refusals[name] = await _refusal_cost(server, _run_of(pieces, OVERSIZED_BYTES), rounds)
            started = time.process_time()
            embedder.token_starts(long)
            tokenizer_ms = (time.process_time() - started) * 1000
            figures = (short_ms, long_ms, loop_ms, tokenizer_ms, refusals[name])
            rows.append((name, f"{growths[name]:.1f}×", *(f"{ms:.0f}" for ms in figures)))
    steepest = max(growths, key=growths.__getitem__)
    report.add(
        f"A run of one class of character, {FACTOR} times as long",
        f"at most {growths[steepest]:.1f}× the processor time ({steepest.lower()})",
        f"under {GROWTH_MAX}×",
        growths[steepest] < GROWTH_MAX,
    )
    report.add("Refusing 3 MiB of such a run", f"at most {max(refusals.values()):.0f} ms")
    header = ("Run", "Growth", "Short, ms", "Long, ms", "On the event loop", "Tokenizer", "Refusing 3 MiB")
    report.tables.append(table(header, rows))


def _run_of(pieces: tuple[str, ...], size_bytes: int) -> str:
    runs = (piece * (size_bytes // len(pieces) // len(piece.encode())) for piece in pieces)
    return f"a{''.join(runs)} z"


async def _handle(server: Server, run: str) -> None:
    """Store the text in each kind of record, find it, and show it."""
    workspace = next(_workspaces)
    async with server.agent(workspace=workspace) as agent:
        await agent.call("remember", content=run)
        await agent.call("create_task", title="A task", description=run)
        await agent.call("save_skill", slug="skill", title="A skill", description="For this", content=run)
        await agent.call("render_skill", slug="skill")
        await agent.call("brain_recall", query=run)
        await agent.call("get_context", query="z")
        await agent.call("get_history")
        for arguments in ({"tags": run}, {"since": run}, {"limit": run}, {"by": run}, {run: 1}):
            with suppress(Refused):
                await agent.call("brain_recall", **arguments)
    await operate(server.port, "mask_secrets", texts=[run])
    rows = [{"origin": "runs", "part": "1", "content": f"{run}z"}]
    await operate(server.port, "ingest", workspace=workspace, agent_id="loader", memories=rows)


async def _cost(server: Server, run: str, rounds: int) -> tuple[float, float]:
    """Milliseconds for a round: of all the gateway's threads, and of its event loop."""
    whole, loop = _milliseconds(server)
    for _ in range(rounds):
        await _handle(server, run)
    whole_after, loop_after = _milliseconds(server)
    return (whole_after - whole) / rounds, (loop_after - loop) / rounds


async def _refusal_cost(server: Server, run: str, rounds: int) -> float:
    before, _ = _milliseconds(server)
    async with server.agent() as agent:
        for _ in range(rounds):
            with suppress(Refused):
                await agent.call("brain_recall", query=run)
                raise BenchError("A text past the limit was accepted.")
    return (_milliseconds(server)[0] - before) / rounds


def _milliseconds(server: Server) -> tuple[float, float]:
    process = psutil.Process(server.pid)
    whole, main = process.cpu_times(), min(process.threads(), key=lambda thread: thread.id != server.pid)
    return (whole.user + whole.system) * 1000, (main.user_time + main.system_time) * 1000
