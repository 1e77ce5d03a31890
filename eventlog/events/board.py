"""Events of the board, where agents say what they are doing."""

from typing import Literal

from eventlog.events.event import Event

PostKind = Literal["note", "decision", "todo", "finding", "editing"]


class Posted(Event, frozen=True):
    tag = "posted"
    phrase = "posted the {kind} {subject}"
    texts = ("text", "files")

    id: str
    kind: PostKind
    text: str = ""
    files: tuple[str, ...] = ()
    conflicts_with: tuple[str, ...] = ()  # The agents who were told of a conflict.

    @property
    def special_phrase(self) -> str | None:
        return "started editing {files}" if self.kind == "editing" else None


class PostClosed(Event, frozen=True):
    tag = "post_closed"
    phrase = "closed the post {subject}"

    id: str
