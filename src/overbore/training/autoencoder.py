"""The radar paper's denoising autoencoder (Table II), its training (section IV-B), and its export to ONNX."""

import copy
import tempfile
import warnings
from itertools import pairwise
from pathlib import Path

import torch
from onnxruntime import quantization
from torch import Tensor, nn
from torch.nn.utils.fusion import fuse_conv_bn_eval

from overbore import progress
from overbore.arrays import Floats, Image

CHANNELS = (1, 32, 64, 128, 256)
LATENT, SIDE = 256, 8
NOISE = 0.05  # eq. 1
LEARNING_RATE, BATCH = 5e-4, 64
MOST_EPOCHS = 500  # the paper's 50 epochs each pass over the windows ten times
PATIENCE, PROGRESS = 5, 0.01  # the loss has levelled off when five epochs bring less than 1%
FEWEST_STEPS = 1000  # for its first hundreds the network gives plain grey, and the loss only seems to be level
CALIBRATION_WINDOWS = 256


def build() -> nn.Sequential:
    """Table II: (batch, 1, 128, 128) in 0..1 to the same, through 256 numbers.

    Batch normalisation cancels the bias of the convolution before it, so none is learned.
    """
    layers: list[nn.Module] = []
    for narrow, wide in pairwise(CHANNELS):
        layers += [nn.Conv2d(narrow, wide, 4, 2, 1, bias=False), nn.BatchNorm2d(wide), nn.LeakyReLU(0.2, True)]
    flat = CHANNELS[-1] * SIDE * SIDE
    layers += [nn.Flatten(), nn.Linear(flat, LATENT), nn.Linear(LATENT, flat), nn.Unflatten(1, (-1, SIDE, SIDE))]
    for wide, narrow in pairwise(CHANNELS[:0:-1]):
        layers += [nn.ConvTranspose2d(wide, narrow, 4, 2, 1, bias=False), nn.BatchNorm2d(narrow), nn.ReLU(True)]
    return nn.Sequential(*layers, nn.ConvTranspose2d(CHANNELS[1], 1, 4, 2, 1), nn.Sigmoid())


class Trainer:
    """The network and its optimiser, on a GPU if there is one, and in bf16 on a CPU that has units for it."""

    def __init__(self) -> None:
        self.device = "cuda" if torch.cuda.is_available() else "cpu"
        self.bf16 = self.device == "cpu" and torch.cpu._is_avx512_bf16_supported()
        self.network = build().to(self.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.optimiser = torch.optim.Adam(self.network.parameters(), LEARNING_RATE, fused=True)

    def step(self, windows: Tensor) -> float:
        """One step on grey windows (batch, 128, 128): flip half, add noise, and learn to restore them (eq. 1)."""
        clean = self._scaled(windows)
        clean = torch.where(torch.rand(len(clean), 1, 1, 1, device=self.device) < 0.5, clean.flip(3), clean)
        self.network.train()
        loss = self._loss((clean + NOISE * torch.randn_like(clean)).clamp(0, 1), clean)
        self.optimiser.zero_grad()
        loss.backward()
        self.optimiser.step()
        return loss.item()

    @torch.no_grad()
    def validate(self, windows: Tensor) -> float:
        """The mean squared error on windows without noise."""
        self.network.eval()
        batches = map(self._scaled, windows.split(BATCH))
        return sum(self._loss(clean, clean).item() * len(clean) for clean in batches) / len(windows)

    def _scaled(self, windows: Tensor) -> Tensor:
        return windows.to(self.device)[:, None] / 255

    def _loss(self, given: Tensor, wanted: Tensor) -> Tensor:
        with torch.autocast("cpu", torch.bfloat16, enabled=self.bf16):
            restored = self.network(given)
        return nn.functional.mse_loss(restored.float(), wanted)


def train(training: Image, validation: Image, epochs: int | None, seed: int) -> tuple[bytes, list[tuple[float, float]]]:
    """Train until the validation loss levels off. Gives the best epoch as ONNX, and both losses of every epoch."""
    torch.manual_seed(seed)
    trainer, windows = Trainer(), torch.from_numpy(training)
    best = trainer.network
    losses: list[tuple[float, float]] = []
    for _ in progress.track(range(epochs or MOST_EPOCHS), "Epochs", epochs):
        steps = [trainer.step(windows[batch]) for batch in torch.randperm(len(windows)).split(BATCH)]
        losses.append((sum(steps) / len(steps), trainer.validate(torch.from_numpy(validation))))
        held_out = [loss for _, loss in losses]
        if held_out[-1] == min(held_out):
            best = copy.deepcopy(trainer.network)
        begun = len(losses) > 2 * PATIENCE and len(losses) * len(steps) >= FEWEST_STEPS
        if begun and min(held_out[-PATIENCE:]) > (1 - PROGRESS) * min(held_out[:-PATIENCE]):
            break
    return export(best, training), losses


def export(network: nn.Sequential, windows: Image) -> bytes:
    """The network as ONNX in 8 bits, with the ranges that these grey windows reach in it."""
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
        exact, prepared, small = (Path(folder, f"{name}.onnx") for name in ("exact", "prepared", "small"))
        torch.onnx.export(
            _plain(network),
            (torch.zeros(1, 1, 128, 128),),
            exact,
            input_names=["windows"],
            output_names=["restored"],
            dynamic_axes={"windows": {0: "batch"}, "restored": {0: "batch"}},
            dynamo=False,  # the newer exporter needs a further package
        )
        quantization.quant_pre_process(exact, prepared, skip_optimization=True, skip_symbolic_shape=True)
        quantization.quantize_static(
            prepared,
            small,
            _Examples(windows),
            op_types_to_quantize=["Conv", "Gemm"],
            activation_type=quantization.QuantType.QUInt8,
            per_channel=True,
            reduce_range=True,  # or sums saturate on CPUs without VNNI
        )
        return small.read_bytes()


class _Examples(quantization.CalibrationDataReader):
    def __init__(self, windows: Image) -> None:
        chosen = torch.from_numpy(windows[:: 1 + len(windows) // CALIBRATION_WINDOWS])
        self._batches = ({"windows": (batch[:, None] / 255).numpy()} for batch in chosen.split(16))

    def get_next(self) -> dict[str, Floats] | None:
        return next(self._batches, None)


def _plain(network: nn.Sequential) -> nn.Sequential:
    """The same function with plain convolutions alone, which runtimes do faster than transposed ones."""
    layers: list[nn.Module] = []
    for layer in copy.deepcopy(network).cpu().eval():
        if isinstance(layer, nn.BatchNorm2d):
            before = layers.pop()
            assert isinstance(before, nn.Conv2d | nn.ConvTranspose2d)
            layer = fuse_conv_bn_eval(before, layer, transpose=isinstance(before, nn.ConvTranspose2d))
        layers.append(layer)
    return nn.Sequential(*(_SubPixel(part) if isinstance(part, nn.ConvTranspose2d) else part for part in layers))


class _SubPixel(nn.Module):
    """A transposed 4x4 convolution of stride 2 as four 2x2 convolutions, one for each pixel of a 2x2 cell."""

    def __init__(self, layer: nn.ConvTranspose2d) -> None:
        super().__init__()
        assert layer.bias is not None
        taps = layer.weight.detach().reshape(layer.in_channels, layer.out_channels, 2, 2, 2, 2).flip(2, 4)
        self.weight = nn.Parameter(taps.permute(1, 3, 5, 0, 2, 4).reshape(-1, layer.in_channels, 2, 2).contiguous())
        self.bias = nn.Parameter(layer.bias.detach().repeat_interleave(4))

    def forward(self, features: Tensor) -> Tensor:
        cells = nn.functional.conv2d(features, self.weight, self.bias, padding=1)
        return nn.functional.pixel_shuffle(cells, 2)[:, :, 1:-1, 1:-1]
