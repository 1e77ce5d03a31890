"""What an agent's report says was wrong and was changed, by its headings and wording."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from fleetlog.formats.text import FENCED_CODE
from fleetlog.hooks.prose import BULLET, sentences, without_bullet
from projections.languages import Wording, composed, shown_in
from projections.subjects import stems_besides

Topic = Literal["cause", "problem", "claim", "change", "aside", "other"]
INLINE_CODE_CHARACTERS_MAX = 120
LIST_CHARACTERS_MAX = 120
LONG_CODE = "\0"


HEADING = re.compile(
    r"#+\s+(?P<title>.*)"
    r"|(?:\d+\.\s+|[-*]\s+)?\*\*(?P<bold>[^*]{1,60}?)(?::\*\*|\*\*(?: \([^)]*\))?\s?:|\*\*$)(?P<rest>.*)"
    r"|(?P<plain>[A-ZÀ-Þ][a-zß-ÿ]+(?: \w+){0,2})\s?:(?P<after> .*|$)"
)
HEADING_TOPICS: tuple[Topic, ...] = ("other", "aside", "cause", "change", "problem")
CAUSE = Wording("reports.cause")
CHANGE = Wording("reports.change")
CLAIM = Wording("reports.claim")
PREAMBLE = Wording("reports.preamble")
CHEER = Wording("reports.cheer")
FILLER = Wording("reports.filler")
PLACE_ONLY = Wording("reports.place_only")
CHECK = Wording("reports.check")
DANGLING = Wording("reports.dangling")
MEANS = Wording("reports.means")
SECOND_BLOCK = Wording("reports.second_block")


class Statement(NamedTuple):
    topic: Topic
    text: str


def statements(report: str) -> Iterator[Statement]:
    """Its sentences that say something, each with what it is about."""
    for section, line in _lines_by_section(report):
        for sentence in sentences(line + LONG_CODE * line.endswith(":")):
            text = CHEER.sub("", DANGLING.sub("", sentence) if LONG_CODE in sentence else sentence).strip()
            is_stub = LONG_CODE in sentence and len(text.split()) < 4
            if (
                is_stub
                or text.endswith("?")
                or FILLER.search(text)
                or not stems_besides("reports.no_substance", text)
            ):
                continue
            if (" " in text or not text.isascii()) and not PLACE_ONLY.fullmatch(text):
                topic = _topic(section, text)
                plain = PREAMBLE.sub("", text)
                yield Statement(topic, plain[0].upper() + plain[1:] if plain != text else text)


def _topic(section: Topic, text: str) -> Topic:
    if CHECK.search(text):
        return "aside"
    if CLAIM.match(text):
        return "change" if MEANS.search(text) else "claim"
    if section != "other":
        return section
    return "change" if CHANGE.search(text) else "cause" if CAUSE.search(text) else "other"


def _lines_by_section(report: str) -> Iterator[tuple[Topic, str]]:
    section: Topic = "other"
    titled: Topic = "other"  # By the last `#` heading, which outlasts the bold labels under it.
    # A heading is too short to show its language, so the report's counts.
    languages = shown_in(FENCED_CODE.sub("", report))
    headings = [
        (topic, each.pattern(f"reports.headings.{topic}")) for topic in HEADING_TOPICS for each in languages
    ]
    for line in _with_lists_joined(_with_code_inline(report)):
        if heading := HEADING.fullmatch(line):
            name = (heading["title"] or heading["bold"] or heading["plain"] or "").strip("*: \xa0\u202f")
            topic = next((topic for topic, words in headings if words.search(name)), None)
            if re.search(r"[/`_]|\.\w", name):
                topic = None  # A file or a function, whatever words its name has.
            rest = heading["rest"] or heading["after"] or ""
            if heading["title"] is not None:
                section = titled = topic or titled
                continue
            if topic:
                section, line = topic, rest
            elif titled != "other":
                section = titled
            if not rest.strip():
                continue
        yield section, line


def _with_code_inline(report: str) -> str:
    """One short line of code completes the sentence before it. Longer code leaves only a mark."""

    def inline(block: re.Match[str]) -> str:
        code = block[0].strip().splitlines()[1:-1]
        is_short = len(code) == 1 and len(code[0].strip()) <= INLINE_CODE_CHARACTERS_MAX
        return f"\1`{code[0].strip()}`" if is_short else f"\1{LONG_CODE}"

    marked = FENCED_CODE.sub(inline, composed(report).replace(LONG_CODE, "").replace("’", "'"))
    joined = "".join(
        f"{part.rstrip()} " if part.rstrip().endswith(":") else part for part in marked.split("\1")
    )
    return SECOND_BLOCK.sub(" ", joined)


def _with_lists_joined(text: str) -> Iterator[str]:
    """A sentence that ends in a colon means little without the items after it."""
    lead_in = ""
    items: list[str] = []
    for line in filter(None, map(str.strip, [*text.splitlines(), "#"])):
        if lead_in and BULLET.match(line) and sum(map(len, items)) < LIST_CHARACTERS_MAX:
            items.append(without_bullet(line).rstrip(".:"))
            continue
        if lead_in:
            yield f"{lead_in} {'; '.join(items)}".rstrip()
        is_lead_in = line.endswith(":") and not HEADING.fullmatch(line)
        is_lead_in = is_lead_in and not any(map(FILLER.search, sentences(line)[-1:]))
        lead_in, items = line if is_lead_in else "", []
        if not is_lead_in:
            yield line
