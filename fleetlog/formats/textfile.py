"""Text as people really save it: any byte order mark, UTF-16, Windows-1252, any line ending.

And saving a file so that no reader ever meets half of it.
"""

import codecs
import os
import re
import stat
from pathlib import Path

from fleetlog.errors import FleetlogError

# UTF-32's little-endian mark begins with UTF-16's, so it is tried first.
BYTE_ORDER_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
    (codecs.BOM_UTF8, "utf-8-sig"),
)
SAMPLE_BYTES = 4096
UNDECODED_BYTE = re.compile("[\udc80-\udcff]")
END_OF_FILE_MARK = "\x1a"


class NotText(FleetlogError):
    """The bytes are a picture, a database or the like."""


def read_text(path: Path) -> str:
    try:
        return decode(path.read_bytes())
    except NotText:
        raise NotText(f"{path} is not a text file.") from None


def write_whole(path: Path, data: bytes) -> None:
    """Put the file in place in one step. One that was there keeps its permissions."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{os.urandom(4).hex()}")
    try:
        draft.write_bytes(data)
        if path.exists():
            draft.chmod(stat.S_IMODE(path.stat().st_mode))
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def decode(data: bytes) -> str:
    """The text, with `\\n` for every line ending. Raises `NotText`."""
    if _is_binary(data):
        raise NotText("This is not a text file.")
    encoding = _wide_or_marked_encoding(data) or "utf-8"
    if encoding.startswith("utf-8"):
        # Byte by byte, since a UTF-8 file may have had a line added by a Windows program.
        text = UNDECODED_BYTE.sub(_as_windows_1252, data.decode(encoding, "surrogateescape"))
    else:
        text = data.decode(encoding, "replace")
    text = text.replace("\0", "")  # Fixed-width exports and crashes leave these behind.
    return re.sub(r"(?<!\r)\r+\n|\r", "\n", text).lstrip("\ufeff").removesuffix(END_OF_FILE_MARK)


def _is_binary(data: bytes) -> bool:
    if b"\0" not in data or _wide_or_marked_encoding(data):
        return False
    return data.count(0) > len(data) / 10 or "\ufffd" in data.decode(errors="replace")


def _wide_or_marked_encoding(data: bytes) -> str | None:
    for mark, encoding in BYTE_ORDER_MARKS:
        if data.startswith(mark):
            return encoding
    # Without its mark, UTF-16 shows by the zero in every other byte of Latin text.
    sample = data[:SAMPLE_BYTES]
    even, odd = sample[::2].count(0), sample[1::2].count(0)
    if len(data) % 2 == 0 and max(even, odd) > len(sample) / 4 and min(even, odd) < len(sample) / 50:
        return "utf-16-le" if odd > even else "utf-16-be"
    return None


def _as_windows_1252(undecoded: re.Match[str]) -> str:
    return undecoded[0].encode("utf-8", "surrogateescape").decode("cp1252", "replace")
