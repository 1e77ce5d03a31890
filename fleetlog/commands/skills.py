"""List and show skills, and move them to and from SKILL.md folders.

fleetlog skills
fleetlog skills show release version=1.4.0
fleetlog skills import .claude/skills
fleetlog skills export .claude/skills
"""

import argparse
from collections.abc import Iterable
from pathlib import Path

from fleetlog.connection import Connection, Json
from fleetlog.errors import FleetlogError
from fleetlog.formats.text import count, one_line
from fleetlog.terminal.output import add_action, add_gateway_options, columns, connect, show


def configure(parser: argparse.ArgumentParser) -> None:
    add_gateway_options(parser)
    actions = parser.add_subparsers(dest="action", metavar="ACTION")
    add_action(actions, "list", "list the skills (the default)")

    for name, summary in {
        "show": "print a skill, with its linked memories",
        "render": "the same as show",
    }.items():
        render = add_action(actions, name, summary)
        render.add_argument("slug")
        render.add_argument("values", nargs="*", type=_pair, metavar="NAME=VALUE", help="fills in {{NAME}}")
        render.add_argument("--param", action="append", type=_pair, metavar="NAME=VALUE", help="the same")
        render.add_argument(
            "--version", dest="skill_version", type=int, default=None, metavar="N", help="an earlier version"
        )

    read = add_action(actions, "import", "save each SKILL.md under these paths as a skill")
    read.add_argument("paths", nargs="+", type=Path, metavar="PATH")
    read.add_argument("--dry-run", "-n", action="store_true", default=False, help="write nothing")
    read.add_argument("--verbose", "-v", action="store_true", help="list every change")

    write = add_action(actions, "export", "write each skill as FOLDER/<slug>/SKILL.md")
    write.add_argument("folder", type=Path, metavar="FOLDER")
    write.add_argument("slugs", nargs="*", default=[], metavar="SLUG", help="default: all of them")
    write.add_argument("--force", action="store_true", default=False, help="replace files that were edited")


def run(args: argparse.Namespace) -> int:
    with connect(args) as gateway:
        match args.action:
            case "import":
                return _import(args, gateway)
            case "export":
                show(args, _export(args, gateway), _exported)
            case "show" | "render":
                params = dict([*getattr(args, "values", ()), *getattr(args, "param", ())])
                result = gateway.call(
                    "render_skill", slug=args.slug, version=args.skill_version, params=params
                )
                show(args, result, lambda result: [result["markdown"].rstrip()])
            case _:
                show(args, gateway.call("render_skill"), _listing)
    return 0


def _pair(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not equals or not name:
        raise argparse.ArgumentTypeError(f"{text!r} should look like NAME=VALUE")
    return name, value


def _listing(result: Json) -> Iterable[str]:
    if not result["skills"]:
        yield f"No skills in {result['workspace']}. Add some with `fleetlog skills import FOLDER`."
    yield from columns(
        [skill["slug"], f"v{skill['version']}", one_line(skill.get("description") or skill.get("title", ""))]
        for skill in result["skills"]
    )
    if result.get("more"):
        yield "There are more: find one with `fleetlog recall --kind skill`."


def _import(args: argparse.Namespace, gateway: Connection) -> int:
    from fleetlog.transfer.importers.delivery import import_paths
    from fleetlog.transfer.importers.files import Options
    from fleetlog.transfer.importers.report import report

    return report(args, import_paths(gateway, args.paths, Options("skills"), dry_run=args.dry_run))


def _export(args: argparse.Namespace, gateway: Connection) -> Json:
    from fleetlog.transfer.bulk import list_records, workspace_of
    from fleetlog.transfer.exporters.folder import export_skills

    workspace = workspace_of(gateway)
    skills = {skill["slug"]: skill for skill in list_records(gateway, "skills")}
    if unknown := [slug for slug in args.slugs if slug not in skills]:
        raise FleetlogError(f"{workspace} has no skill {unknown[0]!r}. `fleetlog skills` lists them.")
    paths = export_skills([skills[slug] for slug in args.slugs or skills], args.folder, force=args.force)
    return {"workspace": workspace, "files": [str(path) for path in paths]}


def _exported(result: Json) -> Iterable[str]:
    yield from result["files"]
    yield f"Exported {count(len(result['files']), 'skill')} of {result['workspace']}."
