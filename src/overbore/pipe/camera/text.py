"""Finds the text that a recorder lays over the picture, and paints it out. It is never a defect and never a hint."""

import cv2
import numpy as np
from scipy.sparse.csgraph import connected_components

from overbore.arrays import Bools, Image, Ints

ROWS = 480  # text is sized to the screen, so it is looked for at one height
GLYPH_ROWS = (7, 40)
STROKE = np.ones((9, 9), np.uint8)  # wider than any stroke
CONTRASTS = (70, 130)  # grey levels: faint lettering shows at the first, and bold letters come apart at the second
MOST_GLYPHS = 600


def text_mask(image: Image) -> Bools:
    """Which pixels belong to a line of overlay text or to the banner behind it."""
    mask = np.zeros(image.shape[:2], bool)
    for x0, y0, x1, y1 in text_lines(image):
        mask[y0:y1, x0:x1] = True
    return mask


def without_text(image: Image) -> Image:
    """The picture with its overlay text painted out."""
    return painted_out(image, text_mask(image))


def painted_out(image: Image, mask: Bools) -> Image:
    """The picture with the masked pixels filled smoothly from those around them."""
    if not mask.any():
        return image
    rows, columns = mask.shape
    small = (96, 72)
    hole = cv2.resize(mask.astype(np.float32), small, interpolation=cv2.INTER_AREA) > 0
    coarse = cv2.resize(image, small, interpolation=cv2.INTER_AREA)
    fill = cv2.blur(cv2.inpaint(coarse, hole.astype(np.uint8), 3, cv2.INPAINT_TELEA), (3, 3))
    return np.asarray(cv2.copyTo(cv2.resize(fill, (columns, rows)), mask.view(np.uint8), image.copy()), np.uint8)


def text_lines(image: Image) -> Ints:
    """Boxes (x0, y0, x1, y1) round the rows of light or dark glyphs that share a top and a baseline."""
    rows, columns = image.shape[:2]
    grey = image if image.ndim == 2 else cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)
    width = int(np.clip(ROWS * columns / rows, 4 * ROWS // 3, 2 * ROWS))
    grey = np.asarray(cv2.resize(grey, (width, ROWS)), np.uint8)
    light, dark = (cv2.morphologyEx(grey, way, STROKE) for way in (cv2.MORPH_TOPHAT, cv2.MORPH_BLACKHAT))
    inks = [*(light > contrast for contrast in CONTRASTS), dark > CONTRASTS[0]]
    lines = [_with_banner(line, grey) for ink in inks for line in _lines(_glyphs(ink), grey)]
    scale = np.tile([columns / width, rows / ROWS], 2)
    return np.rint(np.reshape(lines, (-1, 4)) * scale).astype(int).clip(0, [columns, rows, columns, rows])


def _glyphs(ink: Bools) -> Ints:
    """Boxes of the blots that have the size and weight of a letter, or of a few that touch."""
    rows = np.flatnonzero(np.convolve(ink.any(axis=1), [1, 1], "same"))  # for speed: inked rows, and a gap after them
    if not len(rows):
        return np.zeros((0, 4), int)
    x, y, width, height, area = cv2.connectedComponentsWithStats(ink[rows].view(np.uint8))[2][1:].T
    y = rows[y]
    likely = (height >= GLYPH_ROWS[0]) & (height <= GLYPH_ROWS[1]) & (width <= 8 * height)
    likely &= area >= 0.25 * width * height
    return np.column_stack([x, y, x + width, y + height])[likely][:MOST_GLYPHS]


def _lines(glyphs: Ints, grey: Image) -> list[Ints]:
    """Chain level neighbours. Gravel and glitter make blots of a letter's size too, but not three in step."""
    if not len(glyphs):
        return []
    x0, y0, x1, y1 = glyphs.T
    height = np.maximum.outer(y1 - y0, y1 - y0)
    gap = np.maximum.outer(x0, x0) - np.minimum.outer(x1, x1)
    top, foot = np.abs(y0[:, None] - y0), np.abs(y1[:, None] - y1)
    count, line = connected_components((foot <= 1) & (top <= 0.12 * height) & (gap <= 1.5 * height), directed=False)
    found = []
    for index in np.flatnonzero(np.bincount(line, minlength=count) >= 2):
        box = np.r_[glyphs[line == index, :2].min(axis=0), glyphs[line == index, 2:].max(axis=0)]
        if (line == index).sum() == 2 and not _white_on_black(box, grey):
            continue
        # Small letters, and those that touch, are out of step with the rest but stand on the same line.
        size = box[3] - box[1]
        level = glyphs[(y0 >= box[1] - 0.2 * size) & (y1 <= box[3] + 0.4 * size) & (y1 >= box[3] - 0.2 * size)]
        for _ in range(len(level)):
            near = level[(level[:, 0] <= box[2] + 1.5 * size) & (level[:, 2] >= box[0] - 1.5 * size)]
            if (box[0], box[2]) == (span := (near[:, 0].min(), near[:, 2].max())):
                break
            box[[0, 2]] = span
        found.append(box)
    return found


def _white_on_black(box: Ints, grey: Image) -> bool:
    """Whether a pair of blots is lettering on a banner, as a two-letter defect code is."""
    x0, y0, x1, y1 = box
    rim = grey[np.clip([y0 - 3, y1 + 2], 0, ROWS - 1), x0:x1]
    return bool((rim < 40).mean() > 0.9 and (grey[y0:y1, x0:x1] > 200).mean() > 0.15)


def _with_banner(line: Ints, grey: Image) -> Ints:
    """Widen a line's box over the black banner that it may stand on, whose edge would look like a crack."""
    x0, y0, x1, y1 = line
    size = y1 - y0

    def reach(strip: Image) -> int:
        """How many of a strip's rows, counted outwards, are banner, plus a margin for tails and outlines."""
        black = np.flatnonzero((strip < 40).mean(axis=1) > 0.6)
        return max(size // 3, int(black.max(initial=0)) + 4)

    above, below = grey[max(y0 - size, 0) : y0, x0:x1][::-1], grey[y1 : y1 + size, x0:x1]
    left, right = grey[y0:y1, max(x0 - 2 * size, 0) : x0].T[::-1], grey[y0:y1, x1 : x1 + 2 * size].T
    return line + np.array([-reach(left), -reach(above), reach(right), reach(below)])
