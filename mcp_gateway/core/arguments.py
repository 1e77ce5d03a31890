"""The kinds of argument that operations take, each with its limit."""

import posixpath
import re
from datetime import datetime
from typing import Annotated, Any, ClassVar

from msgspec import Meta, Struct

from eventlog.format.names import is_user_workspace

KIB = 1024
TEXT_BYTES_MAX = 64 * KIB
NOTE_BYTES_MAX = 16 * KIB
TITLE_LENGTH_MAX = 300
NAME_LENGTH_MAX = 64
TAGS_MAX = 50
LINKS_MAX = 200
NODES_MAX = 1000
WAIT_SECONDS_MAX = 50
TTL_SECONDS = 3600  # Of a lease that names no length. It is renewed while its agent works.
TTL_SECONDS_MAX = 7 * 24 * 3600
BODY_BYTES_MAX = 4 * KIB * KIB
JSON_DEPTH_MAX = 32
UNSET = "unset"  # The choice that says "absent", for a model that must fill in every argument.

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")


def one_line(text: str) -> str:
    return " ".join(_CONTROL.sub(" ", text).split())


def plain_name(text: str) -> str:
    if _CONTROL.search(name := text.strip()):
        raise ValueError("holds a line break or a control character. Leave it out")
    return name


def workspace_name(text: str) -> str:
    if not is_user_workspace(name := text.strip().lower()):
        raise ValueError("must start with a letter or digit, and hold only those, '-', '_' and '.'")
    return name


def chosen_id(text: str) -> str:
    if not re.fullmatch(r"\w[\w.:/@#-]*", record_id := text.strip()):
        raise ValueError("must start with a letter, a digit or _, and hold only those and . : / @ # -")
    return record_id


def cited_id(text: str) -> str:
    """Models hand an id back as they cite it, in brackets."""
    name = plain_name(text)
    return name[1:-1] if name.startswith("[") and name.endswith("]") else name


def tag(text: str) -> str:
    return one_line(text).lstrip("# ")


def path_topic(text: str) -> str:
    """`./a//b` and `a\\b` are `a/b`. A closing slash stays, since it makes the topic cover a folder."""
    topic = plain_name(text)
    if "://" in topic or not topic:
        return topic
    topic = re.sub(r"[\\/]+", "/", topic)
    path = posixpath.normpath(topic)
    return path.rstrip("/") + "/" if topic.endswith("/") or path == "." else path


def described(description: str) -> Meta:
    return Meta(description=description)


HIDDEN = Meta(extra={"hidden": True})  # Accepted, but left out of `tools/list` to keep it short.
FILLED = Meta(min_length=1)
IDLE_IF_BLANK = Meta(extra={"idle_if_blank": True})  # An empty text is legal, but asks for nothing.

Text = Annotated[str, Meta(extra={"max_bytes": TEXT_BYTES_MAX})]
Note = Annotated[str, Meta(extra={"max_bytes": NOTE_BYTES_MAX})]
Title = Annotated[str, Meta(max_length=TITLE_LENGTH_MAX, extra={"clean": one_line})]
Topic = Annotated[str, Meta(max_length=TITLE_LENGTH_MAX, extra={"clean": path_topic})]
Name = Annotated[str, Meta(max_length=NAME_LENGTH_MAX, extra={"clean": plain_name})]
WorkspaceName = Annotated[str, Meta(max_length=NAME_LENGTH_MAX, extra={"clean": workspace_name})]
Id = Annotated[str, Meta(max_length=TITLE_LENGTH_MAX, extra={"clean": cited_id})]
NewId = Annotated[str, Meta(max_length=128, extra={"clean": chosen_id})]
Tag = Annotated[str, Meta(max_length=TITLE_LENGTH_MAX, extra={"clean": tag})]
Tags = Annotated[tuple[Tag, ...], Meta(max_length=TAGS_MAX, extra={"distinct": True})]
Ids = Annotated[tuple[Id, ...], Meta(max_length=NODES_MAX, extra={"distinct": True})]
Names = Annotated[tuple[Name, ...], Meta(max_length=LINKS_MAX, extra={"distinct": True})]
Files = Annotated[tuple[Topic, ...], Meta(max_length=LINKS_MAX, extra={"distinct": True})]
Extras = Annotated[dict[str, Any], Meta(extra={"max_bytes": NOTE_BYTES_MAX})]
Until = Annotated[datetime, Meta(extra={"day_end": True})]
Deadline = Annotated[datetime, Meta(extra={"ahead": True, "day_end": True})]
NotBefore = Annotated[datetime, Meta(extra={"ahead": True})]
Limit = Annotated[int, Meta(ge=1, le=2**53)]
Count = Annotated[int, Meta(ge=0, le=2**53)]
Serial = Annotated[int, Meta(ge=1, le=2**53)]  # A version or a fencing token. They start at 1.
Score = Annotated[float, Meta(ge=0, le=1)]
WaitSeconds = Annotated[float, Meta(ge=0, le=WAIT_SECONDS_MAX)]
TtlSeconds = Annotated[int, Meta(ge=1, le=TTL_SECONDS_MAX)]


class Arguments(Struct, frozen=True, kw_only=True):
    """What every operation takes. A subclass's docstring is what the model reads about the tool."""

    # Arguments that a host fills in. They may have moved on by a retry, which is still the same call.
    incidental: ClassVar[tuple[str, ...]] = ()

    workspace: WorkspaceName | None = None
    agent_id: Annotated[Name, HIDDEN] | None = None
    request_id: Annotated[str, Meta(max_length=128), HIDDEN] | None = None
    max_tokens: Annotated[Limit, HIDDEN] | None = None
    peek: Annotated[bool, HIDDEN] = False  # Look without leaving a trace: no use, presence or position.

    @property
    def caller(self) -> str | None:
        return self.agent_id


class Command(Arguments, frozen=True, kw_only=True):
    """What every operation that writes takes."""

    agent_id: Name | None = None
    request_id: Annotated[str, Meta(max_length=128)] | None = None
