"""Keeping people's text from becoming a formula when a CSV file is opened."""

import re

# Both Python and DuckDB read this pattern.
FORMULA_START = r"^([\t\r\n]|\s*[-=+@＝＋－＠])"


def as_text(cell: str) -> str:
    return f"'{cell}" if re.match(FORMULA_START, cell) else cell
