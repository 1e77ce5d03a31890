"""Whether a text is in English or in another language, by its small words and its letters.

Another language costs a large download, so only prose counts: not code, quotations or names. A text with
too little of it gets no verdict.
"""

import re
from collections.abc import Iterable
from itertools import islice
from typing import Literal

Verdict = Literal["english", "other"] | None

_READ_CHARACTERS = 400
_SIGNS_MIN = 1.5
_SIGNS_PER_ENGLISH_WORD = 4  # English often quotes other languages, and they seldom use its small words.
_ACCENTED_WORDS_MIN = 3  # Fewer, with no other sign, are likely names or borrowed.
_SIGNS_PER_UNSPACED_LETTER = 0.3  # Most names in those scripts have four letters or fewer.


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


# None of these is a common word of another language.
_ENGLISH = _words("""
    about after always and any are be because been before but by can could did does each from had has have
    he her his how if into it its must never not of only or our she should such than that the their them then
    there these they this those to use used uses using were what when where which while who why with would
    you your
""")
# Small words of French, Spanish, Portuguese, Italian, German, Dutch, Swedish, Polish, Turkish and Indonesian.
_OTHER = _words("""
    au aux avant avec ce ces cette chaque combien dans de des doit doivent du elle est faut il ils jamais je
    la le les leur ne nos notre nous ou pas peut pourquoi puis quand que quel quelle quelles quels qui quoi
    sont sur toujours tous tout un une utilise utiliser vous
    como cuando cada debe del el entre es esta este fue hay las lo los nunca para pero por siempre sobre su
    sus una
    ao da das dos foi mais na nao nas quando sempre uma
    alla che degli dei della delle di gli mai nel nella perche questo sono
    auch auf aus bei dem der ein eine einem einen einer gibt haben hatte im immer ist kann mit nach nicht nie
    noch oder sich sind und viele vom von vor wann warum welche welchem welchen welcher welches wer werden
    wie wir wird wo wurde wurden zu zum zur
    een het niet voor wij worden wordt zijn
    att det inte och som
    jest oraz przez
    bir bu ile ve
    adalah dan dengan tidak untuk yang
""")
# These occur in English too, so each counts half, and only beside another sign.
_SHARED = _words("al com comment con den die em en et hat non os par per plus pour sans se ses son van war y")
_BORROWED = _words("à café cafés cliché déjà façade fiancé naïve naïvely résumé résumés rôle voilà")

_NOT_PROSE = re.compile(
    r"```.*?(?:```|$)|`[^`]*`|(?m:^(?: {4}|\t| *[$>])[^\n]*)"
    # A quotation may go on past what is read. A single quote within a word is an apostrophe.
    r"|[\"“«][^\"”»\n]*(?:[\"”»]|\Z)|(?<!\w)['‘][^\n]*?(?:['’](?!\w)|\Z)",
    re.DOTALL,
)
_UNSPACED = re.compile("[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]")
_ELISION = re.compile(r"(?:[cdjlnst]|qu)['’](?=[aeiouyhàâéèêîô]\w)", re.IGNORECASE)
_WORD = re.compile(r"[^\W\d_]+(?:[-'’][^\W\d_]+)*|[\u0900-\u0dff]+")
_FIRST_NON_LATIN = "\u0370"
_CASELESS = re.compile("[\u0590-\u06ff\u0900-\u0dff]+")  # Hebrew, Arabic and India's scripts.
_KATAKANA = re.compile("[\u30a0-\u30ff]+")
_HAN = "[\u3400-\u9fff]"
_BETWEEN_ITEMS = re.compile(rf"[,;:/&\n،、，；：]|(?<={_HAN})\s+(?={_HAN})")
_NAME_WORDS_MAX, _NAME_LETTERS_MAX = 3, 4
_CODE_SIGN = re.compile(r"[={}\\|]")
_PUNCTUATION = ".,;:!?¿¡()«»…*،؟।"


def language_of(text: str) -> Verdict:
    start = text[:_READ_CHARACTERS]
    lowered = start.lower().split()
    if start.isascii() and _OTHER.isdisjoint(lowered):  # Most texts, so this is kept quick.
        return None if _ENGLISH.isdisjoint(lowered) else "english"
    prose = _NOT_PROSE.sub(" ", start)
    if not prose.isascii() and _lists_names(prose):
        prose = _CASELESS.sub(" ", _UNSPACED.sub(" ", prose))
    english = sum(token.strip(_PUNCTUATION) in _ENGLISH for token in prose.lower().split())
    other = _signs(_UNSPACED.sub(" ", prose).split())
    other += _SIGNS_PER_UNSPACED_LETTER * len(_UNSPACED.findall(prose))
    if other >= _SIGNS_MIN and other > _SIGNS_PER_ENGLISH_WORD * english + len(_CODE_SIGN.findall(prose)) / 2:
        return "other"
    return "english" if english > other else None


def mostly_not_english(texts: Iterable[str]) -> bool:
    """Whether most of the texts are in another language. It reads the start of the first 500."""
    languages = [
        language_of(text) for text in islice(texts, 500) if len(text.split()) > 2 or not text.isascii()
    ]
    return 2 * languages.count("other") > len(languages)


def _lists_names(prose: str) -> bool:
    """For scripts with no capitals to mark a name: whether all their text is in items of a name's size."""
    items = [
        (len(_CASELESS.findall(item)), len(_UNSPACED.findall(_KATAKANA.sub("ア", item))))
        for item in _BETWEEN_ITEMS.split(prose)
    ]
    sizes = [size for size in items if any(size)]
    if len(sizes) == 1:  # Alone, three words are as likely a sentence.
        return 0 < sizes[0][0] < _NAME_WORDS_MAX and not sizes[0][1]
    return all(words <= _NAME_WORDS_MAX and letters <= _NAME_LETTERS_MAX for words, letters in sizes)


def _signs(tokens: list[str]) -> float:
    small, shared, accented, non_latin, has_prose = set[str](), set[str](), 0, 0, False
    for place, token in enumerate(tokens):
        word = token.strip(_PUNCTUATION)
        if not _WORD.fullmatch(word):
            continue
        if _ELISION.match(word) and not word[2].isupper():
            small.add(f"{word[0].lower()}'")
        opens_sentence = place == 0 or tokens[place - 1][-1] in ".!?:-"
        if word != word.lower() and not (opens_sentence and word[1:] == word[1:].lower()):
            continue  # A name, or a constant.
        lower = word.lower().partition("-")[0]
        if lower in _OTHER or lower in _SHARED:
            # A small word leads on to another. In a list, it is a language's code or an abbreviation.
            if token.endswith(word) and place + 1 < len(tokens) and not _joins_names(tokens, place):
                (small if lower in _OTHER else shared).add(lower)
        elif word == word.lower():
            has_prose |= len(word) > 3
            if max(word) >= _FIRST_NON_LATIN:
                non_latin += len(word) > 2  # Not the symbols of a formula.
            else:
                accented += not word.isascii() and word not in _BORROWED
    if not (has_prose or non_latin or len(small) > 2):
        return 0
    if not (small or non_latin or accented >= _ACCENTED_WORDS_MIN):
        return 0
    # Two letters are as often an abbreviation.
    weight = sum(1 if len(word) > 2 or "'" in word else 0.5 for word in small)
    return weight + len(shared) / 2 + accented + non_latin


def _joins_names(tokens: list[str], place: int) -> bool:
    """As in Maria de la Cruz or Los Angeles."""
    before = next(
        (token for token in reversed(tokens[max(0, place - 2) : place]) if not _is_small(token)), ""
    )
    after = next((token for token in tokens[place + 1 : place + 3] if not _is_small(token)), "")
    return after[:1].isupper() and (before[:1].isupper() or tokens[place][0].isupper())


def _is_small(token: str) -> bool:
    return token in _OTHER or token in _SHARED
