"""A few pictures for each second of a video, kept on disk, so that it is decoded once and can be read in any order."""

import threading
from pathlib import Path
from typing import BinaryIO

import cv2
import numpy as np

from overbore.arrays import Image
from overbore.errors import InputError
from overbore.pipe.formats.video import REMEDY, open_reel

EVERY_S = 0.25  # a crawler moves about 5 cm in that time
QUALITY = 90  # hairline cracks survive it


class Spool:
    """The pictures of one video, numbered from 0."""

    def __init__(self, path: Path, store: BinaryIO) -> None:
        self._store, self._offsets, self._reading = store, [0], threading.Lock()
        times = []
        with open_reel(path) as reel:
            for time_s, image in reel.pictures(EVERY_S):
                times.append(time_s)
                store.write(cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, QUALITY])[1].tobytes())
                self._offsets.append(store.tell())
                self.height, self.width = image.shape[:2]
        if not times:
            raise InputError(path, "all of its frames are damaged", REMEDY)
        self.time_s = np.array(times)
        self.duration_s, self.stated_s = reel.duration_s, reel.stated_s

    def __len__(self) -> int:
        return len(self.time_s)

    def image(self, index: int) -> Image:
        """One picture."""
        return self._decoded(index, cv2.IMREAD_COLOR)

    def small(self, index: int) -> Image:
        """One picture in grey and, if it is large, at half the size, which decodes three times as fast."""
        return self._decoded(index, cv2.IMREAD_REDUCED_GRAYSCALE_2 if self.width >= 640 else cv2.IMREAD_GRAYSCALE)

    def _decoded(self, index: int, mode: int) -> Image:
        with self._reading:
            self._store.seek(self._offsets[index])
            data = self._store.read(self._offsets[index + 1] - self._offsets[index])
        return np.asarray(cv2.imdecode(np.frombuffer(data, np.uint8), mode), np.uint8)
