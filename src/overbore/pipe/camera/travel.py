"""How far the camera moved between two pictures, in radii of the pipe, from how the wall flows past it."""

from functools import cached_property

import cv2
import numpy as np

from overbore.arrays import Floats, Image
from overbore.pipe.camera.heading import turned_to, vanishing_point
from overbore.pipe.camera.projection import to_wall
from overbore.pipe.camera.quality import grey_at
from overbore.pipe.camera.spool import Spool
from overbore.pipe.measurements import Frame, Lens
from overbore.pipe.pose import Bore

COLUMNS = 256
UNIT_BORE = Bore(1.0, np.zeros(3), known=False)
NEAR_RADII = (0.9, 4.0)
LEAST_POINTS, AMPLE_POINTS = 25, 250
GUESSES_RADII, TRIES = (0.0, 0.35, -0.4, 0.7), 3  # those nearest to the last travel are tried


class Flow:
    """Measures travel between neighbouring pictures of a spool."""

    def __init__(self, spool: Spool, lens: Lens) -> None:
        self._spool, self._lens = spool, lens
        self._lately = 0.0
        self._last: tuple[int, Image, Floats | None] | None = None

    def radii(self, index: int) -> float:
        """Forward travel from this picture to the next; NaN where the wall cannot be followed."""
        _, travel = self.samples(index)
        return float(np.median(travel)) if len(travel) >= LEAST_POINTS else np.nan

    def samples(self, index: int) -> tuple[Floats, Floats]:
        """How far ahead points of the wall seem to be, and how much nearer they seem in the next picture."""
        (first, point), (second, next_point) = self._prepared(index), self._prepared(index + 1)
        if point is None or next_point is None:
            return np.zeros(0), np.zeros(0)
        best: tuple[Floats, Floats] = np.zeros(0), np.zeros(0)
        for guess in sorted(GUESSES_RADII, key=lambda guess: abs(guess - self._lately))[:TRIES]:
            start, end = self._matches(first, second, next_point, guess)
            (ahead, angle), (next_ahead, _) = self._placed(start, point, first), self._placed(end, next_point, first)
            # Water flows, and reflects: only the wall above it is asked.
            wall = (ahead > NEAR_RADII[0]) & (ahead < NEAR_RADII[1]) & (np.abs(angle - 180) > 55)
            best = max(best, (ahead[wall], (ahead - next_ahead)[wall]), key=lambda found: len(found[0]))
            if len(best[0]) >= AMPLE_POINTS:
                break
        if len(best[0]) >= LEAST_POINTS:
            self._lately = float(np.median(best[1]))
        return best

    def _matches(self, first: Image, second: Image, point: Floats, guess: float) -> tuple[Floats, Floats]:
        """Pixels of the first picture, and where the second shows them.

        The matcher follows only about 0.3 radii of travel, so a guess at the travel is first taken out of the second.
        """
        centre, focal = point * first.shape[::-1], self._lens.matrix[0, 0] * COLUMNS / self._lens.width

        def advanced(pixels: Floats) -> Floats:
            out = pixels - centre
            return centre + out / np.maximum(1 - guess * np.hypot(*out.T).T[..., None] / focal, 0.1)

        if guess:
            grid = np.indices(first.shape)[::-1].transpose(1, 2, 0).astype(float)
            x, y = advanced(grid).astype(np.float32).transpose(2, 0, 1)
            second = np.asarray(cv2.remap(second, x, y, cv2.INTER_LINEAR), np.uint8)
        forward, backward = (self._matcher.calc(*pair, None) for pair in ((first, second), (second, first)))  # type: ignore[call-overload]
        start = np.mgrid[4 : first.shape[1] - 4 : 6, 4 : first.shape[0] - 4 : 6].reshape(2, -1).T
        end = start + forward[start[:, 1], start[:, 0]]
        column, row = np.rint(end).astype(int).clip(0, np.array(first.shape[::-1]) - 1).T
        sure = np.hypot(*(end + backward[row, column] - start).T) < 0.7
        end = advanced(end)
        sure &= ((end >= 0) & (end < first.shape[::-1])).all(axis=1)
        return start[sure], end[sure]

    @cached_property
    def _matcher(self) -> cv2.DISOpticalFlow:
        matcher = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_ULTRAFAST)
        matcher.setFinestScale(1)
        return matcher

    def _prepared(self, index: int) -> tuple[Image, Floats | None]:
        """The wall's texture without the lamp's light, which moves with the camera, and the vanishing point."""
        if self._last is None or self._last[0] != index:
            grey = grey_at(self._spool.small(index), COLUMNS)
            grey = np.pad(grey, ((0, max(0, 32 - len(grey))), (0, 0)), mode="edge")
            light = cv2.blur(grey, (15, 15)) + np.float32(8)
            texture = np.clip(128 + 900 * ((grey + np.float32(8)) / light - 1), 0, 255).astype(np.uint8)
            self._last = index, texture, vanishing_point(grey)
        return self._last[1:]

    def _placed(self, pixels: Floats, point: Floats, picture: Image) -> tuple[Floats, Floats]:
        frame = Frame(0.0, np.zeros(3), turned_to(point, self._lens), self._lens, lambda: picture)
        return to_wall(frame, UNIT_BORE, (pixels + 0.5) * (self._lens.width / COLUMNS) - 0.5)
