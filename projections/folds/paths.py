"""Topics as paths: when two of them mean the same file.

A topic that ends in `/` is a folder. One with a `*`, and a `/` or a `.` to show that it is about files, is a
pattern. All else is literal, brackets too, since `app/[id]/page.tsx` is a real name.
"""

from functools import lru_cache
from itertools import pairwise

EVERY_PATH = "./"
ANY_DEPTH = "**"


def is_pattern(topic: str) -> bool:
    is_about_files = "/" in topic or "." in topic or topic == ANY_DEPTH
    return "*" in topic and is_about_files and "://" not in topic


def is_wide(topic: str) -> bool:
    return topic.endswith("/") or is_pattern(topic)


def folders_above(topic: str) -> list[str]:
    """The folders that cover this topic."""
    folders = [topic[: end + 1] for end, character in enumerate(topic[:-1]) if character == "/"]
    return folders if topic == EVERY_PATH or topic.startswith("/") else [EVERY_PATH, *folders]


def overlap(topic: str, other: str) -> bool:
    """Whether some path is covered by both."""
    if not (is_pattern(topic) or is_pattern(other)):
        return topic == other or topic in folders_above(other) or other in folders_above(topic)
    if topic.startswith("/") != other.startswith("/"):
        return False
    ours, theirs = sorted((_runs(topic), _runs(other)), key=len)
    if len(theirs) == 1:
        return len(ours[0]) == len(theirs[0]) and _start_alike(ours[0], theirs[0])
    if not (_start_alike(ours[0], theirs[0]) and _start_alike(ours[-1][::-1], theirs[-1][::-1])):
        return False
    if len(ours) > 1:  # With a `**` in each, only their ends can disagree.
        return True
    (steps,), (first, *middle, last) = ours, theirs
    position, end = len(first), len(steps) - len(last)
    for run in middle:
        while position + len(run) <= end and not _start_alike(run, steps[position:]):
            position += 1
        position += len(run)
    return position <= end


Step = tuple[str, ...]  # A name, as the pieces between its stars.
Run = tuple[Step, ...]  # The steps between two `**`.
_DEEP: Step = ()
_ANY_NAME: Step = ("", "")


def _start_alike(one: Run, other: Run) -> bool:
    return all(map(_names_meet, one, other))


@lru_cache(maxsize=4096)
def _runs(topic: str) -> tuple[Run, ...]:
    steps = _steps(topic)
    edges = [-1, *(place for place, step in enumerate(steps) if step == _DEEP), len(steps)]
    return tuple(steps[before + 1 : after] for before, after in pairwise(edges))


def _steps(topic: str) -> tuple[Step, ...]:
    names = [] if topic == EVERY_PATH else topic.removesuffix("/").split("/")
    steps: list[Step]
    if not is_pattern(topic):
        steps = [(name,) for name in names]
    else:
        steps = [_DEEP if name == ANY_DEPTH else tuple(name.split("*")) for name in names]
        if "/" not in topic:  # As in .gitignore, `*.py` is at any depth.
            steps.insert(0, _DEEP)
    if topic.endswith("/"):
        steps.append(_ANY_NAME)
    elif steps[-1] == _DEEP:
        steps[-1] = _ANY_NAME
    return (*steps, _DEEP) if steps[-1] == _ANY_NAME else tuple(steps)


def _names_meet(one: Step, other: Step) -> bool:
    if len(one) == 1:
        one, other = other, one
    if len(one) == 1:
        return one == other
    if len(other) > 1:  # With a star in each, only their ends can disagree.
        starts, ends = sorted((one[0], other[0]), key=len), sorted((one[-1], other[-1]), key=len)
        return starts[1].startswith(starts[0]) and ends[1].endswith(ends[0])
    (name,), (first, *middle, last) = other, one
    position = len(first)
    for piece in middle:
        if (position := name.find(piece, position)) < 0:
            return False
        position += len(piece)
    return name.startswith(first) and name.endswith(last) and position <= len(name) - len(last)


def names_file(tied: str, path: str) -> bool:
    """As `overlap`, for names that are known to be paths. A folder may then lack its slash."""
    return any(overlap(one, other) for one in _readings(tied) for other in _readings(path))


def _readings(path: str) -> tuple[str, ...]:
    may_be_folder = not is_wide(path) and "." not in path.rpartition("/")[2][1:]
    return (path, f"{path}/") if may_be_folder else (path,)
