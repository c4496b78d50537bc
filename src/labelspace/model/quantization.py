"""Storing an encoder's graph in 8 bits.

ONNX Runtime's own `quantize_dynamic` takes one scale from a whole batch of activations, so that a
text's answer depends on the others. Here each token has its own scale, which is as fast.
"""

from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

MAX_WEIGHT = 63
"""Weights of the full range would overflow on processors without VNNI."""
MAX_VALUE = 127
CONTRIBUTED = "com.microsoft"


class _Rewriter:
    """Collects the nodes and the constants of the new graph."""

    def __init__(self, graph: onnx.GraphProto) -> None:
        self.constants = {tensor.name: tensor for tensor in graph.initializer}
        self.nodes: list[onnx.NodeProto] = []
        self._quantized: dict[str, tuple[str, str]] = {}
        self._last_axis = self._constant("last_axis", np.array([-1]))
        self._one = self._constant("one", np.float32(1))
        self._zero_point = self._constant("zero_point", np.uint8(128))
        self._step = self._constant("step", np.float32(1 / MAX_VALUE))
        self._tiny = self._constant("tiny", np.float32(1e-20))

    def _constant(self, name: str, value: Any) -> str:
        name = f"int8/{name}"
        self.constants[name] = numpy_helper.from_array(np.asarray(value), name)
        return name

    def _add(self, kind: str, *inputs: str, output: str = "", **attributes: Any) -> str:
        output = output or f"int8/{len(self.nodes)}"
        self.nodes.append(helper.make_node(kind, inputs, [output], **attributes))
        return output

    def _is_matrix(self, name: str) -> bool:
        tensor = self.constants.get(name)
        return bool(tensor and len(tensor.dims) == 2 and tensor.data_type == tensor.FLOAT)

    def _matrix(self, name: str, axis: int, largest: int) -> tuple[str, str]:
        """A constant as whole numbers, and the scale of each column (axis 0) or row (axis 1)."""
        values = numpy_helper.to_array(self.constants[name])
        scales = np.abs(values).max(axis, keepdims=True).clip(min=1e-20) / largest
        return (
            self._constant(f"{name}/{axis}", (values / scales).round().astype(np.int8)),
            self._constant(f"{name}/{axis}/scales", scales if axis else scales[0]),
        )

    def _tokens(self, name: str) -> tuple[str, str]:
        """Activations as whole numbers, and the scale of each token."""
        if name not in self._quantized:
            largest = self._add("ReduceMax", self._add("Abs", name), self._last_axis)
            scales = self._add("Add", self._add("Mul", largest, self._step), self._tiny)
            scaled = self._add("Div", name, scales)
            whole = self._add("QuantizeLinear", scaled, self._one, self._zero_point)
            self._quantized[name] = whole, scales
        return self._quantized[name]

    def take(self, node: onnx.NodeProto) -> None:
        """Add a node: in 8 bits if it is a linear layer or a table of embeddings."""
        takes_rows = node.op_type == "Gather" and not any(each.i for each in node.attribute)
        if node.op_type == "MatMul" and self._is_matrix(node.input[1]):
            tokens, token_scales = self._tokens(node.input[0])
            weights, scales = self._matrix(node.input[1], 0, MAX_WEIGHT)
            inputs = tokens, weights, self._one, scales, self._zero_point
            product = self._add("MatMulIntegerToFloat", *inputs, domain=CONTRIBUTED)
            self._add("Mul", product, token_scales, output=node.output[0])
        elif takes_rows and self._is_matrix(node.input[0]):
            tables = self._matrix(node.input[0], 1, MAX_VALUE)
            rows, scales = (self._add("Gather", table, node.input[1]) for table in tables)
            as_floats = self._add("Cast", rows, to=onnx.TensorProto.FLOAT)
            self._add("Mul", as_floats, scales, output=node.output[0])
        else:
            self.nodes.append(node)


def quantize(path: Path) -> None:
    """Replace the graph in a file with one whose linear layers and embeddings have 8 bits."""
    model = onnx.load(path)
    old, rewriter = model.graph, _Rewriter(model.graph)
    for node in old.node:
        rewriter.take(node)
    used = {name for node in rewriter.nodes for name in node.input}
    constants = [tensor for name, tensor in rewriter.constants.items() if name in used]
    shapes = [each for each in old.value_info if each.name not in rewriter.constants]
    graph = helper.make_graph(
        rewriter.nodes, old.name, old.input, old.output, constants, value_info=shapes
    )
    opsets = [*model.opset_import, helper.make_opsetid(CONTRIBUTED, 1)]
    onnx.save(helper.make_model(graph, opset_imports=opsets, ir_version=model.ir_version), path)
    path.with_name(f"{path.name}.data").unlink(missing_ok=True)  # Weights beyond 2 GB were there.
