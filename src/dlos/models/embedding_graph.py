"""Builds the ONNX graph of a BERT sentence encoder straight from its weights."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from onnx import numpy_helper, parser

from dlos.models.graph import quantized_rows
from dlos.models.weights import Floats

# With weights of seven bits, 8-bit products cannot overflow on x86 without VNNI.
_LARGEST = 63

_GRAPH = """
<ir_version: 8, opset_import: ["": 17, "com.microsoft": 1]>
embedder (float[1, tokens, {width}] words) => (float[1, {width}] mean) {{
    x0 = LayerNormalization <epsilon = {epsilon:e}> (words, norm_weight, norm_bias)
    {layers}
    mean = ReduceMean <axes = [1], keepdims = 0> (x{depth})
}}
"""
_LAYER = """
    q{n} = com.microsoft.DynamicQuantizeMatMul (x{n}, query{n}, query{n}_scale, zero, query{n}_bias)
    k{n} = com.microsoft.DynamicQuantizeMatMul (x{n}, key{n}, key{n}_scale, zero, key{n}_bias)
    v{n} = com.microsoft.DynamicQuantizeMatMul (x{n}, value{n}, value{n}_scale, zero, value{n}_bias)
    heard{n} = com.microsoft.MultiHeadAttention <num_heads = {heads}> (q{n}, k{n}, v{n})
    mixed{n} = com.microsoft.DynamicQuantizeMatMul (heard{n}, mix{n}, mix{n}_scale, zero, mix{n}_bias)
    sum{n} = Add (mixed{n}, x{n})
    y{n} = LayerNormalization <epsilon = {epsilon:e}> (sum{n}, mix{n}_norm_weight, mix{n}_norm_bias)
    wide{n} = com.microsoft.DynamicQuantizeMatMul (y{n}, up{n}, up{n}_scale, zero, up{n}_bias)
    bent{n} = com.microsoft.Gelu (wide{n})
    narrow{n} = com.microsoft.DynamicQuantizeMatMul (bent{n}, down{n}, down{n}_scale, zero, down{n}_bias)
    total{n} = Add (narrow{n}, y{n})
    x{next} = LayerNormalization <epsilon = {epsilon:e}> (total{n}, down{n}_norm_weight, down{n}_norm_bias)
"""
_LINEAR = {
    "query": "attention.self.query",
    "key": "attention.self.key",
    "value": "attention.self.value",
    "mix": "attention.output.dense",
    "up": "intermediate.dense",
    "down": "output.dense",
}


def build_embedding_graph(config: Mapping[str, Any], tensor: Callable[[str], Floats]) -> bytes:
    """An int8 graph from one text's word and position vectors to the mean of its tokens' last states."""
    depth, epsilon, heads = config["num_hidden_layers"], config["layer_norm_eps"], config["num_attention_heads"]
    layers = "".join(_LAYER.format(n=n, next=n + 1, heads=heads, epsilon=epsilon) for n in range(depth))
    model = parser.parse_model(_GRAPH.format(width=config["hidden_size"], epsilon=epsilon, layers=layers, depth=depth))
    constants: dict[str, Any] = {"zero": np.zeros((), np.int8)}
    norms = {"norm": "embeddings.LayerNorm"}
    for n in range(depth):
        for ours, theirs in _LINEAR.items():
            name, module = f"{ours}{n}", f"encoder.layer.{n}.{theirs}"
            weight, scales = quantized_rows(tensor(f"{module}.weight"), _LARGEST)
            constants |= {name: weight.T, f"{name}_scale": scales, f"{name}_bias": tensor(f"{module}.bias")}
            if module.endswith("output.dense"):
                norms[f"{name}_norm"] = module.replace("dense", "LayerNorm")
    for name, module in norms.items():
        constants |= {f"{name}_{part}": tensor(f"{module}.{part}") for part in ("weight", "bias")}
    model.graph.initializer.extend(numpy_helper.from_array(value, name) for name, value in constants.items())
    graph: bytes = model.SerializeToString()
    return graph
