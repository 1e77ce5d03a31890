"""What an agent's reports leave unfinished, by their English wording."""

import re
from collections.abc import Iterable, Iterator

from fleetlog.hooks.prose import BULLET, sentences, spoken_lines, without_bullet
from projections.subjects import stems

OPEN_HEADING = re.compile(
    r"(?:next steps?|next|to[- ]?dos?|remaining(?: \w+)?|open(?: \w+)?|follow[- ]ups?|outstanding|unfinished"
    r"|not (?:yet )?done(?: yet)?|(?:what's |work )?left(?: to do)?|what remains|still (?:open|to do|needed))"
    r"\s*(?::\s*(?P<rest>.*))?",
    re.IGNORECASE,
)
OPEN_WORDING = re.compile(
    r"\b(?:still (?:needs?|ha(?:ve|s) to|to (?:do|be)|open|fail\w*|missing|broken|pending)|(?-i:TODO)"
    r"|(?:not|\w+n't)\b.{0,80}\byet|remains? (?:to|open)|left to do|next step is|blocked (?:on|by)"
    r"|I (?:did not|didn't) get to)\b",
    re.IGNORECASE,
)
# "It skips orders that are not paid yet" tells what the code does, not what is left to do.
DESCRIBES_CODE = re.compile(
    r"\b(?:when|if|whether|ensur\w+|handl(?:es|ing)|cases?|was|were"
    r"|(?<!note )that (?:is|are|ha(?:s|ve)|do(?:es)?))\b"
    r"[^,;]*$",
    re.IGNORECASE,
)
DONE_WORDING = re.compile(r"\b(?:\w{2,}ed|done|wrote|written|made|ran|now|pass(?:es)?)\b", re.IGNORECASE)
NOTHING_OPEN = re.compile(
    r"\b(?:nothing (?:else )?(?:is )?(?:left|remains)|no open (?:threads|items|work)|everything is done)\b",
    re.IGNORECASE,
)
SMALL_WORDS = {
    "the",
    "and",
    "for",
    "still",
    "need",
    "not",
    "yet",
    "hav",
    "has",
    "todo",
    "that",
    "with",
    "are",
}


def open_threads(reports: Iterable[str]) -> list[str]:
    threads: list[str] = []
    for report in reports:
        threads = _threads_after(report, threads)
    return threads


def _threads_after(report: str, threads: list[str]) -> list[str]:
    """A thread stays open until a later report says that it was done, or says it anew."""
    opened = list(dict.fromkeys(threads_in(report)))
    if NOTHING_OPEN.search(report):
        return opened
    closing = [*opened, *(said for said in _statements(report) if DONE_WORDING.search(said))]
    return [thread for thread in threads if not any(_covers(said, thread) for said in closing)] + opened


def _statements(report: str) -> list[str]:
    threads = list(threads_in(report))
    return [
        said
        for said in sentences(report)
        if len(said.split()) > 1 or not said.isascii()
        if not said.endswith("?") and not OPEN_HEADING.fullmatch(said)
        if not any(said.removeprefix("[ ] ") in thread for thread in threads)
    ]


def threads_in(report: str) -> Iterator[str]:
    under_heading = False
    for line in spoken_lines(report):
        text, is_item = without_bullet(line).lstrip("# "), BULLET.match(line)
        if heading := OPEN_HEADING.fullmatch(text):
            under_heading = True
            text, is_item = heading["rest"] or "", heading
        elif not is_item:
            under_heading = False
        if text.lower().startswith(("[x]", "none", "nothing")) or not text:
            continue
        if is_item and (under_heading or text.startswith("[ ]")):
            yield text.removeprefix("[ ]").strip()
        elif text.endswith(":") and OPEN_WORDING.search(sentences(text)[-1]):
            under_heading = True
        else:
            for said in sentences(text):
                if (inline := OPEN_HEADING.fullmatch(said)) and inline["rest"]:
                    yield inline["rest"]
                elif inline:
                    under_heading = True
                elif _says_unfinished(said):
                    yield said


def _says_unfinished(said: str) -> bool:
    found = OPEN_WORDING.search(said)
    return bool(found and not NOTHING_OPEN.search(said) and not DESCRIBES_CODE.search(said[: found.start()]))


def _covers(said: str, thread: str) -> bool:
    wanted = stems(thread) - SMALL_WORDS
    return len(wanted & stems(said)) * 3 >= len(wanted) * 2 > 0
