"""The frozen half of the default detector: DINOv2 for what things are, and line filters for cracks too thin for it."""

import math
import tempfile
from pathlib import Path

import onnx
import torch
from onnxruntime.quantization import QuantType, quantize_dynamic
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional

from overbore.errors import InputError
from overbore.training.graphs import exported

PRETRAINED = "facebook/dinov2-small"  # Oquab et al. 2023, Apache-2.0
WIDTH, HEADS, PATCH = 384, 6, 14
GRID = 20  # patches along each side
SIDE = 2 * PATCH * GRID  # of the input: the line filters see twice the transformer's resolution
TAPS = (6, 9, 12)  # the layers whose output the head reads
DIRECTIONS = 8
LINE_CHANNELS = DIRECTIONS + 3
LIMIT = 5.0  # both outputs lie within plus and minus this, so that a byte can hold them
OUTPUTS = ["tokens", "lines"]


class Balanced(nn.Module):
    """A linear layer that survives 8 bits: its few huge inputs are shrunk and their weights grown (SmoothQuant)."""

    def __init__(self, weight: Tensor, bias: Tensor) -> None:
        super().__init__()
        self.weight, self.bias = weight, bias
        self.shrink: Tensor | None = None

    def forward(self, x: Tensor) -> Tensor:
        if self.shrink is None:  # the first batch calibrates
            self.shrink = (self.weight.abs().amax(0).clamp(min=1e-5) / x.abs().amax((0, 1)).clamp(min=1e-3)).sqrt()
            self.weight = nn.Parameter((self.weight / self.shrink).T.contiguous())
        return (x * self.shrink) @ self.weight + self.bias


class Block(nn.Module):
    """One transformer layer, with its normalisations' and residuals' gains folded into the linear layers."""

    def __init__(self, weights: dict[str, Tensor]) -> None:
        super().__init__()

        def after(norm: str, *names: str) -> Balanced:
            weight, bias = (torch.cat([weights[f"{name}.{part}"] for name in names]) for part in ("weight", "bias"))
            return Balanced(weight * weights[f"{norm}.weight"], bias + weight @ weights[f"{norm}.bias"])

        def before(scale: str, name: str) -> Balanced:
            gain = weights[f"{scale}.lambda1"]
            return Balanced(weights[f"{name}.weight"] * gain[:, None], weights[f"{name}.bias"] * gain)

        self.norm = nn.LayerNorm(WIDTH, eps=1e-6)
        self.ask = after("norm1", *(f"attention.attention.{name}" for name in ("query", "key", "value")))
        self.answer = before("layer_scale1", "attention.output.dense")
        self.widen, self.narrow = after("norm2", "mlp.fc1"), before("layer_scale2", "mlp.fc2")

    def forward(self, x: Tensor) -> Tensor:
        parts = self.ask(self.norm(x)).split(WIDTH, dim=2)
        query, key, value = (part.reshape(-1, GRID**2 + 1, HEADS, WIDTH // HEADS).transpose(1, 2) for part in parts)
        attention = (query / math.sqrt(WIDTH // HEADS) @ key.transpose(2, 3)).softmax(-1)
        x = x + self.answer((attention @ value).transpose(1, 2).reshape(-1, GRID**2 + 1, WIDTH))
        return x + self.narrow(functional.gelu(self.widen(self.norm(x))))


class Backbone(nn.Module):
    """RGB from 0 to 1 in; out, tokens (batch, GRID, GRID, taps x WIDTH) and lines (batch, channels, 4 GRID, 4 GRID)."""

    def __init__(self, weights: dict[str, Tensor]) -> None:
        super().__init__()
        mean, deviation = torch.tensor([0.485, 0.456, 0.406]), torch.tensor([0.229, 0.224, 0.225])  # ImageNet's
        self.patches = weights["embeddings.patch_embeddings.projection.weight"] / deviation[:, None, None]
        self.bias = weights["embeddings.patch_embeddings.projection.bias"] - self.patches.sum((2, 3)) @ mean
        places = weights["embeddings.position_embeddings"]
        square = places[:, 1:].mT.unflatten(2, (math.isqrt(places.shape[1]), -1))
        self.places = functional.interpolate(square, (GRID, GRID), mode="bicubic")
        self.summary = weights["embeddings.cls_token"] + places[:, :1]
        prefixes = (f"encoder.layer.{layer}." for layer in range(max(TAPS)))
        layers = ({name.removeprefix(prefix): value for name, value in weights.items()} for prefix in prefixes)
        self.blocks = nn.ModuleList(map(Block, layers))
        self.norm = nn.LayerNorm(WIDTH, eps=1e-6)
        self.filters = line_filters()
        self.spread: tuple[Tensor, Tensor] | None = None

    def forward(self, image: Tensor) -> tuple[Tensor, Tensor]:
        return self.tokens(functional.avg_pool2d(image, 2)), self.lines(image)

    def tokens(self, image: Tensor) -> Tensor:
        x = (functional.conv2d(image, self.patches, self.bias, stride=PATCH) + self.places).flatten(2).transpose(1, 2)
        x = torch.cat([self.summary.repeat(len(image), 1, 1), x], dim=1)
        taps = []
        for layer, block in enumerate(self.blocks, start=1):
            x = block(x)
            if layer in TAPS:
                taps.append(self.norm(x[:, 1:]))
        tokens = torch.cat(taps, dim=2).reshape(-1, GRID, GRID, len(TAPS) * WIDTH)
        if self.spread is None:  # the first batch calibrates
            self.spread = torch.std_mean(tokens, (0, 1, 2))
        return ((tokens - self.spread[1]) / self.spread[0]).clamp(-LIMIT, LIMIT)

    def lines(self, image: Tensor) -> Tensor:
        """For each small cell: its darkest line in each direction, its brightest line, its roughness and its light."""
        light = (image.mean(1, keepdim=True) + 0.06).log()  # contrast then does not depend on the lamp's reach
        ridges = functional.conv2d(functional.pad(light, (4, 4, 4, 4), mode="replicate"), self.filters)
        cell = SIDE // (4 * GRID)
        dark = functional.max_pool2d(ridges, cell)
        bright = functional.max_pool2d(-ridges, cell).amax(1, keepdim=True)
        rough = functional.avg_pool2d(ridges.relu(), cell).mean(1, keepdim=True)
        contrast = (torch.cat([dark, bright, 4 * rough], dim=1).relu() + 0.01).log() + 3
        return torch.cat([1.5 * contrast, functional.avg_pool2d(light, cell) + 1], dim=1).clamp(-LIMIT, LIMIT)


def line_filters() -> Tensor:
    """Second derivatives across a line about a pixel wide, scaled to answer with the line's contrast."""
    y, x = torch.meshgrid(torch.arange(-4.0, 5), torch.arange(-4.0, 5), indexing="ij")
    angle = torch.arange(DIRECTIONS)[:, None, None, None] * math.pi / DIRECTIONS
    along, across = (x * angle.cos() + y * angle.sin()) / 3.0, (y * angle.cos() - x * angle.sin()) / 1.0
    window = (-(along**2 + across**2) / 2).exp()
    filters = (across**2 - 1) * window
    filters -= window * filters.sum((2, 3), keepdim=True) / window.sum((2, 3), keepdim=True)
    return filters / filters.clamp(min=0).sum((2, 3), keepdim=True)


def frozen_backbone(weights: Path, examples: Tensor) -> onnx.ModelProto:
    """The backbone with 8-bit weights, from DINOv2's safetensors file, calibrated on a few typical frames."""
    try:
        backbone = Backbone(load_file(weights))
    except (SafetensorError, KeyError) as error:
        raise InputError(weights, f"it is not the weights of {PRETRAINED}", "Give its model.safetensors.") from error
    with torch.no_grad():
        backbone(examples)
    graph = exported(backbone, {"images": examples[:1]}, OUTPUTS)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "backbone.onnx"
        # Seven bits of range, since a full byte overflows on processors that have AVX2 and nothing newer.
        quantize_dynamic(
            graph, path, ["MatMul"], per_channel=True, reduce_range=True, weight_type=QuantType.QInt8,
            extra_options={"MatMulConstBOnly": True},
        )  # fmt: skip
        return onnx.load(path)
