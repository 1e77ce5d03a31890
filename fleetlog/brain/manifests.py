"""The packages that a project depends on, or once did. It reads every format roughly, line by line."""

import re

from fleetlog.brain.branches import Branches
from fleetlog.brain.git import is_partial_clone
from fleetlog.brain.terms import NOT_CODE, without_comments

MANIFEST_NAMES = """
package.json Gemfile *.gemspec pyproject.toml setup.py setup.cfg Pipfile *requirements*.txt *requirements*.in
requirements/*.txt requirements/*.in environment.yml go.mod Cargo.toml pom.xml *.gradle *.gradle.kts
libs.versions.toml composer.json mix.exs Package.swift Podfile pubspec.yaml *.csproj Directory.Packages.props
deps.edn project.clj build.sbt
"""
MANIFESTS = (*(f":(glob)**/{name}" for name in MANIFEST_NAMES.split()), *NOT_CODE)
NAME = r"(?P<name>@?[A-Za-z][\w./:-]*\w)"
DECLARATIONS = tuple(
    re.compile(form, re.MULTILINE)
    for form in (
        rf'"{NAME}"\s*:\s*"(?:[~^<>=v]*\d|\*|latest|workspace:|github:|git\+|npm:)',  # npm, Composer
        rf"\b(?:gem|pod|add_\w*dependency)[ (]+['\"]{NAME}",
        rf"(?:^[ \t-]*|['\"]){NAME}(?:\[[\w, -]+\])? *(?:[<>=~!]=|[<>] *\d)",  # Python, with a version
        rf"^[ \t]*['\"]?{NAME}(?:\[[\w, -]+\])?['\"]?,?$",  # and without
        rf"^{NAME} *= *(?:\"[~^<>=]*[\d*]|\{{)",  # Cargo, Poetry
        rf"^[ \t]*(?:require )?{NAME} v\d",  # Go
        rf"(?:<artifactId>|<Package\w+ Include=\"|\{{:|[a-z][ (]+['\"](?=[\w.-]+:[\w.-])){NAME}",
        rf"^ +{NAME}: \^?\d",  # Dart
    )
)


def packages_in(manifest_lines: str) -> set[str]:
    """In lower case. A name such as `@tanstack/react-query` also gives each of its steps."""
    lines = without_comments(manifest_lines)
    names = {match["name"].lower() for form in DECLARATIONS for match in form.finditer(lines)}
    return {step for name in names for step in re.split(r"[@/:]", name) if len(step) > 1}


def packages_dropped(branches: Branches) -> set[str]:
    """Those whose line was ever taken out of a manifest on the main branch, if only for an upgrade."""
    if is_partial_clone(branches.root):
        return set()  # Git would download each old manifest, one at a time.
    patches = branches.history("--format=", "--patch", "--unified=0", "--", *MANIFESTS)
    return packages_in("\n".join(re.findall(r"(?m)^-(?!--)(.*)", patches)))
