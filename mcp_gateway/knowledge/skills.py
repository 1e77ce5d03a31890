"""Skills: versioned procedures, rendered with the memories that they link to."""

import re

import msgspec

from mcp_gateway.core.arguments import (
    TEXT_BYTES_MAX,
    Arguments,
    Extras,
    Limit,
)
from mcp_gateway.core.refusals import Refusal, did_you_mean, listed
from mcp_gateway.core.results import Budget, Result, clipped, snippet
from mcp_gateway.core.views import title_from, view
from mcp_gateway.knowledge.rules.skills import SavedSkill, SaveSkill, Slug, save_skill
from mcp_gateway.memory.lookup import earlier_form
from mcp_gateway.memory.rules import links
from mcp_gateway.pipeline.call import Call
from mcp_gateway.pipeline.identity import Home
from mcp_gateway.pipeline.operation import Operation, write
from projections.folds.skills import Skill
from projections.folds.state import State

LINKED_LENGTH = 2000
PARAMETER = re.compile(r"(?<!\$)\{\{ ?([A-Za-z_][\w-]{0,63}) ?\}\}")


class RenderSkill(Arguments, frozen=True, kw_only=True):
    """A skill's steps, exact commands, gotchas and linked memories. With no slug, all skills."""

    slug: Slug | None = None
    version: Limit | None = None
    params: Extras | None = None


class RenderedSkill(SavedSkill, frozen=True):
    markdown: str


class SkillSummary(Result, frozen=True):
    slug: str
    title: str
    description: str
    version: int
    workspace: str
    params: list[str]


class Skills(Result, frozen=True):
    skills: list[SkillSummary]
    more: bool = False


def visible_skills(call: Call) -> list[SkillSummary]:
    """A workspace's own skill hides the one of the same slug in `global`."""
    found = {
        skill.slug: SkillSummary(
            skill.slug, skill.title, snippet(skill.description), skill.version, space.name, parameters(skill)
        )
        for space in reversed(call.in_view)
        for skill in space.state.skills.values()
        if not skill.forgotten
    }
    return [found[name] for name in sorted(found)]


def parameters(skill: Skill) -> list[str]:
    return list(dict.fromkeys(PARAMETER.findall(skill.text)))


async def render_skill(call: Call, command: RenderSkill) -> RenderedSkill | Skills:
    budget = Budget(command.max_tokens)
    if not command.slug:
        skills = budget.take(visible_skills(call))
        call.warn_of_more(budget, "search them with `brain_recall`, or raise `max_tokens`")
        return Skills(skills, budget.more)
    skill = call.state.skills.get(command.slug)
    if skill is None or skill.forgotten:
        hint = did_you_mean(command.slug, [known.slug for known in visible_skills(call)])
        raise Refusal(
            "not_found", f"There is no skill {command.slug!r}.{hint} Call without a slug to list them."
        )
    if command.version:
        earlier = await earlier_form(call, call.state, skill, command.version, None)
        assert isinstance(earlier, Skill)
        skill = earlier
    values = {
        name: value if isinstance(value, str) else msgspec.json.encode(value).decode()
        for name, value in (command.params or {}).items()
    }
    if missing := [name for name in parameters(skill) if name not in values]:
        call.warn(f"Left as they are, for want of `params`: {listed(missing)}.")
    if sum(len(values.get(name, "")) for name in PARAMETER.findall(skill.text)) > TEXT_BYTES_MAX:
        raise Refusal(
            "too_large", f"Filled in, `params` would add over {TEXT_BYTES_MAX:,} characters. Shorten them."
        )
    text = markdown(skill, values)
    budget.spend(text)
    call.note_shown([call.glimpse(call.workspace_name, skill.slug, skill.version)])
    return RenderedSkill(skill.slug, skill.version, text + _linked(call, call.state, skill, budget))


def markdown(skill: Skill, values: dict[str, str]) -> str:
    def filled(text: str) -> str:
        return PARAMETER.sub(lambda found: values.get(found[1], found[0]), text)

    steps = []
    for number, step in enumerate(skill.steps, 1):
        steps.append(f"{number}. {filled(step.text)}")
        if command := filled(step.command or ""):
            # Not indented under its step, since that would change a command of several lines.
            fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", command))])
            steps.append(f"{fence}\n{command}\n{fence}")
    gotchas = "\n".join(f"- {filled(gotcha)}" for gotcha in skill.gotchas)
    title = "" if skill.content.lstrip().startswith("# ") else f"# {skill.title}"
    parts = (
        title,
        filled(skill.description),
        filled(skill.content).strip(),
        "\n".join(steps),
        gotchas and f"## Gotchas\n{gotchas}",
    )
    return "\n\n".join(filter(None, parts)) + "\n"


def _linked(call: Call, state: State, skill: Skill, budget: Budget) -> str:
    lines = []
    for home, record, *_ in links.targets(state, call.shared, skill.links):
        memory = view(home, record)
        standing = f"superseded by [{memory.superseded_by}]" if memory.superseded_by else memory.status
        mark = "" if standing == "current" else f" ({standing})"
        title = f"{memory.title}: " if memory.title != title_from(memory.content) else ""
        whole = f"- [{memory.id}]{mark} {title}{clipped(memory.content, LINKED_LENGTH)}"
        lines.append(whole if budget.admits(whole) else f"- [{memory.id}]{mark} {memory.title}")
        call.note_used([(home.name, memory.id)])
        call.note_shown([call.glimpse(home.name, memory.id)])
    return "\n".join(["\n## Linked memories", *lines, ""]) if lines else ""


def _holds(state: State, command: SaveSkill | RenderSkill, _: str) -> bool:
    skill = state.skills.get(command.slug)
    return skill is not None and not skill.forgotten


OPERATIONS = [
    Operation(
        "save_skill",
        SaveSkill,
        SavedSkill,
        write(save_skill, embed=True),
        scope="write",
        group="knowledge",
        home=Home(_holds),
    ),
    Operation(
        "render_skill",
        RenderSkill,
        RenderedSkill | Skills,
        render_skill,
        scope="read",
        group="knowledge",
        home=Home(_holds, reaches_global=True),
    ),
]
