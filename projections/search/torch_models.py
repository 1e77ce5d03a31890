"""The models that need the sentence-transformers extra: other embedders, and the reranker."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from threading import Lock
from typing import Any

import numpy as np

from projections.search.embedders import CHUNK_TOKENS_MAX, CHUNKER, Background, Floats, token_starts, unit
from projections.search.hub import (
    ModelMisconfigured,
    Progress,
    downloading,
    first_line,
    forbid_telemetry,
    require_on_hub,
)

DEFAULT_RERANKER = "cross-encoder/ms-marco-MiniLM-L6-v2"


class TorchEmbedder:
    chunker = CHUNKER

    def __init__(self, name: str, progress: Progress) -> None:
        self.model = name
        self.multilingual = any(mark in name.lower() for mark in ("multilingual", "labse", "-m3"))
        self._model = _load("SentenceTransformer", name, progress)
        self._lock = Lock()  # The model's tokenizer changes its own settings as it runs.
        self.chunk_tokens: int = min(CHUNK_TOKENS_MAX, (self._model.max_seq_length or 512) - 2)

        from tokenizers import Tokenizer

        tokenizer = getattr(self._model.tokenizer, "backend_tokenizer", self._model.tokenizer)
        self._tokenizer = Tokenizer.from_str(tokenizer.to_str())
        self._tokenizer.no_padding()
        self._tokenizer.no_truncation()
        self._background = Background(self)

    def token_starts(self, text: str) -> Sequence[int]:
        return token_starts(self._tokenizer, text)

    def encode(self, text: str) -> Floats:
        with self._lock:
            return unit(self._model.encode(text, show_progress_bar=False).astype(np.float32))

    def encode_query(self, text: str) -> Floats:
        return self._background.taken_from(self.encode(text))


class Reranker:
    """A cross-encoder, which reads the query and a text together."""

    def __init__(self, name: str, progress: Progress) -> None:
        self.model = name
        self._model = _load("CrossEncoder", name, progress, max_length=256)
        self._lock = Lock()

    def logits(self, query: str, texts: Sequence[str]) -> Floats:
        """How well each text answers the query: about -10 for not at all, above 0 for well."""
        pairs = [(query, text) for text in texts]
        with self._lock:
            scores = self._model.predict(
                pairs, batch_size=8, activation_fn=lambda x: x, show_progress_bar=False
            )
        return np.asarray(scores, dtype=np.float32)


def load_reranker(name: str, progress: Progress) -> Reranker:
    """`default`, or the hub name or folder of a cross-encoder."""
    forbid_telemetry()
    return Reranker(DEFAULT_RERANKER if name == "default" else name, progress)


def _load(class_name: str, name: str, progress: Progress, **options: Any) -> Any:
    folder = Path(name).expanduser()
    if not folder.is_dir() and (name.startswith(("/", ".", "~")) or name.count("/") > 1):
        raise ModelMisconfigured(
            f"There is no model folder {name}. Give a folder that exists, or a hub name."
        )
    progress(f"Loading {name}")
    model_class = getattr(_import_extra(name), class_name)
    if folder.is_dir():
        try:
            return model_class(str(folder), local_files_only=True, **options)
        except Exception as error:  # Each kind of model fails in its own way.
            raise _unusable(name, error) from error
    with suppress(Exception):  # Not cached, or only in part.
        return model_class(name, local_files_only=True, **options)
    with downloading(name):
        _require_model(name if "/" in name else f"{model_class.default_huggingface_organization}/{name}")
        progress(f"Downloading {name}, once")
        try:
            return model_class(name, **options)
        except (ValueError, ImportError) as error:
            raise _unusable(name, error) from error


def _import_extra(name: str) -> Any:
    try:
        import sentence_transformers
        import torch
        import transformers
    except ImportError as error:
        raise ModelMisconfigured(
            f"The model {name} needs an extra. In the clone, run: pip install '.[sentence-transformers]'"
        ) from error
    torch.set_num_threads(1)
    transformers.logging.disable_progress_bar()
    return sentence_transformers


def _require_model(repository: str) -> None:
    from huggingface_hub.errors import HfHubHTTPError, HFValidationError

    missing = ModelMisconfigured(
        f"The hub offers no model {repository}. Check the name, or set HF_TOKEN if it is private."
    )
    try:
        require_on_hub(repository, "config.json")
    except HFValidationError as error:
        raise missing from error
    except HfHubHTTPError as error:
        if error.response.status_code in (401, 403, 404):
            raise missing from error
        raise


def _unusable(name: str, error: Exception) -> ModelMisconfigured:
    return ModelMisconfigured(
        f"sentence-transformers cannot load {name} ({first_line(error)}). Choose another model."
    )
