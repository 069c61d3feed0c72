"""An ONNX graph of fused operators for a BERT or XLM-R model, made from its weights.

It takes one text, so it has no padding and no mask. Its input is the text's word vectors, not their ids:
the word table is most of a multilingual model, and stays on disk.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import NodeProto, TensorProto, helper, numpy_helper

from legajo.models.recipe import Output

Weights = Mapping[str, NDArray[np.float32]]

_FUSED = "com.microsoft"
# x86 CPUs without VNNI add pairs of products in 16 bits, which weights of 7 bits cannot overflow.
_LARGEST_WEIGHT = {"int8": 127, "int7": 63}


def build_graph(
    weights: Weights, config: Mapping[str, Any], first_position: int, output: Output, precision: str
) -> bytes:
    graph = _Graph(weights, config, precision)
    hidden = graph.embeddings(first_position)
    layers = config["num_hidden_layers"]
    for number in range(layers):
        hidden = graph.layer(f"encoder.layer.{number}", hidden, first_only=output != "mean" and number == layers - 1)
    if output == "score":
        hidden = graph.head(hidden)
    return graph.serialize(hidden)


class _Graph:
    def __init__(self, weights: Weights, config: Mapping[str, Any], precision: str) -> None:
        self._weights = weights
        self._config = config
        self._precision = precision
        self._nodes: list[NodeProto] = []
        self._constants: list[TensorProto] = []

    def embeddings(self, first_position: int) -> str:
        positions = self._constant(self._weights["embeddings.position_embeddings.weight"][first_position:])
        length = self._node("Shape", "types", start=1)
        positions = self._node("Slice", positions, self._constant(np.array([0], np.int64)), length)
        types = self._node("Gather", self._constant(self._weights["embeddings.token_type_embeddings.weight"]), "types")
        words = self._node("Add", self._node("Cast", "words", to=TensorProto.FLOAT), positions)
        return self._add_and_normalise("embeddings.LayerNorm", words, types)

    def layer(self, name: str, hidden: str, *, first_only: bool) -> str:
        """With `first_only`, every token is attended to, but only the first one's output is computed."""
        asking = hidden
        if first_only:
            asking = self._node("Gather", hidden, self._constant(np.array([0], np.int64)), axis=1)
        attended = self._node(
            "MultiHeadAttention",
            self._dense(f"{name}.attention.self.query", asking),
            self._dense(f"{name}.attention.self.key", hidden),
            self._dense(f"{name}.attention.self.value", hidden),
            domain=_FUSED,
            num_heads=self._config["num_attention_heads"],
        )
        attended = self._dense(f"{name}.attention.output.dense", attended)
        hidden = self._add_and_normalise(f"{name}.attention.output.LayerNorm", attended, asking)
        wide = self._node("Gelu", self._dense(f"{name}.intermediate.dense", hidden), domain=_FUSED)
        return self._add_and_normalise(f"{name}.output.LayerNorm", self._dense(f"{name}.output.dense", wide), hidden)

    def head(self, hidden: str) -> str:
        roberta = "classifier.out_proj.weight" in self._weights
        dense, projection = ("classifier.dense", "classifier.out_proj") if roberta else ("pooler.dense", "classifier")
        return self._exact_dense(projection, self._node("Tanh", self._exact_dense(dense, hidden)))

    def serialize(self, result: str) -> bytes:
        inputs = [
            helper.make_tensor_value_info("words", TensorProto.FLOAT16, [1, "tokens", self._config["hidden_size"]]),
            helper.make_tensor_value_info("types", TensorProto.INT64, [1, "tokens"]),
        ]
        outputs = [helper.make_tensor_value_info(result, TensorProto.FLOAT, None)]
        graph = helper.make_graph(self._nodes, "encoder", inputs, outputs, self._constants)
        operators = [helper.make_opsetid("", 17), helper.make_opsetid(_FUSED, 1)]
        return bytes(helper.make_model(graph, opset_imports=operators, ir_version=8).SerializeToString())

    def _dense(self, name: str, hidden: str) -> str:
        if self._precision == "fp32":
            return self._exact_dense(name, hidden)
        weight = self._weights[f"{name}.weight"].T
        scale = np.maximum(np.abs(weight).max(axis=0), 1e-12) / _LARGEST_WEIGHT[self._precision]
        rounded = self._constant(np.rint(weight / scale).astype(np.int8))
        bias = self._constant(self._weights[f"{name}.bias"])
        return self._node("DynamicQuantizeMatMul", hidden, rounded, self._constant(scale), "", bias, domain=_FUSED)

    def _exact_dense(self, name: str, hidden: str) -> str:
        product = self._node("MatMul", hidden, self._constant(self._weights[f"{name}.weight"].T))
        return self._node("Add", product, self._constant(self._weights[f"{name}.bias"]))

    def _add_and_normalise(self, name: str, hidden: str, skipped: str) -> str:
        gain, bias = (self._constant(self._weights[f"{name}.{part}"]) for part in ("weight", "bias"))
        epsilon = self._config.get("layer_norm_eps", 1e-12)
        # The fused SkipLayerNormalization is several times slower on a CPU than these two.
        return self._node("LayerNormalization", self._node("Add", hidden, skipped), gain, bias, epsilon=epsilon)

    def _node(self, operator: str, *inputs: str, **attributes: Any) -> str:
        name = f"{operator}_{len(self._nodes)}"
        self._nodes.append(helper.make_node(operator, inputs, [name], name, **attributes))
        return name

    def _constant(self, value: NDArray[Any]) -> str:
        name = f"constant_{len(self._constants)}"
        self._constants.append(numpy_helper.from_array(value, name))
        return name
