"""Write everything that comes from the operation table: `python -m ops.generate`."""

from pathlib import Path

from mcp_gateway.catalog import TOOLS
from ops import reference
from ops.client_code.files import client_files


def generated_files() -> dict[Path, str]:
    return {reference.PAGE: reference.reference(), **client_files(TOOLS)}


if __name__ == "__main__":
    for path, text in generated_files().items():
        path.write_text(text, encoding="utf-8")
