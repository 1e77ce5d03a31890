"""Writes a graph in ONNX's file format, which is a protocol buffer.

The `onnx` package does this too, but every user would have to install it for a model that few of them need.
The field numbers are those of onnx.proto.
"""

import struct
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

RUNTIME = "com.microsoft"  # The domain of onnxruntime's own operators.

_ELEMENT_TYPES = {"float32": 1, "uint8": 2, "int8": 3}
_FLOAT_ATTRIBUTE, _INTEGER_ATTRIBUTE = 1, 2
_IR_VERSION = 9
_OPERATOR_SETS = {"": 17, RUNTIME: 1}


class Graph:
    """Each value has a name, which the method that makes it returns."""

    INPUT = "input"

    def __init__(self) -> None:
        self._parts: list[bytes] = []

    def constant(self, array: NDArray[Any]) -> str:
        name = self._next_name()
        shape = (_field(1, size) for size in array.shape)
        kind, data = (
            _field(2, _ELEMENT_TYPES[array.dtype.name]),
            _field(9, np.ascontiguousarray(array).tobytes()),
        )
        self._parts.append(_field(5, b"".join([*shape, kind, _field(8, name), data])))
        return name

    def node(self, operator: str, inputs: Sequence[str], domain: str = "", **attributes: float) -> str:
        """An empty name stands for an optional input that is left out."""
        name = self._next_name()
        fields = [
            *(_field(1, each) for each in inputs),
            _field(2, name),
            _field(4, operator),
            _field(7, domain),
        ]
        for key, value in attributes.items():
            is_whole = isinstance(value, int)
            kind = _field(20, _INTEGER_ATTRIBUTE if is_whole else _FLOAT_ATTRIBUTE)
            fields.append(_field(5, _field(1, key) + _field(3 if is_whole else 2, value) + kind))
        self._parts.append(_field(1, b"".join(fields)))
        return name

    def model(self, output: str, *, width: int) -> bytes:
        """The input and the output are both one batch of any number of rows of floats."""
        sizes = (_field(1, 1), _field(2, "tokens"), _field(1, width))
        shape = b"".join(_field(1, size) for size in sizes)
        kind = _field(2, _field(1, _field(1, _ELEMENT_TYPES["float32"]) + _field(2, shape)))
        ends = _field(11, _field(1, self.INPUT) + kind), _field(12, _field(1, output) + kind)
        sets = (
            _field(8, _field(1, domain) + _field(2, version)) for domain, version in _OPERATOR_SETS.items()
        )
        graph = b"".join([*self._parts, _field(2, "model"), *ends])
        return b"".join([_field(1, _IR_VERSION), *sets, _field(7, graph)])

    def _next_name(self) -> str:
        return f"value{len(self._parts)}"


def _field(number: int, value: float | str | bytes) -> bytes:
    if isinstance(value, int):
        return _varint(number << 3) + _varint(value)
    if isinstance(value, float):
        return _varint(number << 3 | 5) + struct.pack("<f", value)
    data = value.encode() if isinstance(value, str) else value
    return _varint(number << 3 | 2) + _varint(len(data)) + data


def _varint(number: int) -> bytes:
    """Seven bits to a byte, the lowest first. The top bit says that more follow."""
    groups = [number >> shift & 0x7F for shift in range(0, max(1, number.bit_length()), 7)]
    return bytes([*(group | 0x80 for group in groups[:-1]), groups[-1]])
