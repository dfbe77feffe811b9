"""Between torch modules and the ONNX files of detectors."""

import io
import warnings

import onnx
import torch
from onnx import numpy_helper
from torch import nn

OPSET = 17


def exported(module: nn.Module, examples: dict[str, torch.Tensor], outputs: list[str]) -> onnx.ModelProto:
    """The module as a graph for inputs named and shaped like `examples`."""
    file = io.BytesIO()
    with warnings.catch_warnings(action="ignore"), torch.no_grad():  # the tracer's, about sizes that we mean to fix
        torch.onnx.export(
            module.cpu().eval(),
            tuple(examples.values()),
            file,  # type: ignore[arg-type]
            input_names=list(examples),
            output_names=outputs,
            opset_version=OPSET,
            dynamo=False,
        )
    return onnx.load_from_string(file.getvalue())


def packed(model: onnx.ModelProto) -> onnx.ModelProto:
    """Store the weights in half precision, under their own names. The runtime widens them once, as it loads."""
    graph = model.graph
    wide = {entry.name: f"{entry.name}/wide" for entry in graph.initializer}
    for entry in graph.initializer:
        entry.CopyFrom(numpy_helper.from_array(numpy_helper.to_array(entry).astype("float16"), entry.name))
    for node in graph.node:
        node.input[:] = [wide.get(name, name) for name in node.input]
    for name in wide:
        graph.node.insert(0, onnx.helper.make_node("Cast", [name], [wide[name]], name, to=onnx.TensorProto.FLOAT))
    return model
