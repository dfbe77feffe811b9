"""Traces thin dark lines at the frame's full resolution, where the detector's smaller picture has lost them."""

from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np

from overbore.arrays import Bools, Floats, Image, Ints

DIRECTIONS = 8
ALONG, ACROSS = 9, 2.51  # pixels over which a line is averaged, and out to the wall on either side
FAINT = 2.0  # times the wall's own grain
LEAST_WEIGHT = 60
MOST_LINES = 16
SAMPLES = 60
STRETCH = 8  # pixels each way, over which a line's direction is taken
PROFILE = np.arange(-10, 10.1, 0.5, dtype=np.float32)  # pixels across a line
SIDE, MIDDLE = 10, np.s_[16:25]  # of the profile


@dataclass(frozen=True)
class Line:
    """A dark line in one frame, sampled at up to `SAMPLES` points. Brightness is logarithmic."""

    points: Floats  # (n, 2) in pixels
    across: Floats  # (n, 2) unit vectors
    weight: float  # its strength above the grain, summed over its pixels
    length_px: float
    depth: Floats  # how much darker it is than its darker side
    uneven: Floats  # how unlike one plain wall its two sides are
    width_px: Floats  # at half its depth


def trace_lines(image: Image, wall: Bools) -> list[Line]:
    """The dark lines of one frame, within the pixels that show `wall`, the strongest first."""
    grey = cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)
    light = np.asarray(cv2.GaussianBlur(cv2.LUT(grey, np.log(np.arange(256, dtype=np.float32) + 8)), (3, 3), 0.6), "f")
    wide = _strength(np.asarray(cv2.resize(light, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA), "f"))
    excess = np.maximum(_strength(light), cv2.resize(wide - 1, grey.shape[::-1])) - FAINT
    ink = (excess > 0) & wall
    labels = np.asarray(cv2.connectedComponents(cv2.dilate(ink.view(np.uint8), np.ones((3, 3), np.uint8)))[1], np.int32)
    places = np.flatnonzero(ink)
    owners, strengths = labels.ravel()[places], excess.ravel()[places]
    weights = np.bincount(owners, np.minimum(strengths, 4))
    lines = []
    for label in np.argsort(-weights)[: min(MOST_LINES, (weights >= LEAST_WEIGHT).sum())]:
        own = owners == label
        points, length_px = _course(places[own], strengths[own], grey.shape[1])
        if len(points) >= 5:
            across = _across(points, excess)
            lines.append(
                Line(points.astype(float), across, weights[label], length_px, *_section(points, across, light, labels))
            )
    return lines


def _strength(light: Floats) -> Floats:
    """How much darker each pixel is than both sides of it, in its best direction, over the grain.

    An edge is darker than one side only. Perspective draws the grain out around the pipe, so each direction is weighed
    against its own.
    """
    rows, columns = light.shape
    strength, depth, weight = np.zeros((3, rows, columns), np.float32)
    padded = np.pad(light, 3, mode="reflect")
    mean = np.empty_like(padded)  # fresh memory for each direction would cost more than the arithmetic
    for kernel, (right, down) in _directions():
        cv2.filter2D(padded, -1, kernel, mean)
        centre, one, other = (mean[3 + side * down :, 3 + side * right :][:rows, :columns] for side in (0, 1, -1))
        grain = np.abs((one[::4, ::4] + other[::4, ::4]) / 2 - centre[::4, ::4])
        usual = cv2.blur(np.minimum(grain, 2 * cv2.blur(grain, (13, 13))), (13, 13)) * 1.4 + 0.002
        cv2.subtract(cv2.min(one, other, depth), centre, depth)
        cv2.max(strength, cv2.multiply(depth, cv2.resize(1 / usual, (columns, rows), weight), depth), strength)
    return strength


@cache
def _directions() -> list[tuple[Floats, tuple[int, int]]]:
    found = []
    for turn in np.arange(DIRECTIONS) * np.pi / DIRECTIONS:
        kernel = np.zeros((ALONG, ALONG), np.float32)
        steps = np.linspace(-1, 1, ALONG) * (ALONG // 2)
        places = np.rint(ALONG // 2 + np.outer([np.sin(turn), np.cos(turn)], steps)).astype(int)
        np.add.at(kernel, tuple(places), 1 / ALONG)
        found.append((kernel, (round(-ACROSS * np.sin(turn)), round(ACROSS * np.cos(turn)))))
    return found


def _course(places: Ints, strengths: Floats, width: int) -> tuple[Ints, float]:
    """Points on a line's middle, as the strongest pixel of each small square that it crosses, and its length."""
    rows, columns = np.divmod(places[np.argsort(-strengths)], width)
    _, first = np.unique(rows // 5 * width + columns // 5, return_index=True)
    return np.column_stack([columns, rows])[first[:: 1 + len(first) // SAMPLES]], 4.0 * len(first)


def _across(points: Ints, excess: Floats) -> Floats:
    """The direction in which the ink round each point changes most, which a parallel line does not disturb."""
    steps = np.arange(-STRETCH, STRETCH + 1)
    columns, rows = ((points[:, axis, None] + steps).clip(0, excess.shape[1 - axis] - 1) for axis in (0, 1))
    ink = excess[rows[:, :, None], columns[:, None]].clip(0, 8)
    apart = steps[3:-3, None] - steps
    smooth = np.exp(-(apart**2) / 3)
    right, down = smooth @ ink @ (smooth * apart).T, (smooth * apart) @ ink @ smooth.T
    turn = np.arctan2(2 * (right * down).sum(axis=(1, 2)), (right**2 - down**2).sum(axis=(1, 2))) / 2
    return np.column_stack([np.cos(turn), np.sin(turn)])


def _section(points: Ints, across: Floats, light: Floats, labels: Ints) -> tuple[Floats, Floats, Floats]:
    """Depth, unevenness and width from the brightness across the line at each point.

    Where a line doubles back, what lies beside it is more of itself, and is not taken for wall.
    """
    x, y = (points.T[..., None] + across.T[..., None] * PROFILE).astype(np.float32)
    profiles = cv2.remap(light, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    owners = labels[np.rint(y).astype(int).clip(0, len(light) - 1), np.rint(x).astype(int).clip(0, light.shape[1] - 1)]
    sides, bare = (
        np.stack([each[:, :SIDE], each[:, -SIDE:]]) for each in (profiles, owners != labels[*points[0, ::-1]])
    )
    share = (bare + 1e-3) / (bare + 1e-3).sum(axis=2, keepdims=True)
    levels = (sides * share).sum(axis=2)
    wall, floor = levels.min(axis=0), profiles[:, MIDDLE].min(axis=1)
    uneven = np.abs(levels[0] - levels[1]) + (np.abs(sides - levels[..., None]) * share).sum(axis=(0, 2))
    dark = np.exp(profiles[:, SIDE:-SIDE]) < (np.exp(wall) + np.exp(floor))[:, None] / 2
    return wall - floor, uneven, dark.sum(axis=1) * 0.5
