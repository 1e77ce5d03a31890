"""Links between memories: resolving them when written, and following them when read."""

import re
from collections.abc import Iterable, Iterator
from typing import Annotated, NamedTuple

from msgspec import Meta, Struct

from eventlog.events.memories import Link, LinkKind
from mcp_gateway.core.arguments import LINKS_MAX, Id
from mcp_gateway.core.draft import Draft
from mcp_gateway.core.refusals import Refusal, listed
from projections.folds.memories import LIVE, Memory
from projections.folds.state import Openable, State

_CODE = re.compile(r"```.*?```|`[^`\n]*`", re.DOTALL)
_WIKI_LINK = re.compile(r"\[\[([^\[\]\n|]{1,300})(?:\|[^\[\]\n]{0,300})?\]\]")


class LinkInput(Struct, frozen=True):
    to: Id
    kind: LinkKind = "relates"


Links = Annotated[tuple[LinkInput, ...], Meta(max_length=LINKS_MAX, extra={"distinct": True})]


class Neighbor(NamedTuple):
    state: State
    record: Openable
    kind: LinkKind
    is_outgoing: bool


def resolve(draft: Draft, name: str, kind: LinkKind) -> Link | None:
    """An id before a title, and the own workspace before `global`."""
    for by_title in (False, True):
        for state in (draft.state, draft.shared):
            target = state.memories.titled(name) if by_title else state.find(name)
            if target and not target.forgotten:
                return Link(target.key, kind, None if state is draft.state else "global")
    return None


def resolve_all(draft: Draft, given: Iterable[LinkInput]) -> list[Link]:
    links = []
    for wanted in given:
        link = resolve(draft, wanted.to, wanted.kind)
        if link is None:
            raise Refusal(
                "not_found",
                f"There is no memory {wanted.to!r} to link to. Look for its id with `brain_recall`.",
            )
        if link.kind == "supersedes" and link.workspace:
            draft.warn(
                f"[{link.to}] is in `global` and stays current: `supersedes` works within one workspace."
            )
        warn_if_ambiguous(draft, wanted.to)
        links.append(link)
    return links


def warn_if_ambiguous(draft: Draft, name: str) -> None:
    link = resolve(draft, name, "relates")
    if link is None or link.to == name:
        return
    namesakes = (draft.shared if link.workspace else draft.state).memories.all_titled(name)
    if others := sorted(other.id for other in namesakes if other.status in LIVE and other.id != link.to):
        draft.warn(
            f"Several memories are titled {name!r}, so the link goes to the newest, [{link.to}]. "
            f"For another, give its id: {listed(others, most=5)}."
        )


def mentioned(content: str) -> list[str]:
    """The names in `[[…]]`, except in code, where a shell's tests look the same."""
    if "[[" not in content:
        return []
    names = dict.fromkeys(name.strip() for name in _WIKI_LINK.findall(_CODE.sub("", content)))
    return [name for name in names if name][: LINKS_MAX + 1]


def resolve_mentions(draft: Draft, content: str) -> tuple[list[Link], list[str]]:
    """The links that a text makes, and the names in it that are nobody's."""
    found = {
        name: resolve(draft, name, "relates") or resolve(draft, name.partition("#")[0], "relates")
        for name in mentioned(content)
    }
    return [link for link in found.values() if link], [name for name, link in found.items() if not link]


def combined(own_id: str, links: Iterable[Link], mentions: Iterable[Link] = ()) -> tuple[Link, ...]:
    """Without repeats or links to itself. A mention adds nothing where the target is linked already."""
    kept = list(dict.fromkeys(links))
    targets = {link.to for link in kept}
    kept += dict.fromkeys(link for link in mentions if link.to not in targets)
    kept = [link for link in kept if link.to != own_id or link.workspace]
    if len(kept) > LINKS_MAX:
        raise Refusal(
            "too_large",
            f"That makes {len(kept)} links, and the limit is {LINKS_MAX}. Unlink some.",
            limit=LINKS_MAX,
        )
    return tuple(kept)


def targets(state: State, shared: State, links: Iterable[Link]) -> Iterator[Neighbor]:
    for link in links:
        home = shared if link.workspace else state
        if (target := home.find(link.to)) and not target.forgotten:
            yield Neighbor(home, target, link.kind, True)


def neighbors(home: State, record: Openable, *, viewer: State, shared: State) -> Iterator[Neighbor]:
    """Links in both directions. A memory of `global` shows only the links from there and from `viewer`."""
    yield from targets(home, shared, getattr(record, "links", ()))
    for state in dict.fromkeys((home, viewer)) if home is shared else (home,):
        wanted = (record.key, None if state is home else "global")
        source: Memory
        for source in state.memories.linking_to(record.key):
            for link in source.links:
                if (link.to, link.workspace) == wanted:
                    yield Neighbor(state, source, link.kind, False)
