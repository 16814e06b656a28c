"""Builds an ONNX graph from expressions that read like NumPy's, and registers each kind's part."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partialmethod
from itertools import count
from typing import Any, TypeVar

import numpy as np
import onnx
from onnx import helper, numpy_helper
from scipy import sparse

from .._runtime.types import Ints
from ..errors import InputError
from ..table.containers import dense

_MOST_BYTES = 2 * 10**9  # Protocol Buffers end at 2 GiB
_IR_VERSION = 9
_OUTPUT_TYPES = {"MurmurHash3": np.uint32, "Tokenizer": str}
_OPSETS = {"": 20, "ai.onnx.ml": 4, "com.microsoft": 1}
_DOMAINS = {
    "LabelEncoder": "ai.onnx.ml",
    "MurmurHash3": "com.microsoft",
    "Tokenizer": "com.microsoft",
}


class NotExportableError(Exception):
    """Its text names a part of the model that no graph can hold."""


@dataclass(frozen=True, eq=False)
class Value:
    """A tensor in the graph. Python's floats beside it are doubles, and its ints are int64."""

    graph: "Graph"
    name: str

    __array_ufunc__ = None  # so that `array * value` comes here

    def op(self, operator: str, *others: Any, **attributes: Any) -> "Value":
        return self.graph.op(operator, self, *others, **attributes)

    __add__ = partialmethod(op, "Add")
    __sub__ = partialmethod(op, "Sub")
    __mul__ = partialmethod(op, "Mul")
    __truediv__ = partialmethod(op, "Div")
    __matmul__ = partialmethod(op, "MatMul")
    __gt__ = partialmethod(op, "Greater")
    __lt__ = partialmethod(op, "Less")

    def cast(self, dtype: Any) -> "Value":
        return self.op("Cast", to=_element_type(dtype))

    def reshape(self, *shape: int) -> "Value":
        """A zero keeps that axis's length."""
        return self.op("Reshape", shape)

    def columns(self, places: Ints | Sequence[int]) -> "Value":
        return self.op("Gather", places, axis=1)

    def _reduced(self, operator: str, axis: int = 1, keepdims: bool = True) -> "Value":
        return self.op(operator, [axis], keepdims=keepdims)

    sum = partialmethod(_reduced, "ReduceSum")
    max = partialmethod(_reduced, "ReduceMax")
    min = partialmethod(_reduced, "ReduceMin")

    def argmax(self) -> "Value":
        """The first largest column of each row, as a vector."""
        return self.op("ArgMax", axis=1, keepdims=0)

    def where(self, if_true: Any, if_false: Any) -> "Value":
        return self.op("Where", if_true, if_false)

    def filled(self, fill: Any) -> "Value":
        return self.op("IsNaN").where(fill, self)

    def shares(self) -> "Value":
        return self / self.sum()

    def one_hot(self, n_classes: int) -> "Value":
        """Of a vector of whole numbers."""
        return self.reshape(-1, 1).op("Equal", np.arange(n_classes)).cast(float)

    def look_up(self, table: Any) -> "Value":
        """`table[self]`."""
        return self.graph.op("Gather", table, self)

    def mapped(self, keys: Any, values: Any, default: Any) -> "Value":
        """Each cell's entry among `values`, by its place among `keys`."""
        return self.op(
            "LabelEncoder",
            keys_tensor=np.asarray(keys),
            values_tensor=np.asarray(values),
            default_tensor=np.array([default]),
        )

    def checked(self, is_wrong: "Value", fault: str) -> "Value":
        """The same doubles. If any `is_wrong`, the run ends with an error that names `fault`."""
        return self - self.graph.op("Gather", [0.0], is_wrong.cast(int), name=fault)

    def per_row(self, row: Any) -> "Value":
        """The same `row` for each of this matrix's rows."""
        n_rows = self.op("Shape", end=1)
        return self.graph.op("Expand", row, self.graph.op("Concat", n_rows, [1], axis=0))


class Graph:
    def __init__(self, reserved: Sequence[str]) -> None:
        """`reserved` are the inputs' names, which no other tensor may take."""
        names, taken = (f"_{number}" for number in count()), set(reserved)
        self._names = (name for name in names if name not in taken)
        self._nodes: list[onnx.NodeProto] = []
        self._inputs: list[onnx.ValueInfoProto] = []
        self._outputs: list[onnx.ValueInfoProto] = []
        self._constants: list[onnx.TensorProto] = []
        self._small_constants: dict[Any, Value] = {}
        self._domains, self._n_bytes = {""}, 0

    def input(self, name: str, dtype: Any) -> Value:
        self._inputs.append(_declared(name, dtype, ["rows", 1]))
        return Value(self, name)

    def output(self, name: str, value: Value, dtype: Any, shape: list[int]) -> None:
        self._nodes.append(helper.make_node("Identity", [value.name], [name]))
        self._outputs.append(_declared(name, dtype, ["rows", *shape]))

    def constant(self, data: Any) -> Value:
        if isinstance(data, Value):
            return data
        self._n_bytes += (
            8 * np.prod(data.shape) if sparse.issparse(data) else np.asarray(data).nbytes
        )
        if self._n_bytes > _MOST_BYTES:
            raise InputError(
                f"The graph would pass {_MOST_BYTES / 1e9:.0f} GB, the most that an ONNX file "
                "holds. Fit fewer or smaller members."
            )
        array = np.asarray(dense(data))
        key = (array.dtype.str, array.shape, *map(repr, array.flat)) if array.size < 9 else None
        if (value := self._small_constants.get(key)) is None:
            value = self._new_value()
            self._constants.append(_tensor(array, value.name))
        if key is not None:
            self._small_constants[key] = value
        return value.cast(float) if array.dtype == np.float32 else value

    def op(self, operator: str, *inputs: Any, **attributes: Any) -> Value:
        return self.ops(operator, inputs, 1, **attributes)[0]

    def ops(self, operator: str, inputs: Sequence[Any], n: int, **attributes: Any) -> list[Value]:
        """The `n` outputs of an operator. An input of None is left out."""
        names = ["" if given is None else self.constant(given).name for given in inputs]
        outputs, domain = [self._new_value() for _ in range(n)], _DOMAINS.get(operator, "")
        attributes = {
            name: _tensor(item) if isinstance(item, np.ndarray) else item
            for name, item in attributes.items()
        }
        self._domains.add(domain)
        self._nodes.append(
            helper.make_node(
                operator, names, [v.name for v in outputs], domain=domain, **attributes
            )
        )
        return outputs

    def hstack(self, blocks: Sequence[Value]) -> Value:
        return blocks[0] if len(blocks) == 1 else self.op("Concat", *blocks, axis=1)

    def repeat(
        self, times: Value | int, start: Value, dtype: Any, step: Callable[[Value, Value], Value]
    ) -> Value:
        """`state = step(i, state)` for each `i` in `range(times)`."""
        return self._loop(times, start, lambda name: _declared(name, dtype, None), step)

    def in_blocks(
        self, X: Value, size: int, width: int, of_block: Callable[[Callable[..., Value]], Value]
    ) -> Value:
        """`width` doubles for each row of `X`, computed `size` rows at a time to bound memory.

        `of_block` is given a function that cuts the block's rows out of any tensor.
        """

        def step(i: Value, done: Value) -> Value:
            first = (i * size).reshape(1)
            stop = first + size
            return done.op("SequenceInsert", of_block(lambda all: all.op("Slice", first, stop)))

        def declared(name: str) -> onnx.ValueInfoProto:
            return helper.make_tensor_sequence_value_info(name, onnx.TensorProto.DOUBLE, None)

        times = ((X.op("Shape", end=1) + (size - 1)) / size).op("Squeeze")
        nothing = self.op("SequenceConstruct", np.empty((0, width)))  # the answer to zero rows
        return self._loop(times, nothing, declared, step).op("ConcatFromSequence", axis=0)

    def model(self, metadata: dict[str, str], **about: str) -> onnx.ModelProto:
        graph = _graph(self._nodes, "impanel", self._inputs, self._outputs, self._constants)
        opsets = [helper.make_opsetid(name, _OPSETS[name]) for name in sorted(self._domains)]
        model = helper.make_model(graph, ir_version=_IR_VERSION, opset_imports=opsets, **about)
        helper.set_model_props(model, metadata)
        return model

    def _loop(
        self,
        times: Any,
        start: Value,
        declared: Callable[[str], onnx.ValueInfoProto],
        step: Callable[[Value, Value], Value],
    ) -> Value:
        i, going, state = (self._new_value() for _ in range(3))
        outer, self._nodes = self._nodes, []  # the body has nodes of its own
        result, goes_on = step(i, state), going.op("Identity")
        nodes, self._nodes = self._nodes, outer
        inputs = [_declared(i.name, int, []), _declared(going.name, bool, []), declared(state.name)]
        outputs = [_declared(goes_on.name, bool, []), declared(result.name)]
        body = _graph(nodes, next(self._names), inputs, outputs)
        return self.op("Loop", times, True, start, body=body)

    def _new_value(self) -> Value:
        return Value(self, next(self._names))


def _graph(nodes: list[onnx.NodeProto], *parts: Any) -> onnx.GraphProto:
    """ONNX cannot infer the types of ONNX Runtime's own operators, and its checker may crash."""
    own = [node for node in nodes if node.op_type in _OUTPUT_TYPES]
    types = [_declared(node.output[0], _OUTPUT_TYPES[node.op_type], None) for node in own]
    graph = helper.make_graph(nodes, *parts)
    graph.value_info.extend(types)
    return graph


def _element_type(dtype: Any) -> int:
    dtype = np.dtype(dtype)
    return helper.np_dtype_to_tensor_dtype(np.dtype(object) if dtype.kind == "U" else dtype)


def _declared(name: str, dtype: Any, shape: list[Any] | None) -> onnx.ValueInfoProto:
    return helper.make_tensor_value_info(name, _element_type(dtype), shape)


def _tensor(array: Any, name: str = "") -> onnx.TensorProto:
    return numpy_helper.from_array(array.astype(object) if array.dtype.kind == "U" else array, name)


F = TypeVar("F", bound=Callable[..., Value])


class ExportedMethod:
    """The twin in the graph of a method that several kinds have."""

    def __init__(self) -> None:
        self.parts: dict[type, Callable[..., Value]] = {}

    def of(self, *kinds: type) -> Callable[[F], F]:
        """Register the part of these exact classes: a subclass may compute something else."""

        def register(part: F) -> F:
            self.parts |= dict.fromkeys(kinds, part)
            return part

        return register

    def __call__(self, stored: Any, X: Any) -> Value:
        if type(stored) not in self.parts:
            raise NotExportableError(type(stored).__name__)
        return self.parts[type(stored)](stored, X)


# The four things that a stored object can be asked in a graph.
transform, scores, margins, predict_proba = (ExportedMethod() for _ in range(4))
