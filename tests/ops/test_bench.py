import asyncio
import json
import random
import subprocess
import sys
from pathlib import Path

import pytest

from ops.bench.client import Refused
from ops.bench.corpus import BenchError, Corpus, passages_in, read_conversations
from ops.bench.peers import timed_call
from ops.bench.report import Report
from ops.bench.stats import Timings, recall

WORDS = ["cache", "deploy", "release", "backup", "schema", "token", "queue", "worker", "retry", "index"]


def write_prose(folder, sentences):
    chance = random.Random(0)
    folder.mkdir()
    lines = [f"The {' '.join(chance.choices(WORDS, k=14))}." for _ in range(sentences)]
    (folder / "notes.md").write_text("\r\n\r\n".join(lines * 2), "utf-8-sig")
    return folder


def test_the_p99_is_a_time_that_occurred():
    timings = Timings([float(number) for number in range(200, 0, -1)])
    assert (timings.median, timings.p99, str(timings)) == (100.5, 198, "100 ms (p99 198)")
    assert (Timings([3, 1, 50]).p99, Timings([7]).p99) == (50, 7)


def test_recall_is_the_mean_share_of_each_questions_evidence():
    answers = [({"a", "b", "c", "d"}, {"a", "x"}), ({"a"}, {"a"}), ({"b"}, set()), (set(), {"a"})]
    assert recall(answers) == pytest.approx(1.25 / 3)


def test_passages_are_whole_sentences_of_prose():
    sentence = "The cache is emptied on each deploy,\nbecause its keys hold the schema version."
    text = (
        f"# Title\n\nToo short.\n\n{sentence} Then more.\n\n| {sentence} |\n\nSee https://x.test. {sentence}"
    )
    assert list(passages_in(text)) == [sentence.replace("\n", " ")]


def test_no_query_repeats_or_comes_from_a_stored_passage(tmp_path):
    corpus = Corpus(write_prose(tmp_path / "text", 200))
    stored, queries = corpus.memories(170), corpus.queries(20) + corpus.queries(10)
    assert (len(set(stored)), len(set(queries))) == (170, 30)
    assert not any(text.startswith(query) for text in stored for query in queries)
    with pytest.raises(BenchError, match="too little prose"):
        corpus.queries(1)


def test_a_file_that_is_no_conversation_is_named(tmp_path):
    (tmp_path / "odd.json").write_text('{"turns": 1}')
    with pytest.raises(BenchError, match=r"odd\.json is no conversation"):
        read_conversations(tmp_path)


def test_a_missed_target_stands_out():
    report = Report()
    report.add("Search", "9×", "10×", False)
    report.add("Idle", "2 ms")
    assert str(report).splitlines()[2:] == ["| Search | 9× | 10× | **missed** |", "| Idle | 2 ms |  |  |"]


def test_a_tiny_real_run_prints_its_figures(tmp_path):
    turns = [{"id": word, "at": "2024-01-01T00:00:00Z", "text": f"Ana: mind the {word}"} for word in WORDS]
    questions = [{"question": "Which backup?", "evidence": ["backup", "never said"]}]
    (tmp_path / "talk.json").write_text(json.dumps({"turns": turns, "questions": questions}))
    options = ["--text", write_prose(tmp_path / "text", 400), "--conversations", tmp_path, "--no-peers"]
    command = [sys.executable, "-m", "ops.bench", "compare", "evidence", "approximate", "coordination"]
    command += [*options, "--scale", "0.001", "--work", tmp_path / "work"]
    ran = subprocess.run(command, capture_output=True, text=True, cwd=Path(__file__).parents[2], timeout=280)
    assert ran.returncode == 0, ran.stderr
    for row in (
        "| fleetlog | 10 | ",
        "through `remember` | 0.500 | 0.693 | **missed** |",
        "as conversations | 0.500 |",
        "| A search, less the bare model on one core | ",
        "100 vectors | 1.000 | 0.98 | met |",
        "| The same through two gateways | ",
    ):
        assert row in ran.stdout


def test_hints_are_judged_by_the_conversation_whose_note_they_give(tmp_path):
    said = {
        "user": "Refunds are rounded wrongly",
        "assistant": "I moved the rounding of refunds to the total.",
    }
    lines = [{"type": role, "message": {"content": text}} for role, text in said.items()]
    prompts = ("Why are refunds rounded to the cent?", "The map is slow to zoom")
    data = {
        "conversations": [{"id": "refunds", "edited": ["refund.py"], "lines": lines}],
        "tasks": [{"prompt": prompt, "related": ["refunds"]} for prompt in prompts],
    }
    (tmp_path / "issues.json").write_text(json.dumps(data))
    command = [sys.executable, "-m", "ops.bench", "hints", "--no-peers", "--issues", tmp_path / "issues.json"]
    command += ["--work", tmp_path / "work"]
    ran = subprocess.run(command, capture_output=True, text=True, cwd=Path(__file__).parents[2], timeout=280)
    assert ran.returncode == 0, ran.stderr
    assert "| 1 of 2: 50% | 70% or more | **missed** |" in ran.stdout
    assert "| fleetlog | 1 of 1 | 0 of 1 | 16 of 16 | 16 of 16 | 16 of 16 | 16 of 16 |" in ran.stdout


def test_a_peers_refusal_of_a_twin_is_an_answer_and_any_other_ends_the_run():
    class Peer:
        async def call(self, tool, content):
            raise Refused(content)

    def store(said):
        return asyncio.run(timed_call(Peer(), "memory_store", "uplicate", content=said))

    assert store("Duplicate content detected").text == "Duplicate content detected"
    with pytest.raises(Refused):
        store("The disk is full")


def test_a_quiz_is_asked_in_each_language_and_across_them(tmp_path):
    def quiz(*texts):
        return {"passages": texts[:2], "questions": [{"question": texts[2], "passage": 1}]}

    quizzes = {
        "en": quiz("The cat sleeps on the roof.", "The train leaves at noon.", "When does the train leave?"),
        "fr": quiz("Le chat dort sur le toit.", "Le train part à midi.", "Quand est-ce que le train part ?"),
    }
    (tmp_path / "quiz.json").write_text(json.dumps(quizzes))
    command = [sys.executable, "-m", "ops.bench", "languages", "--languages", tmp_path / "quiz.json"]
    command += ["--work", tmp_path / "work"]
    ran = subprocess.run(command, capture_output=True, text=True, cwd=Path(__file__).parents[2], timeout=280)
    assert ran.returncode == 0, ran.stderr
    assert "| fr | 1.000 | 1.000 | 1.000 | 1.000 | 1.000 |" in ran.stdout
