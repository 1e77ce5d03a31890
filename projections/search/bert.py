"""A BERT encoder on onnxruntime, made from its published float weights in a fraction of a second."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from projections.search.onnx_graph import RUNTIME, Graph

Floats = NDArray[np.float32]

# Seven bits, since x86 processors without VNNI add pairs of products in 16 bits, which eight would overflow.
# With eight, a vector's cosine with the float model's falls as low as 0.88. With seven the worst is 0.98.
_WEIGHT_MAX = 63
_HEADER_LENGTH_BYTES = 8


class Bert:
    def __init__(self, config_path: str, weights_path: str) -> None:
        self._config = json.loads(Path(config_path).read_bytes())
        self._path = weights_path
        tables = _mapped(weights_path)
        # The table of words is most of the file. It stays there, and only the rows that are used are read.
        self._words = tables["embeddings.word_embeddings.weight"]
        kinds = tables["embeddings.token_type_embeddings.weight"]
        self._places = tables["embeddings.position_embeddings.weight"] + kinds[0]

    def inputs(self, token_ids: Sequence[int]) -> dict[str, Floats]:
        return {Graph.INPUT: (self._words[token_ids] + self._places[: len(token_ids)])[None]}

    def graph(self) -> bytes:
        """The layers after the look-up, with their weights as small integers."""
        graph, weights, config = Graph(), _mapped(self._path), self._config
        epsilon, heads = float(config["layer_norm_eps"]), config["num_attention_heads"]

        def dense(rows: str, name: str) -> str:
            matrix = weights[f"{name}.weight"]
            scales = np.maximum(np.abs(matrix).max(axis=1), np.float32(1e-12)) / _WEIGHT_MAX
            whole, scale = graph.constant(np.round(matrix.T / scales).astype(np.int8)), graph.constant(scales)
            bias = graph.constant(weights[f"{name}.bias"])
            return graph.node("DynamicQuantizeMatMul", [rows, whole, scale, "", bias], RUNTIME)

        def norm(name: str) -> list[str]:
            return [graph.constant(weights[f"{name}.LayerNorm.{part}"]) for part in ("weight", "bias")]

        def added(change: str, rows: str, name: str) -> str:
            inputs = [dense(change, f"{name}.dense"), rows, *norm(name)]
            return graph.node("SkipLayerNormalization", inputs, RUNTIME, epsilon=epsilon)

        rows = graph.node("LayerNormalization", [graph.INPUT, *norm("embeddings")], epsilon=epsilon)
        for number in range(config["num_hidden_layers"]):
            layer = f"encoder.layer.{number}"
            views = [dense(rows, f"{layer}.attention.self.{view}") for view in ("query", "key", "value")]
            attended = graph.node("MultiHeadAttention", views, RUNTIME, num_heads=heads)
            rows = added(attended, rows, f"{layer}.attention.output")
            widened = graph.node("Gelu", [dense(rows, f"{layer}.intermediate.dense")], RUNTIME)
            rows = added(widened, rows, f"{layer}.output")
        return graph.model(rows, width=config["hidden_size"])


def _mapped(path: str) -> dict[str, Any]:
    """A safetensors file's float tables, mapped into memory. The `safetensors` package would copy them."""
    file = np.asarray(np.memmap(path, np.uint8, "r"))
    start = _HEADER_LENGTH_BYTES + int.from_bytes(file[:_HEADER_LENGTH_BYTES].tobytes(), "little")
    return {
        name: file[start:][slice(*table["data_offsets"])].view("<f4").reshape(table["shape"])
        for name, table in json.loads(file[_HEADER_LENGTH_BYTES:start].tobytes()).items()
        if table.get("dtype") == "F32"
    }
