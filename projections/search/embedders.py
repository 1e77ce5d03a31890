"""The embedder protocol, the two models on onnxruntime, and the choice between models."""

import copy
import os
from collections.abc import Callable, Sequence
from hashlib import shake_128
from typing import Any, Protocol, Self

import numpy as np
from numpy.typing import NDArray

from projections.search.bert import Bert
from projections.search.detection import language_of
from projections.search.hub import Progress, fetch_file, forbid_telemetry, opening
from projections.search.unigram import Unigram

Floats = NDArray[np.float32]

# Stored in the log beside each vector. Change it whenever chunks or blobs are made differently.
CHUNKER = "even-190-v1"
CHUNK_TOKENS_MAX = 190

DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2"
DEFAULT_TAG = "all-MiniLM-L6-v2/int8"
MULTILINGUAL_MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"

# What a model makes of texts with nothing in common shows where its scale starts.
_UNRELATED_TEXTS = (
    "The ferry leaves the harbour at dawn.",
    "Why do cats purr?",
    "Interest rates rose again last quarter.",
    "She tuned her violin before the concert.",
    "Simmer the lentils for twenty minutes.",
    "The compiler reports a missing bracket.",
    "Glaciers carve deep valleys.",
    "Who won the match on Sunday?",
    "The tenant must give a month's notice.",
    "Vaccines train the immune system.",
    "Roman roads were paved with stone.",
    "Thanks, see you tomorrow!",
)


class Embedder(Protocol):
    """A model that any number of threads may use at once."""

    model: str
    chunker: str
    multilingual: bool
    chunk_tokens: int

    def token_starts(self, text: str) -> Sequence[int]:
        """Where each of the text's tokens begins, however long it is."""

    def encode(self, text: str) -> Floats:
        """The unit vector of one chunk."""

    def encode_query(self, text: str) -> Floats:
        """A vector whose product with a chunk's is near 0 if they are unrelated, and near 1 if alike."""


class Background:
    """What a model makes of any text at all, which a query must not get credit for."""

    def __init__(self, embedder: Embedder) -> None:
        self._mean: Floats = np.mean([embedder.encode(text) for text in _UNRELATED_TEXTS], axis=0)

    def taken_from(self, vector: Floats) -> Floats:
        return (vector - self._mean) / (1 - np.float32(self._mean @ self._mean))


class OnnxEmbedder:
    """A model in int8. Texts run one by one, as a batch would share its quantisation scale."""

    chunker = CHUNKER

    def __init__(self, graph: Callable[[], str | bytes]) -> None:
        self._graph = graph
        self._session = _open_session(graph(), threads=1)

    def on_two_cores(self) -> Self:
        twin = copy.copy(self)
        twin._session = _open_session(self._graph(), threads=2)
        return twin

    def _pooled(self, inputs: dict[str, Any]) -> Floats:
        return unit(self._session.run(None, inputs)[0][0].mean(axis=0))


class EnglishEmbedder(OnnxEmbedder):
    model = DEFAULT_TAG
    multilingual = False
    chunk_tokens = CHUNK_TOKENS_MAX
    _INPUT_TOKENS_MAX = 256

    def __init__(self, progress: Progress) -> None:
        tokenizer_path = fetch_file(DEFAULT_MODEL, "tokenizer.json", progress)
        model_path = fetch_file(DEFAULT_MODEL, "onnx/model_quantized.onnx", progress)

        from tokenizers import Tokenizer

        with opening(DEFAULT_MODEL):
            super().__init__(lambda: model_path)
            self._tokenizer = Tokenizer.from_file(tokenizer_path)
        self._tokenizer.no_padding()
        self._tokenizer.no_truncation()
        self._unknown = self._tokenizer.token_to_id("[UNK]")

    def token_starts(self, text: str) -> Sequence[int]:
        return token_starts(self._tokenizer, text)

    def encode(self, text: str) -> Floats:
        encoding = self._tokenizer.encode(text)
        *tokens, closing = encoding.ids
        ids = np.array([[*tokens[: self._INPUT_TOKENS_MAX - 1], closing]], dtype=np.int64)
        inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        vector = self._pooled(inputs)
        if self._unknown not in tokens:
            return vector
        # Two Thai sentences are the same run of unknown tokens to the model, and must not pass for twins.
        spans = zip(encoding.ids, encoding.offsets, strict=True)
        unread = [text[start:end] for token, (start, end) in spans if token == self._unknown]
        weight = np.float32(min(1, 3 * len(unread) / len(tokens)))
        return unit(vector + weight * _fingerprint(unread, len(vector)))

    def encode_query(self, text: str) -> Floats:
        # To this model any two texts in one foreign language look alike, so there the words must decide.
        return self.encode(text) * np.float32(0.45 if language_of(text) == "other" else 1)


class MultilingualEmbedder(OnnxEmbedder):
    """Its vectors stand in for those that sentence-transformers makes with this model, and have their tag."""

    model = MULTILINGUAL_MODEL
    multilingual = True
    chunk_tokens = 126

    def __init__(self, progress: Progress) -> None:
        names = ("tokenizer.json", "config.json", "model.safetensors")
        tokenizer_path, *bert_paths = (fetch_file(MULTILINGUAL_MODEL, name, progress) for name in names)
        with opening(MULTILINGUAL_MODEL):
            self._tokenizer, self._bert = Unigram(tokenizer_path), Bert(*bert_paths)
            super().__init__(self._bert.graph)
        self._background = Background(self)

    def token_starts(self, text: str) -> Sequence[int]:
        return self._tokenizer.starts(text)

    def encode(self, text: str) -> Floats:
        return self._pooled(self._bert.inputs(self._tokenizer.ids(text, self.chunk_tokens + 2)))

    def encode_query(self, text: str) -> Floats:
        return self._background.taken_from(self.encode(text))


def _open_session(graph: str | bytes, *, threads: int) -> Any:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.inter_op_num_threads = threads, 1
    options.add_session_config_entry("session.force_spinning_stop", "1")  # No thread spins between texts.
    return onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])


def hurried(embedder: Embedder) -> Embedder:
    """An embedder that gives the same vectors a third sooner on two cores. Use it when a core is idle."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return embedder.on_two_cores() if isinstance(embedder, OnnxEmbedder) and cores > 1 else embedder


def _fingerprint(words: list[str], dimensions: int) -> Floats:
    """A direction that depends only on which words these are."""
    digests = b"".join(shake_128(word.encode()).digest(dimensions) for word in words)
    return unit(np.frombuffer(digests, np.int8).reshape(-1, dimensions).sum(axis=0, dtype=np.float32))


def token_starts(tokenizer: Any, text: str) -> list[int]:
    return [start for start, _ in tokenizer.encode(text, add_special_tokens=False).offsets]


def unit(vector: Floats) -> Floats:
    return vector / (np.linalg.norm(vector) or np.float32(1))


def model_tag(name: str | None) -> str:
    """The `.model` of the embedder that `load_embedder(name)` gives."""
    if name is None or name == "default":
        return DEFAULT_TAG
    return MULTILINGUAL_MODEL if name == "multilingual" else name.rstrip("/")


def load_embedder(name: str | None, progress: Progress) -> Embedder:
    """`default`, `multilingual`, or a hub name or folder for sentence-transformers."""
    forbid_telemetry()
    tag = model_tag(name)
    if tag == DEFAULT_TAG:
        return EnglishEmbedder(progress)
    if tag == MULTILINGUAL_MODEL:
        return MultilingualEmbedder(progress)

    from projections.search.torch_models import TorchEmbedder

    return TorchEmbedder(tag, progress)
