"""Events of skills: procedures that an agent can follow."""

from eventlog.events.event import Event, Stored
from eventlog.events.memories import Link


class Step(Stored, frozen=True):
    text: str
    command: str | None = None


class SkillSaved(Event, frozen=True):
    """A whole new version."""

    tag = "skill_saved"
    phrase = "saved the skill {subject}"
    subject_kind = "record"
    texts = ("title", "description", "steps", "content", "gotchas")

    slug: str
    title: str = ""
    description: str = ""
    steps: tuple[Step, ...] = ()
    content: str = ""
    gotchas: tuple[str, ...] = ()
    links: tuple[Link, ...] = ()

    @property
    def subject(self) -> str:
        return self.slug
