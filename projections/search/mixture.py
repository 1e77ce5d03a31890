"""Which languages a workspace's records are in, and which model compares a query with each.

The English model is much the better on English, and of little use on anything else. So it compares English
with English, and the multilingual model compares all other pairs.
"""

from collections import Counter
from collections.abc import Iterable, Mapping

from projections.search.detection import Verdict, language_of
from projections.search.documents import Document

# What calls for the multilingual model. Docs count less: they often hold a translation that no one needs.
_MEMORIES_MIN, _MEMORIES_SHARE = 3, 0.05
_RECORDS_SHARE = 0.1


class Mixture:
    def __init__(self) -> None:
        self.not_english: dict[str, Verdict] = {}  # The records in another language, or too terse to tell.
        self._counts = Counter[tuple[bool, bool]]()  # By whether they are memories, and in another language.

    def is_foreign(self, id: str) -> bool:
        return self.not_english.get(id) == "other"

    def not_english_among(self, ids: Mapping[str, object]) -> set[str]:
        """In one step of the interpreter, so another thread may be adding records."""
        return ids.keys() & self.not_english.keys()

    def add(self, document: Document, language: Verdict) -> None:
        self._counts[document.is_memory, language == "other"] += 1
        if language != "english":
            self.not_english[document.id] = language

    def remove(self, document: Document) -> None:
        self._counts[document.is_memory, self.is_foreign(document.id)] -= 1
        self.not_english.pop(document.id, None)

    def needs_second_model(self, arriving: Iterable[Document] = ()) -> bool:
        """Whether enough of the records are in another language, with those that are about to come."""
        new = (document for document in arriving if not self.is_foreign(document.id))
        coming = Counter((document.is_memory, language_of(document.text) == "other") for document in new)
        memories, foreign_memories, others, foreign_others = (
            self._counts[is_memory, is_foreign] + coming[is_memory, is_foreign]
            for is_memory in (True, False)
            for is_foreign in (False, True)
        )
        foreign = foreign_memories + foreign_others
        enough_memories = min(_MEMORIES_MIN, _MEMORIES_SHARE * (memories + foreign_memories))
        return (foreign_memories > 0 and foreign_memories >= enough_memories) or (
            foreign > _RECORDS_SHARE * (memories + others + foreign)
        )
