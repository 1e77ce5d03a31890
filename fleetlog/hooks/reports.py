"""What an agent's report says was wrong and was changed, by its English headings and wording."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from fleetlog.formats.text import FENCED_CODE
from fleetlog.hooks.prose import BULLET, sentences, without_bullet
from projections.subjects import stems

Topic = Literal["cause", "problem", "claim", "change", "aside", "other"]
INLINE_CODE_CHARACTERS_MAX = 120
LIST_CHARACTERS_MAX = 120
LONG_CODE = "\0"


def _wording(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern, re.IGNORECASE | re.VERBOSE)


HEADING = re.compile(
    r"#+\s+(?P<title>.*)"
    r"|(?:\d+\.\s+|[-*]\s+)?\*\*(?P<bold>[^*]{1,60}?)(?::\*\*|\*\*(?: \([^)]*\))?:|\*\*$)(?P<rest>.*)"
    r"|(?P<plain>[A-Z][a-z]+(?: \w+){0,2}):(?P<after> .*|$)"
)
HEADINGS: dict[Topic, re.Pattern[str]] = {
    "other": _wording(r"^(?:(?:bug\ )?fix\ )?summary$|^overview$"),
    "aside": _wording(r"""\b(?: test(?:s|ing|ed)? | verif\w+ | validation | results? | output | patch | impact
        | benefits? | compatib\w+ | deliverables? | clean\ ?up | examples? | before | after | next\ steps?
        | why\ (?:this|it)\ works | how\ it\ works )\b"""),
    "cause": _wording(r"\b(?:cause|why|diagnosis)\b"),
    "change": _wording(r"""^(?!(?:bug|issue|problem)\ fixed) .* \b(?: fix(?:es)? | solution | change[sd]?
        | implement\w+ | resolution | modified | what\ (?:I\ did|was\ done) )\b"""),
    "problem": _wording(r"\b(?:problem|issue|bug|analysis|wrong|symptoms?)\b"),
}
CAUSE = _wording(r"""
    \b(?: (?:issue|problem|bug|cause|reason|culprit)\ (?:was|is|occur\w+|happen\w+|comes|came)
    | because | caus(?:ed|es|ing) | due\ to | turn(?:s|ed)\ out
    | (?:was|were)(?:n't|\ not|\ never|\ missing) )\b""")
CHANGE = _wording(r"""^(?:(?:I|we)(?:'ve|\ have)?\ )?(?:also\ |then\ )?
    (?: add|chang|modifi|updat|replac|remov|mov|renam|switch|fix|implement|introduc|extend|wrapp|refactor
      | correct|convert|delet|dropp|rais|lower|bump|revert|guard|clamp|extract|adjust|increas|reduc
      | disabl|enabl|swapp|patch|escap|sanitiz|normaliz|pinn|upgrad|migrat|reorder|simplifi|restor )ed\b
    | ^(?:(?:I|we)(?:'ve|\ have)?\ )(?:made|set|wrote|rewrote|split|put|gave|given|built)\b
    | ^(?:the|my|this)\ (?:fix|change|solution)\b | \bnow\ \w+s\b""")
CLAIM = _wording(r"(?:I(?:'ve|\ have)?\ )?(?:fixed|resolved)\ the\ .{0,40}\b(?:bug|issue|problem)\b")
PREAMBLE = _wording(r"^I(?:'ve|\ have)\ (?=\w+ed\ )")
CHEER = _wording(r"""^(?:(?:perfect|great|excellent|done|good|ok(?:ay)?|sure|alright|right|understood
    | got\ it|noted|will\ do|of\ course|no\ problem|(?:good|nice)\ (?:catch|point) | sure\ thing
    | (?:(?:I'm\ )?sorry|I\ apologi[sz]e|(?:my\ )?apologies)(?:\ (?:about|for)\ [\w\ ]{1,30})?
    )(?:[!,.]+|\ ?[—–])\s*)+
    | \b(?:successfully|comprehensive)\ | \ successfully\b | [✓✔✅❌🎉]\ufe0f?\s*""")
FILLER = _wording(r"""
    ^(?: here(?:'s|\ is|\ are) | (?:(?:now|first|next),?\ )?
         (?:let\ me|let's|I'll|I\ will|I\ won't|I\ need\ to|I'm\ going)
       | (?:now\ )?I\ (?:can\ |now\ )?(?:see|understand|found)\ the\ \w+\W*$ | feel\ free | hello | hi\b
       | you(?:'re|\ are)\ (?:welcome|absolutely|right) | (?:happy|glad)\ (?:to|I|it) | hope\ th )
    | \blet\ me\ know\b
    | \b(?:fix|change|solution)\ is\ (?:\w+\ )?(?:minimal|simple|complete|ready|targeted|clean)
    | \bpatch\b.*\b(?:saved|written|generated)\b | \b(?:saved|generated|created)\b.*\bpatch\b""")
PLACE_ONLY = _wording(r"(?:(?:file|location)s?:\ )?`[^`\ ]+`(?:\ \(lines?\ [\d-]+\))?\.?")
CHECK = _wording(r"\btests?\b.*\bpass|^(?:I\ )?(?:ran|verified|tested)\b|\btest\ script\b")
DANGLING = _wording(r"(?:,?\ (?:from|to|by|with|as|like\ this|as\ follows|was|is|that)){0,3}:?\ ?\0")
NO_SUBSTANCE = stems("""
    all and applied are been bug change complete completed described did done everything expected fix for
    has have here implemented issue made now problem ready requested resolved solution statement summary
    task that the this was what work working your
""")


class Statement(NamedTuple):
    topic: Topic
    text: str


def statements(report: str) -> Iterator[Statement]:
    """Its sentences that say something, each with what it is about."""
    for section, line in _lines_by_section(report):
        for sentence in sentences(line + LONG_CODE * line.endswith(":")):
            text = CHEER.sub("", DANGLING.sub("", sentence) if LONG_CODE in sentence else sentence).strip()
            is_stub = LONG_CODE in sentence and len(text.split()) < 4
            if is_stub or text.endswith("?") or FILLER.search(text) or not stems(text) - NO_SUBSTANCE:
                continue
            if (" " in text or not text.isascii()) and not PLACE_ONLY.fullmatch(text):
                topic = _topic(section, text)
                plain = PREAMBLE.sub("", text)
                yield Statement(topic, plain[0].upper() + plain[1:] if plain != text else text)


def _topic(section: Topic, text: str) -> Topic:
    if CHECK.search(text):
        return "aside"
    if CLAIM.match(text):
        return "change" if " by " in text else "claim"
    if section != "other":
        return section
    return "change" if CHANGE.search(text) else "cause" if CAUSE.search(text) else "other"


def _lines_by_section(report: str) -> Iterator[tuple[Topic, str]]:
    section: Topic = "other"
    titled: Topic = "other"  # By the last `#` heading, which outlasts the bold labels under it.
    for line in _with_lists_joined(_with_code_inline(report)):
        if heading := HEADING.fullmatch(line):
            name = (heading["title"] or heading["bold"] or heading["plain"] or "").strip("*: ")
            topic = next((topic for topic, words in HEADINGS.items() if words.search(name)), None)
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

    marked = FENCED_CODE.sub(inline, report.replace(LONG_CODE, "").replace("’", "'"))
    joined = "".join(
        f"{part.rstrip()} " if part.rstrip().endswith(":") else part for part in marked.split("\1")
    )
    return re.sub(r"(?<=[`\0])\n+(?=(?:to|with):)", " ", joined, flags=re.I)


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
