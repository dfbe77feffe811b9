"""The overlap of boxes as a loss."""

import math

import torch
from torch import Tensor


def overlap(first: Tensor, second: Tensor) -> tuple[Tensor, Tensor]:
    """IoU and complete IoU (Zheng et al. 2020) of boxes given by their corners along the last axis."""
    (low, high), (other_low, other_high) = first.chunk(2, -1), second.chunk(2, -1)
    size, other_size = (high - low).clamp(min=1e-4), (other_high - other_low).clamp(min=1e-4)
    shared = (high.minimum(other_high) - low.maximum(other_low)).clamp(min=0).prod(-1)
    iou = shared / (size.prod(-1) + other_size.prod(-1) - shared)
    diagonal = (high.maximum(other_high) - low.minimum(other_low)).square().sum(-1) + 1e-8
    apart = (low + high - other_low - other_high).square().sum(-1) / 4
    shape = (2 / math.pi * (torch.atan2(*size.unbind(-1)) - torch.atan2(*other_size.unbind(-1)))).square()
    return iou, iou - apart / diagonal - shape * (shape / (1 - iou + shape + 1e-6)).detach()
