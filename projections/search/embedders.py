"""The embedder protocol, the default model on onnxruntime, and the choice between models."""

import copy
import os
from collections.abc import Sequence
from hashlib import shake_128
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from projections.search.hub import ModelUnavailable, Progress, fetch_file, first_line, forbid_telemetry
from projections.search.terms import mostly_not_english

Floats = NDArray[np.float32]

# Stored in the log beside each vector. Change it whenever chunks or blobs are made differently.
CHUNKER = "even-190-v1"
CHUNK_TOKENS_MAX = 190

DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2"
DEFAULT_TAG = "all-MiniLM-L6-v2/int8"
MULTILINGUAL_MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"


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


class OnnxEmbedder:
    """all-MiniLM-L6-v2 in int8. Texts run one by one, as a batch would share its quantisation scale."""

    model = DEFAULT_TAG
    chunker = CHUNKER
    multilingual = False
    chunk_tokens = CHUNK_TOKENS_MAX
    _INPUT_TOKENS_MAX = 256

    def __init__(self, progress: Progress) -> None:
        tokenizer_path = fetch_file(DEFAULT_MODEL, "tokenizer.json", progress)
        model_path = fetch_file(DEFAULT_MODEL, "onnx/model_quantized.onnx", progress)

        from tokenizers import Tokenizer

        self._model_path = model_path
        try:
            self._tokenizer = Tokenizer.from_file(tokenizer_path)
            self._session = _open_session(model_path, threads=1)
        except Exception as error:  # Both libraries raise plain exceptions from native code.
            raise ModelUnavailable(
                f"The cached model is damaged ({first_line(error)}). Remove it with "
                f"`hf cache rm model/{DEFAULT_MODEL}`, and it will be downloaded again."
            ) from error
        self._tokenizer.no_padding()
        self._tokenizer.no_truncation()
        self._unknown = self._tokenizer.token_to_id("[UNK]")

    def on_two_cores(self) -> "OnnxEmbedder":
        twin = copy.copy(self)
        twin._session = _open_session(self._model_path, threads=2)
        return twin

    def token_starts(self, text: str) -> Sequence[int]:
        return token_starts(self._tokenizer, text)

    def encode(self, text: str) -> Floats:
        encoding = self._tokenizer.encode(text)
        *tokens, closing = encoding.ids
        ids = np.array([[*tokens[: self._INPUT_TOKENS_MAX - 1], closing]], dtype=np.int64)
        inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        vector = unit(self._session.run(None, inputs)[0][0].mean(axis=0))
        if self._unknown not in tokens:
            return vector
        # Two Thai sentences are the same run of unknown tokens to the model, and must not pass for twins.
        spans = zip(encoding.ids, encoding.offsets, strict=True)
        unread = [text[start:end] for token, (start, end) in spans if token == self._unknown]
        weight = np.float32(min(1, 3 * len(unread) / len(tokens)))
        return unit(vector + weight * _fingerprint(unread, len(vector)))

    def encode_query(self, text: str) -> Floats:
        # To this model any two texts in one foreign language look alike, so there the words must decide.
        return self.encode(text) * np.float32(0.45 if mostly_not_english([text]) else 1)


def _open_session(path: str, *, threads: int) -> Any:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.inter_op_num_threads = threads, 1
    options.add_session_config_entry("session.force_spinning_stop", "1")  # No thread spins between texts.
    return onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])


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
        return OnnxEmbedder(progress)

    from projections.search.torch_models import TorchEmbedder

    return TorchEmbedder(tag, progress)
