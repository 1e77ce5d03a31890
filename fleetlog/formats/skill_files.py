"""A skill as the `SKILL.md` of the Agent Skills format, and back.

Steps and gotchas are written as plain Markdown and read back from it, so the file can be edited. What the
Markdown cannot say exactly, such as links, goes under `metadata.fleetlog`.
"""

import json
import re
import textwrap
from collections.abc import Iterable

from fleetlog.connection import Json, as_object
from fleetlog.formats.markdown import slug, split_front_matter, trimmed, with_front_matter
from fleetlog.formats.text import short_hash

FILE_NAME = "SKILL.md"
FIELDS = ("slug", "title", "description", "steps", "content", "gotchas", "links")
NAME_CHARACTERS_MAX = 64
DESCRIPTION_CHARACTERS_MAX = 1024
# What `save_skill` takes as a list. A longer one stays part of the content.
ITEMS_MAX = 200
GOTCHA_BYTES_MAX = 16 * 1024
GOTCHAS_HEADING = "## Gotchas"
COMMAND = re.compile(r"(.*?)\n\n(`{3,})sh\n(.*)\n\2", re.DOTALL)
UNSAFE_CHARACTERS = re.compile("[\0\r\x1a]")


def saved_fields(skill: Json) -> Json:
    """Just what `save_skill` takes, without blanks."""
    fields = {name: skill[name] for name in FIELDS if skill.get(name)}
    if "steps" in fields:
        fields["steps"] = [{name: text for name, text in step.items() if text} for step in fields["steps"]]
    if "links" in fields:
        fields["links"] = [{"to": link["to"], "kind": link["kind"]} for link in fields["links"]]
    return fields


def folder_name(skill_slug: str) -> str:
    """The format allows only lower-case letters, digits and single hyphens."""
    name = slug(skill_slug)
    if name == skill_slug and len(name) <= NAME_CHARACTERS_MAX:
        return name
    return f"{name[: NAME_CHARACTERS_MAX - 7].rstrip('-')}-{_checksum(skill_slug)[:6]}".lstrip("-")


def render(skill: Json, other_keys: Json | None = None) -> str:
    """`other_keys` is the front matter of the file being replaced, whose `allowed-tools` and so on stay."""
    skill = saved_fields(skill)
    description = (skill.get("description") or skill.get("title") or skill["slug"])[
        :DESCRIPTION_CHARACTERS_MAX
    ]
    body = trimmed(UNSAFE_CHARACTERS.sub("", _body(skill)))
    header = {"name": folder_name(skill["slug"]), "description": description}
    as_read = _from_markdown(header, body, "")
    exact = {name: skill.get(name) for name in FIELDS if skill.get(name) != as_read.get(name)}
    header = header | {name: value for name, value in (other_keys or {}).items() if name not in header}
    ours = json.dumps({"checksum": _checksum(description, body), **exact}, ensure_ascii=False)
    return with_front_matter(
        header | {"metadata": as_object(header.get("metadata")) | {"fleetlog": ours}}, body
    )


def parse(text: str, folder: str) -> Json:
    """The arguments of `save_skill`. A file with no `name` is called after its folder."""
    fields, body, _ = split_front_matter(text)
    exact = _ours(fields)
    names = FIELDS if is_as_written(text) else ("slug", "links")
    skill = _from_markdown(fields, trimmed(body), folder) | {
        name: exact[name] for name in names if name in exact
    }
    return {name: value for name, value in skill.items() if value}


def is_as_written(text: str) -> bool:
    """Whether `render` wrote this and nobody has changed it since."""
    fields, body, _ = split_front_matter(text)
    return _ours(fields).get("checksum") == _checksum(str(fields.get("description")), trimmed(body))


def _ours(fields: Json) -> Json:
    try:
        return dict(json.loads(as_object(fields.get("metadata"))["fleetlog"]))
    except (KeyError, TypeError, ValueError):
        return {}


def _checksum(*texts: str) -> str:
    return short_hash(json.dumps(texts), 12)


def _body(skill: Json) -> str:
    blocks = [f"# {skill['title']}" if skill.get("title") else "", skill.get("content", "")]
    blocks.append(_steps_markdown(skill.get("steps", ())))
    if gotchas := skill.get("gotchas"):
        blocks += [GOTCHAS_HEADING, _gotchas_markdown(gotchas)]
    return "\n\n".join(filter(None, blocks))


def _steps_markdown(steps: Iterable[Json]) -> str:
    items = []
    for number, step in enumerate(steps, 1):
        text = step.get("text", "")
        if command := step.get("command"):
            fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", command))])
            text += f"\n\n{fence}sh\n{command}\n{fence}"
        items.append(_item(f"{number}. ", text))
    return "\n\n".join(items)


def _gotchas_markdown(gotchas: Iterable[str]) -> str:
    return "\n".join(_item("- ", gotcha) for gotcha in gotchas)


def _item(marker: str, text: str) -> str:
    return marker + textwrap.indent(text, " " * len(marker)).lstrip()


def _from_markdown(fields: Json, body: str, folder: str) -> Json:
    """A list becomes steps or gotchas only where writing it again gives the same text."""
    name = str(fields.get("name") or folder).strip()
    skill: Json = {
        "slug": name if re.fullmatch(r"[a-z0-9][a-z0-9_-]*", name) else slug(name),
        "description": str(fields.get("description") or "").strip(),
    }
    if heading := re.match(r"# +(\S.{0,299})\n\s*\n(?=\s*\S)", body):
        skill["title"], body = heading[1].strip(), body[heading.end() :]
    before, _, after = body.rpartition(f"\n\n{GOTCHAS_HEADING}\n\n")
    gotchas = _items("- ", after)
    fit = len(gotchas) <= ITEMS_MAX and all(len(text.encode()) <= GOTCHA_BYTES_MAX for text in gotchas)
    if before and fit and _gotchas_markdown(gotchas) == after:
        skill["gotchas"], body = gotchas, before
    steps = [_step(item) for item in _items(r"\d+\. ", body)]
    if 0 < len(steps) <= ITEMS_MAX and _steps_markdown(steps) == body:
        skill["steps"] = steps
    else:
        skill["content"] = body
    return {name: value for name, value in skill.items() if value}


def _items(marker: str, text: str) -> list[str]:
    pieces = re.split(rf"(?m)^({marker})", text)[1:]
    return [
        re.sub(rf"\n {{{len(found)}}}", "\n", item).strip()
        for found, item in zip(pieces[::2], pieces[1::2], strict=True)
    ]


def _step(item: str) -> Json:
    match = COMMAND.fullmatch(item)
    return {"text": match[1], "command": match[3]} if match else {"text": item}
