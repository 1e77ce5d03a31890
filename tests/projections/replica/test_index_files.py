import shutil

import pytest

from projections.replica.index_files import RECORDS_MIN
from tests.harness import run_fleetlog


def cut_short(path):
    path.write_bytes(path.read_bytes()[:-9])


def flip_a_vector_bit(path):
    stored = bytearray(path.read_bytes())
    stored[len(stored) // 2] ^= 0x40
    path.write_bytes(stored)


@pytest.fixture
def stocked(start_gateway):
    gateway = start_gateway()
    for number, text in enumerate(["Backups are kept for thirty days", "The cache lives in Redis"]):
        gateway.call("remember", content=text, id=f"m{number}")
    filler = [{"origin": "a file", "part": str(n), "content": f"Filler {n}"} for n in range(RECORDS_MIN)]
    gateway.call("ingest", memories=filler)
    return gateway


def recall(gateway):
    return gateway.call("brain_recall", query="how long until old copies are purged?", peek=True)


def test_a_restart_gives_the_same_answers_whatever_became_of_the_file(stocked):
    before, folder = recall(stocked), stocked.data / "projections" / "indexes"
    for mishap in (lambda _: None, cut_short, flip_a_vector_bit):
        stocked.stop()
        (path,) = folder.iterdir()
        mishap(path)
        assert recall(stocked.start()) == before


def test_a_file_from_an_earlier_moment_is_ignored(stocked, tmp_path):
    folder = stocked.data / "projections" / "indexes"
    stocked.stop()
    shutil.copytree(folder, tmp_path / "earlier")
    stocked.start().call("update_memory", id="m1", content="Old copies are purged after a year")
    before = recall(stocked)
    stocked.stop()
    shutil.rmtree(folder)
    shutil.copytree(tmp_path / "earlier", folder)
    assert recall(stocked.start()) == before


def test_erasing_leaves_no_word_in_an_index_file(stocked):
    def holders():
        files = (stocked.data / "projections").glob("indexes/*")
        return [file for file in files if b"backup" in file.read_bytes()]

    stocked.stop()
    assert holders()
    erased = run_fleetlog("erase", "m0", "--workspace", "default", "--data", stocked.data)
    assert erased.returncode == 0, erased.stderr
    assert not holders()
    stocked.start().stop()
    assert not holders()
