"""`@docs/style.md` in an instruction file: the coding client reads that file too, and so does an import."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from fleetlog.formats.markdown import Section
from fleetlog.transfer.importers.harvest import Harvest, Place, Remark
from fleetlog.transfer.importers.markup import CODE_SPAN, RULE_MARK, prose_lines

INCLUDE = re.compile(r"(?<![^\s(])@((?:\\ |[\w./~-]){1,300})")
# Not `@ana`, who is a person, nor `@types/node`, which is a package.
CLEARLY_A_PATH = re.compile(r"[~./].*|.*\.(md|mdc|mdx|markdown|txt|json|ya?ml|toml)", re.IGNORECASE)


def paths_in(section: Section) -> Iterator[tuple[int, str]]:
    for index, line in prose_lines(section.text) if "@" in section.text else ():
        for written in INCLUDE.findall(CODE_SPAN.sub("", line)):
            yield section.line + index, _name(written)


def is_only_paths(text: str, file: Path) -> bool:
    def unless_path(match: re.Match[str]) -> str:
        name = _name(match[1])
        return "" if CLEARLY_A_PATH.fullmatch(name) or _is_file(file.parent / name) else match[0]

    rest = INCLUDE.sub(unless_path, text)
    lines = (line for line in rest.split("\n") if not RULE_MARK.fullmatch(line))
    return rest != text and not "".join(lines).strip(" \t-*+,")


def follow(
    roots: dict[Path, Path], harvest: Harvest, endings: tuple[str, ...]
) -> Iterator[tuple[Path, Path]]:
    """The files that these include, each with its folder. Read each in turn, and its own includes follow."""
    unvisited, seen = list(roots.items()), {file.resolve() for file in roots}
    read_as = {file.resolve(): file for file in harvest.includes}
    for including, root in unvisited:
        for line, name in harvest.includes.get(including, ()):
            file = Path.home() / name[2:] if name.startswith("~/") else including.parent / name
            real = Path(os.path.realpath(file))
            if obstacle := _obstacle(real, root.resolve(), endings):
                if real not in read_as and (CLEARLY_A_PATH.fullmatch(name) or _is_file(real)):
                    harvest.notices.append(Remark(Place(including, line), f"@{name} is not read: {obstacle}"))
            elif real not in seen:
                seen.add(real)
                unvisited.append((read_as.get(real, file), root))
                yield file, root


def _name(written: str) -> str:
    return written.replace("\\ ", " ").rstrip(".")


def _is_file(path: Path) -> bool:
    try:
        return path.is_file()
    except OSError:  # The name is too long, or its folder is closed to us.
        return False


def _obstacle(file: Path, root: Path, endings: tuple[str, ...]) -> str | None:
    if root not in file.parents:
        return "it is outside the folder. Name it to import it."
    if not _is_file(file):
        return "there is no such file."
    if "." in file.name and not file.name.lower().endswith((*endings, ".txt")):
        return "it is not a note. To import it anyway, name it with --as notes."
    return None
