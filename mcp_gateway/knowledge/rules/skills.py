"""Saving a skill as a new version."""

import re
from typing import Annotated, Any

from msgspec import Meta, Struct

from eventlog.events.skills import SkillSaved, Step
from mcp_gateway.core.arguments import (
    IDLE_IF_BLANK,
    KIB,
    LINKS_MAX,
    Command,
    Note,
    Text,
    Title,
    described,
)
from mcp_gateway.core.draft import Draft
from mcp_gateway.core.records import differences
from mcp_gateway.core.refusals import Refusal
from mcp_gateway.core.results import Result
from mcp_gateway.memory.rules import links
from mcp_gateway.memory.rules.links import Links
from projections.folds.skills import Skill

SKILL_BYTES_MAX = 320 * KIB  # Published skills come close to this.


def slug(text: str) -> str:
    if not re.fullmatch(r"\w[\w.-]*", name := "-".join(text.lower().split())):
        raise ValueError("must hold only letters, digits, '-', '_' and '.'")
    return name


Slug = Annotated[str, Meta(max_length=128, extra={"clean": slug})]
SkillText = Annotated[str, Meta(extra={"max_bytes": SKILL_BYTES_MAX})]


class StepInput(Struct, frozen=True):
    text: SkillText
    command: Text | None = None


class SaveSkill(Command, frozen=True, kw_only=True):
    """Save a procedure as `steps` or as Markdown `content`. {{name}} marks a parameter. `steps` or
    `content` replaces the whole body; other fields left out stay as they were."""

    slug: Slug
    title: Title | None = None
    description: Annotated[Note, described("When to use it")] | None = None
    steps: Annotated[tuple[StepInput, ...], Meta(max_length=LINKS_MAX)] | None = None
    content: Annotated[SkillText, IDLE_IF_BLANK] | None = None
    gotchas: Annotated[tuple[Note, ...], Meta(max_length=LINKS_MAX)] | None = None
    links: Links | None = None


class SavedSkill(Result, frozen=True):
    slug: str
    version: int


def save_skill(draft: Draft, command: SaveSkill, *, link_mentions: bool = True) -> SavedSkill:
    before = draft.state.find(command.slug)
    if (before and not isinstance(before, Skill)) or command.slug in draft.state.erasures:
        raise Refusal("conflict", f"{command.slug!r} is the id of another record. Choose another slug.")
    fields: dict[str, Any] = {
        "title": command.slug,
        "description": "",
        "steps": (),
        "content": "",
        "gotchas": (),
        "links": (),
    }
    if before and not before.forgotten:
        fields = {name: getattr(before, name) for name in fields}
    fields |= {
        name: value
        for name in ("title", "description", "gotchas")
        if (value := getattr(command, name)) is not None
    }
    if command.links is None and isinstance(
        before, Skill
    ):  # A mention links for as long as it is in the text.
        mentioned = links.resolve_mentions(draft, before.text)[0] if link_mentions else []
        fields["links"] = tuple(link for link in fields["links"] if link not in mentioned)
    if command.steps is not None or command.content is not None:
        if (fields["steps"] and command.steps is None) or (fields["content"] and command.content is None):
            draft.warn("The earlier body is replaced. To have both `steps` and `content`, give both.")
        fields["steps"] = tuple(Step(step.text, step.command or None) for step in command.steps or ())
        fields["content"] = command.content or ""
    if not (fields["steps"] or fields["content"].strip()):
        raise Refusal("invalid", "A skill needs `steps` or `content`.")
    given = fields["links"] if command.links is None else links.resolve_all(draft, command.links)
    words = "\n".join((fields["content"], *(step.text for step in fields["steps"]), *fields["gotchas"]))
    mentions = links.resolve_mentions(draft, words)[0] if link_mentions else []
    fields["links"] = links.combined(command.slug, given, mentions)
    if (
        len(words.encode()) + sum(len((step.command or "").encode()) for step in fields["steps"])
        > SKILL_BYTES_MAX
    ):
        raise Refusal(
            "too_large",
            f"A skill's text is limited to {SKILL_BYTES_MAX:,} bytes. Split it in two.",
            limit=SKILL_BYTES_MAX,
        )
    if not before or before.forgotten or differences(before, fields):
        draft.emit(SkillSaved(command.slug, **fields))
    return SavedSkill(command.slug, draft.state.skills[command.slug].version)
