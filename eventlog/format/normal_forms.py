"""Unicode's normal forms, at a cost that grows in step with the text.

`unicodedata` puts a run of combining marks in order by insertion sort, which takes minutes on a long run.
Such runs are sorted here first. The result is the same.
"""

import re
import unicodedata
from functools import partial
from itertools import groupby
from typing import Literal

# No mark is ASCII or a letter, except that the two half-width voicing letters decompose into marks.
_MAY_BE_MARKS = re.compile(r"(?:[^\w\x00-\x7f]|[\uff9e\uff9f]){32,}+")


def normal_form(form: Literal["NFC", "NFKD"], text: str) -> str:
    if unicodedata.is_normalized(form, text):  # This gives up at the first mark that is out of order.
        return text
    decompose = partial(unicodedata.normalize, "NFD" if form == "NFC" else "NFKD")
    in_order = _MAY_BE_MARKS.sub(lambda run: _marks_sorted("".join(map(decompose, run[0]))), text)
    return unicodedata.normalize(form, in_order)


def _marks_sorted(decomposed: str) -> str:
    runs = groupby(decomposed, key=lambda character: unicodedata.combining(character) > 0)
    return "".join("".join(sorted(run, key=unicodedata.combining)) for _, run in runs)
