"""Radargrams and walls as strips of picture tiles, at several scales, made once for each source.

Only a few tiles are in memory here, or on the screen there, however long the line or pipe.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import cv2
import numpy as np

from overbore.arrays import Floats, Image
from overbore.findings import Record
from overbore.results.evidence import Radargram, WallTile

TILE_PX = 2048
MAX_ROWS = 720
FAN = 8  # tiles that make one of the next coarser scale
RESIDUAL_MM = 15.0  # the ends of the colour scale
UNSEEN = "#2b3038"
RESIDUAL_COLOURS = ("#1d4f9c", "#7fb2dc", "#f4f2ee", "#f0a072", "#b3202c")  # inward to outward
COVERAGE_COLOURS = {
    "camera and LiDAR": "#cfe6dc", "camera only": "#f0d9a0", "LiDAR only": "#9dbfe3", "probe's path": "#7a3fb0",
}  # fmt: skip


class Tile(Record):
    """One picture of a strip, and the stretch that it spans."""

    file: str
    start: float
    end: float


@dataclass
class Strip:
    """Takes pictures in order of distance, and writes them and their coarser versions into a folder."""

    folder: Path
    name: str
    suffix: str = ".jpg"
    levels: list[list[Tile]] = field(default_factory=list)  # finest first
    _waiting: list[list[tuple[Image, float, float]]] = field(default_factory=list)

    def add(self, picture: Image, start: float, end: float, level: int = 0) -> None:
        """Append the picture that spans `start` to `end`."""
        if not picture.size or end <= start:
            return
        if level == len(self.levels):
            self.levels.append([])
            self._waiting.append([])
        if picture.shape[0] > MAX_ROWS or picture.shape[1] > 2 * TILE_PX:
            picture = resized(picture, min(picture.shape[1], 2 * TILE_PX), min(picture.shape[0], MAX_ROWS))
        file = f"{self.name}-{level}-{len(self.levels[level])}{self.suffix}"
        quality = [cv2.IMWRITE_JPEG_QUALITY, 85] if self.suffix == ".jpg" else []
        (self.folder / file).write_bytes(cv2.imencode(self.suffix, picture, quality)[1].tobytes())
        self.levels[level].append(Tile(file=file, start=start, end=end))
        if len(self._waiting[level]) == FAN:
            self._coarsen(level)
        self._waiting[level].append((picture, start, end))

    def finish(self) -> list[list[Tile]]:
        """Write what is still waiting, and return the tiles of each scale."""
        level = 0
        while level + 1 < len(self.levels):
            self._coarsen(level)
            level += 1
        return self.levels

    def _coarsen(self, level: int) -> None:
        waiting, self._waiting[level] = self._waiting[level], []
        start, end = waiting[0][1], waiting[-1][2]
        width = min(TILE_PX // 2, sum(picture.shape[1] for picture, _, _ in waiting))
        self.add(mosaic(iter(waiting), start, end, width, waiting[0][0].shape[0]), start, end, level + 1)


def mosaic(pictures: Iterator[tuple[Image, float, float]], start: float, end: float, width: int, height: int) -> Image:
    """The stretch `start` to `end` of pictures that each span a stretch of their own. The rest is unseen."""
    canvas = np.empty((height, width, 3), np.uint8)
    canvas[:] = np.tile(np.array(bgr(UNSEEN), np.uint8), (width, 1))  # by rows, since by pixels is slow
    for picture, first, last in pictures:
        low, high = max(first, start), min(last, end)
        left, right = (round((x - start) / (end - start) * width) for x in (low, high))
        near, far = (round((x - first) / (last - first) * picture.shape[1]) for x in (low, high))
        if right > left and far > near:
            canvas[:, left:right] = resized(picture[:, near:far], right - left, height).reshape(
                height, right - left, -1
            )
    return canvas


def resized(picture: Image, width: int, height: int) -> Image:
    """A picture at another size, averaged when it shrinks."""
    how = cv2.INTER_AREA if width < picture.shape[1] else cv2.INTER_LINEAR
    return np.asarray(cv2.resize(picture, (width, height), interpolation=how), np.uint8)


def bgr(colour: str) -> tuple[int, ...]:
    """A `#rrggbb` colour in OpenCV's order."""
    return tuple(bytes.fromhex(colour[1:]))[::-1]


def radar_strips(radargram: Radargram, folder: Path) -> dict[str, list[list[Tile]]]:
    """The raw and the processed radargram, against metres, or traces if the line has no scale."""
    step = radargram.spacing_m or 1.0
    strips = {}
    for name, amplitudes in (("processed", radargram.processed), ("raw", radargram.raw)):
        strip = Strip(folder, name)
        for first in range(0, amplitudes.shape[1], TILE_PX):
            grey = amplitudes[:, first : first + TILE_PX].view(np.uint8) ^ np.uint8(128)
            strip.add(grey, (first - 0.5) * step, (first + grey.shape[1] - 0.5) * step)
        strips[name] = strip.finish()
    return strips


def wall_strips(wall: Iterator[WallTile], folder: Path) -> dict[str, list[list[Tile]]]:
    """The picture, the radial residual and the coverage of the unrolled wall, where there is any."""
    picture, residual, coverage = Strip(folder, "picture"), Strip(folder, "residual"), Strip(folder, "coverage", ".png")
    for tile in wall:
        if tile.picture is not None:
            picture.add(_shaded(tile.picture), tile.start_m, tile.end_m)
        if tile.residual_mm is not None:
            residual.add(_coloured(tile.residual_mm), tile.start_m, tile.end_m)
        coverage.add(_covered(tile), tile.start_m, tile.end_m)
    return {strip.name: strip.finish() for strip in (picture, residual, coverage) if strip.levels}


def _shaded(picture: Image) -> Image:
    picture = np.array(np.broadcast_to(np.atleast_3d(picture), (*picture.shape[:2], 3)), order="C")
    picture[cv2.inRange(picture, np.zeros(3), np.zeros(3)) > 0] = bgr(UNSEEN)
    return picture


def _coloured(residual_mm: Floats) -> Image:
    stops = np.array([bgr(colour) for colour in RESIDUAL_COLOURS])
    ramp = np.stack([np.interp(np.arange(255), np.linspace(0, 254, len(stops)), channel) for channel in stops.T], 1)
    table = np.vstack([ramp, bgr(UNSEEN)]).astype(np.uint8)
    index = np.clip(127.5 + 127 * residual_mm.astype(np.float32) / RESIDUAL_MM, 0, 254)
    return table.take(np.nan_to_num(index, nan=255).astype(np.uint8), axis=0)


def _covered(tile: WallTile) -> Image:
    masks = (tile.seen_camera, tile.seen_lidar, tile.seen_ultrasound)
    height, width = (max([1, *(mask.shape[axis] for mask in masks if mask is not None)]) for axis in (0, 1))
    seen = np.zeros((height, width), np.uint8)
    for bit, mask in enumerate(masks):
        if mask is not None and mask.size:
            seen += cv2.resize(mask.astype(np.uint8) << bit, (width, height), interpolation=cv2.INTER_NEAREST)
    seen |= cv2.dilate(seen & 4, np.ones((height // 60 + 1, 1), np.uint8))  # a path of its true width would vanish
    both, camera, lidar, ultrasound = (bgr(colour) for colour in COVERAGE_COLOURS.values())
    return np.array([bgr(UNSEEN), camera, lidar, both, *[ultrasound] * 4], np.uint8).take(seen, axis=0)
