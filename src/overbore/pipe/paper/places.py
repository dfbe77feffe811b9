"""The table in which the three branches end, and from which all eight methods can be run again.

It has a row for every LiDAR patch, ultrasound window and visual detection, with each sensor's raw features there.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import shapely
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from overbore.arrays import Bools, Floats, Ints
from overbore.findings import Sensor
from overbore.tables import Table

FEATURES: dict[Sensor, tuple[str, ...]] = {
    "camera": ("detection", "illumination", "contrast", "reflection", "occlusion"),
    "lidar": ("radial", "curvature", "continuity", "misalignment", "density_m2", "completeness", "invalid"),
    "ultrasound": ("thinning", "amplitude", "spectrum", "snr_db", "coupling", "instability", "wall_loss_mm"),
}
FEATURE_NAMES = tuple(name for names in FEATURES.values() for name in names)
REGION_COLUMNS = ("start_m", "end_m", "angle_deg", "span_deg")
NOWHERE_DEG = -1000.0  # off the wall's map, where regions of unknown angle meet only each other


@dataclass(frozen=True)
class Regions:
    """Rectangles on the unrolled wall. A whole ring has a span of 360; it and an unknown angle have NaN."""

    start_m: Floats
    end_m: Floats
    angle_deg: Floats
    span_deg: Floats

    @classmethod
    def of(cls, rows: ArrayLike) -> "Regions":
        """From rows of start, end, angle and span, rounded as `scores.csv` stores them."""
        return cls(*np.asarray(rows, dtype=float).reshape(-1, 4).T.round(4))

    def __len__(self) -> int:
        return len(self.start_m)

    def __getitem__(self, index: Ints | Bools) -> "Regions":
        return Regions(*self.rows[index].T)

    @property
    def rows(self) -> Floats:
        """The inverse of `of`."""
        return np.column_stack([self.start_m, self.end_m, self.angle_deg, self.span_deg])

    def round_centres(self, along_m: float, round_deg: float) -> "Regions":
        """Windows that reach this far to either side of each centre. A ring stays a ring."""
        centre_m = (self.start_m + self.end_m) / 2
        span_deg = np.where(self.span_deg >= 360, 360, 2 * round_deg)
        return Regions(centre_m - along_m, centre_m + along_m, self.angle_deg, span_deg)

    def touching(self, others: "Regions") -> tuple[Ints, Ints]:
        """The indices, here and in `others`, of each pair that touches or overlaps."""
        tree = shapely.STRtree(others._boxes(0))
        pairs = np.unique(np.hstack([tree.query(self._boxes(turn)) for turn in (-360, 0, 360)]), axis=1)
        return pairs[0], pairs[1]

    def _boxes(self, turn_deg: float) -> NDArray[np.object_]:
        middle = np.where(self.span_deg >= 360, 180, np.nan_to_num(self.angle_deg, nan=NOWHERE_DEG)) + turn_deg
        half = np.nan_to_num(self.span_deg) / 2 + 1e-3  # so that rounding cannot part neighbours
        return shapely.box(self.start_m, middle - half, self.end_m, middle + half)


def shortest_arc(angle_deg: Floats, span_deg: Floats) -> tuple[float, float]:
    """The middle and width of the shortest arc that holds all of these arcs."""
    begins, spans = np.unique([(angle_deg - span_deg / 2) % 360, span_deg], axis=1)
    widths = [((begins - begin) % 360 + spans).max() for begin in begins]
    first = np.argmin(widths)
    return float(begins[first] + widths[first] / 2) % 360, float(widths[first])


def clusters(count: int, first: Ints, second: Ints) -> Ints:
    """A label for each of `count` things, shared by those that these pairs link."""
    if not count:
        return np.zeros(0, int)
    links = coo_array((np.ones(len(first), bool), (first, second)), shape=(count, count))
    return connected_components(links, directed=False)[1]


@dataclass(frozen=True)
class Survey:
    """What one branch measured: its own features in each of its regions."""

    regions: Regions
    features: Mapping[str, Floats]


@dataclass(frozen=True)
class Places:
    """The places of one run."""

    regions: Regions
    radius_m: float
    sensor: NDArray[np.str_]  # the branch that each place comes from
    kind: NDArray[np.str_]  # the detector's class; empty for the other branches
    features: Mapping[str, Floats]  # float32, before eq. 47; NaN where the sensor is unavailable

    def __len__(self) -> int:
        return len(self.regions)

    def stacked(self, names: Sequence[str]) -> Floats:
        """Some features as (places, names)."""
        return np.column_stack([self.features[name] for name in names]).astype(float)

    @property
    def columns(self) -> dict[str, ArrayLike]:
        """Its share of `scores.csv`."""
        radius_mm = np.full(len(self), 1000 * self.radius_m)
        return {**vars(self.regions), "sensor": self.sensor, "kind": self.kind, "radius_mm": radius_mm, **self.features}

    @classmethod
    def read(cls, table: Table) -> "Places":
        """The inverse of `columns`."""
        return cls(
            Regions(*(table.numbers(name) for name in REGION_COLUMNS)),
            float(table.numbers("radius_mm")[0]) / 1000 if len(table) else 1.0,
            np.array(table.text("sensor"), dtype=str),
            np.array(table.text("kind"), dtype=str),
            {name: table.numbers(name).astype(np.float32) for name in FEATURE_NAMES},
        )
