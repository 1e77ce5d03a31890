"""One name for a git remote, however its address is spelled."""

import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from glob import glob
from pathlib import Path

FORGES = ("github.com", "gitlab.com", "bitbucket.org", "codeberg.org", "dev.azure.com")
# The hosts on which forges offer SSH, mostly on port 443.
SSH_HOSTS = {
    "ssh.github.com": "github.com",
    "altssh.gitlab.com": "gitlab.com",
    "altssh.bitbucket.org": "bitbucket.org",
    "ssh.dev.azure.com": "dev.azure.com",
    "vs-ssh.visualstudio.com": "dev.azure.com",
}
WITH_SCHEME = r"(?P<scheme>[\w+]+)://(?:[^/]*@)?(?P<host>[^/:]+)(?::\d*)?/(?P<path>.+)"
LIKE_SCP = r"(?:[^/]*@)?(?P<host>[^/:\\]{2,}):(?!//)(?P<path>.+)"  # One letter is a Windows drive.
INCLUDES_DEEP_MAX = 4


def canonical_remote(url: str) -> str | None:
    """`host/owner/name`, as the repository's HTTPS address has it. None for a folder."""
    if not (address := re.fullmatch(WITH_SCHEME, url) or re.fullmatch(LIKE_SCP, url)):
        return None
    host, path = address["host"].lower(), address["path"].strip("/").removesuffix(".git").lower()
    if "ssh" in address.groupdict().get("scheme", "ssh"):
        host = _behind_alias(host)
    host = SSH_HOSTS.get(host, host)
    if host.endswith(".visualstudio.com"):
        host, path = "dev.azure.com", f"{host.partition('.')[0]}/{path.removeprefix('defaultcollection/')}"
    if host == "dev.azure.com":
        path = re.sub(r"^v3/([^/]+/[^/]+)/", r"\1/_git/", path)
        path = re.sub(r"^([^/]+)/_git/([^/]+)$", r"\1/\2/_git/\2", path)  # A project's namesake repository.
    return f"{host}/{path}"


def _behind_alias(host: str) -> str:
    real = _configured_host(host)
    if not real:
        # The alias may be defined where we do not look, but people name theirs after the forge.
        named = (
            forge
            for forge in FORGES[:-1]
            if re.fullmatch(rf"({forge}|{forge.split('.')[0]})[-_][\w-]+", host)
        )
        return next(named, host)
    # A real domain that SSH reaches by another route, such as an IP address, is still what HTTPS would use.
    is_domain = re.search(r"\.[a-z]+$", host)
    return host if is_domain and SSH_HOSTS.get(real, real) not in FORGES else real


def _configured_host(alias: str) -> str | None:
    """The alias's `HostName`. `ssh -G` would tell, but it also runs the commands of `Match exec`."""
    applies = True
    for keyword, values in _ssh_settings(Path.home() / ".ssh" / "config", INCLUDES_DEEP_MAX):
        if keyword in ("host", "match"):
            met = [pattern for pattern in values if fnmatchcase(alias, pattern.lower().removeprefix("!"))]
            applies = keyword == "host" and bool(met) and not any(pattern.startswith("!") for pattern in met)
        elif keyword == "hostname" and applies:
            return values[0].lower().replace("%h", alias)
    return None


def _ssh_settings(file: Path, depth: int) -> Iterator[tuple[str, list[str]]]:
    try:
        lines = file.read_text(encoding="utf-8-sig", errors="replace").splitlines()
    except OSError:
        return
    for line in lines:
        match [word.strip('"') for word in re.findall(r'"[^"]*"|[^\s=]+', line.partition("#")[0])]:
            case [keyword, *patterns] if keyword.lower() == "include" and depth:
                for pattern in patterns:
                    whole = Path.home() / ".ssh" / pattern.replace("~/", f"{Path.home()}/", 1)
                    for included in sorted(glob(str(whole))):  # noqa: PTH207 - Path.glob takes no absolute pattern.
                        yield from _ssh_settings(Path(included), depth - 1)
            case [keyword, first, *rest]:
                yield keyword.lower(), [first, *rest]
