import subprocess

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
