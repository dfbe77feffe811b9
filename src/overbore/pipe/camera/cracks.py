"""Traces thin dark lines at the frame's full resolution, where the detector's smaller picture has lost them.

Joints and runs of dirt follow the ring, and seams and tide marks follow the pipe. A crack strays from both.
"""

from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np

from overbore.arrays import Bools, Floats, Image
from overbore.pipe.camera.projection import to_wall
from overbore.pipe.camera.sightings import Region
from overbore.pipe.measurements import Frame
from overbore.pipe.pose import Bore

DIRECTIONS = 8
ALONG, ACROSS = 9, 2.51  # pixels over which a line is averaged, and out to the wall on either side
FAINT = 2.0  # times the wall's own grain
LEAST_WEIGHT = 100
MOST_LINES = 24
SAMPLES = 60
STRETCH = 11  # pixels each way, over which a line's direction is taken
PROFILE = np.arange(-10, 10.1, 0.5, dtype=np.float32)  # pixels across a line
RESOLVED = 3.0  # pixels: any narrower line is drawn as wide as the lens's blur
FURTHEST_RADII = 3.5


@dataclass(frozen=True)
class Line:
    """A dark line in one frame."""

    region: Region
    box: tuple[float, float, float, float]  # as shares of the picture
    weight: float  # its strength above the grain, summed over its pixels
    length_px: float
    stray_deg: float  # on the wall, from the nearer of the ring's and the pipe's direction
    hoop_share: float
    depth: float
    uneven: float  # how unlike plain wall its two sides are, against its own depth
    width_mm: float | None
    tint: float
    ahead: float
    stray80: float


def trace_lines(image: Image, frame: Frame, bore: Bore, wall: Bools) -> list[Line]:
    """The dark lines of one frame, within the pixels that show `wall`."""
    grey = cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)
    light = cv2.GaussianBlur(cv2.LUT(grey, np.log(np.arange(256, dtype=np.float32) + 8)), (0, 0), 0.6)
    wide = _strength(cv2.resize(light, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA))
    excess = np.maximum(_strength(light), cv2.resize(wide - 1, grey.shape[::-1])) - FAINT
    ink = (excess > 0) & wall
    _, labels, stats, _ = cv2.connectedComponentsWithStats(cv2.dilate(ink.view(np.uint8), np.ones((3, 3), np.uint8)))
    weights = np.bincount(labels[ink], np.minimum(excess[ink], 4))
    lines = []
    for label in np.argsort(-weights)[: min(MOST_LINES, (weights >= LEAST_WEIGHT).sum())]:
        x, y, width, height, _ = stats[label]
        inside = np.s_[y : y + height, x : x + width]
        own = np.where((labels[inside] == label) & ink[inside], excess[inside], 0)
        points, across, length_px = _course(own)
        if line := _measured(
            points + np.array([x, y]), across, float(weights[label]), length_px, image, light, frame, bore
        ):
            lines.append(line)
    return lines


def _strength(light: Floats) -> Floats:
    """How much darker each pixel is than both sides of it, in its best direction, over the grain.

    An edge is darker than one side only. Perspective draws the grain out around the pipe, so each direction is weighed
    against its own.
    """
    rows, columns = light.shape
    strength = np.zeros_like(light)
    for kernel, (right, down) in _directions():
        mean = cv2.copyMakeBorder(cv2.filter2D(light, -1, kernel), 3, 3, 3, 3, cv2.BORDER_REFLECT)
        centre, one, other = (mean[3 + side * down :, 3 + side * right :][:rows, :columns] for side in (0, 1, -1))
        grain = np.abs((one[::4, ::4] + other[::4, ::4]) / 2 - centre[::4, ::4])
        usual = cv2.blur(np.minimum(grain, 2 * cv2.blur(grain, (13, 13))), (13, 13)) * 1.4 + 0.002
        depth = cv2.subtract(cv2.min(one, other), centre)
        cv2.max(strength, cv2.multiply(depth, cv2.resize(1 / usual, (columns, rows))), strength)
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


def _course(ink: Floats) -> tuple[Floats, Floats, float]:
    """Points on a line's middle, the direction across it at each, and its length in pixels."""
    rows, columns = np.nonzero(ink > 0)
    order = np.argsort(-ink[rows, columns])
    _, first = np.unique((rows // 5 * 10_000 + columns // 5)[order], return_index=True)
    chosen = order[first[:: 1 + len(first) // SAMPLES]]
    down, right = np.nonzero(np.hypot(*np.mgrid[-STRETCH : STRETCH + 1, -STRETCH : STRETCH + 1]) <= STRETCH)
    near = np.pad(ink, STRETCH)[rows[chosen, None] + down, columns[chosen, None] + right].clip(0, 6)
    near /= near.sum(axis=1, keepdims=True)
    x, y = near @ right, near @ down
    turn = np.arctan2(2 * (near @ (right * down) - x * y), near @ (right**2 - down**2) - x**2 + y**2) / 2
    across = np.column_stack([-np.sin(turn), np.cos(turn)])
    return np.column_stack([columns[chosen], rows[chosen]]).astype(float), across, 4.0 * len(first)


def _measured(
    points: Floats,
    across: Floats,
    weight: float,
    length_px: float,
    image: Image,
    light: Floats,
    frame: Frame,
    bore: Bore,
) -> Line | None:
    along = across[:, ::-1] * [-1, 1]
    chainage_m, angle_deg = np.reshape(
        to_wall(frame, bore, np.vstack([points, points + along, points + across])), (2, 3, -1)
    )
    ahead = (chainage_m[0] - frame.position_m[0]) / bore.radius_m
    if len(points) < 5 or np.median(ahead) > FURTHEST_RADII:
        return None
    # What a step of one pixel along and across the line is on the wall.
    lengthwise = chainage_m[1:] - chainage_m[0]
    around = np.radians((angle_deg[1:] - angle_deg[0] + 180) % 360 - 180) * bore.radius_m
    slant_deg = np.degrees(np.arctan2(np.abs(lengthwise[0]), np.abs(around[0])))
    pixel_m = np.abs(lengthwise[0] * around[1] - lengthwise[1] * around[0]) / np.hypot(lengthwise[0], around[0])

    places = (points[:, None] + across[:, None] * PROFILE[:, None]).astype(np.float32)
    profiles = cv2.remap(light, places[..., 0], places[..., 1], cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    sides = np.column_stack([np.median(profiles[:, :10], axis=1), np.median(profiles[:, -10:], axis=1)])
    depth = sides.min(axis=1) - profiles[:, 16:25].min(axis=1)
    clutter = np.abs(profiles[:, :10] - sides[:, :1]).mean(axis=1) + np.abs(profiles[:, -10:] - sides[:, 1:]).mean(
        axis=1
    )
    dark = np.exp(profiles) < (np.exp(sides.min(axis=1)) * (1 + np.exp(-depth)) / 2)[:, None]
    width_px = dark.sum(axis=1) * 0.5
    resolved = (width_px >= RESOLVED) & (depth > 0.5)
    width_mm = float(np.percentile((width_px * pixel_m)[resolved], 70) * 1000) if resolved.sum() >= 6 else None
    col = np.log(
        cv2.remap(image, places[..., 0], places[..., 1], cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE).mean(0) + 8
    )
    d = (col[:8].mean(0) + col[-8:].mean(0)) / 2 - col[16:25].mean(0)
    tint = float((d[0] - d[2]) / max(d.mean(), 0.01))
    size = np.array([frame.lens.width, frame.lens.height])
    x0, y0, x1, y1 = (
        np.concatenate([(points.min(axis=0) - 6) / size, (points.max(axis=0) + 6) / size]).clip(0, 1).tolist()
    )
    return Line(
        Region.around(chainage_m[0], angle_deg[0]),
        (x0, y0, x1, y1),
        weight,
        length_px=length_px,
        stray_deg=float(np.median(np.minimum(slant_deg, 90 - slant_deg))),
        hoop_share=float((slant_deg < 45).mean()),
        depth=float(np.median(depth)),
        uneven=float(np.median(np.abs(sides[:, 0] - sides[:, 1]) + clutter)),
        width_mm=width_mm,
        tint=tint,
        ahead=float(np.median(ahead)),
        stray80=float(np.percentile(np.minimum(slant_deg, 90 - slant_deg), 75)),
    )
