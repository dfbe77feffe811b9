"""The pipe paper's visual branch (section 2.3): YOLOv8n, with or without CBAM after each stage of its backbone."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

STRIDES = (8, 16, 32)
BINS = 16  # each side of a box is a distribution over this many distances, in strides


def convolution(inputs: int, outputs: int, kernel: int = 3, stride: int = 1) -> nn.Sequential:
    """Convolution, batch normalisation and SiLU."""
    layer = nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, bias=False)
    return nn.Sequential(layer, nn.BatchNorm2d(outputs, eps=1e-3), nn.SiLU())


class C2f(nn.Module):
    """Splits the channels, deepens one half, and mixes the output of every depth."""

    def __init__(self, inputs: int, outputs: int, depth: int = 1, shortcut: bool = False) -> None:
        super().__init__()
        half = outputs // 2
        self.shortcut = shortcut
        self.split, self.mix = convolution(inputs, outputs, 1), convolution((2 + depth) * half, outputs, 1)
        self.deepen = nn.ModuleList(
            nn.Sequential(convolution(half, half), convolution(half, half)) for _ in range(depth)
        )

    def forward(self, x: Tensor) -> Tensor:
        parts = list(self.split(x).chunk(2, dim=1))
        for layer in self.deepen:
            parts.append(parts[-1] + layer(parts[-1]) if self.shortcut else layer(parts[-1]))
        return self.mix(torch.cat(parts, dim=1))


class PyramidPooling(nn.Module):
    """SPPF: mixes each place with the maxima of three ever wider neighbourhoods."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.narrow, self.mix = convolution(channels, channels // 2, 1), convolution(2 * channels, channels, 1)

    def forward(self, x: Tensor) -> Tensor:
        parts = [self.narrow(x)]
        for _ in range(3):
            parts.append(functional.max_pool2d(parts[-1], 5, 1, 2))
        return self.mix(torch.cat(parts, dim=1))


class Cbam(nn.Module):
    """Channel attention (eq. 5), then spatial attention (eq. 6)."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        hidden = max(channels // 16, 4)
        self.channel = nn.Sequential(nn.Conv2d(channels, hidden, 1), nn.ReLU(), nn.Conv2d(hidden, channels, 1))
        self.spatial = nn.Conv2d(2, 1, 7, padding=3)

    def forward(self, x: Tensor) -> Tensor:
        x = x * (self.channel(x.mean((2, 3), keepdim=True)) + self.channel(x.amax((2, 3), keepdim=True))).sigmoid()
        return x * self.spatial(torch.cat([x.mean(1, keepdim=True), x.amax(1, keepdim=True)], dim=1)).sigmoid()


class Yolo(nn.Module):
    """For square RGB pictures from 0 to 1, gives (batch, 4 + classes, cells): centre and size in pixels, and scores."""

    centres: Tensor
    strides: Tensor

    def __init__(self, classes: int, side: int, attention: bool) -> None:
        super().__init__()
        self.side = side
        self.stem = convolution(3, 16, 3, 2)
        self.stages = nn.ModuleList(
            nn.Sequential(
                convolution(channels // 2, channels, 3, 2),
                C2f(channels, channels, depth, shortcut=True),
                Cbam(channels) if attention else nn.Identity(),
            )
            for channels, depth in ((32, 1), (64, 2), (128, 2), (256, 1))
        )
        self.pool = PyramidPooling(256)
        self.up16, self.up8, self.down16, self.down32 = C2f(384, 128), C2f(192, 64), C2f(192, 128), C2f(384, 256)
        self.halve8, self.halve16 = convolution(64, 64, 3, 2), convolution(128, 128, 3, 2)
        self.sides = nn.ModuleList(_branch(channels, 64, 4 * BINS, 1.0) for channels in (64, 128, 256))
        self.scores = nn.ModuleList(
            _branch(channels, max(64, classes), classes, math.log(5 / classes / (640 / stride) ** 2))
            for channels, stride in zip((64, 128, 256), STRIDES, strict=True)
        )
        steps = [torch.arange(stride / 2, side, stride) for stride in STRIDES]
        centres = [torch.cartesian_prod(step, step).flip(1) for step in steps]
        strides = [torch.full((len(level), 1), float(stride)) for level, stride in zip(centres, STRIDES, strict=True)]
        self.register_buffer("centres", torch.cat(centres), persistent=False)
        self.register_buffer("strides", torch.cat(strides), persistent=False)

    def forward(self, images: Tensor) -> Tensor:
        sides, logits = self.cells(images)
        low, high = self.boxes(sides).chunk(2, dim=-1)
        return torch.cat([(low + high) / 2, high - low, logits.sigmoid()], dim=-1).transpose(1, 2)

    def cells(self, images: Tensor) -> tuple[Tensor, Tensor]:
        """Logits of the distances to the sides (batch, cells, 4, BINS), and of the classes (batch, cells, classes)."""
        levels = [self.stem(images)]
        for stage in self.stages:
            levels.append(stage(levels[-1]))
        coarse = self.pool(levels[4])
        middle = self.up16(torch.cat([functional.interpolate(coarse, scale_factor=2), levels[3]], dim=1))
        fine = self.up8(torch.cat([functional.interpolate(middle, scale_factor=2), levels[2]], dim=1))
        middle = self.down16(torch.cat([self.halve8(fine), middle], dim=1))
        coarse = self.down32(torch.cat([self.halve16(middle), coarse], dim=1))
        sides, logits = (
            torch.cat([branch(x).flatten(2) for branch, x in zip(branches, (fine, middle, coarse), strict=True)], dim=2)
            for branches in (self.sides, self.scores)
        )
        return sides.transpose(1, 2).reshape(len(images), -1, 4, BINS), logits.transpose(1, 2)

    def boxes(self, sides: Tensor) -> Tensor:
        """Corners in pixels, from the expected distance to each side."""
        reach = sides.softmax(-1) @ torch.arange(BINS, device=sides.device, dtype=sides.dtype) * self.strides
        return torch.cat([self.centres - reach[..., :2], self.centres + reach[..., 2:]], dim=-1)


def _branch(inputs: int, hidden: int, outputs: int, bias: float) -> nn.Sequential:
    last = nn.Conv2d(hidden, outputs, 1)
    nn.init.constant_(last.get_parameter("bias"), bias)
    return nn.Sequential(convolution(inputs, hidden), convolution(hidden, hidden), last)
