"""The trained half of the default detector: a small network that turns the backbone's features into boxes."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from overbore.training.backbone import GRID, LINE_CHANNELS, SIDE, TAPS, WIDTH
from overbore.training.overlap import overlap
from overbore.training.views import KINDS

CHANNELS = 64
DILATIONS = (1, 2, 4, 1)
DROP = 0.1
MEMBERS = 6
WIDER = 1.08  # on unseen pipes the heads see less of a defect than its label holds; found by cross-validation


def cell_centres(like: Tensor) -> Tensor:
    """(GRID x GRID, 2): x and y as shares of the side."""
    steps = (torch.arange(GRID, device=like.device) + 0.5) / GRID
    return torch.stack(torch.meshgrid(steps, steps, indexing="xy"), dim=-1).reshape(-1, 2)


class Head(nn.Module):
    """Gives (batch, kinds, cells, 5): a logit, the offset to the box's centre, and the logarithm of its size.

    Each kind has its own box in each cell, since a deformed ring often holds cracks and spalls.
    """

    def __init__(self) -> None:
        super().__init__()
        self.tokens = nn.Conv2d(len(TAPS) * WIDTH, CHANNELS, 1)
        self.lines = nn.Sequential(
            nn.Conv2d(LINE_CHANNELS, 16, 4, 2, 1), nn.ReLU(),
            nn.Conv2d(16, 32, 4, 2, 1), nn.ReLU(),
            nn.Conv2d(32, CHANNELS, 3, 1, 1),
        )  # fmt: skip
        self.place = nn.Conv2d(2, CHANNELS, 1)
        self.context = nn.ModuleList(nn.Conv2d(CHANNELS, CHANNELS, 3, padding=d, dilation=d) for d in DILATIONS)
        self.scene = nn.Conv2d(2 * CHANNELS, CHANNELS, 1)
        self.boxes = nn.Conv2d(CHANNELS, 5 * len(KINDS), 3, padding=1)
        with torch.no_grad():
            self.boxes.weight.mul_(0.1)
            self.boxes.get_parameter("bias")[::5] -= 4

    def forward(self, tokens: Tensor, lines: Tensor, sampled_at: Tensor | None = None, blend: bool = False) -> Tensor:
        """`sampled_at` moves the features as if the camera had moved, which costs far less than the backbone.

        `blend` lays each view over the next, so that a defect cannot be told by the looks of its pipe.
        """
        x = self.tokens(tokens.permute(0, 3, 1, 2)) + self.lines(lines)
        if sampled_at is not None:
            x = functional.grid_sample(x, sampled_at, align_corners=False).contiguous(memory_format=torch.channels_last)
        if blend:
            x = 0.6 * (x + x.roll(1, 0))  # between the mean of two alike views and the spread of two unlike ones
        x = (x + self.place((4 * cell_centres(tokens) - 2).T.reshape(1, 2, GRID, GRID))).to(tokens.dtype)
        for index, layer in enumerate(self.context):
            x = x + layer(functional.dropout2d(functional.silu(x), DROP, self.training))
            if index == 1:
                x = x + self.scene(_pooled(functional.silu(x)))
        return self.boxes(functional.silu(x)).float().reshape(-1, len(KINDS), 5, GRID**2).transpose(2, 3)


class Committee(nn.Module):
    """Heads that learnt from different pipes, averaged, with their score turned into the chance that a box is real.

    It answers for one frame in the first Ultralytics layout, with a column for each kind in each cell.
    """

    def __init__(self) -> None:
        super().__init__()
        self.heads = nn.ModuleList(Head() for _ in range(MEMBERS))
        self.slope = nn.Parameter(torch.full((len(KINDS), 1), 2.0))
        self.shift = nn.Parameter(torch.zeros(len(KINDS), 1))

    def forward(self, tokens: Tensor, lines: Tensor) -> Tensor:
        cells = torch.cat([head(tokens, lines) for head in self.heads])
        score = cells[..., 0].sigmoid()
        boxes = (decoded(cells, WIDER) * score[..., None]).sum(0) / (score.sum(0)[..., None] + 1e-12)
        chance = (self.slope * score.mean(0).logit(1e-6) + self.shift).sigmoid()
        by_kind = torch.eye(len(KINDS))[:, :, None] * chance
        return torch.cat([SIDE * boxes.permute(2, 0, 1), by_kind]).reshape(1, 4 + len(KINDS), -1)


def _pooled(x: Tensor) -> Tensor:
    return torch.cat([x.mean((2, 3), keepdim=True), x.amax((2, 3), keepdim=True)], dim=1)


def decoded(cells: Tensor, wider: float = 1) -> Tensor:
    """The cells' boxes, by centre and size as shares of the side."""
    size = 0.25 * wider * cells[..., 3:].clamp(max=2).exp()
    return torch.cat([cell_centres(cells) + 0.15 * cells[..., 1:3], size], dim=-1)


def head_loss(cells: Tensor, boxes: Tensor, owners: Tensor) -> Tensor:
    """The loss of each kind, for labelled `boxes` whose frame in the batch and class are the rows of `owners`.

    Cells in the middle of a label learn its box. Their confidence learns how well that box fits (quality focal loss,
    Li et al. 2020), fading towards the label's edge, because labels of defects are loose.
    """
    frames, classes = owners.T
    centres = cell_centres(cells)
    middle, size = (boxes[:, None, :2] + boxes[:, None, 2:]) / 2, boxes[:, None, 2:] - boxes[:, None, :2]
    nearness = (-((centres - middle) / (0.22 * size).clamp(min=0.6 / GRID)).square().sum(-1) / 2).exp()
    nearness = nearness / nearness.amax(1, keepdim=True)  # (labels, cells)
    slots = (frames * len(KINDS) + classes)[:, None].expand_as(nearness)
    blank = cells.new_zeros(len(cells) * len(KINDS), GRID**2)
    nearest = blank.scatter_reduce(0, slots, nearness, "amax").gather(0, slots)
    share = nearness * (nearness >= nearest) * (nearness > 0.1)

    centre, extent = decoded(cells[frames, classes]).chunk(2, dim=-1)
    iou, complete = overlap(torch.cat([centre - extent / 2, centre + extent / 2], dim=-1), boxes[:, None])
    area = share.sum(1, keepdim=True).clamp(min=1)
    misfit = ((1 - complete) * share / area).sum(1)

    target = blank.scatter_add(0, slots, share.sqrt() * (0.3 + 0.7 * iou.detach())).reshape(cells.shape[:3])
    # A large label has many cells, and would drown the small ones.
    weight = 1 + blank.scatter_add(0, slots, (share > 0) * ((6 / area).sqrt() - 1)).reshape_as(target).clamp(min=-0.9)
    logits = cells[..., 0]
    doubt = functional.binary_cross_entropy_with_logits(logits, target, reduction="none")
    doubt = (doubt * (logits.sigmoid() - target).square() * weight).sum((0, 2))
    return (doubt / 2).index_add(0, classes, 2 * misfit) / len(cells)
