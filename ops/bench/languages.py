"""Search in other languages and across them, and in short notes that are asked for in other words."""

import asyncio
from collections.abc import Iterator
from pathlib import Path
from statistics import mean

import msgspec
import numpy as np
from msgspec import Struct

from ops.bench.client import Client
from ops.bench.corpus import BenchError
from ops.bench.processes import Server, gateway, resident_megabytes
from ops.bench.report import Report, table
from ops.bench.setting import Setting, ingest, say
from ops.bench.stats import Timings, elapsed
from projections import search

NOTES = Path(__file__).with_name("notes.jsonl")
ENGLISH = "en"
ALONE = ("default", "multilingual")
BEHIND_MAX = 0.02
ACROSS_MIN = 0.75
SEARCH_MILLISECONDS_MAX = 15


class Question(Struct, frozen=True):
    question: str
    passage: int


class Quiz(Struct, frozen=True):
    passages: list[str]
    questions: list[Question]


class Note(Struct, frozen=True):
    project: str
    language: str
    note: str
    question: str


async def languages(setting: Setting, report: Report) -> None:
    quizzes = _read_quizzes(setting)
    pairs = list(_pairs(quizzes))
    scores: dict[str, dict[tuple[str, str], float]] = {}
    for model in ("no flag", *ALONE):
        say(f"Measuring languages with {model}")
        async with gateway(
            setting.scratch("fleetlog"), *(("--model", model) if model in ALONE else ())
        ) as server:
            scores[model], timings = {}, Timings([])
            for asked, stored in pairs if model not in ALONE else ((name, name) for name in quizzes):
                questions = quizzes[asked].questions[: setting.scaled(len(quizzes[asked].questions))]
                quiz = Quiz(quizzes[stored].passages, questions)
                places, times = await _places(server, stored, quiz, is_new=asked == stored)
                scores[model][asked, stored] = mean(place == 0 for place in places)
                timings.milliseconds.extend(times if asked != ENGLISH else ())
            if model not in ALONE:
                is_met = timings.median < SEARCH_MILLISECONDS_MAX
                report.add(
                    "A search in another language",
                    str(timings),
                    f"under {SEARCH_MILLISECONDS_MAX} ms",
                    is_met,
                )
                report.add(
                    "Resident memory with both models, and NATS", f"{resident_megabytes(server.pid):,.0f} MB"
                )

    ours = scores["no flag"]
    behind = max(scores[model][name, name] - ours[name, name] for name in quizzes for model in ALONE)
    what = "First hit right, against the better model alone"
    report.add(what, f"at most {max(0, behind):.3f} behind", f"within {BEHIND_MAX}", behind <= BEHIND_MAX)
    if across := [score for (asked, stored), score in ours.items() if asked != stored]:
        measured = f"{min(across):.2f} to {max(across):.2f}"
        report.add("The same, asked across languages", measured, str(ACROSS_MIN), min(across) >= ACROSS_MIN)

    def cells(name: str) -> list[str]:
        found = [
            *(each[name, name] for each in scores.values()),
            ours.get((ENGLISH, name)),
            ours.get((name, ENGLISH)),
        ]
        return [name, *("" if score is None else f"{score:.3f}" for score in found)]

    header = ("", "No flag", "`default`", "`multilingual`", "Asked in English", "Asked of English")
    report.tables.append(table(header, map(cells, quizzes)))


async def notes(setting: Setting, report: Report) -> None:
    written, rows = msgspec.json.Decoder(Note).decode_lines(NOTES.read_bytes()), []
    embedders = {name: search.load_embedder(name, say) for name in ALONE}
    async with gateway(setting.scratch("fleetlog")) as server:
        for project, language in dict.fromkeys((each.project, each.language) for each in written):
            some = [each for each in written if (each.project, each.language) == (project, language)]
            quiz = Quiz(
                [each.note for each in some], [Question(each.question, n) for n, each in enumerate(some)]
            )
            places, _ = await _places(server, f"{project}-{language}", quiz, is_new=True)
            by_vectors = _places_by_vectors(embedders[ALONE[language != ENGLISH]], quiz)
            shares = (
                f"{mean(place < top for place in each):.2f}"
                for top in (1, 3)
                for each in (places, by_vectors)
            )
            rows.append((f"{project}, {language}", str(len(some)), *shares))
    report.tables.append(table(("", "Notes", "First", "By vectors alone", "Top 3", "By vectors alone"), rows))


def _read_quizzes(setting: Setting) -> dict[str, Quiz]:
    if setting.languages is None:
        raise BenchError("This part needs --languages.")
    try:
        return msgspec.json.decode(setting.languages.read_text("utf-8-sig"), type=dict[str, Quiz])
    except (OSError, UnicodeDecodeError, msgspec.DecodeError) as error:
        raise BenchError(f"{setting.languages} cannot be read ({error}). See docs/benchmarks.md.") from None


def _pairs(quizzes: dict[str, Quiz]) -> Iterator[tuple[str, str]]:
    """Each language with itself, and then with English both ways, if its questions are those translated."""
    yield from ((name, name) for name in quizzes)
    answers = {name: [each.passage for each in quiz.questions] for name, quiz in quizzes.items()}
    for name in quizzes:
        if name != ENGLISH and answers[name] == answers.get(ENGLISH):
            yield from ((ENGLISH, name), (name, ENGLISH))


async def _places(
    server: Server, workspace: str, quiz: Quiz, *, is_new: bool
) -> tuple[list[int], list[float]]:
    """Where each question's passage comes among the results, and how long each search took."""
    if is_new:
        await ingest(server, quiz.passages, workspace=workspace, with_ids=True)
    places: list[int] = []

    async def ask(agent: Client, each: Question) -> None:
        results = (await agent.call("brain_recall", query=each.question, limit=10))["results"]
        ids = [result["id"] for result in results]
        places.append(ids.index(str(each.passage)) if str(each.passage) in ids else len(quiz.passages))

    async with server.agent(workspace=workspace) as agent:
        for each in quiz.questions[:5]:  # Any of these may be the one that brings in the second model.
            while warnings := (await agent.call("brain_recall", query=each.question)).get("warnings"):
                if "could not be downloaded" in str(warnings):
                    raise BenchError(warnings[0])
                await asyncio.sleep(0.5)
        return places, [await elapsed(ask(agent, each)) for each in quiz.questions]


def _places_by_vectors(embedder: search.Embedder, quiz: Quiz) -> list[int]:
    vectors = np.array([embedder.encode(passage) for passage in quiz.passages])
    cosines = ((vectors @ embedder.encode(each.question), each.passage) for each in quiz.questions)
    return [int((each > each[right]).sum()) for each, right in cosines]
