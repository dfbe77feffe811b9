"""Runs ONNX networks, on a GPU when the runtime finds one."""

import os
from pathlib import Path
from typing import Any

import onnxruntime
from numpy.typing import NDArray

from overbore.errors import InputError

# Named rather than taken from the runtime's list, which also holds a provider that calls a cloud service.
PROVIDERS = ("CUDAExecutionProvider", "CPUExecutionProvider")


class Network:
    """An ONNX network with one input. It may be called from several threads."""

    def __init__(self, model: Path | bytes, name: str = "the network") -> None:
        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.log_severity_level = 3
        options.intra_op_num_threads = int(os.environ.get("OMP_NUM_THREADS", "0"))  # a batch's workers share the cores
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        providers = [provider for provider in PROVIDERS if provider in onnxruntime.get_available_providers()]
        try:
            self._session = onnxruntime.InferenceSession(model, options, providers=providers)
        except Exception as error:  # the runtime's errors share no root
            source = model if isinstance(model, Path) else name
            raise InputError(source, f"it is no usable ONNX model ({error})", "Export or train it again.") from error
        self.metadata: dict[str, str] = self._session.get_modelmeta().custom_metadata_map
        self.input_shape: list[int | str | None] = self._session.get_inputs()[0].shape
        self._input = self._session.get_inputs()[0].name

    def __call__(self, batch: NDArray[Any]) -> list[NDArray[Any]]:
        """Every output of the network for one batch."""
        return self._session.run(None, {self._input: batch})
