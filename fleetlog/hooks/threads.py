"""What an agent's reports leave unfinished, by their wording."""

from collections.abc import Iterable, Iterator

from fleetlog.hooks.prose import BULLET, sentences, spoken_lines, without_bullet
from projections.languages import Wording, languages_of, shown_in
from projections.subjects import stems, stems_besides

OPEN_HEADING = Wording("threads.heading")
OPEN_WORDING = Wording("threads.open")
DESCRIBES_CODE = Wording("threads.describes_code")
DONE_WORDING = Wording("threads.done")
NOTHING_OPEN = Wording("threads.nothing_open")
NONE = Wording("threads.none")
ENDINGS = Wording("threads.endings")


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
        if text.lower().startswith("[x]") or NONE.match(text) or not text:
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
    for language in languages_of(said):
        if found := OPEN_WORDING[language].search(said):
            return not NOTHING_OPEN.search(said) and not DESCRIBES_CODE[language].search(
                said[: found.start()]
            )
    return False


def _covers(said: str, thread: str) -> bool:
    wanted, given = stems_besides("threads.small", thread), stems(said)
    for language in shown_in(f"{thread} {said}"):
        wanted, given = ({ENDINGS[language].sub("", stem) for stem in each} for each in (wanted, given))
    return len(wanted & given) * 3 >= len(wanted) * 2 > 0
