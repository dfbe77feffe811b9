"""From pixels to places on the wall of a round, straight pipe, and back."""

import cv2
import numpy as np

from overbore.arrays import Floats
from overbore.pipe.measurements import Frame, Lens
from overbore.pipe.pose import Bore, clock_angle_deg

WIDEST_RAY = 6.0  # tangent of the angle from the optical axis, about 80 degrees


def to_wall(frame: Frame, bore: Bore, pixels: Floats) -> tuple[Floats, Floats]:
    """The chainage and clock angle at which pixels (n, 2) meet the wall. Near the vanishing point that is very far."""
    ahead, left, up = frame.rotation @ rays(frame.lens, pixels).T
    x, y, z = frame.position_m
    across, outward = np.maximum(left**2 + up**2, 1e-12), y * left + z * up
    clearance = max(bore.radius_m**2 - y**2 - z**2, 0)
    reach = (np.sqrt(outward**2 + across * clearance) - outward) / across
    return x + reach * ahead, clock_angle_deg(y + reach * left, z + reach * up)


def to_pixels(frame: Frame, bore: Bore, chainage_m: Floats, angle_deg: Floats) -> tuple[Floats, Floats]:
    """The column and row that show places on the wall, NaN where out of view. The two arguments are broadcast."""
    angle = np.radians(angle_deg)
    x, y, z = frame.position_m
    ahead, left, up = chainage_m - x, -bore.radius_m * np.sin(angle) - y, bore.radius_m * np.cos(angle) - z
    right, down, depth = (
        np.asarray(a * ahead, np.float32) + np.asarray(b * left + c * up, np.float32) for a, b, c in frame.rotation.T
    )
    depth = np.where(depth > 1e-6, depth, np.float32(np.nan))
    lens, right, down = frame.lens, right / depth, down / depth
    # Beyond the picture's corners a lens's polynomial folds back, and would bring unseen wall into view.
    corners = rays(lens, np.array([[0, 0], [1, 0], [0, 1], [1, 1]]) * [lens.width, lens.height])
    inside = right**2 + down**2 <= (corners[:, :2] ** 2).sum(axis=1).max()
    right, down = _distorted(lens, np.where(inside, right, np.float32(np.nan)), down)
    (focal_x, _, centre_x), (_, focal_y, centre_y) = lens.matrix[:2].tolist()
    column, row = right * focal_x + centre_x, down * focal_y + centre_y
    inside = (column >= 0) & (column <= lens.width - 1) & (row >= 0) & (row <= lens.height - 1)
    return np.where(inside, column, np.float32(np.nan)), np.where(inside, row, np.float32(np.nan))


def rays(lens: Lens, pixels: Floats) -> Floats:
    """Directions (n, 3) in the optical frame, with a depth of 1."""
    bent = (np.reshape(pixels, (-1, 2)) - lens.matrix[:2, 2]) / np.diag(lens.matrix)[:2]
    straight = bent.copy()
    for _ in range(12 if lens.fisheye or lens.distortion.any() else 0):
        grown = np.hypot(*straight.T) / np.hypot(*(now := np.stack(_distorted(lens, *straight.T)))).clip(1e-9)
        straight = (straight + (bent - now.T) * grown.clip(0.5, 4)[:, None]).clip(-WIDEST_RAY, WIDEST_RAY)
    return np.column_stack([straight, np.ones(len(straight))])


def sampled(picture: np.ndarray, lens: Lens, column: Floats, row: Floats) -> np.ndarray:
    """A picture of the frame, of any size, at a grid of `to_pixels`; 0 where that is out of view."""
    maps = [
        np.where(np.isnan(place), np.float32(-9), (place + 0.5) * (side / full) - 0.5)
        for place, side, full in zip((column, row), picture.shape[1::-1], (lens.width, lens.height), strict=True)
    ]
    values = cv2.remap(picture, maps[0], maps[1], cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    return cv2.copyTo(values, (maps[0] > -9).view(np.uint8))


def _distorted(lens: Lens, x: Floats, y: Floats) -> tuple[Floats, Floats]:
    """OpenCV's lens models. Its own `projectPoints` also works out derivatives, which takes thirty times as long."""
    k1, k2, third, fourth, k3, k4, k5, k6 = [*lens.distortion.tolist(), *[0.0] * 8][:8]
    square = x * x + y * y
    if lens.fisheye:
        tangent = np.sqrt(square).clip(1e-9)
        square = (angle := np.arctan(tangent)) ** 2
        scale = angle * (1 + square * (k1 + square * (k2 + square * (third + square * fourth)))) / tangent
        return x * scale, y * scale
    scale = 1 + square * (k1 + square * (k2 + square * k3))
    if k4 or k5 or k6:
        scale /= 1 + square * (k4 + square * (k5 + square * k6))
    scale += 2 * (third * y + fourth * x)
    return x * scale + fourth * square, y * scale + third * square
