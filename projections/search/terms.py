"""From text to the terms that BM25 counts.

A record is read as English or as French, by its small words. A query's word is looked up under both stems,
so it does not matter that a few words are too few to tell their language.
"""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import chain

import tantivy

from eventlog.format.normal_forms import normal_form
from projections.search.dates import day_terms, named_date_terms
from projections.search.documents import Document, own_title


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_ENGLISH = _words("""
    a about after again all also am an and any are as at be because been before being both but by can could
    d did do does doing during each for from had has have having he her here hers herself him himself his
    how i if in into is it its itself just ll m me might more most must my myself no nor not of on once only
    or other our ours own re s same shall she should so some such t than that the their theirs them
    themselves then there these they this those through to too until us ve very was we were what when where
    which while who whom whose why will with would you your yours yourself
""")
_FRENCH = _words("""
    a ai alors apres au aussi aux avant avec avez avoir avons c ca car ce cela ces cet cette chaque chez
    combien comme comment d dans de des doit donc dont du elle elles en entre est et etaient etait ete etre
    eux faire fait faut il ils j je l la le les leur leurs lors lui m ma mais me meme mes moi mon n ne ni
    nos notre nous on ont ou par pas peut plus pour pourquoi qu quand que quel quelle quelles quels qui quoi
    s sa sans se ses si son sont sous sur t ta te tes toi ton tous tout toute toutes tres tu un une vers vos
    votre vous y
""")
# Words of both languages say nothing about which one a text is in.
_ONLY_ENGLISH = _ENGLISH - _FRENCH - {"as", "but", "or"}
_ONLY_FRENCH = _FRENCH - _ENGLISH - _words("ai c ca car comment est j l n pour son ton y") | {
    "à",
    "où",
    "été",
}
_FRENCH_MARK = "·"
_BEFORE_PRONOUN = re.compile(r"-(?=(?:ils?|elles?|on|ce|je|tu|nous|vous)\b)")  # As in "faut-il".

# Thai and Lao, Myanmar, Khmer, kana, Han and Hangul.
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\uf900-\ufaff"
_UNSPACED += "\U00020000-\U0003134f"
_INDIC = "\u0900-\u0963\u0966-\u0dff"  # Their vowel signs are not letters to `re`.
_RUN = re.compile(rf"([{_UNSPACED}]+)|((?:[^\W_{_UNSPACED}]|[{_INDIC}])+(?:\+\+|(?<=\b[CFcf])#)?)")
_CAMEL_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
_ACCENT = re.compile("[\u0300-\u036f\u0591-\u05c7\u064b-\u065f\u00ad]")
_LIGATURES = str.maketrans({"œ": "oe", "æ": "ae", "ø": "o", "ł": "l", "đ": "d", "ı": "i"})
_WORD_CHARACTERS_MAX = 64
_CACHED_TOKENS_MAX = 100_000


def _stemmer(language: str) -> tantivy.TextAnalyzer:
    return (
        tantivy.TextAnalyzerBuilder(tantivy.Tokenizer.raw()).filter(tantivy.Filter.stemmer(language)).build()
    )


_ENGLISH_STEMMER, _FRENCH_STEMMER = _stemmer("english"), _stemmer("french")


def _english_stem(word: str) -> str:
    return _ENGLISH_STEMMER.analyze(word)[0]


def _french_stem(word: str) -> str:
    # The stemmer expects accents. Without them it leaves the e of -é and -ée behind.
    stem = _FRENCH_STEMMER.analyze(word)[0]
    return _FRENCH_MARK + (stem.rstrip("e") or stem).replace("y", "i")


def _pieces(token: str) -> Iterator[tuple[str, bool]]:
    """Each folded word, or run of a script without spaces, and which of the two it is."""
    if not token.isascii():
        token = normal_form("NFC", _ACCENT.sub("", normal_form("NFKD", token)))
    for unspaced, word in _RUN.findall(token):
        if unspaced:
            yield unspaced, True
            continue
        may_have_humps = len(word) <= _WORD_CHARACTERS_MAX and not word.islower()
        humps = _CAMEL_HUMP.split(word) if may_have_humps else []
        for part in [word, *humps] if len(humps) > 1 else [word]:
            yield part[:_WORD_CHARACTERS_MAX].casefold().translate(_LIGATURES), False


def _pairs(run: str) -> list[str]:
    return [run[start : start + 2] for start in range(len(run) - 1)]


class TermReader(dict[str, tuple[str, ...]]):
    """The terms of whatever stands between two spaces, in one language. Worked out once, then looked up."""

    def __init__(self, *, french: bool) -> None:
        self.stop_words = _FRENCH if french else _ENGLISH
        self._stem = _french_stem if french else _english_stem

    def __missing__(self, token: str) -> tuple[str, ...]:
        found: list[str] = []
        for piece, unspaced in _pieces(token):
            if unspaced:
                found += [*piece, *_pairs(piece)]
            elif piece not in self.stop_words:
                found.append(self._stem(piece))
        terms = tuple(found)
        if len(token) <= _WORD_CHARACTERS_MAX:
            if len(self) >= _CACHED_TOKENS_MAX:
                self.clear()
            self[token] = terms
        return terms


_ENGLISH_READER, _FRENCH_READER = TermReader(french=False), TermReader(french=True)


def reader_for(text: str) -> TermReader:
    words = text[:1000].lower().split()
    french = len(_ONLY_FRENCH.intersection(words))
    return _FRENCH_READER if french and french > len(_ONLY_ENGLISH.intersection(words)) else _ENGLISH_READER


def searched_text(document: Document) -> str:
    return f"{own_title(document.title, document.text)} {' '.join(document.tags)} {document.text}"


def document_terms(document: Document) -> list[str]:
    text = searched_text(document)
    return [
        *chain.from_iterable(map(reader_for(text).__getitem__, text.split())),
        *day_terms(document.at.date()),
    ]


def query_words(query: str) -> list[tuple[str, ...]]:
    """For each distinct word of the query, the terms under which a record may hold it."""
    stop_words = reader_for(_BEFORE_PRONOUN.sub(" ", query)).stop_words
    words: list[tuple[str, ...]] = [(term,) for term in named_date_terms(query)]
    for piece, unspaced in _pieces(query):
        if unspaced:
            words += [(pair,) for pair in _pairs(piece) or [piece]]
        elif piece not in stop_words:
            words.append(_stems(piece))
    return list({word[0]: word for word in words}.values())


@lru_cache(maxsize=_CACHED_TOKENS_MAX // 5)
def _stems(word: str) -> tuple[str, ...]:
    english = _english_stem(word)
    # French makes verbs of English words: "commiter" has the stem "commit", though "commit" has "comm".
    return tuple(dict.fromkeys((english, _french_stem(word), _FRENCH_MARK + english)))
