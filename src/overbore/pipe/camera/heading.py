"""Which way a video's camera points, from the pipe's vanishing point."""

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from overbore.arrays import Floats, Image
from overbore.pipe.camera.projection import rays
from overbore.pipe.camera.quality import grey_at
from overbore.pipe.measurements import Lens

COLUMNS = 96
RING = 30  # pixels: how far from a place the wall round it is asked
DAYLIGHT = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (7, 7))  # smaller bright spots are taken out
LEAST_AGREEMENT = 0.3
LOOKING_AHEAD = np.array([[0.0, 0, 1], [-1, 0, 0], [0, -1, 0]])  # from the optical frame to the pipe's


def vanishing_point(image: Image) -> Floats | None:
    """Where the pipe runs out, as shares of the width and height; None if the camera is not looking along it.

    The lamp lights near wall more than far wall, so all round that point the picture brightens outwards. The darkest
    spot itself would not do: water and banners are often darker, and the far end may show daylight.
    """
    unlit = cv2.morphologyEx(grey_at(image, COLUMNS), cv2.MORPH_OPEN, DAYLIGHT)
    grey = cv2.GaussianBlur(np.log(unlit + np.float32(12)), (0, 0), 1.0)
    rise_y, rise_x = np.gradient(grey)
    steepness = np.hypot(rise_x, rise_y) + np.float32(0.004)
    rise_x, rise_y = rise_x / steepness, rise_y / steepness
    y, x = np.mgrid[-RING : RING + 1, -RING : RING + 1].astype(np.float32)
    reach = np.hypot(x, y).clip(1)
    weight = (reach >= 4) * (reach <= RING) / reach

    def gathered(values: Floats, kernel: Floats) -> Floats:
        return np.asarray(cv2.filter2D(values, -1, kernel, borderType=cv2.BORDER_CONSTANT))

    agreement = (gathered(rise_x, weight * x / reach) + gathered(rise_y, weight * y / reach)) / weight.sum()
    row, column = np.unravel_index(agreement.argmax(), agreement.shape)
    if agreement[row, column] < LEAST_AGREEMENT:
        return None
    return (_converged(np.array([column, row], float), rise_x, rise_y) + 0.5) / grey.shape[::-1]


def turned_to(point: Floats, lens: Lens) -> Floats:
    """The rotation of a camera that sees the vanishing point there. Its picture is taken to be upright."""
    right, down, _ = rays(lens, point * [lens.width, lens.height] - 0.5)[0]
    pitch = np.arctan(down)
    yaw = np.arctan(right / np.hypot(1, down))
    return np.asarray(Rotation.from_euler("yz", [-pitch, yaw]).as_matrix() @ LOOKING_AHEAD)


def _converged(point: Floats, rise_x: Floats, rise_y: Floats) -> Floats:
    """Refine the point as the meeting of the lines that cross rings squarely, or run along water lines."""
    y, x = np.indices(rise_x.shape)
    for tolerance in (0.35, 0.3, 0.25, 0.2, 0.15):
        out_x, out_y = x - point[0], y - point[1]
        reach = np.hypot(out_x, out_y).clip(1)
        ring = np.abs(rise_x * out_x + rise_y * out_y) > np.abs(rise_x * out_y - rise_y * out_x)
        across = np.stack([np.where(ring, -rise_y, rise_x).ravel(), np.where(ring, rise_x, rise_y).ravel()])
        miss = (across[0] * out_x.ravel() + across[1] * out_y.ravel()) / reach.ravel()
        weighted = across * (np.exp(-((miss / tolerance) ** 2)) * ((reach >= 3) * (reach <= RING) / reach**2).ravel())
        point = point + np.linalg.solve(weighted @ across.T + 1e-3 * np.eye(2), weighted @ (miss * reach.ravel()))
    return point
