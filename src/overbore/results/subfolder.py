"""Reading and writing one source's subfolder of evidence."""

import dataclasses
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, TypeVar

import cv2
import numpy as np
from numpy.typing import ArrayLike

from overbore.arrays import Image
from overbore.errors import InputError
from overbore.results.evidence import WallTile
from overbore.tables import Table, read_table, write_table

T = TypeVar("T")
SCORES = "scores.csv"


@dataclasses.dataclass(frozen=True)
class Subfolder:
    """The evidence of one source. A method fills a draft, which the result folder then takes whole."""

    path: Path

    def write_arrays(self, name: str, record: Any) -> None:
        """Store a dataclass of arrays and numbers as `name.npz`."""
        fields = {key: value for key, value in vars(record).items() if value is not None}
        np.savez(self._new(f"{name}.npz"), allow_pickle=False, **fields)

    def read_arrays(self, name: str, record: type[T]) -> T | None:
        """The dataclass that `write_arrays` stored, or None if there is none."""
        file = self.path / f"{name}.npz"
        if not file.exists():
            return None
        fields: dict[str, Any] = dict.fromkeys(record.__annotations__)
        with np.load(file) as stored:
            fields |= {key: value if value.ndim else value.item() for key, value in stored.items()}
        return record(**fields)

    def write_wall(self, index: int, tile: WallTile) -> None:
        """Store a stretch of wall; `index` counts from 0 in order of chainage."""
        self.write_arrays(f"wall/{index:05d}", tile)

    def read_wall(self) -> Iterator[WallTile]:
        """The stretches of wall in order of chainage, one in memory at a time."""
        for file in sorted(self.path.glob("wall/*.npz")):
            if tile := self.read_arrays(f"wall/{file.stem}", WallTile):
                yield tile

    def write_photo(self, name: str, image: Image) -> str:
        """Store a frame, and return the name that a `Photo` should carry."""
        file = f"photos/{name}.jpg"
        self._new(file).write_bytes(cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, 88])[1].tobytes())
        return file

    def write_scores(self, columns: Mapping[str, ArrayLike]) -> None:
        """Store the score of every window or candidate, those below the threshold too.

        Every method gives `start_m`, `end_m`, `score` and `flagged`, and adds columns of its own.
        """
        with self._new(SCORES).open("w", encoding="utf-8", newline="") as file:
            write_table(file, list(columns), zip(*map(np.asarray, columns.values()), strict=True))

    def read_scores(self) -> Table:
        """The table that `write_scores` stored."""
        return read_table(self.path / SCORES, "score", "flagged")

    def file(self, name: str) -> Path:
        """A stored file, such as a photo. Result folders travel, so a name that leads out of this one is refused."""
        path = (self.path / name).resolve()
        if not path.is_relative_to(self.path.resolve()):
            raise InputError(self.path, f"it refers to {name!r}, outside itself", "Run the job again.")
        return path

    def _new(self, name: str) -> Path:
        file = self.path / name
        file.parent.mkdir(parents=True, exist_ok=True)
        return file
