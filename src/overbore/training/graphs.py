"""Between torch modules and the ONNX files of detectors."""

import io
import warnings

import onnx
import torch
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
