"""The radar paper's denoising autoencoder (Table II), its training (section IV-B), and its export to ONNX."""

import copy
import io
import warnings
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn.utils.fusion import fuse_conv_bn_eval

from overbore import progress
from overbore.arrays import Image

CHANNELS = (1, 32, 64, 128, 256)
LATENT, SIDE = 256, 8
NOISE = 0.05  # eq. 1
LEARNING_RATE, BATCH = 5e-4, 64
MOST_EPOCHS = 500  # the paper's 50 epochs each pass over the windows ten times
PATIENCE, PROGRESS = 5, 0.01  # the loss has levelled off when five epochs bring less than 1%


def build() -> nn.Sequential:
    """Table II: (batch, 1, 128, 128) in 0..1 to the same, through 256 numbers."""
    layers: list[nn.Module] = []
    for narrow, wide in pairwise(CHANNELS):
        layers += [nn.Conv2d(narrow, wide, 4, 2, 1), nn.BatchNorm2d(wide), nn.LeakyReLU(0.2, inplace=True)]
    flat = CHANNELS[-1] * SIDE * SIDE
    layers += [nn.Flatten(), nn.Linear(flat, LATENT), nn.Linear(LATENT, flat), nn.Unflatten(1, (-1, SIDE, SIDE))]
    for wide, narrow in pairwise(CHANNELS[:0:-1]):
        layers += [nn.ConvTranspose2d(wide, narrow, 4, 2, 1), nn.BatchNorm2d(narrow), nn.ReLU(inplace=True)]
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
        if len(losses) > 2 * PATIENCE and min(held_out[-PATIENCE:]) > (1 - PROGRESS) * min(held_out[:-PATIENCE]):
            break
    return export(best), losses


def export(network: nn.Sequential) -> bytes:
    """The network as ONNX, rewritten with plain convolutions, which runtimes do faster than transposed ones."""
    layers: list[nn.Module] = []
    for layer in copy.deepcopy(network).cpu().eval():
        if isinstance(layer, nn.BatchNorm2d):
            before = layers.pop()
            assert isinstance(before, nn.Conv2d | nn.ConvTranspose2d)
            layer = fuse_conv_bn_eval(before, layer, transpose=isinstance(before, nn.ConvTranspose2d))
        layers.append(layer)
    plain = nn.Sequential(*(_SubPixel(part) if isinstance(part, nn.ConvTranspose2d) else part for part in layers))
    file = io.BytesIO()
    with warnings.catch_warnings(action="ignore"):  # torch announces a newer exporter, which needs a further package
        torch.onnx.export(
            plain,
            (torch.zeros(1, 1, 128, 128),),
            file,  # type: ignore[arg-type]
            input_names=["windows"],
            dynamic_axes={"windows": {0: "batch"}},
            dynamo=False,
        )
    return file.getvalue()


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
