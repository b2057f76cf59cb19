"""Builds the encoder's ONNX graph straight from its weights. `train/network.py` is its twin.

The graph takes one sequence, so it needs no padding and no mask. Its inputs:

- `words`: the tokens' word vectors, which stay outside in a memory-mapped table
- `marks`: the tokens' marks (taggers only)
- `rows`: for each query and key, its row in the part of the position table that is in use
- `span`: the start and end of that part
- `first`: the first token whose scores are wanted (taggers only)
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from onnx import ModelProto, NodeProto, TensorProto, ValueInfoProto, helper, numpy_helper

from dlos.models.adapter import Adapter
from dlos.models.marks import COLUMNS
from dlos.models.weights import Checkpoint, Floats

_CONTRIB = {"MatMulIntegerToFloat", "BiasGelu", "FusedMatMul", "Gelu"}
_END = np.array([2**62])
_SMOOTHING = 0.6
_GELU_FLOOR = 0.17
_GELU_ZERO_POINT = 16


class _Input(NamedTuple):
    """The input of linear maps. In int8 it is `((values - zero) * scales) * spread + centre`."""

    values: str
    scales: str = ""
    zero: int = 128
    spread: Any = 1
    centre: Any = None


def build_graph(
    checkpoint: Checkpoint, adapter: Adapter | None, samples: Sequence[Floats] = (), observe: bool = False
) -> ModelProto:
    """A tagger if there is an adapter, and otherwise the checkpoint's own classifier.

    With `observe`, the graph also puts out each layer's inputs to its linear maps. Given those
    `samples` for some ordinary text, the graph is built in int8.
    """
    return _Encoder(checkpoint, adapter, samples).build(observe)


def build_saturation_test() -> ModelProto:
    """A graph that multiplies a row of 64 unsigned bytes with the largest signed weights."""
    op = _Graph()
    product = op("MatMulInteger", "row", np.full((64, 16), 127, np.int8))
    row = helper.make_tensor_value_info("row", TensorProto.UINT8, ["rows", 64])
    return op.model([row], [helper.make_tensor_value_info(product, TensorProto.INT32, None)])


def quantized_rows(matrix: Floats, largest: int = 127) -> tuple[Any, Floats]:
    """A matrix in int8, with one scale for each row."""
    scales = np.maximum(np.abs(matrix).max(1), np.float32(1e-12)) / np.float32(largest)
    return np.rint(matrix / scales[:, None]).astype(np.int8), scales


class _Graph:
    def __init__(self) -> None:
        self.nodes: list[NodeProto] = []
        self.constants: list[TensorProto] = []

    def __call__(self, op: str, *inputs: Any, **attributes: Any) -> str:
        """Add a node and return its output's name. An input is a name, or an array to keep as a constant."""
        names = [given if isinstance(given, str) else self._constant(given) for given in inputs]
        output = f"{op}_{len(self.nodes)}"
        domain = "com.microsoft" if op in _CONTRIB else ""
        self.nodes.append(helper.make_node(op, names, [output], output, domain=domain, **attributes))
        return output

    def model(self, inputs: list[ValueInfoProto], outputs: list[ValueInfoProto]) -> ModelProto:
        graph = helper.make_graph(self.nodes, "dlos", inputs, outputs, self.constants)
        opsets = [helper.make_opsetid("", 17), helper.make_opsetid("com.microsoft", 1)]
        return helper.make_model(graph, opset_imports=opsets, ir_version=8)

    def _constant(self, value: Any) -> str:
        name = f"constant_{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(np.asarray(value), name))
        return name


class _Encoder:
    def __init__(self, checkpoint: Checkpoint, adapter: Adapter | None, samples: Sequence[Floats]) -> None:
        self.checkpoint, self.adapter, self.samples = checkpoint, adapter, samples
        self.op = _Graph()
        self.observed: list[str] = []

    def build(self, observe: bool) -> ModelProto:
        op, base, adapter = self.op, self.checkpoint, self.adapter
        layers = adapter.shape.layers if adapter else tuple(range(base.depth))
        # A classifier reads only its first token, and a tagger only the reply's.
        wanted = ("first", _END) if adapter else ([0], [1])
        narrow_from = len(layers) - (adapter.shape.reply_only if adapter else 1)
        self.span = [op("Slice", "span", [at], [at + 1]) for at in (0, 1)]
        rows = op("Expand", "rows", [base.heads, 1, 1])
        own_rows = op("Slice", rows, *wanted, [1])
        x = op("LayerNormalization", "words", *base.pair("deberta.embeddings.LayerNorm"), epsilon=base.epsilon)
        for at, layer in enumerate(layers):
            if adapter and at == adapter.shape.frozen:
                x = op("Add", x, op("ReduceSum", op("Gather", adapter.tensors["marks"], "marks"), [1], keepdims=0))
            if at < narrow_from:
                x = out = self.layer(layer, x, x, rows)
                continue
            out = self.layer(layer, out if at > narrow_from else op("Slice", x, *wanted, [0]), x, own_rows)
            if at < len(layers) - 1:
                x = op("Concat", op("Slice", x, [0], "first", [0]), out, axis=0)
        op.nodes.append(helper.make_node("Identity", [self.head(out)], ["logits"]))
        return self.model(self.observed if observe else [])

    def head(self, x: str) -> str:
        op, base = self.op, self.checkpoint
        if self.adapter:
            return op("Gemm", x, self.adapter.tensors["head.weight"], self.adapter.tensors["head.bias"], transB=1)
        pooled = op("Gelu", op("Gemm", x, *base.pair("pooler.dense"), transB=1))
        return op("Gemm", pooled, *base.pair("classifier"), transB=1)

    def layer(self, layer: int, own: str, everyone: str, rows: str) -> str:
        """The new states of the tokens in `own`, which attend to `everyone`."""
        op, base = self.op, self.checkpoint

        def heads(product: str, bias: Floats) -> str:
            return op("Transpose", op("Reshape", op("Add", product, bias), [0, base.heads, -1]), perm=[1, 0, 2])

        attended = self.states(everyone)
        attending = attended if own == everyone else self.states(own)
        query = heads(*self.linear(layer, "query", attending, base.attention_scale))
        key, value = (heads(*self.linear(layer, name, attended)) for name in ("key", "value"))
        as_keys = op("Slice", base.positions(layer, "key"), *self.span, [1])
        as_queries = op("Slice", base.positions(layer, "query") * np.float32(base.attention_scale), *self.span, [1])
        scores = op("FusedMatMul", query, key, transB=1)
        scores = op("Add", scores, op("GatherElements", op("FusedMatMul", query, as_keys, transB=1), rows, axis=2))
        scores = op("Add", scores, op("GatherElements", op("FusedMatMul", as_queries, key, transB=1), rows, axis=1))
        mixed = op("Transpose", op("MatMul", op("Softmax", scores, axis=-1), value), perm=[1, 0, 2])
        own = self.added(layer, "mix", self.signed(op("Reshape", mixed, [0, -1])), own)
        wide = op("BiasGelu", *self.linear(layer, "up", self.states(own)))
        return self.added(layer, "down", self.mostly_positive(wide), own)

    def added(self, layer: int, name: str, x: _Input, residual: str) -> str:
        # ONNX Runtime's fused operator for this is slower than the three that it stands for.
        total = self.op("Add", self.op("Add", *self.linear(layer, name, x)), residual)
        return self.op("LayerNormalization", total, *self.checkpoint.norm(layer, name), epsilon=self.checkpoint.epsilon)

    def linear(self, layer: int, name: str, x: _Input, factor: float = 1) -> tuple[str, Floats]:
        """The product with a map's weight, and its bias for the next operator to add."""
        weight, bias = self.checkpoint.linear(layer, name)
        if self.adapter:
            weight, bias = self.adapter.merged(layer, name, weight, bias)
        weight, bias = weight * np.float32(factor), bias * np.float32(factor)
        if not x.scales:
            return self.op("MatMul", x.values, weight.T), bias
        small, scales = quantized_rows(weight * x.spread)
        product = self.op("MatMulIntegerToFloat", x.values, small.T, np.float32(1), scales, np.uint8(x.zero))
        return self.op("Mul", product, x.scales), bias if x.centre is None else bias + weight @ x.centre

    def states(self, x: str) -> _Input:
        """Token states. A few channels dwarf the rest, so their offset and part of their size move to the weights."""
        self.observed.append(x)
        if not self.samples:
            return _Input(x)
        sample = self.samples[len(self.observed) - 1]
        centre, deviation = sample.mean(0), sample.std(0) + np.float32(1e-6)
        spread = np.maximum(deviation / np.median(deviation), 1) ** np.float32(_SMOOTHING)
        even = self.op("Mul", self.op("Sub", x, centre), 1 / spread)
        return self.signed(even)._replace(spread=spread, centre=centre)

    def signed(self, x: str) -> _Input:
        op = self.op
        if not self.samples:
            return _Input(x)
        largest = op("Max", op("ReduceMax", x, axes=[1]), op("Neg", op("ReduceMin", x, axes=[1])), np.float32(1e-6))
        return self.quantized(x, op("Div", largest, np.float32(127)), 128)

    def mostly_positive(self, x: str) -> _Input:
        """GELU's output is never far below zero, so nearly all 256 levels can go above it."""
        op = self.op
        if not self.samples:
            return _Input(x)
        scales = op("Div", op("ReduceMax", x, axes=[1]), np.float32(255 - _GELU_ZERO_POINT))
        return self.quantized(x, op("Max", scales, np.float32(_GELU_FLOOR / _GELU_ZERO_POINT)), _GELU_ZERO_POINT)

    def quantized(self, x: str, scales: str, zero: int) -> _Input:
        """In 8 bits with a scale for each token. One scale for all of them breaks on DeBERTa's outliers."""
        flat = self.op("Reshape", scales, [-1])
        zeros = self.op("Expand", np.uint8(zero), self.op("Shape", flat))
        return _Input(self.op("QuantizeLinear", x, flat, zeros, axis=0), scales, zero)

    def model(self, observed: list[str]) -> ModelProto:
        info = helper.make_tensor_value_info
        inputs = [
            info("words", TensorProto.FLOAT, ["tokens", self.checkpoint.width]),
            info("rows", TensorProto.INT32, [1, "tokens", "tokens"]),
            info("span", TensorProto.INT64, [2]),
        ]
        if self.adapter:
            inputs += [info("marks", TensorProto.INT64, ["tokens", COLUMNS]), info("first", TensorProto.INT64, [1])]
        outputs = [info("logits", TensorProto.FLOAT, ["wanted", "classes"])]
        outputs += [info(name, TensorProto.FLOAT, None) for name in observed]
        return self.op.model(inputs, outputs)
