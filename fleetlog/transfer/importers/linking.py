"""Which note a link means. Where several fit equally well, none is picked, and that is reported."""

import posixpath
import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import cache
from itertools import filterfalse, product
from pathlib import Path

from fleetlog.connection import Json
from fleetlog.formats.markdown import slug, split_sections
from fleetlog.transfer.importers import properties
from fleetlog.transfer.importers.harvest import LINKS_MAX, Harvest, Harvested, Remark, Target, shortened

NOTE_ENDING = re.compile(r"\.(md|markdown|mdc|mdx)$", re.IGNORECASE)
CANDIDATES_SHOWN = 3
EMPTY_NOTE_BYTES_MAX = 4096


def _exact(name: str) -> str:
    return unicodedata.normalize("NFC", name)


def _any_case(name: str) -> str:
    return _exact(name).casefold()


def _any_punctuation(name: str) -> str:
    return slug(name.replace("+", " plus ").replace("#", " sharp "))  # C, C++ and C# are three notes.


SPELLINGS: tuple[Callable[[str], str], ...] = (_exact, _any_case, _any_punctuation)


class Names:
    """Targets by all that they can be called."""

    def __init__(self, targets: Iterable[Target]) -> None:
        self._by_name: dict[tuple[int, int, str], list[Target]] = defaultdict(list)
        for target in targets:
            tails = (tail for path in (_path(target), *target.names) for tail in _tails(path))
            ranks = (set(tails), {target.title, *target.names}, set(target.aliases))
            for looseness, spelling in enumerate(SPELLINGS):
                for rank, names in enumerate(ranks):
                    for name in filter(None, set(map(spelling, names))):
                        self._by_name[looseness, rank, name].append(target)

    def find(self, name: str) -> list[list[Target]]:
        """The best fits first: by the closest spelling; then a path, before a title, before an alias."""
        keys = ((n, rank, spelling(name)) for n, spelling in enumerate(SPELLINGS) for rank in range(3))
        return list(filter(None, map(self._by_name.get, keys)))


class Linker:
    """Looks among notes, and then among other `memories`. Which are being imported now decides nothing."""

    def __init__(self, harvest: Harvest, memories: Iterable[Json]) -> None:
        self._notices = harvest.notices
        read = {*harvest.whole_origins, *(target.origin for target in harvest.targets)}
        held = _held_targets(memory for memory in memories if memory.get("origin") not in read)
        targets = [*held, *harvest.targets]
        self._by_path = {_path(target): target for target in targets}
        self._entities = {(each.origin, each.title): each for each in harvest.targets if not _path(each)}
        # Indexing takes a while, and many imports have no link to look up.
        self._notes = cache(lambda: Names(filter(_path, targets)))
        self._others = cache(lambda: Names(filterfalse(_path, targets)))

    def linked(self, item: Harvested) -> Harvested:
        """The item with each link naming its target exactly. An unknown name is left to the gateway."""
        record = dict(item.record)
        links = self._links(item, "links")
        linked = {_address(link) for link in links}
        if "links" in record:
            record["links"] = links
        if "mentions" in record:
            record["mentions"] = [
                link for link in self._links(item, "mentions") if _address(link) not in linked
            ]
        return item._replace(record=self._within_limit(item, record))

    def _links(self, item: Harvested, field: str) -> list[Json]:
        links = {}
        for written in item.record.get(field, ()):
            if link := self._link(item, written, name := _without_anchor(written["to"])):
                links[name, link["kind"], _address(link)] = link
        return list(links.values())

    def _link(self, item: Harvested, written: Json, name: str) -> Json | None:
        origin = item.record["origin"]
        whole = written["to"].strip()  # A `#` mostly starts a heading, but may be part of a title.
        found = (whole != name and self._find(whole, origin)) or self._find(name, origin)
        if len(found) > 1:
            places = sorted(target.origin or f"[{target.id}]" for target in found)[:CANDIDATES_SHOWN]
            self._refuse(item, name, f"is ambiguous: it could be {' or '.join(places)}")
            return None
        if not found:
            return (
                {"to": shortened(name), "kind": written["kind"]}
                if name and not written.get("optional")
                else None
            )
        [target] = found
        if target.is_empty:
            self._refuse(item, name, f"is empty: {target.origin}")
            return None
        if nearer := self._nearer_file(item, name, target):
            self._refuse(item, name, f"is empty or not imported: {nearer}")
            return None
        if (target.origin, target.part) == (origin, item.record["part"]):
            return None
        address = {"origin": target.origin, "part": target.part} if target.origin else {"id": target.id}
        return {"to": target.title, "kind": written["kind"], **address}

    def _refuse(self, item: Harvested, name: str, reason: str) -> None:
        self._notices.append(Remark(item.place, f"No link was made to “{name}”, which {reason}."))

    def _nearer_file(self, item: Harvested, name: str, target: Target) -> Path | None:
        """A note outside this import that the name means. An empty one leaves no trace in the workspace."""
        source, name = _slashed(item.record["origin"]), NOTE_ENDING.sub("", name)
        if not NOTE_ENDING.search(source) or name.startswith(("/", "./", "../")):
            return None
        goal, is_nearer = _any_case(_path(target)), True
        for folder, directory in zip(_folders_above(source), item.place.path.resolve().parents, strict=False):
            file, path = directory / f"{name}.md", f"{folder}/{name}"
            if goal == _any_case(path) or path in self._by_path:
                break
            with suppress(OSError, ValueError):  # A link's name may be no possible file's.
                if file.is_file() and not file.is_symlink() and (is_nearer or _is_empty(file)):
                    return file
            is_nearer = is_nearer and bool(goal) and not goal.startswith(_any_case(f"{folder}/"))
        return None

    def _find(self, name: str, origin: str) -> list[Target]:
        if entity := self._entities.get((origin, name)):  # A graph's relations name its own entities.
            return [entity]
        name, folder = NOTE_ENDING.sub("", name), posixpath.dirname(_slashed(origin))
        if beside := self._by_path.get(posixpath.normpath(posixpath.join(folder, name))):
            return [beside]
        if name.startswith(("./", "../")):
            return []
        name = name.lstrip("/")
        if fits := self._notes().find(name):
            return _nearest(fits, name, _slashed(origin))
        return next(iter(self._others().find(name)), [])

    def _within_limit(self, item: Harvested, record: Json) -> Json:
        links, mentions = record.get("links", []), record.get("mentions", [])
        if (total := len(links) + len(mentions)) <= LINKS_MAX:
            return record
        self._notices.append(Remark(item.place, f"Only the first {LINKS_MAX} of {total} links are made."))
        return record | {"links": links[:LINKS_MAX], "mentions": mentions[: max(0, LINKS_MAX - len(links))]}


def _address(link: Json) -> tuple[object, ...]:
    return tuple(map(link.get, ("to", "id", "origin", "part")))


def _nearest(fits: list[list[Target]], name: str, source: str) -> list[Target]:
    """The best fit that the name leads to from a folder above `source`, or else those in the nearest one."""
    best, folders = fits[0], list(_folders_above(source))
    for folder in folders:
        path = _any_case(f"{folder}/{name}")
        if found := [target for target in best if _any_case(_path(target)) == path]:
            return found
    for folder, targets in product(folders, fits):
        if found := [target for target in targets if _path(target).startswith(f"{folder}/")]:
            # A worse fit nearby is as likely as a better one in what may be another project.
            return found if targets is best else [*best, *found]
    return best


def _folders_above(path: str) -> Iterator[str]:
    while (path := posixpath.dirname(path)).strip("/"):
        yield path


def _is_empty(file: Path) -> bool:
    is_small = file.stat().st_size <= EMPTY_NOTE_BYTES_MAX
    return is_small and not split_sections(file.read_text(encoding="utf-8-sig"))


def _held_targets(memories: Iterable[Json]) -> Iterator[Target]:
    """A note is known by its first passage, and any other memory by its title."""
    notes = set()
    for memory in sorted(memories, key=lambda memory: (memory.get("position", 0), memory.get("part", ""))):
        origin, fields = memory.get("origin", ""), memory.get("metadata") or {}
        if NOTE_ENDING.search(origin) and origin not in notes:
            notes.add(origin)
            names = (memory["title"].partition(" › ")[0], *own_names(fields))
            yield Target(origin, memory["part"], memory["title"], names, properties.aliases(fields))
        elif memory["status"] in ("current", "stale", "proposed"):
            yield Target("", "", memory["title"], id=memory["id"])


def own_names(fields: Json) -> tuple[str, ...]:
    return tuple(str(fields[key]) for key in ("name", "permalink") if fields.get(key))


def _without_anchor(name: str) -> str:
    """In a table, the `|` before a link's label has a backslash in front."""
    return re.split(r"[#^]", name, maxsplit=1)[0].rstrip("\\").strip()


def _slashed(origin: str) -> str:
    return origin.replace(":", "/")


def _path(target: Target) -> str:
    path, is_note = NOTE_ENDING.subn("", _slashed(target.origin))
    return path if is_note or path.endswith(".txt") else ""


def _tails(path: str) -> Iterator[str]:
    """A link may give any ending of a path: `notes/budget` or `budget`."""
    folders = path.split("/")
    return ("/".join(folders[start:]) for start in range(len(folders)))
