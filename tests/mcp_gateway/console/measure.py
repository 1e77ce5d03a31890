"""Times each view on a large workspace: `python -m tests.mcp_gateway.console.measure FOLDER`. It is no test.

The first run fills FOLDER with made-up memories, and later runs use them again.
"""

import random
import shutil
import statistics
import sys
import time
from pathlib import Path

from playwright.sync_api import sync_playwright

from tests.harness import GatewayProcess

MEMORIES = 100_000
BATCH = 500
LINKED = 3000
RUNS = 3
VERBS = ("retries", "caches", "indexes", "signs", "audits", "batches", "throttles", "archives", "exports")
NOUNS = ("orders", "invoices", "sessions", "refunds", "images", "emails", "reports", "carts", "tokens")
# Each view, and an element that is there once it shows its data.
VIEWS = {
    "now": ".activity li",
    "memory": ".memory-row",
    "memory?q=signs refunds": ".memory-row",
    "memory?type=decision&tag=orders&offset=1000": ".memory-row",
    "memory?open=m99999": ".facts",
    "memory/review": ".review-item, .card .empty",
    "decisions": ".decision",
    "graph": "canvas[aria-busy]",
    "graph?settled": "canvas[aria-busy=false]",
    "work": ".node",
    "agents": ".agent-row",
    "context": ".given",
    "audit": ".event",
    "audit/replay?n=50000": ".then, .rows li",
    "audit/sql?sql=SELECT type, count(*) FROM memories GROUP BY ALL": "td",
}


def made_up(number):
    chance = random.Random(number)
    service, noun = f"service {number % 977}", chance.choice(NOUNS)
    memory = {
        "origin": "made-up",
        "part": str(number),
        "id": f"m{number}",
        "type": chance.choice(("fact", "fact", "decision", "feedback", "project", "reference")),
        "content": f"{service} {chance.choice(VERBS)} {noun}\nIt does so every {number} seconds.",
        "tags": [noun],
    }
    first = number - number % 40  # The last memories link up in groups, with a few links between groups.
    if number >= MEMORIES - LINKED and number > first:
        ends = [first + int((number - first) * chance.random() ** 2)]
        ends += [chance.randrange(number - 200, number)] * (chance.random() < 0.04)
        memory["links"] = [f"m{end}" for end in ends]
    return memory


def fill(connection):
    held = connection.call("watch_workspace")["counts"]["memories"]
    for start in range(held - held % BATCH, MEMORIES, BATCH):
        connection.call(
            "ingest", memories=list(map(made_up, range(start, start + BATCH))), defer_vectors=True
        )
    if not connection.call("get_workflow")["workflows"]:
        nodes = [{"id": f"n{n}", "task": f"Step {n}", "deps": [f"n{n // 2}"] * (n > 0)} for n in range(1000)]
        connection.call("create_workflow_dag", name="A thousand steps", nodes=nodes)


def seconds_to_show(page, address, selector):
    page.goto("about:blank")
    started = time.perf_counter()
    page.goto(address)
    page.wait_for_selector(selector, state="attached", timeout=120_000)
    return time.perf_counter() - started


def main(folder):
    folder.mkdir(parents=True, exist_ok=True)
    gateway = GatewayProcess(folder / "data", "--model", "none").start()
    try:
        fill(gateway.connect(workspace="large", agent="loader"))
        with sync_playwright() as playwright:
            browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
            page = browser.new_page(viewport={"width": 1360, "height": 860})
            # Untimed, or the first view would pay for a new browser and for the gateway's start or filling.
            for view in ("audit", "memory?q=signs refunds"):
                seconds_to_show(page, f"{gateway.url}/#/large/{view}", VIEWS[view])
            for view, selector in VIEWS.items():
                times = [
                    seconds_to_show(page, f"{gateway.url}/#/large/{view}", selector) for _ in range(RUNS)
                ]
                print(f"{statistics.median(times):6.2f} s, the first {times[0]:6.2f} s  {view}", flush=True)
    finally:
        gateway.stop()


if __name__ == "__main__":
    main(Path(sys.argv[1]))
