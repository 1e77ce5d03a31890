import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fleetlog.formats.textfile import NotText, decode, read_text, write_whole

TEXT = "Café – “naïve”\nsecond line\n"


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r", "\r\r\n"])
@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]
)
def test_every_way_of_saving_reads_the_same(encoding, ending):
    assert decode(TEXT.replace("\n", ending).encode(encoding)) == TEXT


def test_a_windows_line_in_a_utf8_file_spoils_neither():
    assert decode("备份\n".encode() + "café\n".encode("cp1252")) == "备份\ncafé\n"


def test_a_stray_zero_byte_does_not_make_a_text_binary():
    assert decode(b"Fired to cone 6\0\nand cooled\n") == "Fired to cone 6\nand cooled\n"


def test_a_binary_file_is_refused_by_name(tmp_path):
    picture = tmp_path / "logo.png"
    picture.write_bytes(b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR")
    with pytest.raises(NotText, match=r"logo\.png is not a text file"):
        read_text(picture)


@settings(derandomize=True, deadline=None)
@given(st.text(st.characters(codec="utf-8", exclude_characters="\0\r\x1a\ufeff")))
def test_utf8_comes_back_unchanged(text):
    assert decode(text.encode()) == text


def test_a_file_that_is_written_again_keeps_its_permissions(tmp_path):
    path = tmp_path / "notes" / "private.md"
    write_whole(path, b"old")
    path.chmod(0o600)
    write_whole(path, b"new")
    assert (path.read_bytes(), path.stat().st_mode & 0o777) == (b"new", 0o600)


def test_a_write_that_fails_leaves_no_draft(tmp_path):
    (tmp_path / "taken").mkdir()
    with pytest.raises(IsADirectoryError):
        write_whole(tmp_path / "taken", b"text")
    assert [path.name for path in tmp_path.iterdir()] == ["taken"]
