"""An ONNX graph that is written as arithmetic on its tensors."""

import itertools
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import partialmethod
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

from harness.errors import InputError
from harness.version import __version__

ML = "ai.onnx.ml"
# The first in which trees and look-ups work in double precision.
_OPSETS = [helper.make_opsetid("", 21), helper.make_opsetid(ML, 5)]


def unsupported(what: str, fix: str) -> InputError:
    return InputError(f"{what} cannot be written as ONNX. Run again with {fix}, or omit --onnx.")


@dataclass(frozen=True)
class Tensor:
    """A value in a graph. Operands that are not tensors become constants."""

    graph: "Graph"
    name: str

    def apply(self, operator: str, *operands: Any, **attributes: Any) -> "Tensor":
        return self.graph.node(operator, self, *operands, **attributes)

    def _arithmetic(self, operator: str, other: Any) -> "Tensor":
        return self.apply(operator, _as_double(other))

    __add__ = partialmethod(_arithmetic, "Add")
    __sub__ = partialmethod(_arithmetic, "Sub")
    __mul__ = partialmethod(_arithmetic, "Mul")
    __truediv__ = partialmethod(_arithmetic, "Div")
    __matmul__ = partialmethod(_arithmetic, "MatMul")

    def __floordiv__(self, divisor: float) -> "Tensor":
        return (self / divisor).apply("Floor")

    def __mod__(self, divisor: float) -> "Tensor":
        return self - self // divisor * divisor

    def clip(self, low: Any, high: Any) -> "Tensor":
        """Unlike ONNX's Clip, with bounds for each column."""
        return self._arithmetic("Max", low)._arithmetic("Min", high)

    def replace(self, where: "Tensor", value: Any) -> "Tensor":
        return where.apply("Where", _as_double(value), self)

    def fill_blanks(self, value: Any) -> "Tensor":
        return self.replace(self.apply("IsNaN"), value)

    def cast(self, dtype: type) -> "Tensor":
        return self.apply("Cast", to=_element_type(dtype))

    def columns(self, positions: Any) -> "Tensor":
        """A matrix for several positions, and a vector for one."""
        return self.apply("Gather", np.asarray(positions, np.int64), axis=1)

    def as_column(self) -> "Tensor":
        return self.apply("Unsqueeze", np.array([1], np.int64))

    def rows_of(self, table: np.ndarray) -> "Tensor":
        """`table[self]`."""
        return self.graph.node("Gather", table, self)


@dataclass(frozen=True)
class Output:
    tensor: Tensor
    dtype: Any = float
    shape: tuple[int, ...] = ()  # of one row


def side_by_side(matrices: Sequence[Tensor]) -> Tensor:
    return matrices[0].apply("Concat", *matrices[1:], axis=1)


class Graph:
    """Inputs and outputs have an entry for each row. `reserved` names are left to the inputs."""

    def __init__(self, reserved: Collection[str]) -> None:
        self._reserved, self._numbers, self._bytes = set(reserved), itertools.count(), 0
        self._model = helper.make_model_gen_version(
            helper.make_graph([], "harness", [], []),
            opset_imports=_OPSETS,
            producer_name="feature-harness",
            producer_version=__version__,
        )

    def input(self, name: str, dtype: type, description: str) -> Tensor:
        declared = helper.make_tensor_value_info(name, _element_type(dtype), ["rows"], description)
        self._model.graph.input.append(declared)
        return Tensor(self, name)

    def node(self, operator: str, *operands: Any, **attributes: Any) -> Tensor:
        inputs = [self._name_of(each) for each in operands]
        for key, value in attributes.items():
            if isinstance(value, np.ndarray):
                attributes[key] = numpy_helper.from_array(value)
        name = self._free(f"_{next(self._numbers)}")
        self._add(self._model.graph.node, helper.make_node(operator, inputs, [name], **attributes))
        return Tensor(self, name)

    def serialised(self, outputs: Mapping[str, Output], metadata: dict[str, str]) -> bytes:
        graph = self._model.graph
        for wanted, output in outputs.items():
            name, kind = self._free(wanted), _element_type(output.dtype)
            graph.node.append(helper.make_node("Identity", [output.tensor.name], [name]))
            graph.output.append(helper.make_tensor_value_info(name, kind, ["rows", *output.shape]))
        helper.set_model_props(self._model, metadata)
        return self._model.SerializeToString()

    def _name_of(self, operand: Any) -> str:
        if isinstance(operand, Tensor):
            return operand.name
        name = self._free(f"_{next(self._numbers)}")
        self._add(self._model.graph.initializer, numpy_helper.from_array(operand, name))
        return name

    def _free(self, name: str) -> str:
        return self._free(f"{name}_") if name in self._reserved else name

    def _add(self, field: Any, part: Any) -> None:
        self._bytes += part.ByteSize()
        if self._bytes > onnx.checker.MAXIMUM_PROTOBUF:
            raise unsupported(
                "A model of more than 2 GB", "model=boosting or a larger model.min_samples_leaf"
            )
        field.append(part)


def _as_double(value: Any) -> Tensor | np.ndarray:
    return value if isinstance(value, Tensor) else np.asarray(value, dtype=float)


def _element_type(dtype: Any) -> int:
    return helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
