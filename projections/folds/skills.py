"""Skills, and each of their versions."""

from __future__ import annotations

from datetime import datetime
from typing import TYPE_CHECKING

from msgspec.structs import asdict

from eventlog.events.memories import Link
from eventlog.events.skills import SkillSaved, Step
from eventlog.format.commits import Stamp
from projections.folds.registry import folds
from projections.folds.table import Record

if TYPE_CHECKING:
    from projections.folds.state import State


class Skill(Record, frozen=True):
    table = "skills"

    slug: str
    version: int
    title: str
    description: str
    steps: tuple[Step, ...]
    content: str
    gotchas: tuple[str, ...]
    links: tuple[Link, ...]
    updated_by: str
    updated_at: datetime
    forgotten: bool = False

    @property
    def text(self) -> str:
        steps = [f"{step.text} `{step.command}`" if step.command else step.text for step in self.steps]
        return "\n".join(filter(None, (self.description, self.content, *steps, *self.gotchas)))


class SkillVersion(Skill, frozen=True):
    table = "skill_versions"


@folds(SkillSaved)
def fold(state: State, event: SkillSaved, stamp: Stamp) -> list[Record]:
    before = state.skills.get(event.slug)
    skill = Skill(
        **asdict(event), version=before.version + 1 if before else 1, updated_by=stamp.by, updated_at=stamp.at
    )
    return [skill, SkillVersion(**asdict(skill))]
