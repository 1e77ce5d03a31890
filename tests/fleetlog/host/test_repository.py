import subprocess

import pytest

from fleetlog.host.remotes import canonical_remote
from fleetlog.host.repository import find_repository


def git(folder, *arguments):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
    subprocess.run(["git", *identity, "-C", folder, *arguments], check=True, capture_output=True)


def new_repository(folder, remote=None):
    folder.mkdir(parents=True)
    git(folder, "init")
    git(folder, "commit", "--allow-empty", "-m", "Start")
    if remote:
        git(folder, "remote", "add", "origin", remote)
    return folder


def workspace(folder):
    return find_repository(folder).workspace()


def test_a_worktree_and_a_subfolder_share_the_workspace_and_a_namesake_does_not(tmp_path):
    shop, namesake = new_repository(tmp_path / "a/shop"), new_repository(tmp_path / "b/shop")
    git(shop, "worktree", "add", tmp_path / "feature")
    (shop / "src").mkdir()
    assert workspace(shop) == workspace(tmp_path / "feature") == workspace(shop / "src")
    assert workspace(shop) != workspace(namesake)
    assert workspace(shop).startswith("shop-")


def test_clones_of_one_remote_share_a_workspace_however_it_is_spelled(tmp_path):
    remotes = ["git@example.com:Acme/shop.git", "https://me:pw@example.com/acme/shop/"]
    remotes += ["ssh://git@example.com:22/acme/shop.git", "https://example.com/other/shop"]
    *same, other = (workspace(new_repository(tmp_path / str(n), url)) for n, url in enumerate(remotes))
    assert len(set(same)) == 1
    assert other not in same


def test_a_pinned_workspace_survives_a_move(tmp_path):
    pinned = find_repository(new_repository(tmp_path / "shop")).pin()
    assert workspace((tmp_path / "shop").rename(tmp_path / "store")) == pinned


SSH_CONFIG = """\
Include conf.d/*
Host  job  other-job   # two names
    HostName=github.com
Host *.personal !skip.personal
    Hostname "ssh.github.com"
Host git.example.com
    HostName 10.0.0.5
Match exec "false"
    HostName gitlab.com
"""


@pytest.mark.parametrize(
    ("url", "remote"),
    [
        ("git@other-job:acme/shop.git", "github.com/acme/shop"),
        ("ssh://git@job/acme/shop", "github.com/acme/shop"),
        ("me.personal:/acme/shop.git", "github.com/acme/shop"),
        ("git@skip.personal:acme/shop.git", "skip.personal/acme/shop"),
        ("https://job/acme/shop", "job/acme/shop"),
        ("git@lab:acme/shop.git", "lab.example.com/acme/shop"),
        ("git@git.example.com:acme/shop.git", "git.example.com/acme/shop"),
        ("git@github-work:acme/shop.git", "github.com/acme/shop"),
        ("git@gitlab.com-work:acme/shop.git", "gitlab.com/acme/shop"),
        ("git@github-mirror.example.com:acme/shop.git", "github-mirror.example.com/acme/shop"),
        ("ssh://git@ssh.github.com:443/acme/shop.git", "github.com/acme/shop"),
        ("ssh://git@altssh.bitbucket.org:443/acme/shop.git", "bitbucket.org/acme/shop"),
        ("git@github.com:1024/shop.git", "github.com/1024/shop"),
        ("https://github.com:443/1024/shop", "github.com/1024/shop"),
        ("https://acme@dev.azure.com/acme/Web%20Site/_git/shop", "dev.azure.com/acme/web%20site/_git/shop"),
        ("git@ssh.dev.azure.com:v3/acme/Web%20Site/shop", "dev.azure.com/acme/web%20site/_git/shop"),
        ("acme@vs-ssh.visualstudio.com:v3/acme/web/shop", "dev.azure.com/acme/web/_git/shop"),
        ("https://acme.visualstudio.com/DefaultCollection/web/_git/shop", "dev.azure.com/acme/web/_git/shop"),
        ("https://dev.azure.com/acme/_git/shop", "dev.azure.com/acme/shop/_git/shop"),
        ("/srv/git/shop.git", None),
        ("file:///srv/git/shop.git", None),
        ("C:/git/shop", None),
    ],
)
def test_a_remote_is_named_as_its_https_address_would_be(tmp_path, monkeypatch, url, remote):
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / ".ssh/conf.d").mkdir(parents=True)
    (tmp_path / ".ssh/config").write_text(SSH_CONFIG)
    (tmp_path / ".ssh/conf.d/lab").write_bytes(b"Host lab\r\n\tHostName %h.example.com\r\n")
    assert canonical_remote(url) == remote


def test_a_new_clone_finds_the_workspace_that_the_first_release_named(tmp_path, gateway):
    https = new_repository(tmp_path / "https", "https://github.com/acme/till")
    clone = find_repository(new_repository(tmp_path / "ssh", "ssh://git@ssh.github.com:443/acme/till.git"))
    with gateway.connect() as connection:
        assert clone.workspace(connection) == workspace(https) == "till-ea92ce"
        connection.call("remember", workspace="till-c1e08e", content="Stored before the upgrade.")
        assert clone.pin(gateway=connection) == "till-c1e08e"
