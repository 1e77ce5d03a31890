"""Make the files that each host of a cluster needs: certificates, passwords and settings. Needs openssl.

    python3 ops/cluster/prepare.py site --servers nats-1 nats-2 nats-3 --gateways gateway-1 gateway-2

Hosts are given by the name or IPv4 address at which the others reach them. Each gets a folder to copy to it.
The folder `admin` holds the certificate authority and the user that may restore and erase. Run it again with
more gateways, or with --balancer, to add their folders. Of what exists, only two things then change: the
balancer's haproxy.cfg is written anew, and the gateways learn the balancer's name.
"""

import argparse
import ipaddress
import json
import os
import re
import secrets
import shutil
import subprocess
import sys
import tempfile
import zlib
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from pathlib import Path

SHARED_CONFIGURATION = Path(__file__).with_name("nats.conf")
BALANCER_CONFIGURATION = Path(__file__).with_name("haproxy.cfg")
GATEWAY_PORT = 8083
SERVER_ID_MAX = 2**20 - 1  # Past this, HAProxy gives two servers the same points on its ring.
AUTHORITY_DAYS = 3650
CERTIFICATE_DAYS = 825  # The longest that macOS accepts.
NEW_KEY = ("-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:prime256v1", "-nodes")


def new_password() -> str:
    return secrets.token_hex(24)


@dataclass(frozen=True)
class Site:
    """What all hosts must agree on. It is kept in the admin's folder."""

    servers: list[str]
    route_password: str = field(default_factory=new_password)
    gateway_password: str = field(default_factory=new_password)
    admin_password: str = field(default_factory=new_password)

    def urls(self, user: str, password: str, port: int) -> list[str]:
        return [f"nats://{user}:{password}@{server}:{port}" for server in self.servers]


def prepare(out: Path, servers: list[str], gateways: list[str], max_store_gb: int) -> None:
    admin = out / "admin"
    if not admin.exists() and any(out.glob("*/ca.pem")):
        sys.exit(
            f"{admin} is missing, and the other hosts would not trust a new one. Put it back. "
            "To renew its certificate, delete only its cert.pem."
        )
    make_folder(admin, write_admin, Site(servers))
    site = Site(**json.loads((admin / "site.json").read_text()))
    if site.servers != servers:
        sys.exit(f"{out} is for the servers {' '.join(site.servers)}. Name those, or use another folder.")
    if not (admin / "cert.pem").exists():
        issue_certificate(admin, admin, "admin")
        print(f"Changed {admin / 'cert.pem'} and {admin / 'key.pem'}")
    for server in servers:
        make_folder(out / server, write_server, site, admin, server, max_store_gb)
    for gateway in gateways:
        make_folder(out / f"{gateway}.gateway", write_gateway, site, admin, gateway)


def refuse_omissions(out: Path, gateways: list[str], balancer: str | None) -> None:
    """A gateway that is left out would leave the ring, and one made without the balancer would refuse it."""
    balancers = sorted(folder.stem for folder in out.glob("*.balancer"))
    if balancers and balancer not in balancers:
        sys.exit(
            f"{out} has a balancer. Give --balancer {balancers[0]}, or delete its folder if it is to go."
        )
    left_out = sorted({folder.stem for folder in out.glob("*.gateway")} - set(gateways))
    if balancer and left_out:
        sys.exit(
            f"The balancer would lose {' '.join(left_out)}. Name every gateway, "
            f"or delete the folder in {out} of each that is to go."
        )


def add_balancer(out: Path, host: str, gateways: list[str]) -> None:
    folder = out / f"{host}.balancer"
    make_folder(folder, write_balancer, out / "admin", host, gateways)
    update(folder / "haproxy.cfg", balancer_configuration(gateways))
    for gateway in gateways:
        file = out / f"{gateway}.gateway" / "gateway.env"
        update(file, with_allowed_host(file.read_text(), host))


def with_allowed_host(environment: str, host: str) -> str:
    def extended(line: re.Match[str]) -> str:
        return line[0] if host in line[1].split(",") else f"{line[0]},{host}"

    return re.sub(r"(?m)^FLEETLOG_ALLOW_HOST=(.*)$", extended, environment)


def update(file: Path, text: str) -> None:
    if file.read_text() != text:
        draft = file.with_suffix(".new")
        draft.write_text(text)
        draft.replace(file)
        print(f"Changed {file}")


def make_folder(folder: Path, write: Callable[..., None], *details: object) -> None:
    """A folder appears whole or not at all, so a run that was cut off can be repeated."""
    if folder.exists():
        return
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
        draft = Path(scratch, folder.name)
        draft.mkdir()
        write(draft, *details)
        draft.rename(folder)
    print(f"Made {folder}")


def write_admin(folder: Path, site: Site) -> None:
    (folder / "site.json").write_text(json.dumps(asdict(site), indent=2))
    extensions = "basicConstraints=critical,CA:TRUE\nkeyUsage=critical,keyCertSign\nsubjectKeyIdentifier=hash"
    signing = ("-signkey", "ca-key.pem", "-days", str(AUTHORITY_DAYS))
    certify(folder, "fleetlog authority", extensions, signing, key="ca-key.pem", certificate="ca.pem")
    issue_certificate(folder, folder, "admin")
    write_environment(folder / "admin.env", site.urls("admin", site.admin_password, 4222))


def write_server(folder: Path, site: Site, admin: Path, host: str, max_store_gb: int) -> None:
    shutil.copy(admin / "ca.pem", folder)
    issue_certificate(folder, admin, host)
    shutil.copyfile(SHARED_CONFIGURATION, folder / "nats.conf")
    settings = {
        "NAME": host.replace(".", "-"),
        "MAX_STORE": max_store_gb * 2**30,
        "ROUTES": site.urls("route", site.route_password, 6222),
        "ROUTE_PASSWORD": site.route_password,
        "GATEWAY_PASSWORD": site.gateway_password,
        "ADMIN_PASSWORD": site.admin_password,
    }
    lines = [f"{name}: {json.dumps(value)}\n" for name, value in settings.items()]
    (folder / "site.conf").write_text("".join(lines))


def write_gateway(folder: Path, site: Site, admin: Path, host: str) -> None:
    shutil.copy(admin / "ca.pem", folder)
    issue_certificate(folder, admin, host)
    write_environment(
        folder / "gateway.env",
        site.urls("gateway", site.gateway_password, 4222),
        HOST="0.0.0.0",
        ALLOW_HOST=host,
        TLS_CERT="cert.pem",
        TLS_KEY="key.pem",
    )


def write_balancer(folder: Path, admin: Path, host: str, gateways: list[str]) -> None:
    shutil.copy(admin / "ca.pem", folder)
    issue_certificate(folder, admin, host)
    parts = [folder / "cert.pem", folder / "key.pem"]
    (folder / "cert-and-key.pem").write_text("".join(part.read_text() for part in parts))
    for part in parts:
        part.unlink()
    (folder / "haproxy.cfg").write_text(balancer_configuration(gateways))


def balancer_configuration(gateways: list[str]) -> str:
    """HAProxy places a server on its ring by its id. Ids come from names, so no other gateway moves it."""
    lines = [
        f"    server {host} {host}:{GATEWAY_PORT} verifyhost {host} "
        f"id {zlib.crc32(host.encode()) % SERVER_ID_MAX + 1}\n"
        for host in dict.fromkeys(gateways)
    ]
    return BALANCER_CONFIGURATION.read_text().replace("    # GATEWAYS\n", "".join(lines))


def write_environment(file: Path, urls: list[str], **more: str) -> None:
    tls = {"NATS_CA": "ca.pem", "NATS_CERT": "cert.pem", "NATS_KEY": "key.pem"}
    settings = {"NATS": ",".join(urls), "REPLICAS": "3", **tls, **more}
    file.write_text("".join(f"FLEETLOG_{name}={value}\n" for name, value in settings.items()))


def issue_certificate(folder: Path, admin: Path, host: str) -> None:
    extensions = (
        f"subjectAltName={'IP' if is_address(host) else 'DNS'}:{host}\n"
        "extendedKeyUsage=serverAuth,clientAuth\nkeyUsage=critical,digitalSignature\n"
        "authorityKeyIdentifier=keyid"
    )
    signing = (
        *("-CA", str(admin / "ca.pem"), "-CAkey", str(admin / "ca-key.pem")),
        *("-set_serial", str(secrets.randbits(120)), "-days", str(CERTIFICATE_DAYS)),
    )
    certify(folder, host[:64], extensions, signing, key="key.pem", certificate="cert.pem")


def certify(
    folder: Path, name: str, extensions: str, signing: tuple[str, ...], *, key: str, certificate: str
) -> None:
    """A failure leaves the folder as it was."""
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        draft = Path(scratch)
        (draft / "extensions").write_text(extensions)
        openssl(draft, "req", "-new", *NEW_KEY, "-subj", f"/CN={name}", "-keyout", key, "-out", "request")
        request = ("-req", "-in", "request", "-extfile", "extensions")
        openssl(draft, "x509", *request, *signing, "-out", certificate)
        for file in (key, certificate):
            (draft / file).replace(folder / file)


def openssl(folder: Path, *arguments: str) -> None:
    done = subprocess.run(["openssl", *arguments], cwd=folder, capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"openssl {arguments[0]} failed: {done.stderr.strip()}")


def is_address(host: str) -> bool:
    try:
        ipaddress.IPv4Address(host)
    except ValueError:
        return False
    return True


def host_name(text: str) -> str:
    if text.lower() == "admin" or not re.fullmatch(r"[a-z0-9]([a-z0-9.-]*[a-z0-9])?", text.lower()):
        raise argparse.ArgumentTypeError(f"{text!r} will not do: give a host's name or IPv4 address, no port")
    return text.lower()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("out", type=Path, help="the folder to write to")
    parser.add_argument("--servers", nargs=3, type=host_name, required=True, metavar="HOST")
    parser.add_argument("--gateways", nargs="+", type=host_name, required=True, metavar="HOST")
    parser.add_argument("--balancer", type=host_name, metavar="HOST", help="the name that clients will use")
    parser.add_argument("--max-store-gb", type=int, default=20, help="each server's limit (default 20)")
    args = parser.parse_args()
    if len(set(args.servers)) < 3:
        parser.error("--servers takes three different hosts")
    if args.max_store_gb < 1:
        parser.error("--max-store-gb must be 1 or more")
    if not shutil.which("openssl"):
        sys.exit(
            "The certificates are made with openssl, which is not on PATH. Install it and run this again."
        )
    refuse_omissions(args.out, args.gateways, args.balancer)
    os.umask(0o077)
    prepare(args.out.absolute(), args.servers, args.gateways, args.max_store_gb)
    if args.balancer:
        add_balancer(args.out.absolute(), args.balancer, args.gateways)


if __name__ == "__main__":
    main()
