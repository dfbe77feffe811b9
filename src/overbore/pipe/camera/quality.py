"""How far a frame can be trusted, and which parts of it show nothing."""

from dataclasses import dataclass

import cv2
import numpy as np

from overbore.arrays import Bools, Floats, Image

COLUMNS = 320  # frames are judged at this width, so that the limits hold for every camera
DARK, GLARING = 25, 248  # grey levels at which a crack no longer differs from the wall
JUDGEABLE = 0.3  # below this reliability a frame inspects nothing
WATER_STEP = 0.25  # in log brightness, between wall and water


@dataclass(frozen=True)
class Quality:
    """Each term runs from 0, useless, to 1."""

    light: float
    glare: float
    clarity: float
    focus: float
    usable: Bools  # a small picture of the frame: False where it is too dark, glaring or behind a droplet

    @property
    def reliability(self) -> float:
        """The terms are multiplied, since any one fault spoils a frame. Eq. 7a adds them, and trusts a black one."""
        return self.light * self.glare * self.clarity * self.focus

    @property
    def fault(self) -> str:
        """What is most wrong with the frame."""
        terms = {
            "too dark": self.light,
            "glare": self.glare,
            "fog, or the lens under water": self.clarity,
            "out of focus": self.focus,
        }
        return min(terms, key=terms.__getitem__)


def assess(image: Image, overlay: Bools | None = None) -> Quality:
    """Judge a frame. `overlay` marks its text, whose crisp white on black says nothing of the view."""
    grey = grey_at(image, COLUMNS)
    scene = np.ones(grey.shape, bool)
    if overlay is not None and not overlay.all():
        scene = grey_at(overlay.view(np.uint8) * np.uint8(255), COLUMNS) == 0
    smooth = cv2.medianBlur(grey, 5)
    # Black borders are no part of the view either.
    scene &= (smooth.max(axis=0) > 20) & (smooth.max(axis=1, keepdims=True) > 20)
    inner = cv2.erode(scene.view(np.uint8), np.ones((7, 7), np.uint8)).view(bool)
    if inner.mean() < 0.1:
        return Quality(0.0, 1.0, 1.0, 1.0, np.zeros(grey.shape, bool))
    darkest, brightest = np.percentile(smooth[inner][::3], [2, 92])
    fine, coarse = _detail(grey, 0.8), _detail(grey, 2.4)
    grain = cv2.blur(fine, (11, 11)) / (smooth + np.float32(10))
    lit = scene & (smooth > DARK) & (smooth < GLARING)
    smeared = grain < 0.25 * np.median(grain[lit][::3]) if lit.any() else ~lit
    edges = np.percentile(fine[inner][::3], 99) / max(np.percentile(coarse[inner][::3], 99), 1e-3)
    return Quality(
        light=ramp(brightest, DARK, 3 * DARK),
        glare=ramp((smooth[inner] < GLARING).mean(), 0.4, 0.95),
        clarity=ramp(1 - darkest / max(brightest, 1), 0.25, 0.6),  # fog lights up the pipe's dark far end
        focus=ramp(edges, 0.17, 0.3),
        usable=lit & ~smeared,
    )


def under_water(brightness: Floats) -> Bools:
    """Which rows of the unrolled wall are under water, from the log brightness of each, starting at the crown.

    Water lies level, so its edges are two steps in brightness, of one sign, about equally far from the invert.
    """
    rows = len(brightness)
    blur, slack = max(1, rows // 90), max(1, rows // 15)
    step = np.nan_to_num(np.roll(brightness, -blur) - np.roll(brightness, blur))
    right, left = -step[rows // 2 : rows // 8 : -1], step[rows // 2 : -rows // 8]
    count = min(len(right), len(left))
    right, left = right[:count, None], left[:count]
    level = np.abs(np.arange(count)[:, None] - np.arange(count)) <= slack
    strength = np.where(level & (right * left > 0), np.minimum(np.abs(right), np.abs(left)), 0)
    wet = np.zeros(rows, bool)
    if strength.max() > WATER_STEP:
        near = strength > 0.9 * strength.max()
        wet[rows // 2 - np.flatnonzero(near.any(1))[-1] : rows // 2 + np.flatnonzero(near.any(0))[-1] + 1] = True
    return wet


def grey_at(image: Image, columns: int) -> Image:
    """A grey copy of this width."""
    grey = image if image.ndim == 2 else cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)
    size = (columns, int(np.clip(round(columns * grey.shape[0] / grey.shape[1]), 1, 4 * columns)))
    return np.asarray(cv2.resize(grey, size, interpolation=cv2.INTER_AREA), np.uint8)


def _detail(grey: Image, sigma: float) -> Floats:
    values = grey.astype(np.float32)
    return np.abs(cv2.GaussianBlur(values, (0, 0), sigma) - cv2.GaussianBlur(values, (0, 0), 1.6 * sigma))


def ramp(value: float, useless: float, good: float) -> float:
    """From 0 at `useless` to 1 at `good`, which may be the lower of the two."""
    return float(np.clip((value - useless) / (good - useless), 0, 1))
