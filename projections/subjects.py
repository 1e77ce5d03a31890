"""The words by which a request names its subject. Small talk has none.

Hosts import this too, so it needs only the standard library.
"""

import re

_UNSPACED = re.compile("[\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff]+")  # Thai, Lao, kana and Han.


def stems(text: str) -> set[str]:
    """Crude, but alike for "index", "indexes" and "indexed". Scripts without spaces go by pairs of signs."""
    words = re.findall(r"[^\W_]{3,}", _UNSPACED.sub(" ", text.lower()))
    pairs = {run[place : place + 2] for run in _UNSPACED.findall(text) for place in range(len(run) - 1)}
    return {re.sub(r"(?<=\w{3})(?:ing|ed|es|e|s)$", "", word) for word in words} | pairs


# Words that name no subject: those of grammar, of courtesy, and of the chores that end any piece of work.
_EMPTY_WORDS = stems("""
    about add after again ahead all already also and another any anything are back bad because been before
    better both branch bug but can carry change check clean code commit continue could did didn diff does
    doesn doing don done else error everything explain fail file fine finish first fix for from get going
    good got great had has have hello help here hey how into isn issue its just keep last left let like lint
    look made make merge message more much need new next nice not now okay once one only open other our out
    pass perfect please problem proceed pull push ran really rebase request rest revert right run running
    same see should show some something sorry sound still summary sure tell test than thank that the their
    them then there these they thing think this those too try undo update use very want was way well were
    what when where which why will with work would write wrong yeah yep yes yet you your
""")


def subject_words(text: str) -> set[str]:
    return stems(text) - _EMPTY_WORDS
