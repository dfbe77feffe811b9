"""The unrolled picture of the wall, and the record of which of it the camera inspected."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from overbore.arrays import Bools, Floats, Image
from overbore.pipe.branch import Setting
from overbore.pipe.camera.projection import sampled, to_pixels, to_wall
from overbore.pipe.camera.quality import JUDGEABLE, Quality, assess, under_water
from overbore.pipe.camera.text import text_mask
from overbore.pipe.measurements import Frame
from overbore.pipe.pose import Bore
from overbore.results.evidence import Gap

ROWS = 360
REACH_RADII = (0.3, 4.0)  # further ahead, the wall is seen at less than 14 degrees and its defects are slivers
FINEST_M = 0.005
EVEN_GREY = 140


@dataclass(frozen=True)
class View:
    """What the mosaic made of a frame."""

    quality: Quality
    wet: Bools  # for each degree from the crown
    overlay: Bools | None  # the pixels under text

    def wall_pixels(self, frame: Frame, bore: Bore) -> Bools:
        """Which of the frame's pixels show wall that can be judged."""
        usable, size = self.quality.usable[2::4, 2::4], np.array([frame.lens.width, frame.lens.height])
        pixels = (np.indices(usable.shape)[::-1].reshape(2, -1).T + 0.5) * size / usable.shape[::-1]
        chainage_m, angle_deg = (values.reshape(usable.shape) for values in to_wall(frame, bore, pixels))
        near = chainage_m - frame.position_m[0] < REACH_RADII[1] * bore.radius_m
        dry = (near & ~self.wet[angle_deg.astype(int) % ROWS]).astype(np.uint8) * 255
        wall = cv2.resize(dry, size.tolist()) > 200
        return wall if self.overlay is None else wall & ~self.overlay


class Mosaic:
    """Paints each place on the wall from the frame that saw it best."""

    def __init__(self, setting: Setting) -> None:
        self._bore, self._wall = setting.bore, setting.wall
        cell_m = max(FINEST_M, 2 * math.pi * setting.bore.radius_m / ROWS)
        self._picture = self._wall.picture = self._wall.layer(ROWS, cell_m, np.uint8, depth=(3,))
        self._seen = self._wall.seen["camera"] = self._wall.layer(ROWS, cell_m, bool)
        self._merit = self._wall.layer(ROWS, cell_m, np.float32)
        self.trust = self._wall.layer(ROWS, cell_m, np.uint8)  # per cent: the best reliability that saw each place
        self._angle_deg = (np.arange(ROWS)[:, None] + 0.5) * (360 / ROWS)
        self._excuse: int | None = None  # where the last frame's is in the wall's list

    def add(self, frame: Frame, image: Image) -> View:
        """Paint one frame."""
        overlay = None if frame.lens.calibrated else text_mask(image)  # CCTV recorders draw text; robots do not
        quality = assess(image, overlay)
        first, stop = self._picture.column(frame.position_m[0] + np.multiply(REACH_RADII, self._bore.radius_m))
        chainage_m = (np.arange(first, stop) + 0.5) * self._picture.cell_m
        if quality.reliability < JUDGEABLE:
            self._excused(frame, quality.fault, chainage_m)
            return View(quality, np.zeros(ROWS, bool), overlay)
        self._excuse = None
        column, row = to_pixels(frame, self._bore, chainage_m, self._angle_deg)
        colours = sampled(cv2.blur(image, (2, 2)), frame.lens, column, row)
        brightness = np.log(cv2.cvtColor(colours, cv2.COLOR_BGR2GRAY) + np.float32(4))
        visible = np.isfinite(column)
        if overlay is not None:
            visible &= sampled(overlay.view(np.uint8), frame.lens, column, row) == 0
        wet = under_water(_around(brightness, visible))
        inspected = visible & ~wet[:, None] & (sampled(quality.usable.view(np.uint8), frame.lens, column, row) > 0)
        nearness = (self._bore.radius_m / (chainage_m - frame.position_m[0])).astype(np.float32)
        merit = np.where(inspected, np.float32(1), visible * np.float32(0.01)) * (nearness * quality.reliability**2)
        best = self._merit.read(first, stop)
        evened = _evened(colours, brightness, inspected)
        self._picture.write(first, cv2.copyTo(evened, (merit > best).view(np.uint8), self._picture.read(first, stop)))
        self._merit.write(first, np.maximum(merit, best))
        self._seen.write(first, self._seen.read(first, stop) | inspected)
        trust = inspected * np.uint8(round(100 * quality.reliability))
        self.trust.write(first, np.maximum(self.trust.read(first, stop), trust))
        return View(quality, wet, overlay)

    def _excused(self, frame: Frame, reason: str, chainage_m: Floats) -> None:
        """Note why a frame showed nothing. A run of frames with one fault makes one excuse."""
        start_m, end_m, start_s = float(chainage_m[0]), float(chainage_m[-1]), float(frame.time_s)
        excuses = self._wall.excuses
        if self._excuse is not None and (last := excuses[self._excuse]).reason == reason:
            assert last.start_m is not None and last.end_m is not None
            grown = {"start_m": min(start_m, last.start_m), "end_m": max(end_m, last.end_m), "end_s": start_s}
            excuses[self._excuse] = last.model_copy(update=grown)
        else:
            self._excuse = len(excuses)
            excuses.append(
                Gap(reason=reason, start_m=start_m, end_m=end_m, start_s=start_s, end_s=start_s, sensor="camera")
            )


def _around(brightness: Floats, visible: Bools) -> Floats:
    """Each row's mean brightness, over the stretch in which most of the ring is in view; NaN where it never is."""
    share = visible.mean(axis=0)
    used = visible & (share >= 0.9 * share.max())
    along = (brightness * used).sum(axis=0) / used.sum(axis=0).clip(1)
    count = used.sum(axis=1)
    return np.where(count > 0, ((brightness - along) * used).sum(axis=1) / count.clip(1), np.nan)


def _evened(colours: Image, brightness: Floats, wall: Bools) -> Image:
    """The lamp's fall-off along the pipe and its pool of light around it divided out. Nothing stays pure black."""
    weight = wall[::4, ::4].astype(np.float32)
    small = brightness[::4, ::4]
    along = cv2.blur((small * weight).sum(axis=0, keepdims=True), (7, 1))
    along = (along + 1e-3 * math.log(EVEN_GREY)) / (cv2.blur(weight.sum(axis=0, keepdims=True), (7, 1)) + 1e-3)
    pool = cv2.blur((small - along) * weight, (21, 21)) / (cv2.blur(weight, (21, 21)) + 0.01)
    gain = cv2.resize((EVEN_GREY * np.exp(-along - pool)).astype(np.float32), colours.shape[1::-1])
    return np.maximum(cv2.multiply(colours, cv2.merge([gain] * 3), dtype=cv2.CV_8U), 1)
