"""The multilingual model's tokenizer: each word is cut into the likeliest run of known pieces.

The `tokenizers` library gives the same tokens. But to load these 250,000 pieces it holds up every thread for
over a second, and then keeps several times the memory. Only its normaliser is used.
"""

import re
from base64 import b64decode
from collections.abc import Iterator
from functools import lru_cache
from itertools import islice
from math import inf
from pathlib import Path

import msgspec
from msgspec import Struct

_WORD_MARK = "▁"
_UNKNOWN_PENALTY = 10  # SentencePiece's own.
_CACHED_WORDS, _CACHED_CHARACTERS_MAX = 20_000, 40


class _File(Struct):
    class Normalizer(Struct):
        precompiled_charsmap: str

    class Model(Struct):
        vocab: list[tuple[str, float]]
        unk_id: int

    normalizer: Normalizer
    model: Model


class Unigram:
    def __init__(self, path: str) -> None:
        from tokenizers.normalizers import Precompiled

        file = msgspec.json.decode(Path(path).read_bytes(), type=_File)
        self._normalizer = Precompiled(b64decode(file.normalizer.precompiled_charsmap))
        self._ids = {piece: number for number, (piece, _) in enumerate(file.model.vocab)}
        self._scores = [score for _, score in file.model.vocab]
        self._opening, self._closing, self._unknown = self._ids["<s>"], self._ids["</s>"], file.model.unk_id
        self._unknown_score = min(self._scores) - _UNKNOWN_PENALTY
        self._longest = max(map(len, self._ids))
        for marker in ("<s>", "</s>", "<pad>", "<unk>", "<mask>"):  # In a user's text, these are text.
            del self._ids[marker]
        self._of_short_word = lru_cache(_CACHED_WORDS)(self._of_word)

    def ids(self, text: str, most: int) -> list[int]:
        """At most that many, with the two that open and close a text."""
        tokens = (number for number, _ in self._tokens(text[: most * self._longest]))
        return [self._opening, *islice(tokens, most - 2), self._closing]

    def starts(self, text: str) -> list[int]:
        return [start for _, start in self._tokens(text)]

    def _tokens(self, text: str) -> Iterator[tuple[int, int]]:
        for word in re.finditer(r"\S+", text):
            cut = self._of_short_word if len(word[0]) <= _CACHED_CHARACTERS_MAX else self._of_word
            yield from ((number, word.start() + start) for number, start in cut(word[0]))

    def _of_word(self, word: str) -> list[tuple[int, int]]:
        """Each token, and about where it starts: normalising can change a word's length, or split it."""
        parts = self._normalizer.normalize_str(word).split()
        marked = "".join(_WORD_MARK + part for part in parts)
        return [
            (number, max(0, start - 1) * len(word) // (len(marked) - 1))
            for number, start in self._cut(marked)
        ]

    def _cut(self, text: str) -> list[tuple[int, int]]:
        # For each place, the best way to get there: its score, its last token, and where that starts.
        best = [(0.0, 0, 0), *[(-inf, 0, 0)] * len(text)]
        for start in range(len(text)):
            so_far = best[start][0]
            if text[start] not in self._ids and so_far + self._unknown_score > best[start + 1][0]:
                best[start + 1] = so_far + self._unknown_score, self._unknown, start
            for end in range(start + 1, min(start + self._longest, len(text)) + 1):
                number = self._ids.get(text[start:end])
                if number is not None and so_far + self._scores[number] > best[end][0]:
                    best[end] = so_far + self._scores[number], number, start
        tokens: list[tuple[int, int]] = []
        place = len(text)
        while place:
            _, number, place = best[place]
            if tokens and number == tokens[-1][0] == self._unknown:  # A run of unknown signs is one token.
                tokens.pop()
            tokens.append((number, place))
        return tokens[::-1]
