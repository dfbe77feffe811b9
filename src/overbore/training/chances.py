"""Turns the committee's scores into the chance that a box is real (Platt scaling), from frames unseen in training."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch
from scipy.optimize import minimize
from scipy.special import expit, logit

from overbore.arrays import Floats
from overbore.evaluation.boxes import FrameBoxes, matched
from overbore.training.head import Committee
from overbore.training.views import KINDS

REAL_IOU = 0.2  # a box that a person would accept as pointing at the defect, however its edges were drawn
INERTIA = 5.0  # against moving far on the word of a few boxes


@torch.no_grad()
def calibrate(committee: Committee, frames: Sequence[FrameBoxes], kinds: Sequence[str]) -> None:
    """Fit the slope and shift of each of `kinds` to boxes that carry raw scores."""
    scores = logit(np.concatenate([frame.confidences for frame in frames]).clip(1e-6, 1 - 1e-6)).astype(float)
    real = np.concatenate([matched(frame, REAL_IOU) for frame in frames])
    found = np.array([kind for frame in frames for kind in frame.found_kinds], str)
    for index in map(KINDS.index, kinds):
        mine = found == KINDS[index]
        earlier = np.array([float(committee.slope[index]), float(committee.shift[index])])
        fit = minimize(_surprise, earlier, (earlier, scores[mine], real[mine]), bounds=[(0.5, None), (None, None)])
        committee.slope[index], committee.shift[index] = fit.x


def calibrated(committee: Committee, frame: FrameBoxes) -> FrameBoxes:
    """The frame with chances in place of raw scores."""
    classes = [KINDS.index(kind) for kind in frame.found_kinds]
    slope, shift = (values.detach().cpu().numpy()[classes, 0] for values in (committee.slope, committee.shift))
    return replace(frame, confidences=expit(slope * logit(frame.confidences) + shift))


def _surprise(line: Floats, earlier: Floats, scores: Floats, real: Floats) -> float:
    odds = line[0] * scores + line[1]
    return float((np.logaddexp(0, odds) - real * odds).sum() + INERTIA * np.square(line - earlier).sum())
